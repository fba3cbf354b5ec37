import {
  type DescMessage,
  type DescMethodServerStreaming,
  type DescMethodUnary,
  type MessageInitShape,
  type MessageShape,
  create,
} from "@bufbuild/protobuf";
import { base64Encode } from "@bufbuild/protobuf/wire";
import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";
import { createAsyncIterable } from "@connectrpc/connect/protocol";
import { type Context, context, propagation } from "@opentelemetry/api";

import { checkRange, checkRequest, invalid } from "./check.js";
import { type SessiondError, hasReason, isCut, messageOf, reasonOf, translate, unavailable } from "./errors.js";
import { Exchange } from "./exchange.js";
import { type Gateway, Gateways } from "./gateways.js";
import { Retries, type RetryWindow } from "./retry.js";
import type { ClientOptions, Logger } from "./types.js";

/** One try of a call. */
export interface Attempt {
  method: DescMethodUnary;
  request: unknown;
  bytes: number;
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface CallSettings {
  signal?: AbortSignal;
  /** How long failures are retried. The default is the client's. */
  windowMs?: RetryWindow;
  /** The request's `wait`. */
  waitMs?: number;
  /** How long one attempt may take, beyond its wait. The default is the client's. */
  timeoutMs?: number;
  /** Is told if the call keeps failing. The default is the client's. */
  logger?: Logger;
  /** Is offered each attempt that does not wait, and returns its reply if it sends it. */
  batch?: (attempt: Attempt) => Promise<unknown> | undefined;
}

export type Call = Connection["call"];

/** Only this much of a context is sent: a gateway lets a browser send no baggage. */
export function traceparentOf(source: Context): string | undefined {
  const carrier: { traceparent?: string } = {};
  propagation.inject(source, carrier);
  return carrier.traceparent;
}

export function randomId(): string {
  return base64Encode(crypto.getRandomValues(new Uint8Array(18)), "url");
}

/** Makes calls to a deployment, with retries. A call whose signal is aborted rejects with the signal's reason. */
export class Connection {
  readonly callTimeoutMs: number;
  readonly logger: Logger;
  /** A gateway has answered, so the URL is right. */
  reached = false;
  readonly #gateways: Gateways;
  readonly #fetch: ClientOptions["fetch"];
  readonly #token: ClientOptions["token"];
  readonly #retryTimeoutMs: number | undefined;

  constructor(urls: string, { token, fetch, callTimeoutMs = 15_000, retryTimeoutMs, logger = console }: ClientOptions) {
    const env = (globalThis as Partial<typeof globalThis>).process?.env; // A browser has none.
    this.#gateways = new Gateways(urls.trim() || (env?.SESSIOND_URL ?? ""));
    this.#fetch = fetch;
    this.logger = logger;
    this.#token = token ?? env?.SESSIOND_TOKEN;
    this.callTimeoutMs = checkRange("callTimeoutMs", callTimeoutMs, 1, 600_000);
    this.#retryTimeoutMs = retryTimeoutMs && checkRange("retryTimeoutMs", retryTimeoutMs, 0, Infinity);
  }

  readonly retryWindowMs = (): number => this.#retryTimeoutMs ?? (this.reached ? 30_000 : 3_000);

  get severalGateways(): boolean {
    return this.#gateways.several;
  }

