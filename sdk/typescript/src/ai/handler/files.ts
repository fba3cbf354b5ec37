// File parts that stand for the session's files.

import { createHash } from "node:crypto";

import type { FileUIPart, UIMessage } from "ai";

import { hasReason } from "../../errors.js";
import { fileNameOf, fileUrl } from "../wire.js";
import type { ChatOptions, Turn } from "./options.js";

const MAX_FILE_BYTES = 64 << 20;
/** Each takes a request, and one input can name thousands. */
const MAX_FILES = 200;
const MAX_INLINE_LENGTH = 256 << 10;

/** Puts each file's bytes in its part, from the newest on. The model is told of those that it cannot have. */
export async function withFiles(turn: Turn, messages: UIMessage[], options: ChatOptions): Promise<UIMessage[]> {
  let [bytesLeft, filesLeft] = [options.maxFileBytes ?? MAX_FILE_BYTES, MAX_FILES];

  async function read(part: FileUIPart, name: string): Promise<UIMessage["parts"][number]> {
    let why = "to keep the request small";
    try {
      const file = filesLeft-- > 0 ? await turn.getFile(name) : undefined;
      if (file && file.size <= bytesLeft) {
        bytesLeft -= file.size;
        const mediaType = /^[\w.+-]+\/[\w.+-]+/.exec(part.mediaType)?.[0] ?? "application/octet-stream";
        const url = `data:${mediaType};base64,${Buffer.from(await file.bytes()).toString("base64")}`;
        return { ...part, mediaType, url };
      }
      await file?.stream.cancel();
    } catch (error) {
      // The user chooses the name and can delete the file. Neither may make every later turn fail.
      if (!hasReason(error, "FILE_NOT_FOUND", "INVALID_FIELD")) {
        throw error;
      }
      why = "because it does not exist";
    }
    return { type: "text", text: `[The file ${JSON.stringify(part.filename ?? name)} is left out, ${why}.]` };
  }

  const filled = messages.map((message) => ({ ...message, parts: [...message.parts] }));
  for (const { parts } of filled.toReversed()) {
    for (const [index, part] of parts.entries()) {
      const name = part.type === "file" && fileNameOf(part.url);
      if (name) {
        parts[index] = await read(part, name);
      }
    }
  }
  return filled;
}

/** Returns the URL for a file that the model made. A large one becomes a file of the session, the same in each run. */
export async function keepFile(turn: Turn, { url, mediaType }: Omit<FileUIPart, "type">): Promise<string> {
  if (url.length <= MAX_INLINE_LENGTH) {
    return url;
  }
  const bytes = Buffer.from(url.slice(url.indexOf(",") + 1), "base64");
  const name = `generated/${createHash("sha256").update(bytes).digest("hex")}`;
  await turn.putFile(name, bytes, { contentType: mediaType });
  return fileUrl(name);
}
