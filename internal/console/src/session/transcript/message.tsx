import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { TranscriptEntry } from "sessiond";

import { LongText } from "../../ui/long-text.js";
import { Clock } from "../../ui/time.js";
import { ForkDialog } from "../dialogs.js";
import { PartList } from "../part-list.js";
import { readInput, readMessage } from "../parts.js";

interface Props {
  entry: TranscriptEntry;
  /** The assistant's texts are shown in full. */
  whole?: boolean;
}

export function Message({ entry, whole }: Props): JSX.Element {
  return useMemo(() => <Drawn entry={entry} whole={whole} />, [entry, whole]);
}

function Drawn({ entry, whole }: Props): JSX.Element {
  const [raw, setRaw] = useState(false);
  const [forking, setForking] = useState(false);
  const { role, parts } = useMemo(() => readMessage(entry.message), [entry.message]);
  return (
    <div class="message" data-role={role} data-seq={entry.seq}>
      <div class="byline">
        <span class="role clip">{role.slice(0, 100)}</span>
        <span>#{entry.seq}</span>
        <Clock time={entry.createdAt} />
        <span class="message-actions">
          <button class="link" aria-label={`Fork from message ${entry.seq}`} onClick={() => setForking(true)}>
            Fork
          </button>
          <button class="link" aria-pressed={raw} title="The message as it is stored" onClick={() => setRaw(!raw)}>
            Raw
          </button>
        </span>
      </div>
      {raw ? <LongText text={entry.message} code /> : <PartList parts={parts} whole={whole && role === "assistant"} />}
      {forking && <ForkDialog throughSeq={entry.seq} onClose={() => setForking(false)} />}
    </div>
  );
}

/** Input that no message tells of. */
export function Input({ text, role = "input" }: { text: string; role?: string }): JSX.Element {
  const content = useMemo(() => <PartList parts={readInput(text)} />, [text]);
  return (
    <div class="message" data-role="user">
      <div class="byline">
        <span class="role">{role}</span>
      </div>
      {content}
    </div>
  );
}
