import type { CallSettings, Connection } from "./connection.js";
import { hasReason } from "./errors.js";
import { RecordService, type TranscriptEntry, type View } from "./gen/aimon/session/v1/record_pb.js";

const MAX_READS = 10;

/**
 * Reads the pages as of one version, starting over if the transcript is rewritten between two.
 * It stops with the page that has `throughSeq`.
 */
export async function readTranscript(
  connection: Connection,
  request: { sessionId: string; last?: number; fromSeq?: number; view?: View; pageSize?: number },
  settings: CallSettings,
  throughSeq = Infinity,
): Promise<TranscriptEntry[]> {
  for (let reads = 1; ; reads++) {
    const entries: TranscriptEntry[] = [];
    try {
      for (let pageToken = ""; ;) {
        const page = await connection.call(RecordService.method.readTranscript, { ...request, pageToken }, settings);
        entries.push(...page.entries);
        pageToken = page.nextPageToken;
        if (!pageToken || (entries.at(-1)?.seq ?? 0) >= throughSeq) {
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
