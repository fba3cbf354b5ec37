import { create } from "@bufbuild/protobuf";

import { checkSize, checkText, invalid } from "../check.js";
import { type Value, ValueSchema } from "../gen/aimon/session/v1/record_pb.js";
import type { ValueFilter } from "../types.js";

const MAX_KEY_BYTES = 1 << 10;
const MAX_VALUE_BYTES = 4 << 20;

/** Without a value it removes the key. */
type Change = { key: string; value?: Uint8Array };

export type ValueChanges = { values: Record<string, Uint8Array>; removeValues: string[] };

/** The changes to a session's values that wait for the commit. Reads see them over what is stored. */
export class PendingValues {
  readonly #pending = new Map<string, Change>();

  constructor(private readonly listStored: (filter: ValueFilter) => AsyncGenerator<Value, void>) {}

  get changes(): ValueChanges {
    return toRequest([...this.#pending.values()]);
  }

  set(key: string, value: Uint8Array): void {
    this.#pending.set(key, setting(key, value));
  }

  remove(key: string): void {
    this.#pending.set(key, removal(key));
  }

  /** Has changes stored, in place of those that are pending now. One that is made during the write is later, and stays. */
  async put(
    values: Record<string, Uint8Array>,
    remove: string[],
    store: (changes: ValueChanges, replaces: boolean) => Promise<unknown>,
  ): Promise<void> {
    if (typeof values !== "object" || Symbol.iterator in values || !Array.isArray(remove)) {
      throw invalid("values is not a plain object, or remove is not an array");
    }
    const changes = [...Object.entries(values).map(([key, value]) => setting(key, value)), ...remove.map(removal)];
    const replaced = changes.flatMap(({ key }) => this.#pending.get(key) ?? []);
    await store(toRequest(changes), replaced.length > 0);
    replaced.filter((old) => this.#pending.get(old.key) === old).forEach(({ key }) => this.#pending.delete(key));
  }

  async get(key: string, signal?: AbortSignal): Promise<Uint8Array | undefined> {
    const pending = this.#pending.get(checkKey(key));
    if (pending) {
      return pending.value?.slice();
    }
    const { value: first } = await this.listStored({ prefix: key, pageSize: 1, signal }).next();
    return first?.key === key ? first.value : undefined;
  }

  async *list(filter: ValueFilter): AsyncGenerator<Value, void> {
    const { prefix = "", after, reverse } = filter;
    // JavaScript's own order is that of UTF-16.
    const compare = (a: string, b: string): number => Buffer.from(a).compare(Buffer.from(b)) * (reverse ? -1 : 1);
    const changes = new Map(this.#pending);
    const added = [...changes.values()]
      .filter(({ key }) => key.startsWith(prefix) && (!after || compare(key, after) > 0))
      .flatMap(({ key, value }) => (value ? create(ValueSchema, { key, value: value.slice() }) : []))
      .sort((a, b) => compare(a.key, b.key));
    for await (const stored of this.listStored(filter)) {
      while (added[0] && compare(added[0].key, stored.key) <= 0) {
        yield added.shift()!;
      }
      if (!changes.has(stored.key)) {
        yield stored;
      }
    }
    yield* added;
  }
}

function checkKey(key: string): string {
  checkText("the key", key);
  if (key === "" || key.includes("\0")) {
    throw invalid("the key is empty or holds NUL");
  }
  checkSize("the key", Buffer.byteLength(key), MAX_KEY_BYTES);
  return key;
}

function removal(key: string): Change {
  return { key: checkKey(key) };
}

function setting(key: string, value: Uint8Array): Change {
  if (!(value instanceof Uint8Array)) {
    throw invalid("a value is not a Uint8Array");
  }
  checkSize("a value", value.length, MAX_VALUE_BYTES);
  return { key: checkKey(key), value: new Uint8Array(value) };
}

function toRequest(changes: Change[]): ValueChanges {
  return {
    values: Object.fromEntries(changes.flatMap(({ key, value }) => (value ? [[key, value]] : []))),
    removeValues: changes.flatMap(({ key, value }) => (value ? [] : key)),
  };
}
