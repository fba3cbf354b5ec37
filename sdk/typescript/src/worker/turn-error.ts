import { inspect } from "node:util";

import { SessiondError } from "../errors.js";
import { isId } from "./config.js";

const MAX_ERROR_BYTES = 64 << 10;

export type TurnError = { reason: string; message: string };

/** Makes any thrown value fit to be the error of a turn or a step. */
export function turnError(thrown: unknown, preface = ""): TurnError {
  const said = thrown instanceof Error ? thrown.message : thrown;
  const text = preface + (typeof said === "string" ? said : inspect(said));
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(MAX_ERROR_BYTES));
  const reason = thrown instanceof SessiondError && isId(thrown.reason) ? thrown.reason : "ERROR";
  return { reason, message: text.slice(0, read).toWellFormed() };
}
