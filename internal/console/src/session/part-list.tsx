import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import { count } from "../format.js";
import { LongText } from "../ui/long-text.js";
import type { Part } from "./parts.js";

const PARTS_AT_ONCE = 200;

const VERBS = { call: "Call", result: "Result", error: "Error", reasoning: "Reasoning", json: "JSON" };

/** Nothing that a message points to is fetched. */
export function PartList({ parts, whole }: { parts: readonly Part[]; whole?: boolean }): JSX.Element {
  const [limit, setLimit] = useState(PARTS_AT_ONCE);
  const shown = whole ? parts : parts.slice(0, limit);
  return (
    <div class="parts">
      {shown.map(({ kind, name, text }, i) => (
        <div key={i} class="part" data-kind={kind}>
          {kind === "text" || kind === "file" || (kind === "json" && !name) ? (
            <LongText text={text} code={kind === "json"} whole={whole} />
          ) : (
            <Fold verb={VERBS[kind]} name={name} preview={text}>
              <LongText text={text} code={kind !== "reasoning"} />
            </Fold>
          )}
        </div>
      ))}
      {shown.length < parts.length && (
        <button class="quiet wide" onClick={() => setLimit(limit + PARTS_AT_ONCE)}>
          Show more ({count(parts.length - shown.length, "part")} left)
        </button>
      )}
    </div>
  );
}

interface FoldProps {
  verb: string;
  name?: string;
  preview?: string;
  children: ComponentChildren;
}

/** One line, whose content is drawn only once it is opened. */
export function Fold({ verb, name, preview = "", children }: FoldProps): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <details class="fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="verb">{verb}</span>
        {name && <strong class="clip">{name.slice(0, 300)}</strong>}
        <span class="preview clip">{preview.slice(0, 300)}</span>
      </summary>
      {open && <div class="folded">{children}</div>}
    </details>
  );
}
