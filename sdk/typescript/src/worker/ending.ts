import { inspect } from "node:util";

import { SessiondError } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import { type Turn, TurnState } from "../gen/aimon/session/v1/turn_pb.js";
import type { Usage } from "./budget.js";
import { isId } from "./config.js";
import type { Lease } from "./lease.js";
import type { Edit, Replica } from "./replica.js";

const MAX_ERROR_BYTES = 64 << 10;

/** How a turn is to be completed. */
export interface Ending {
  outcome: TurnState;
  answer?: string;
  /** Why the turn did not succeed. */
  error?: { reason: string; message: string };
  /** Absent if the turn's changes are dropped. */
  edit?: Edit;
  usage?: Usage;
}

/** Makes any thrown value fit to be a turn's error. */
export function turnError(thrown: unknown): { reason: string; message: string } {
  const said = thrown instanceof Error ? thrown.message : thrown;
  const text = typeof said === "string" ? said : inspect(said);
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(MAX_ERROR_BYTES));
  return {
    reason: thrown instanceof SessiondError && isId(thrown.reason) ? thrown.reason : "ERROR",
    message: text.slice(0, read).toWellFormed(),
  };
}

/** Commits an ending. If that is refused, it fails the turn with none of the content, so that no caller waits for ever. */
export async function complete(lease: Lease, replica: Replica, turnId: string, ending: Ending): Promise<Turn> {
  const commit = async ({ edit, usage, ...result }: Ending): Promise<Turn> => {
    const { turn, record } = await lease.call(HolderService.method.completeTurn, {
      ...result,
      turnId,
      messages: edit?.messages,
      keep: edit?.truncates ? edit.keep : undefined,
      state: edit?.state,
      systemPrompt: edit?.systemPrompt,
      usage: usage && {
        iterations: BigInt(usage.iterations),
        promptTokens: BigInt(usage.promptTokens),
        completionTokens: BigInt(usage.completionTokens),
        totalTokens: BigInt(usage.totalTokens),
      },
    });
    replica.advance(record!, edit);
    return turn!;
  };
  try {
    return await commit(ending);
  } catch (error) {
    lease.held.signal.throwIfAborted();
    lease.host.warn("cannot commit a turn; failing it", { session: lease.sessionId, turn: turnId, error });
    // A proxy may have refused the retry of a commit that landed. The repeat then returns that outcome.
    replica.distrust();
    return commit({ outcome: TurnState.FAILED, error: turnError(error), usage: ending.usage });
  }
}