  /** Repeating the request must be harmless. */
  async call<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    init: MessageInitShape<I>,
    {
      signal,
      windowMs = this.retryWindowMs,
      waitMs = 0,
      timeoutMs = this.callTimeoutMs,
      logger = this.logger,
      batch,
    }: CallSettings = {},
  ): Promise<MessageShape<O>> {
    const checked = create(method.input, init);
    const bytes = checkRequest(method.input, checked);
    for (const retries = new Retries(method.name, logger, windowMs, signal); ;) {
      try {
        const request = waitMs > 0 ? { ...init, wait: durationFromMs(Math.ceil(waitMs)) } : init;
        const batched = waitMs > 0 ? undefined : batch?.({ method, request: checked, bytes, timeoutMs, signal });
        return (await (batched ?? this.attempt(method, request, timeoutMs + waitMs, signal))) as MessageShape<O>;
      } catch (error) {
        // The call polls instead. Otherwise a full tenant could not take the input that would let it drain,
        // and a proxy whose read timeout is shorter than the wait would cut every attempt.
        if (hasReason(error, "TOO_MANY_PARKED") || isCut(error)) {
          waitMs = 0;
        }
        await retries.after(error);
      }
    }
  }

  async attempt<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    request: MessageInitShape<I>,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<MessageShape<O>> {
    const headers = await this.#headers(timeoutMs, signal);
    const exchange = new Exchange(this.#gateways.pick(), this.#fetch);
    try {
      const reply = await exchange.transport.unary(method, signal, Math.ceil(timeoutMs), headers, request);
      this.#answered(exchange.gateway);
      return reply.message;
    } catch (failure) {
      signal?.throwIfAborted();
      throw this.#failed(exchange, failure);
    }
  }

  /** Reads one stream, with no retry. Abort the signal to close it. */
  async *stream<I extends DescMessage, O extends DescMessage>(
    method: DescMethodServerStreaming<I, O>,
    request: MessageInitShape<I>,
    signal: AbortSignal,
    timeoutMs?: number,
  ): AsyncGenerator<MessageShape<O>> {
    const headers = await this.#headers(timeoutMs ?? this.callTimeoutMs, signal);
    const exchange = new Exchange(this.#gateways.pick(), this.#fetch);
    try {
      const wholeMs = timeoutMs && Math.ceil(timeoutMs); // The gateway refuses a fraction.
      const reply = await exchange.transport.stream(method, signal, wholeMs, headers, createAsyncIterable([request]));
      let first = true; // A later message may have been buffered since before the gateway hung.
      for await (const message of reply.message) {
        if (first) {
          this.#answered(exchange.gateway);
          first = false;
        }
        yield message;
      }
    } catch (failure) {
      signal.throwIfAborted();
      throw this.#failed(exchange, failure);
    }
  }

  #answered(gateway: Gateway): void {
    this.reached = true;
    gateway.shunnedUntil = 0;
  }

  #failed({ gateway, status }: Exchange, failure: unknown): SessiondError {
    const error = translate(failure, gateway.host, status);
    if (reasonOf(failure) !== "") {
      this.#answered(gateway);
    }
    if (isCut(error)) {
      this.#gateways.shun(gateway, ConnectError.from(failure).code === Code.DeadlineExceeded);
    }
    return error;
  }

  async #headers(timeoutMs: number, signal?: AbortSignal): Promise<Record<string, string>> {
    signal?.throwIfAborted();
    const traceparent = traceparentOf(context.active());
    const source = this.#token;
    const token = (typeof source === "function" ? await askForToken(source, timeoutMs, signal) : source)?.trim();
    if (token && !/^[\x21-\x7e]+$/.test(token)) {
      throw invalid("the token holds a character that no token has"); // fetch would quote the token in its error
    }
    return {
      "accept-encoding": "identity",
      ...(traceparent && { traceparent }),
      ...(token && { authorization: `Bearer ${token}` }),
    };
  }
}

async function askForToken(
  source: () => string | Promise<string>,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<string> {
  let giveUp!: () => void;
  const late = new Promise<never>((_, reject) => (giveUp = () => reject(new Error("its source did not answer"))));
  const timer = setTimeout(giveUp, timeoutMs);
  signal?.addEventListener("abort", giveUp);
  try {
    return await Promise.race([source(), late]);
  } catch (error) {
    signal?.throwIfAborted();
    throw unavailable(`cannot get a token: ${messageOf(error)}`, error);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", giveUp);
  }
}
