import type { SessionRecord } from "../gen/aimon/session/v1/record_pb.js";
import { wellFormed } from "../text.js";
import type { Edit } from "./replica.js";
import { TranscriptBuffer } from "./transcript-buffer.js";

/** Works out what a turn has changed and not yet stored. The turn may go on changing things during a write. */
export class Draft {
  readonly history: TranscriptBuffer;
  state: string;
  systemPrompt: string;
  /** What is stored. A field is undefined if a write to it may or may not have landed. */
  readonly #saved: { length?: number; state?: string; systemPrompt?: string };

  constructor(messages: readonly string[], { state, systemPrompt }: SessionRecord) {
    this.history = new TranscriptBuffer(messages);
    this.state = state;
    this.systemPrompt = systemPrompt;
    this.#saved = { length: messages.length, state, systemPrompt };
  }

  /** The edit that would bring the record up to date, unless it is. */
  pending(): Edit | undefined {
    const keep = this.history.unchanged;
    const edit = {
      keep,
      messages: this.history.messages(keep),
      truncates: keep !== this.#saved.length,
      state: this.state === this.#saved.state ? undefined : wellFormed(this.state),
      systemPrompt: this.systemPrompt === this.#saved.systemPrompt ? undefined : wellFormed(this.systemPrompt),
    };
    const changes = edit.truncates || edit.messages.length > 0 || (edit.state ?? edit.systemPrompt) !== undefined;
    return changes ? edit : undefined;
  }

  /** Writes the pending edit. After a failure the next edit replaces all that it touched, which is right either way. */
  async save(write: (edit: Edit) => Promise<void>): Promise<void> {
    const edit = this.pending();
    if (!edit) {
      return;
    }
    const written = { length: this.history.length, state: this.state, systemPrompt: this.systemPrompt };
    this.history.unchanged = written.length;
    try {
      await write(edit);
      Object.assign(this.#saved, written);
    } catch (error) {
      this.history.unchanged = Math.min(this.history.unchanged, edit.keep);
      this.#saved.length = undefined;
      for (const text of ["state", "systemPrompt"] as const) {
        if (edit[text] !== undefined) {
          this.#saved[text] = undefined;
        }
      }
      throw error;
    }
  }
}
