import { fromJsonString } from "@bufbuild/protobuf";

import { checkSize, checkText, invalid } from "./check.js";
import { type CallSettings, type Connection, SLOW_LINK_BYTES_PER_MS } from "./connection.js";
import { Download } from "./download.js";
import { type File as FileInfo, FileSchema } from "./gen/aimon/session/v1/record_pb.js";
import { Retries } from "./retry.js";
import type { FileBody, FileContent, GetFileOptions, PutFileOptions } from "./types.js";

const MAX_FILE_BYTES = 32 << 20;

/** A repeat stores the same bytes under the same name, so it is harmless. */
export async function putFile(
  connection: Connection,
  sessionId: string,
  name: string,
  content: FileBody,
  { contentType, ...settings }: PutFileOptions & CallSettings,
): Promise<FileInfo> {
  const { signal } = settings;
  const path = pathOf(sessionId, name);
  // A stream could not be sent again, and most browsers cannot send one at all.
  const body = content instanceof ReadableStream ? await collect(content, "", signal) : toBlob(content);
  checkSize("the file", body.size, MAX_FILE_BYTES);
  contentType ||= body.type || "application/octet-stream";
  if (!/^[\x20-\x7e]+$/.test(contentType)) {
    throw invalid("contentType holds a character that no media type has");
  }
  const init = { method: "PUT", headers: { "content-type": contentType }, body, signal };
  return retrying(connection, "PutFile", settings, () =>
    connection.fetch(path, init, body.size / SLOW_LINK_BYTES_PER_MS, async (response) =>
      fromJsonString(FileSchema, await response.text(), { ignoreUnknownFields: true }),
    ),
  );
}

export async function getFile(
  connection: Connection,
  sessionId: string,
  name: string,
  options: GetFileOptions & CallSettings,
): Promise<FileContent> {
  const download = new Download(connection, pathOf(sessionId, name), options);
  const settings = { ...options, signal: download.signal };
  const description = await retrying(connection, "GetFile", settings, () => download.open());
  const stream = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const chunk = await retrying(connection, "GetFile", settings, () => download.read());
      return chunk ? controller.enqueue(chunk) : controller.close();
    },
    cancel: () => download.close(),
  });
  const blob = (): Promise<Blob> => collect(stream, description.contentType);
  return { ...description, stream, blob, bytes: async () => new Uint8Array(await (await blob()).arrayBuffer()) };
}

function pathOf(sessionId: string, name: string): string {
  return `/v1/sessions/${segment("sessionId", sessionId)}/files/${segment("name", name)}`;
}

function segment(field: string, text: string): string {
  checkText(field, text);
  // fetch resolves these, even if they are percent-encoded.
  if (["", ".", ".."].includes(text)) {
    throw invalid(`${field} is "${text}", which a file's URL cannot hold`);
  }
  return encodeURIComponent(text);
}

function toBlob(content: unknown): Blob {
  if (!(content instanceof Blob || content instanceof ArrayBuffer || ArrayBuffer.isView(content))) {
    throw invalid("the file is not a Blob, bytes or a ReadableStream of bytes");
  }
  return content instanceof Blob ? content : new Blob([content as BufferSource]);
}

async function collect(stream: ReadableStream<Uint8Array>, type: string, signal?: AbortSignal): Promise<Blob> {
  const parts: Blob[] = [];
  let size = 0;
  const write = (chunk: Uint8Array): void => {
    const part = toBlob(chunk);
    checkSize("the start of the file", (size += part.size), MAX_FILE_BYTES);
    parts.push(part);
  };
  await stream.pipeTo(new WritableStream({ write }), { signal });
  return new Blob(parts, { type });
}

async function retrying<T>(
  connection: Connection,
  method: string,
  { signal, logger = connection.logger, windowMs = connection.retryWindowMs }: CallSettings,
  attempt: () => Promise<T>,
): Promise<T> {
  for (const retries = new Retries(method, logger, windowMs, signal); ;) {
    try {
      return await attempt();
    } catch (error) {
      await retries.after(error);
    }
  }
}
