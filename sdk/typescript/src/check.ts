import { type DescMessage, type MessageShape, ScalarType, toBinary } from "@bufbuild/protobuf";
import { type ReflectMessage, reflect } from "@bufbuild/protobuf/reflect";
import { type Duration, type Timestamp, durationFromMs, timestampFromDate } from "@bufbuild/protobuf/wkt";
import { Code } from "@connectrpc/connect";

import { SessiondError, messageOf } from "./errors.js";

const MAX_REQUEST_BYTES = 16 << 20;
// A timer fires at once if it is set for longer than about twice this.
const MAX_DURATION_MS = 2 ** 30;

export function invalid(message: string): SessiondError {
  return new SessiondError("INVALID_FIELD", message, { code: Code.InvalidArgument });
}

export function checkSize(name: string, bytes: number, limit: number): void {
  if (bytes > limit) {
    const message = `${name} is ${bytes} bytes long, over the limit of ${limit}`;
    throw new SessiondError("TOO_LARGE", message, { code: Code.ResourceExhausted });
  }
}

export function checkString(name: string, text: unknown): asserts text is string {
  if (typeof text !== "string") {
    throw invalid(`${name} is not a string`);
  }
}

/** Refuses what the encoder would silently change, since two ids or keys would then become one. */
export function checkText(name: string, text: unknown): void {
  checkString(name, text);
  if (!text.isWellFormed()) {
    throw invalid(`${name} holds half of a surrogate pair, which UTF-8 cannot carry`);
  }
}

export function checkRange(name: string, value: number, least: number, most = MAX_DURATION_MS): number {
  if (!(typeof value === "number" && value >= least && value <= most)) {
    throw invalid(`${name} is ${value}, not a number from ${least} to ${most}`);
  }
  return value;
}

/** For a time that sessiond counts, and limits. One that has passed already counts as the shortest. */
export function toTimeout(name: string, ms: number | undefined): Duration | undefined {
  const most = Number.MAX_SAFE_INTEGER;
  return ms === undefined ? undefined : durationFromMs(Math.max(Math.ceil(checkRange(name, ms, -most, most)), 1));
}

export function toTimestamp(name: string, date: Date | undefined): Timestamp | undefined {
  if (date !== undefined && !(date instanceof Date && Number.isFinite(date.getTime()))) {
    throw invalid(`${name} is not a valid Date`);
  }
  return date && timestampFromDate(date);
}

export function checkCount(name: string, value: number, least = 0, most = Number.MAX_SAFE_INTEGER): number {
  if (!Number.isInteger(checkRange(name, value, least, most))) {
    throw invalid(`${name} is ${value}, not a whole number`);
  }
  return value;
}

/**
 * Refuses what would fail on the way to the gateway, where it would look like a broken connection and be retried.
 * Returns the request's size in bytes.
 */
export function checkRequest<Schema extends DescMessage>(schema: Schema, request: MessageShape<Schema>): number {
  checkTexts(reflect(schema, request));
  let bytes: number;
  try {
    bytes = toBinary(schema, request).length;
  } catch (error) {
    throw invalid(messageOf(error));
  }
  checkSize("the request", bytes, MAX_REQUEST_BYTES);
  return bytes;
}

function checkTexts(message: ReflectMessage): void {
  for (const field of message.fields.filter((field) => message.isSet(field))) {
    if (field.fieldKind === "message") {
      checkTexts(message.get(field));
    } else if (field.scalar === ScalarType.STRING) {
      const value = message.get(field);
      const texts = field.fieldKind === "scalar" ? [value] : [...(value as Iterable<unknown>)];
      for (const text of field.fieldKind === "map" ? texts.flat() : texts) {
        checkText(field.jsonName, text);
      }
    }
  }
}
