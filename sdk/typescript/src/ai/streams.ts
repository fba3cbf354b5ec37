/**
 * Makes a chat's streams, and tells the user's Stop from the other reasons for which `useChat` aborts one: it does the
 * same when its component goes away, and when another stream is resumed.
 */
export class Streams {
  /** How many there have been. */
  opened = 0;
  readonly #open = new Set<AbortController>();
  #excuses = 0;

  get isOpen(): boolean {
    return this.#open.size > 0;
  }

  /** Says that an abort in the same synchronous run, before this call or after it, is no Stop. */
  excuse(): void {
    this.#excuses++;
    queueMicrotask(() => queueMicrotask(() => this.#excuses--));
  }

  /** The source is read only as fast as the stream, so that nothing is queued when the stream is stopped. */
  open<T>(
    source: (signal: AbortSignal) => AsyncGenerator<T>,
    abortSignal: AbortSignal | undefined,
    onStop: () => void,
  ): ReadableStream<T> {
    const reading = new AbortController();
    const chunks = source(reading.signal);
    const close = (): void => {
      abortSignal?.removeEventListener("abort", abort);
      this.#open.delete(reading);
      reading.abort();
      void chunks.return(undefined);
    };
    const abort = (): void => {
      close();
      queueMicrotask(() => this.#excuses === 0 && onStop());
    };
    this.opened++;
    this.#open.add(reading);
    abortSignal?.addEventListener("abort", abort);
    if (abortSignal?.aborted) {
      abort();
    }
    const pull = async (controller: ReadableStreamDefaultController<T>): Promise<void> => {
      const next = await chunks.next().catch((error: unknown) => {
        close();
        throw error;
      });
      if (next.done) {
        close();
        controller.close();
      } else {
        controller.enqueue(next.value);
      }
    };
    return new ReadableStream<T>({ pull, cancel: close }, { highWaterMark: 0 });
  }
}
