import { Code } from "@connectrpc/connect";

import { checkCount, invalid } from "./check.js";
import type { Connection } from "./connection.js";
import { SessiondError, unavailable } from "./errors.js";
import type { FileContent, GetFileOptions } from "./types.js";

type Description = Pick<FileContent, "contentType" | "size" | "sha256">;

/** Reads a range of a file. After a cut, the next read asks for the rest of that range. */
export class Download {
  readonly #closed = new AbortController();
  readonly signal: AbortSignal;
  #offset: number;
  #end: number;
  #sha256: string | undefined;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly path: string,
    { offset = 0, length, signal }: GetFileOptions,
  ) {
    this.#offset = checkCount("offset", offset);
    this.#end = length === undefined ? Infinity : offset + checkCount("length", length, 1);
    this.signal = AbortSignal.any([this.#closed.signal, ...(signal ? [signal] : [])]);
  }

  async open(): Promise<Description> {
    // Even the whole file is asked for as a range, which no proxy compresses, and whose reply tells the size.
    const range = `bytes=${this.#offset}-${this.#end === Infinity ? "" : this.#end - 1}`;
    // Without it, a shorter file in this one's place would be taken for a wrong offset.
    const unchanged = this.#sha256 ? { "if-range": `"${this.#sha256}"` } : undefined;
    const init = { headers: { range, ...unchanged }, cache: "no-store", signal: this.signal } as const;
    const { body, headers, status } = await this.connection.fetch(this.path, init, 0, (response) => response);
    this.#reader = body!.getReader();
    const sha256 = headers.get("etag")?.replace(/^W\/|"/g, "") ?? "";
    const size = Number((headers.get("content-range") ?? headers.get("content-length"))?.split("/").at(-1));
    const refusal = this.#check(sha256, size, status);
    if (refusal) {
      this.#drop();
      throw refusal;
    }
    this.#sha256 = sha256;
    this.#end = size < this.#end ? size : this.#end;
    return { contentType: headers.get("content-type") ?? "", size, sha256 };
  }

  /** Returns undefined at the end. */
  async read(): Promise<Uint8Array | undefined> {
    if (!this.#reader && this.#offset < this.#end) {
      await this.open();
    }
    let timer: ReturnType<typeof setTimeout> | undefined;
    const silence = new Promise<never>((_, reject) => (timer = setTimeout(reject, this.connection.callTimeoutMs)));
    try {
      const chunk = (await Promise.race([this.#reader?.read(), silence]))?.value;
      if (!chunk && this.#offset < this.#end && this.#end < Infinity) {
        throw new Error("the reply ended early");
      }
      this.#offset += chunk?.length ?? 0;
      return chunk;
    } catch (error) {
      this.#drop();
      throw unavailable("the download was cut", error);
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    this.#closed.abort();
  }

  /** Returns why a reply is not the range that was asked for, if it is not. */
  #check(sha256: string, size: number, status: number): SessiondError | undefined {
    if (!sha256) {
      return new SessiondError("", "the reply has no ETag, so it is not a file of sessiond's");
    }
    if (sha256 !== (this.#sha256 ?? sha256)) {
      return new SessiondError("VERSION_MISMATCH", "the file was replaced while it was read", { code: Code.Aborted });
    }
    if (size === 0) {
      // The gateway ignores the range of an empty file.
      return this.#offset > 0 ? invalid("offset is past the file's last byte") : undefined;
    }
    return status !== 206 && (this.#offset > 0 || this.#end < size)
      ? new SessiondError("", "a proxy sent the whole file in place of a range")
      : undefined;
  }

  #drop(): void {
    this.#reader?.cancel().catch(() => {});
    this.#reader = undefined;
  }
}
