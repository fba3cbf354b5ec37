import type { CallSettings, Connection } from "./connection.js";
import { hasReason } from "./errors.js";
import { RecordService, type TranscriptEntry, type View } from "./gen/aimon/session/v1/record_pb.js";

const MAX_READS = 10;

/** Reads all the pages as of one version, starting over if the transcript is rewritten between two. */
export async function readTranscript(
  connection: Connection,
  request: { sessionId: string; last?: number; fromSeq?: number; view?: View },
  settings: CallSettings,
): Promise<TranscriptEntry[]> {
  for (let reads = 1; ; reads++) {
    const entries: TranscriptEntry[] = [];
    try {
      for (let pageToken = ""; ;) {
        const page = await connection.call(RecordService.method.readTranscript, { ...request, pageToken }, settings);
        entries.push(...page.entries);
        pageToken = page.nextPageToken;
        if (!pageToken) {
          return entries;
        }
      }
    } catch (error) {
      if (!hasReason(error, "VERSION_MISMATCH") || reads === MAX_READS) {
        throw error;
      }
    }
  }
}
