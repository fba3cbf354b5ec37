import type { MessageInitShape } from "@bufbuild/protobuf";
import { type Context, ROOT_CONTEXT, context } from "@opentelemetry/api";

import { type Attempt, type CallSettings, type Connection, traceparentOf } from "../connection.js";
import { fromCallError, hasReason, isTransient, unavailable } from "../errors.js";
import { type EmitRequest, HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import { BatchCallSchema, WorkerService } from "../gen/aimon/session/v1/worker_pb.js";
import { unlessAborted } from "./stage.js";

const UNANSWERED = unavailable("sessiond did not answer", undefined);

// A proxy may object to the size of the whole, or to one call's content.
const isObjection = (failure: unknown): boolean => hasReason(failure, "TOO_LARGE", "");
const isLasting = (failure: unknown): boolean => failure !== undefined && !isTransient(failure);

type Call = Attempt & { context: Context; resolve: (reply: unknown) => void; reject: (error: unknown) => void };

/** Sends the attempts that a worker makes at about the same time in one request. Each succeeds or fails alone. */
export function batchCalls(connection: Connection, closed: AbortSignal): CallSettings["batch"] {
  const batcher = new Batcher(10, isObjection, async (batch, timeoutMs) => {
    const calls = batch.map(({ method, request, context }) => ({
      request: { case: method.localName, value: request },
      traceparent: traceparentOf(context),
    })) as MessageInitShape<typeof BatchCallSchema>[];
    for await (const { results } of connection.stream(WorkerService.method.batch, { calls }, closed, timeoutMs)) {
      for (const { index, response } of results) {
        if (response.case === "error") {
          batch[index]?.reject(fromCallError(response.value));
        } else {
          batch[index]?.resolve(response.value);
        }
      }
    }
  });
  const emitter = new Batcher(0, isLasting, async (batch, timeoutMs) => {
    const emits = batch.map(({ request }) => request as EmitRequest);
    const { errors } = await context.with(batch.length === 1 ? batch[0]!.context : ROOT_CONTEXT, () =>
      connection.attempt(WorkerService.method.emit, { emits }, timeoutMs, closed),
    );
    batch.forEach((call, index) => (errors[index] ? call.reject(fromCallError(errors[index])) : call.resolve({})));
  });
  const tried = new WeakSet<EmitRequest>();
  return (attempt) => {
    const { method, request, bytes } = attempt;
    if (method === HolderService.method.emit) {
      // A retry fills a request, so that a turn that keeps failing holds up no other.
      const emit = request as EmitRequest;
      const least = tried.has(emit) ? 1 : 1 / 1000;
      tried.add(emit);
      return emitter.add(attempt, Math.max(least, emit.events.length / 20_000, bytes / (4 << 20)));
    }
    return method.localName in BatchCallSchema.field && bytes <= 16 << 10 ? batcher.add(attempt, 1 / 256) : undefined;
  };
}

/** Collects the calls of one instant or, while a request is under way, those of up to `waitMs`. */
class Batcher {
  readonly #next: Call[] = [];
  #load = 0;
  #underWay = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly waitMs: number,
    /** Whether a request's failure may be about one call, so that each is to be sent again alone. */
    private readonly splits: (failure: unknown) => boolean,
    private readonly send: (batch: Call[], timeoutMs: number) => Promise<void>,
  ) {}

  /** `load` is the share of a request that the attempt takes up. */
  add(attempt: Attempt, load: number): Promise<unknown> {
    if (this.#load + load > 1) {
      this.#flush();
    }
    this.#load += load;
    if (this.#next.length === 0 && this.#underWay > 0 && this.waitMs > 0) {
      this.#timer = setTimeout(this.#flush, this.waitMs);
    } else if (this.#next.length === 0) {
      setImmediate(this.#flush);
    }
    let timeout: NodeJS.Timeout;
    const reply = new Promise((resolve, reject) => {
      timeout = setTimeout(reject, attempt.timeoutMs, UNANSWERED);
      this.#next.push({ ...attempt, context: context.active(), resolve, reject });
    });
    return unlessAborted(reply, attempt.signal).finally(() => clearTimeout(timeout));
  }

  readonly #flush = (): void => {
    clearTimeout(this.#timer);
    this.#load = 0;
    const batch = this.#next.splice(0).filter(({ signal }) => !signal?.aborted);
    if (batch.length > 0) {
      void context.with(ROOT_CONTEXT, () => this.#send(batch));
    }
  };

  async #send(batch: Call[]): Promise<void> {
    this.#underWay++;
    const failure = await this.send(batch, Math.max(...batch.map((call) => call.timeoutMs))).catch((e: unknown) => e);
    this.#underWay--;
    setImmediate(this.#flush);
    const apart = batch.length > 1 && this.splits(failure);
    batch.forEach((call) => (apart ? void this.#send([call]) : call.reject(failure ?? UNANSWERED)));
  }
}
