import type { Client } from "../client.js";
import { ignoring } from "../errors.js";
import type { SessionRecord } from "../gen/aimon/session/v1/record_pb.js";
import type { NewRecord } from "../types.js";

/**
 * Finds the session that a page means by a name. That is a session's id, or else any text that the page has made up:
 * a user token cannot choose an id, so the name is then the key from which sessiond derives one.
 */
export class NamedSession {
  #record: SessionRecord | undefined;

  constructor(
    private readonly client: Client,
    private readonly agent: string,
    private readonly name: string,
  ) {}

  /** Returns the session's id, if it exists. Looking creates none, so a chat that is only opened is in no list. */
  async find(): Promise<string | undefined> {
    this.#record ??= (await this.#existing(this.name)) ?? (await this.#findByKey());
    return this.#record?.sessionId;
  }

  /** It gives the title to a session that has none. */
  async findOrCreate(title: string): Promise<string> {
    const found = this.#record ?? (await this.#existing(this.name)) ?? (await this.#create(title));
    const untitled = title && !found.title && !(await this.client.getRecord(found.sessionId)).title;
    this.#record = untitled ? await this.client.updateRecord(found.sessionId, { title }) : found;
    return found.sessionId;
  }

  /** Has the next call look again, since the session may be deleted by then. */
  forget(): void {
    this.#record = undefined;
  }

  async #findByKey(): Promise<SessionRecord | undefined> {
    const { owner, idempotencyKey } = await this.#naming();
    if (!owner) {
      return undefined;
    }
    // A page that is not served securely has no digest, and only the server can tell it the id.
    return crypto.subtle ? this.#existing(await derivedId(owner, idempotencyKey!)) : this.#create("");
  }

  async #create(title: string): Promise<SessionRecord> {
    return this.client.createRecord({ ...(await this.#naming()), title });
  }

  async #naming(): Promise<NewRecord> {
    const { agent, name } = this;
    const { owner } = await this.client.getIdentity();
    return owner ? { agent, owner, idempotencyKey: `${agent}:${name}` } : { agent, sessionId: name };
  }

  #existing(id: string): Promise<SessionRecord | undefined> {
    return this.client.getRecord(id).catch(ignoring("SESSION_NOT_FOUND"));
  }
}

/** Returns the id that sessiond gives a session that is created with an owner and a key. */
async function derivedId(owner: string, key: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`${owner}\x1f${key}`));
  return `c-${Array.from(new Uint8Array(digest, 0, 16), (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}
