import type { Call, CallSettings } from "./connection.js";
import { type File as FileInfo, RecordService, type Value } from "./gen/aimon/session/v1/record_pb.js";
import type { ValueFilter } from "./types.js";

const records = RecordService.method;

export async function* paged<Page extends { nextPageToken: string }, Item>(
  fetchPage: (token: string) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
): AsyncGenerator<Item, void> {
  let token = "";
  do {
    const page = await fetchPage(token);
    yield* itemsOf(page);
    token = page.nextPageToken;
  } while (token);
}

export function listFiles(
  via: { call: Call },
  sessionId: string,
  settings: CallSettings,
): AsyncGenerator<FileInfo, void> {
  return paged(
    (pageToken) => via.call(records.listFiles, { sessionId, pageToken }, settings),
    (page) => page.files,
  );
}

export async function* listValues(
  via: { call: Call },
  sessionId: string,
  { prefix, after, reverse, pageSize, ...settings }: ValueFilter & CallSettings,
): AsyncGenerator<Value, void> {
  for (let more = true; more;) {
    const page = await via.call(records.listValues, { sessionId, prefix, after, reverse, pageSize }, settings);
    [more, after] = [page.more, page.values.at(-1)?.key ?? after];
    yield* page.values;
  }
}
