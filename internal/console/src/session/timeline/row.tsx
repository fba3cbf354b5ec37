import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import { duration } from "../../format.js";
import { type Axis, type Interval, lengthOf } from "./axis.js";
import type { Span } from "./spans.js";

interface Props {
  axis: Axis;
  span: Span;
  kind: "queue" | "attempt" | "step" | "wait" | "agent";
  name: string;
  /** A few words on what became of it. */
  note?: string;
  /** Draws what is shown once the row is opened. */
  more?(): ComponentChildren;
  /** The rows within it. */
  children?: ComponentChildren;
}

export function placed(axis: Axis, { from, to }: Interval): { left: string; width: string } {
  const left = axis.place(from);
  return { left: `${100 * left}%`, width: `${100 * Math.max(axis.place(to) - left, 0)}%` };
}

/** One item of the list, whose bar only repeats what its words say. */
export function Row({ axis, span, kind, name, note, more, children }: Props): JSX.Element {
  const [open, setOpen] = useState(false);
  const told = !["done", "queued"].includes(span.state);
  const cells = (
    <>
      <span class="span-name">
        <span class="clip" title={name}>
          {name}
        </span>{" "}
        {told && <span class="span-state">{span.state.replace("_", " ")}</span>}
      </span>{" "}
      <span class="span-length">{span.unmeasured ? "unknown" : duration(lengthOf(span))}</span>{" "}
      <span class="track" aria-hidden="true">
        <span class="bar" data-unmeasured={span.unmeasured} style={placed(axis, span)} />
      </span>
      {note && <span class="span-note clip">{note.slice(0, 300)}</span>}
    </>
  );
  return (
    <li>
      {more ? (
        <button
          class="span"
          data-kind={kind}
          data-state={span.state}
          aria-expanded={open}
          onClick={() => setOpen(!open)}
        >
          {cells}
        </button>
      ) : (
        <div class="span" data-kind={kind} data-state={span.state}>
          {cells}
        </div>
      )}
      {open && <div class="span-more">{more?.()}</div>}
      {children}
    </li>
  );
}

const exactly = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
});

export function When({ axis, time }: { axis: Axis; time: number }): JSX.Element {
  return (
    <>
      <time dateTime={new Date(time).toISOString()}>{exactly.format(time)}</time>{" "}
      <span class="muted">({duration(time - axis.from)} from the start)</span>
    </>
  );
}
