/** What a step's function is given. */
export interface StepContext {
  /** The turn's signal. A step that fails after it is aborted is in doubt. */
  readonly signal: AbortSignal;
  /** The same in every run of this step, and in no other. Give it to a service that drops repeated requests. */
  readonly idempotencyKey: string;
}

export interface StepOptions {
  /** Running it twice does no harm, as with a model call. It then costs one write in place of two, and is never in doubt. */
  repeatable?: boolean;
}

export interface AskOptions {
  /** The default is to wait for ever. */
  timeoutMs?: number;
  /** The session's end user may see the question, as through an events token. */
  forOwner?: boolean;
  /** An answer that was remembered under this name is used without asking. */
  grant?: string;
}

export interface SubAgentOptions {
  /** The default is to wait for ever. */
  timeoutMs?: number;
  /** As in a submission. */
  maxAttempts?: number;
}

/** A value after `JSON.stringify` and `JSON.parse`, where a `Date` is a string and no result is null. */
export type Stored<T> = T extends void ? null : Parsed<T>;

type Parsed<T> = T extends { toJSON(): infer Json } ? Json : T extends object ? { [K in keyof T]: Parsed<T[K]> } : T;
