// A long value is stored as a chain of immutable pieces. A later value that begins with the same bytes, as a list that
// has grown does, shares those pieces. Only bytes are compared, so no change to an object can go unnoticed.

import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";

import { SessiondError } from "../errors.js";
import type { Value } from "../gen/aimon/session/v1/record_pb.js";
import type { ValueFilter } from "../types.js";

export const PIECE_PREFIX = "lgjs p ";
const PIECE_BYTES = 256 << 10;
const HASH_BYTES = 16;
/** A value's chains are found by so many of its first bytes. */
const START_BYTES = 512;
/** The end of a list, such as its closing bracket, does not recur when it grows, so it stays out of the chain. */
const TAIL_BYTES = 16;
const LIST_FIELD = '":[';
const MAX_BRANCHES = 8;
/** How much a thread may cache beyond a few times its longest value. */
const SPARE_BYTES = 32 << 20;
/** About what the cache needs for a piece besides its data. */
const OVERHEAD_BYTES = 400;

export type ListValues = (filter: ValueFilter) => AsyncIterable<Value>;

/** Bytes as a row has them: those of the chain that ends at the key `piece`, if any, and then its own. */
export interface Ref {
  piece?: string;
  text?: string;
  base64?: string;
}

interface Piece {
  /** The hash of the chain's first piece. */
  root: string;
  hash: string;
  /** The length of the chain up to here. */
  end: number;
  data: Buffer;
  previous: Piece | undefined;
}

const keyOf = ({ root, end, hash }: Piece): string =>
  `${PIECE_PREFIX}${root} ${end.toString(16).padStart(12, "0")} ${hash}`;
const startOf = (bytes: Buffer): string => bytes.toString("latin1", 0, START_BYTES);
export const toBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** Which pieces follow which. */
class Links {
  readonly #next = new Map<string, Piece[]>();

  add(piece: Piece): void {
    const from = piece.previous?.hash ?? startOf(piece.data);
    const known = this.after(from);
    if (!known.some(({ hash }) => hash === piece.hash)) {
      this.#next.set(from, [piece, ...known].slice(0, MAX_BRANCHES));
    }
  }

  after(hashOrStart: string): Piece[] {
    return this.#next.get(hashOrStart) ?? [];
  }
}

/** The pieces that one write adds. Each comes after its predecessor, so a stored piece's whole chain is stored. */
export class NewPieces {
  readonly values = new Map<string, Uint8Array>();
  readonly pieces: Piece[] = [];
  readonly #links = new Links();

  constructor(private readonly stored: Links) {}

  /** Up to `inlineBytes`, which is at least 1,024, the row takes all of it. */
  refer(bytes: Buffer, inlineBytes: number): Ref {
    if (bytes.length <= inlineBytes) {
      return inline(bytes);
    }
    const body = bytes.subarray(0, -TAIL_BYTES);
    let last = this.#longestChain(body);
    // What comes before the point of change is likely to recur, so it gets a piece of its own.
    const rest = body.subarray(last?.end);
    const shared = Math.max(0, ...this.#after(last, body).map(({ data }) => sharedLength(data, rest)));
    if (shared >= START_BYTES) {
      last = this.#add(last, rest.subarray(0, shared));
    }
    while (!last || last.end < body.length) {
      last = this.#add(last, body.subarray(last?.end, (last?.end ?? 0) + PIECE_BYTES));
    }
    return { piece: keyOf(last), ...inline(bytes.subarray(body.length)) };
  }

  /** Cuts JSON before each field that is a list with a chain of its own, so that such a part can share the chain. */
  splitAtLists(bytes: Buffer): Buffer[] {
    const parts: Buffer[] = [];
    let from = 0;
    for (let at = bytes.indexOf(LIST_FIELD); at >= 0; at = bytes.indexOf(LIST_FIELD, at)) {
      at += LIST_FIELD.length - 1;
      const chain = this.#longestChain(bytes.subarray(at));
      if (chain) {
        parts.push(bytes.subarray(from, at));
        [from, at] = [at, at + chain.end];
      }
    }
    return [...parts, bytes.subarray(from)];
  }

  #longestChain(body: Buffer): Piece | undefined {
    let longest: Piece | undefined;
    const candidates = this.#after(undefined, body);
    for (let piece; (piece = candidates.pop());) {
      if (piece.end <= body.length && piece.data.compare(body, piece.end - piece.data.length, piece.end) === 0) {
        longest = longest && longest.end >= piece.end ? longest : piece;
        candidates.push(...this.#after(piece, body));
      }
    }
    return longest;
  }

  #after(piece: Piece | undefined, body: Buffer): Piece[] {
    const from = piece?.hash ?? startOf(body);
    return this.stored.after(from).concat(this.#links.after(from));
  }

  #add(previous: Piece | undefined, data: Buffer): Piece {
    const value = Buffer.concat([previous ? Buffer.from(previous.hash, "hex") : Buffer.alloc(HASH_BYTES), data]);
    const piece = toPiece(value, previous);
    this.values.set(keyOf(piece), value);
    this.pieces.push(piece);
    this.#links.add(piece);
    return piece;
  }
}

