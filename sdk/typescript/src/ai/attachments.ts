import { base64Decode, base64Encode } from "@bufbuild/protobuf/wire";
import type { UIMessage } from "ai";

import type { Client } from "../client.js";
import { randomId } from "../connection.js";
import { ignoring } from "../errors.js";
import { fileNameOf, fileUrl } from "./wire.js";

/** Turns the URLs that only a page can read into a session's files, and back. */
export class Attachments {
  /** By message and then by the page's URL, so that a message that is sent again is the same, and is not uploaded again. */
  readonly #stored = new Map<string, Map<string, string>>();

  constructor(private readonly client: Client) {}

  store(sessionId: string, message: UIMessage): Promise<UIMessage> {
    return mapUrls(message, async (url, contentType) => {
      const stored = this.#stored.get(message.id)?.get(url);
      if (stored || !/^(data|blob):/.test(url)) {
        return stored ?? url;
      }
      const name = randomId();
      await this.client.putFile(sessionId, name, await contentOf(url), { contentType });
      this.#note(message, url, fileUrl(name));
      return fileUrl(name);
    });
  }

  load(sessionId: string, message: UIMessage): Promise<UIMessage> {
    return mapUrls(message, async (stored) => {
      const url = await this.read(sessionId, stored);
      this.#note(message, url, stored);
      return url;
    });
  }

  /** Returns a data URL for a session's file. Any other URL, or that of a deleted file, stays as it is. */
  async read(sessionId: string, url: string): Promise<string> {
    const name = fileNameOf(url);
    const file = name && (await this.client.getFile(sessionId, name).catch(ignoring("FILE_NOT_FOUND")));
    // The type is the one that is served, which no browser runs.
    return file ? `data:${file.contentType.replaceAll(" ", "")};base64,${base64Encode(await file.bytes())}` : url;
  }

  forget(): void {
    this.#stored.clear();
  }

  #note({ id }: UIMessage, url: string, stored: string): void {
    this.#stored.set(id, (this.#stored.get(id) ?? new Map<string, string>()).set(url, stored));
  }
}

async function mapUrls(message: UIMessage, map: (url: string, type: string) => Promise<string>): Promise<UIMessage> {
  const parts: UIMessage["parts"] = [];
  for (const part of message.parts) {
    parts.push(part.type === "file" ? { ...part, url: await map(part.url, part.mediaType) } : part);
  }
  return { ...message, parts };
}

async function contentOf(url: string): Promise<Uint8Array | Blob> {
  // A page's Content-Security-Policy seldom lets it fetch a data URL.
  const header = /^data:[^,]*;base64,/.exec(url)?.[0];
  return header ? base64Decode(url.slice(header.length)) : (await fetch(url)).blob();
}
