import type { JSX } from "preact";
import { View } from "sessiond";

import { useConsole } from "../../context.js";
import { Problem } from "../../ui/problem.js";
import { useSession } from "../context.js";
import { useRead } from "../use-read.js";
import { Message } from "./message.js";

export const STRETCH = 50;

/** The messages from one position on, for a reader who has gone to a place far from the end. */
export function Stretch({ from, version }: { from: number; version: bigint }): JSX.Element {
  const { client } = useConsole();
  const { sessionId } = useSession();
  const { value: entries, error } = useRead(
    (signal) =>
      client.readTranscript(sessionId, { view: View.ALL, fromSeq: from, throughSeq: from + STRETCH - 1, signal }),
    { version: `${from} ${version}` },
  );
  return (
    <div class="exchange">
      <Problem error={error} />
      {entries?.map((entry) => (
        <Message key={entry.id} entry={entry} />
      ))}
    </div>
  );
}
