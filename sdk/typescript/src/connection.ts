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
import { errorFromJsonBytes } from "@connectrpc/connect/protocol-connect";
import { type Context, context, propagation } from "@opentelemetry/api";

import { checkRange, checkRequest } from "./check.js";
import { type SessiondError, hasReason, isCut, reasonOf, translate } from "./errors.js";
import { Exchange } from "./exchange.js";
import { type Gateway, Gateways } from "./gateways.js";
import { Retries, type RetryWindow } from "./retry.js";
import { TokenSource } from "./token.js";
import type { ClientOptions, Logger } from "./types.js";

/** A request's timeout grows with its size by this rate. */
export const SLOW_LINK_BYTES_PER_MS = 32;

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
  readonly #tokens: TokenSource;
  readonly #retryTimeoutMs: number | undefined;

  constructor(urls: string, { token, fetch, callTimeoutMs = 15_000, retryTimeoutMs, logger = console }: ClientOptions) {
    const env = (globalThis as Partial<typeof globalThis>).process?.env; // A browser has none.
    this.#gateways = new Gateways(urls.trim() || (env?.SESSIOND_URL ?? ""));
    this.#fetch = fetch;
    this.logger = logger;
    this.#tokens = new TokenSource(token ?? env?.SESSIOND_TOKEN);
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

  attempt<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    request: MessageInitShape<I>,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<MessageShape<O>> {
    return this.#try(timeoutMs, signal, async ({ transport, headers }) => {
      return (await transport.unary(method, signal, Math.ceil(timeoutMs), headers, request)).message;
    });
  }

  /** {@link attempt} for a plain HTTP route. The call timeout and the allowance last until `read` has returned. */
  fetch<T>(
    path: string,
    init: Omit<RequestInit, "headers" | "signal"> & { headers: Record<string, string>; signal?: AbortSignal },
    allowanceMs: number,
    read: (response: Response) => T | Promise<T>,
  ): Promise<T> {
    return this.#try(this.callTimeoutMs, init.signal, async ({ fetch, gateway, headers }) => {
      const late = new AbortController();
      const giveUp = (): void => late.abort(new ConnectError("no reply in time", Code.DeadlineExceeded));
      const timer = setTimeout(giveUp, this.callTimeoutMs + allowanceMs);
      const signal = AbortSignal.any([late.signal, ...(init.signal ? [init.signal] : [])]);
      try {
        const response = await fetch(gateway.baseUrl + path, {
          ...init,
          headers: { ...headers, ...init.headers },
          signal,
        });
        if (!response.ok) {
          const body = new Uint8Array(await response.arrayBuffer());
          throw errorFromJsonBytes(body, response.headers, new ConnectError(`HTTP ${response.status}`));
        }
        return await read(response);
      } finally {
        clearTimeout(timer);
      }
    });
  }

  /** A call whose token was refused has done nothing, so it is made once more if there may be a fresh token. */
  async #try<T>(
    timeoutMs: number,
    signal: AbortSignal | undefined,
    send: (exchange: Exchange) => Promise<T>,
  ): Promise<T> {
    for (let renewed = false; ; renewed = true) {
      const exchange = await this.#exchange(timeoutMs, signal);
      try {
        const reply = await send(exchange);
        this.#answered(exchange.gateway);
        return reply;
      } catch (failure) {
        signal?.throwIfAborted();
        const error = this.#failed(exchange, failure);
        if (renewed || !hasReason(error, "UNAUTHENTICATED") || !this.#tokens.renewable) {
          throw error;
        }
      }
    }
  }

  /** Reads one stream, with no retry. Abort the signal to close it. */
  async *stream<I extends DescMessage, O extends DescMessage>(
    method: DescMethodServerStreaming<I, O>,
    request: MessageInitShape<I>,
    signal: AbortSignal,
    timeoutMs?: number,
  ): AsyncGenerator<MessageShape<O>> {
    const exchange = await this.#exchange(timeoutMs ?? this.callTimeoutMs, signal);
    const { transport, headers } = exchange;
    try {
      const wholeMs = timeoutMs && Math.ceil(timeoutMs); // The gateway refuses a fraction.
      const reply = await transport.stream(method, signal, wholeMs, headers, createAsyncIterable([request]));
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

  #failed({ gateway, status, token }: Exchange, failure: unknown): SessiondError {
    const error = translate(failure, gateway.host, status);
    if (reasonOf(failure) !== "") {
      this.#answered(gateway);
    }
    if (hasReason(error, "UNAUTHENTICATED")) {
      this.#tokens.forget(token);
    }
    if (isCut(error)) {
      this.#gateways.shun(gateway, ConnectError.from(failure).code === Code.DeadlineExceeded);
    }
    return error;
  }

  async #exchange(timeoutMs: number, signal?: AbortSignal): Promise<Exchange> {
    signal?.throwIfAborted();
    const traceparent = traceparentOf(context.active());
    const token = await this.#tokens.get(timeoutMs, signal);
    const headers = {
      "accept-encoding": "identity",
      ...(traceparent && { traceparent }),
      ...(token && { authorization: `Bearer ${token}` }),
    };
    return new Exchange(this.#gateways.pick(), token, headers, this.#fetch);
  }
}
