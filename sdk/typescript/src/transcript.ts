import type { CallSettings, Connection } from "./connection.js";
import { hasReason } from "./errors.js";
import { RecordService, type TranscriptEntry } from "./gen/aimon/session/v1/record_pb.js";
import type { TranscriptFilter } from "./types.js";

const MAX_READS = 10;
const PAGE = 1000;

/** Reads the pages of a range as of one version, starting over if the transcript is rewritten between two. */
export async function readTranscript(
  connection: Connection,
  { throughSeq = Infinity, ...range }: { sessionId: string } & Omit<TranscriptFilter, "signal">,
  settings: CallSettings,
): Promise<TranscriptEntry[]> {
  const request = { ...range, pageSize: Math.min(Math.max(throughSeq - (range.fromSeq || 1) + 1, 1), PAGE) };
  for (let reads = 1; ; reads++) {
    const entries: TranscriptEntry[] = [];
    try {
      for (let pageToken = ""; ;) {
        const page = await connection.call(RecordService.method.readTranscript, { ...request, pageToken }, settings);
        entries.push(...page.entries);
        pageToken = page.nextPageToken;
        if (!pageToken || (entries.at(-1)?.seq ?? 0) >= throughSeq) {
          return entries.filter(({ seq }) => seq <= throughSeq);
        }
      }
    } catch (error) {
      if (!hasReason(error, "VERSION_MISMATCH") || reads === MAX_READS) {
        throw error;
      }
    }
  }
}
