import { fieldsOf, isText, parse } from "./json.js";
import { type Part, toolCall, toolResult } from "./parts.js";

/** Turns what an attempt has emitted into parts. Events are pieces of text, or the chunks of the AI SDK's adapter. */
export class OutputReader {
  #parts: Part[] = [];
  #events: readonly string[] = [];
  #chunked = false;

  /** Reads only what is new since the last call, unless the output has started over. */
  read(events: readonly string[]): readonly Part[] {
    const known = this.#events;
    const goesOn = known.length > 0 && known.every((event, i) => event === events[i]);
    if (!goesOn) {
      this.#parts = [];
      this.#chunked = fieldsOf(parse(events[0] ?? "")).type === "start";
    }
    for (const event of events.slice(goesOn ? known.length : 0)) {
      if (this.#chunked) this.#addChunk(event);
      else this.#extend("text", event);
    }
    this.#events = events;
    return [...this.#parts];
  }

  #addChunk(event: string): void {
    const { type, delta, toolName, input, output, errorText } = fieldsOf(parse(event));
    if (!isText(type)) this.#extend("text", event);
    // A turn that resumes emits the whole message again.
    else if (type === "start") this.#parts = [];
    else if (type === "text-delta" && isText(delta)) this.#extend("text", delta);
    else if (type === "reasoning-delta" && isText(delta)) this.#extend("reasoning", delta);
    else if (type === "tool-input-available") this.#parts.push(toolCall(toolName, input));
    else if (type === "tool-output-available") this.#parts.push(toolResult(output, false));
    else if (type === "tool-output-denied") this.#parts.push(toolResult("Not approved", true));
    else if (errorText) this.#parts.push(toolResult(errorText, true, toolName));
  }

  #extend(kind: Part["kind"], text: string): void {
    const before = this.#parts.at(-1)?.kind === kind ? this.#parts.pop()!.text : "";
    this.#parts.push({ kind, text: before + text });
  }
}
