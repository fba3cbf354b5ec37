import { fromBinary, isMessage } from "@bufbuild/protobuf";
import { BytesValueSchema, DurationSchema, StringValueSchema, durationMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";

import { type CallError, CallErrorSchema } from "./gen/aimon/session/v1/worker_pb.js";

/** The word that tells a program why something was refused or cancelled. A newer server may send others. */
export type Reason =
  | "HELD"
  | "LEASE_LOST"
  | "VERSION_MISMATCH"
  | "BUSY"
  | "AGENT_MISMATCH"
  | "OWNER_MISMATCH"
  | "NOT_RESUMABLE"
  | "NOT_RETRYABLE"
  | "NOT_REOPENABLE"
  | "ALREADY_ANSWERED"
  | "WAIT_CANCELLED"
  | "TURN_NOT_RUNNING"
  | "TASK_ENDED"
  | "KEY_REUSED"
  | "CURSOR_EXPIRED"
  | "INVALID_FIELD"
  | "SESSION_NOT_FOUND"
  | "TURN_NOT_FOUND"
  | "WAIT_NOT_FOUND"
  | "TASK_NOT_FOUND"
  | "FILE_NOT_FOUND"
  | "SESSION_EXISTS"
  | "TOO_LARGE"
  | "TRANSCRIPT_FULL"
  | "QUEUE_FULL"
  | "QUOTA_EXCEEDED"
  | "IMPORTING"
  | "UNAUTHENTICATED"
  | "PERMISSION_DENIED"
  | "RATE_LIMITED"
  | "TOO_MANY_PARKED"
  | "UNAVAILABLE"
  // Of a turn's steps and waits.
  | "STEP_IN_DOUBT"
  | "DUPLICATE_STEP"
  | "WAIT_TIMED_OUT"
  // With LEASE_LOST, the causes for which a worker aborts a turn's signal.
  | "INTERRUPTED"
  | "DEADLINE_EXCEEDED"
  | "WALL_CLOCK_EXCEEDED"
  | "SUSPENDED"
  | "LEASE_UNCONFIRMED"
  | "SHUTDOWN"
  | (string & {});

/** A failed call, or the cause of a cancellation. A handler may throw one to choose the reason that its turn fails with. */
export class SessiondError extends Error {
  override readonly name: string = "SessiondError";
  /** Empty if the failure did not come from sessiond, as from a proxy. */
  readonly reason: Reason;
  /** The class of the failure, as in Connect and gRPC. */
  readonly code: Code;

  constructor(reason: Reason, message: string, options: { code?: Code; cause?: unknown } = {}) {
    super(message, options);
    this.reason = reason;
    this.code = options.code ?? Code.Unknown;
  }
}

/**
 * Reports whether a thrown value is a {@link SessiondError} with one of the reasons. `UNAVAILABLE` matches every
 * outage that outlasted the retries, of a gateway or of what is behind it. Such a call may have had its effect.
 */
export function hasReason(error: unknown, ...reasons: Reason[]): boolean {
  return (
    error instanceof SessiondError &&
    (reasons.includes(error.reason) || (error.code === Code.Unavailable && reasons.includes("UNAVAILABLE")))
  );
}

/** For `catch`: turns an error with one of the reasons into undefined, and throws any other. */
export function ignoring(...reasons: Reason[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasReason(error, ...reasons)) {
      throw error;
    }
  };
}

export function cancellation(reason: Reason, message: string): SessiondError {
  return new SessiondError(reason, message, { code: Code.Canceled });
}

export function unavailable(message: string, cause: unknown): SessiondError {
  return new SessiondError("UNAVAILABLE", message, { code: Code.Unavailable, cause });
}

/** Whether the call failed on its way to a gateway or back, rather than by a gateway's word. */
export function isCut(error: unknown): boolean {
  return error instanceof SessiondError && error.reason === "UNAVAILABLE";
}

/** Whether the same call may do better later. */
export function isTransient(error: unknown): boolean {
  return hasReason(error, "UNAVAILABLE", "RATE_LIMITED", "TOO_MANY_PARKED");
}

/**
 * Whether the error proves that the call had no effect, and would have none if it were repeated.
 * A tenant's limit proves nothing, since the attempt before may have lost its reply.
 */
