import { type MessageInitShape, isMessage } from "@bufbuild/protobuf";
import { type Context, ROOT_CONTEXT, context } from "@opentelemetry/api";

import {
  type Attempt,
  type CallSettings,
  type Connection,
  SLOW_LINK_BYTES_PER_MS,
  traceparentOf,
} from "../connection.js";
import { fromCallError, isTransient, unavailable } from "../errors.js";
import { type EmitRequest, HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import { BatchCallSchema, CallErrorSchema, WorkerService } from "../gen/aimon/session/v1/worker_pb.js";
import { unlessAborted } from "./stage.js";

const UNANSWERED = unavailable("sessiond did not answer", undefined);
const FIRST_EMIT_TIMEOUT_MS = 3000;

type Call = Attempt & { context: Context; resolve: (reply: unknown) => void; reject: (error: unknown) => void };
type Send = (batch: Call[], timeoutMs: number, answer: (index: number, reply: unknown) => void) => Promise<void>;

/** Sends the attempts that a worker makes at about the same time in one request. Each succeeds or fails alone. */
export function batchCalls(connection: Connection, closed: AbortSignal): CallSettings["batch"] {
  const batcher = new Batcher(10, async (batch, timeoutMs, answer) => {
    const calls = batch.map(({ method, request, context }) => ({
      request: { case: method.localName, value: request },
      traceparent: traceparentOf(context),
    })) as MessageInitShape<typeof BatchCallSchema>[];
    for await (const { results } of connection.stream(WorkerService.method.batch, { calls }, closed, timeoutMs)) {
      results.forEach(({ index, response }) => answer(index, response.value));
    }
  });
  const tries = new WeakMap<EmitRequest, number>();
  const emitter = new Batcher(0, async (batch, timeoutMs, answer) => {
    const emits = batch.map(({ request }) => request as EmitRequest);
    if (connection.severalGateways && emits.every((emit) => tries.get(emit) === 1)) {
      // Readers wait meanwhile. Retries get the whole call timeout, so a slow Emit still gets through.
      const bytes = batch.reduce((sum, call) => sum + call.bytes, 0);
      timeoutMs = Math.min(timeoutMs, FIRST_EMIT_TIMEOUT_MS + bytes / SLOW_LINK_BYTES_PER_MS);
    }
    const { errors } = await context.with(batch.length === 1 ? batch[0]!.context : ROOT_CONTEXT, () =>
      connection.attempt(WorkerService.method.emit, { emits }, timeoutMs, closed),
    );
    batch.forEach((_, index) => answer(index, errors[index] ?? {}));
  });
  return (attempt) => {
    const { method, request, bytes } = attempt;
    if (method === HolderService.method.emit) {
      // A retry fills a request, so that a turn that keeps failing holds up no other.
      const emit = request as EmitRequest;
      const least = tries.has(emit) ? 1 : 1 / 1000;
      tries.set(emit, (tries.get(emit) ?? 0) + 1);
      return emitter.add(attempt, Math.max(least, emit.events.length / 20_000, bytes / (4 << 20)));
    }
    if (bytes > 16 << 10) {
      // Only in a batch is a step's result stored while the lease cannot be confirmed.
      return method === HolderService.method.endStep ? batcher.add(attempt, 1) : undefined;
    }
    return method.localName in BatchCallSchema.field ? batcher.add(attempt, 1 / 256) : undefined;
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
    private readonly send: Send,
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
    let answered = false;
    this.#underWay++;
    const error = await this.send(batch, Math.max(...batch.map((call) => call.timeoutMs)), (index, reply) => {
      answered = true;
      return isMessage(reply, CallErrorSchema)
        ? batch[index]?.reject(fromCallError(reply))
        : batch[index]?.resolve(reply);
    }).catch((error: unknown) => error);
    this.#underWay--;
    setImmediate(this.#flush);
    // Once a call is answered, any other may have had its effect, and only its caller knows how to repeat it.
    const failure = answered ? UNANSWERED : (error ?? UNANSWERED);
    // A refusal may be about the size of the whole, or about one call's content, so each is sent again alone.
    const apart = batch.length > 1 && !isTransient(failure);
    batch.forEach((call) => (apart ? void this.#send([call]) : call.reject(failure)));
  }
}