/** The pieces that have been read from or written to one generation of a session. */
export class Pieces {
  bytes = 0;
  #longest = 0;
  readonly #cached = new Map<string, Piece>();
  /** Those that a write may take to be stored. */
  #stored = new Links();

  begin(): NewPieces {
    return new NewPieces(this.#stored);
  }

  /** Takes note of pieces that are stored. */
  remember(pieces: Piece[]): void {
    for (const piece of pieces) {
      this.#stored.add(piece);
      this.#longest = Math.max(this.#longest, piece.end);
      if (!this.#cached.has(piece.hash)) {
        this.#cached.set(piece.hash, piece);
        this.bytes += piece.data.length + OVERHEAD_BYTES;
      }
    }
    if (this.bytes > SPARE_BYTES + 4 * this.#longest) {
      this.#cached.clear();
      this.bytes = 0;
      this.distrust();
    }
  }

  /** Until a row names them again, no piece is taken to be stored. A restored database may have lost some. */
  distrust(): void {
    this.#stored = new Links();
  }

  async read({ piece: key, text, base64 }: Ref, list: ListValues): Promise<Buffer> {
    const own = text === undefined ? Buffer.from(base64!, "base64") : Buffer.from(text);
    if (!key) {
      return own;
    }
    const chain: Piece[] = [];
    for (let piece: Piece | undefined = await this.#last(key, list); piece; piece = piece.previous) {
      chain.push(piece);
    }
    this.remember(chain.reverse());
    return Buffer.concat([...chain.map(({ data }) => data), own]);
  }

  /** Reads a chain backwards, as far as it is not cached. */
  async #last(key: string, list: ListValues): Promise<Piece> {
    const [, , root, , hash] = key.split(" ") as [string, string, string, string, string];
    let [wanted, known] = [hash, this.#cached.get(hash)];
    if (known) {
      return known;
    }
    const values: Buffer[] = [];
    const pageSize = this.#cached.has(root) ? 32 : 0;
    for await (const stored of list({ prefix: `${PIECE_PREFIX}${root} `, after: `${key}~`, reverse: true, pageSize })) {
      if (stored.key.endsWith(wanted)) {
        // A copy, so that the cache does not keep the whole page alive.
        values.push(Buffer.from(stored.value));
        const isFirst = wanted === root;
        wanted = values.at(-1)!.toString("hex", 0, HASH_BYTES);
        known = this.#cached.get(wanted);
        if (known || isFirst) {
          return values.reduceRight((previous, value) => toPiece(value, previous), known)!;
        }
      }
    }
    throw new SessiondError("VERSION_MISMATCH", `the session has lost a part of the checkpoint's value "${key}"`);
  }
}

function toPiece(value: Buffer, previous: Piece | undefined): Piece {
  const hash = createHash("sha256").update(value).digest().toString("hex", 0, HASH_BYTES);
  const data = value.subarray(HASH_BYTES);
  return { root: previous?.root ?? hash, hash, end: (previous?.end ?? 0) + data.length, data, previous };
}

function inline(bytes: Buffer): Ref {
  return isUtf8(bytes) ? { text: bytes.toString() } : { base64: bytes.toString("base64") };
}

function sharedLength(first: Buffer, second: Buffer): number {
  let length = 0;
  while (length < first.length && first[length] === second[length]) {
    length++;
  }
  return length;
}