export function isRefusal(error: unknown): boolean {
  const unproven = [Code.Canceled, Code.Internal, Code.Unknown];
  return error instanceof SessiondError && !isTransient(error) && !unproven.includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Turns the failure of one attempt into an error that is transient if another attempt may do better.
 * `status` is that of the HTTP reply, if there was one.
 */
export function translate(failure: unknown, gateway: string, status?: number): SessiondError {
  const cause = ConnectError.from(failure);
  const { code, rawMessage } = cause;
  const reason = reasonOf(cause);
  if (reason) {
    return new SessiondError(reason, rawMessage, { code, cause });
  }
  if (code === Code.DeadlineExceeded || code === Code.Canceled) {
    return unavailable(`sessiond at ${gateway} did not answer`, cause);
  }
  // A TypeError means that the connection broke inside the reply, which may have been sessiond's own.
  if (status !== undefined && status !== 200 && (status === 413 || !(cause.cause instanceof TypeError))) {
    return fromStatus(status, gateway, cause);
  }
  // Only an error that comes of a whole reply has headers.
  if (code === Code.Unavailable || [...cause.metadata].length === 0) {
    return unavailable(`cannot reach sessiond at ${gateway}: ${rootOf(cause).message}`, cause);
  }
  const message = `${gateway} refused the call: ${rawMessage}`;
  return new SessiondError(code === Code.ResourceExhausted ? "TOO_LARGE" : "", message, { code, cause });
}

/** {@link translate} for the failure of one call of a batch. */
export function fromCallError(cause: CallError): SessiondError {
  const { reason, message } = cause;
  const code: Code = cause.code;
  return !reason && [Code.DeadlineExceeded, Code.Canceled, Code.Unavailable].includes(code)
    ? unavailable(message, cause)
    : new SessiondError(reason, message, { code, cause });
}

/** Classifies a reply that does not come from sessiond. The message leaves out its body, which may quote the request. */
function fromStatus(status: number, gateway: string, cause: ConnectError): SessiondError {
  const refusal = (reason: Reason, code: Code, message: string): SessiondError =>
    new SessiondError(reason, message, { code, cause });
  // A browser hides a redirect's status.
  const refused = `a proxy at ${gateway} refused the request with ${status ? `HTTP ${status}` : "a redirect"}`;
  switch (status) {
    case 401:
      return refusal("", Code.Unauthenticated, refused);
    case 403:
      return refusal("", Code.PermissionDenied, refused);
    case 404:
    case 501:
      return refusal("", Code.Unimplemented, `${gateway} is not a sessiond gateway, or is too old: HTTP ${status}`);
    case 416:
      return refusal("INVALID_FIELD", Code.InvalidArgument, "offset is past the file's last byte");
    case 413:
      return refusal(
        "TOO_LARGE",
        Code.ResourceExhausted,
        `${refused}; its body limit must allow 16 MiB, or 32 for files`,
      );
  }
  return [408, 425, 429].includes(status) || (status >= 500 && status !== 505)
    ? unavailable(`cannot reach sessiond at ${gateway}: HTTP ${status}`, cause)
    : refusal("", Code.Unknown, refused);
}

function rootOf(error: Error): Error {
  return error.cause instanceof Error ? rootOf(error.cause) : error;
}

// Only the first field of each detail is needed, and a well-known wrapper reads that without Google's own schemas.

export function reasonOf(failure: unknown): Reason {
  return fromBinary(StringValueSchema, detailOf(failure, "google.rpc.ErrorInfo")).value;
}

export function retryDelayMsOf(error: unknown): number {
  const cause = error instanceof Error ? error.cause : undefined;
  if (isMessage(cause, CallErrorSchema)) {
    return cause.retryDelay ? durationMs(cause.retryDelay) : 0;
  }
  const info = detailOf(cause, "google.rpc.RetryInfo");
  return durationMs(fromBinary(DurationSchema, fromBinary(BytesValueSchema, info).value));
}

function detailOf(failure: unknown, type: string): Uint8Array {
  for (const detail of failure instanceof ConnectError ? failure.details : []) {
    if ("type" in detail && detail.type === type) {
      return detail.value;
    }
  }
  return new Uint8Array();
}
