import { fromBinary } from "@bufbuild/protobuf";
import { BytesValueSchema, DurationSchema, StringValueSchema, durationMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";

/** The word that tells a program why something was refused or cancelled. A newer server may send others. */
export type Reason =
  | "HELD"
  | "LEASE_LOST"
  | "VERSION_MISMATCH"
  | "BUSY"
  | "AGENT_MISMATCH"
  | "NOT_RESUMABLE"
  | "TURN_NOT_RUNNING"
  | "TASK_ENDED"
  | "KEY_REUSED"
  | "CURSOR_EXPIRED"
  | "INVALID_FIELD"
  | "SESSION_NOT_FOUND"
  | "TURN_NOT_FOUND"
  | "TASK_NOT_FOUND"
  | "TOO_LARGE"
  | "TRANSCRIPT_FULL"
  | "QUEUE_FULL"
  | "IMPORTING"
  | "UNAUTHENTICATED"
  | "PERMISSION_DENIED"
  | "RATE_LIMITED"
  | "TOO_MANY_PARKED"
  | "UNAVAILABLE"
  // With LEASE_LOST, the causes for which a worker aborts a turn's signal.
  | "INTERRUPTED"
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

export function cancellation(reason: Reason, message: string): SessiondError {
  return new SessiondError(reason, message, { code: Code.Canceled });
}

export function unavailable(message: string, cause: unknown): SessiondError {
  return new SessiondError("UNAVAILABLE", message, { code: Code.Unavailable, cause });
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

/** Turns the failure of one attempt into an error that is transient if another attempt may do better. */
export function translate(failure: unknown, gateway: string): SessiondError {
  const cause = ConnectError.from(failure);
  const { code, rawMessage } = cause;
  const reason = reasonOf(cause);
  if (reason) {
    return new SessiondError(reason, rawMessage, { code, cause });
  }
  switch (code) {
    case Code.DeadlineExceeded:
    case Code.Canceled:
      return unavailable(`sessiond at ${gateway} did not answer`, cause);
    case Code.Unimplemented:
      return new SessiondError("", `${gateway} is not a sessiond gateway, or is too old: ${rawMessage}`, {
        code,
        cause,
      });
  }
  // Only an error that comes of a reply has headers. A proxy that refuses a request would refuse it again.
  if (code === Code.Unavailable || [...cause.metadata].length === 0) {
    return unavailable(`cannot reach sessiond at ${gateway}: ${rootOf(cause).message}`, cause);
  }
  const message = `${gateway} refused the call: ${rawMessage}`;
  return new SessiondError(code === Code.ResourceExhausted ? "TOO_LARGE" : "", message, { code, cause });
}

function rootOf(error: Error): Error {
  return error.cause instanceof Error ? rootOf(error.cause) : error;
}

// Only the first field of each detail is needed, and a well-known wrapper reads that without Google's own schemas.

export function reasonOf(failure: unknown): Reason {
  return fromBinary(StringValueSchema, detailOf(failure, "google.rpc.ErrorInfo")).value;
}

export function retryDelayMsOf(error: unknown): number {
  const info = detailOf(error instanceof Error ? error.cause : undefined, "google.rpc.RetryInfo");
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
