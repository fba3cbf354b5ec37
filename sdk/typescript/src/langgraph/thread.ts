import { setImmediate } from "node:timers/promises";

import { hasReason } from "../errors.js";
import { Serial } from "../serial.js";
import { type ListValues, type NewPieces, PIECE_PREFIX, Pieces, type Ref, toBuffer } from "./pieces.js";
import { type Entry, type EntryFilter, ROW_PREFIX, readEntries } from "./rows.js";

// Well within what one call takes.
const WRITE_BYTES = 8 << 20;
const WRITE_KEYS = 1000;
const ROW_BYTES = 1 << 20;

const CACHE_BYTES = 64 << 20;
const CACHE_THREADS = 10_000;

/** What this process knows of one generation of a thread's session. */
export class Thread {
  readonly pieces = new Pieces();
  /** The id of the root checkpoint that was last read or written. */
  latest: string | undefined;

  /** `generation` is undefined until the session exists. */
  constructor(public generation: bigint | undefined) {}
}

/** The threads that were used last. */
export class ThreadCache {
  readonly #threads = new Map<string, { thread: Thread; bytes: number }>();
  #bytes = 0;

  get(id: string): Thread | undefined {
    return this.#threads.get(id)?.thread;
  }

  /** Returns the thread of that generation, in place of any other. */
  at(id: string, generation: bigint | undefined): Thread {
    const known = this.get(id);
    return this.#put(id, known && known.generation === generation ? known : new Thread(generation));
  }

  /** Takes note of a thread's use and size, unless it has been dropped. */
  touch(id: string, thread: Thread): void {
    if (this.get(id) === thread) {
      this.#put(id, thread);
    }
  }

  drop(id: string): void {
    this.#bytes -= this.#threads.get(id)?.bytes ?? 0;
    this.#threads.delete(id);
  }

  #put(id: string, thread: Thread): Thread {
    this.drop(id);
    for (const oldest of this.#threads.keys()) {
      if (this.#bytes + thread.pieces.bytes <= CACHE_BYTES && this.#threads.size < CACHE_THREADS) {
        break;
      }
      this.drop(oldest);
    }
    this.#threads.set(id, { thread, bytes: thread.pieces.bytes });
    this.#bytes += thread.pieces.bytes;
    return thread;
  }
}

/** Makes rows by their keys, and adds the pieces that they need. */
export type MakeRows = (pieces: NewPieces) => [key: string, row: unknown][];

/** Reads and writes a thread, either through a turn or through a client. */
export class ThreadStore {
  #next: { makers: MakeRows[]; stored: Promise<void> } | undefined;
  readonly #writes = new Serial();

  constructor(
    readonly thread: Thread,
    private readonly list: ListValues,
    private readonly put: (values: Record<string, Uint8Array>) => Promise<void>,
  ) {}

  bytes(ref: Ref): Promise<Buffer> {
    return this.thread.pieces.read(ref, this.list);
  }

  async *entries(filter: EntryFilter): AsyncGenerator<Entry, void> {
    const parse = async (value: Uint8Array): Promise<unknown> => {
      const row = JSON.parse(toBuffer(value).toString()) as Ref;
      return row.piece ? JSON.parse((await this.bytes(row)).toString()) : row;
    };
    try {
      yield* readEntries(this.list, parse, filter);
    } catch (error) {
      if (!hasReason(error, "SESSION_NOT_FOUND")) {
        throw error;
      }
    }
  }

  /** Without an id, the namespace's latest. */
  async entry(namespace: string, id?: string): Promise<Entry | undefined> {
    // A run that has ended leaves no writes after its last checkpoint, so a short page usually has all that is wanted.
    for await (const entry of this.entries({ namespace, id, pageSize: id ? 0 : 4 })) {
      return entry;
    }
  }

  /** Resolves when the rows are stored. Those that come during a call share the next. */
  write(make: MakeRows): Promise<void> {
    if (!this.#next) {
      const makers: MakeRows[] = [];
      const stored = this.#writes.run(async () => {
        await setImmediate();
        this.#next = undefined;
        await this.#store(makers);
      });
      this.#next = { makers, stored };
    }
    this.#next.makers.push(make);
    return this.#next.stored;
  }

  /** Removes all that the saver has stored, after the writes that have been asked for. */
  clear(remove: (keys: string[]) => Promise<void>): Promise<void> {
    return this.#writes.run(async () => {
      this.thread.latest = undefined;
      // In the opposite order to a write, so that no row or piece is left without those that it needs.
      for (const prefix of [ROW_PREFIX, PIECE_PREFIX]) {
        const keys: string[] = [];
        for await (const { key } of this.list({ prefix, reverse: true })) {
          keys.push(key);
        }
        for (let start = 0; start < keys.length; start += WRITE_KEYS) {
          await remove(keys.slice(start, start + WRITE_KEYS));
        }
      }
      this.thread.pieces.distrust();
    });
  }

  async #store(makers: MakeRows[]): Promise<void> {
    const added = this.thread.pieces.begin();
    const rows = makers
      .flatMap((make) => make(added))
      .map(([key, row]): [string, Uint8Array] => {
        const bytes = Buffer.from(JSON.stringify(row));
        return [key, bytes.length > ROW_BYTES ? Buffer.from(JSON.stringify(added.refer(bytes, ROW_BYTES))) : bytes];
      });
    // The rows go last, so that no reader finds one whose pieces are missing.
    let [values, keys, size] = [{} as Record<string, Uint8Array>, 0, 0];
    for (const [key, value] of [...added.values, ...rows]) {
      if (keys === WRITE_KEYS || size + value.length > WRITE_BYTES) {
        await this.put(values);
        [values, keys, size] = [{}, 0, 0];
      }
      values[key] = value;
      [keys, size] = [keys + 1, size + value.length];
    }
    await this.put(values);
    this.thread.pieces.remember(added.pieces);
  }
}
