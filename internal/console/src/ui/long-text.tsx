import type { JSX, TargetedClipboardEvent } from "preact";
import { useState } from "preact/hooks";

import "./long-text.css";

const CLIP_AT = 4000;
const BLOCK = 8000;

interface Props {
  text: string;
  /** Sets it in a fixed-width font. */
  code?: boolean;
  /** Shows all of it without being asked, as for a stream. */
  whole?: boolean;
}

/** Plain text of any length. It is cut into blocks, of which the browser lays out only those near the view. */
export function LongText({ text, code, whole }: Props): JSX.Element {
  const [open, setOpen] = useState(false);
  const classes = code ? "text code" : "text";
  if (whole || text.length <= CLIP_AT) {
    return (
      <div class={classes} onCopy={copyExactly}>
        {blocksOf(text)}
      </div>
    );
  }
  return (
    <div class="long-text">
      {open ? (
        <div class={`${classes} boxed`} role="group" aria-label="The whole text" tabIndex={0} onCopy={copyExactly}>
          {blocksOf(text)}
        </div>
      ) : (
        <div class={`${classes} clipped`}>{text.slice(0, CLIP_AT)}</div>
      )}
      <button type="button" class="link" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? "Show less" : `Show all ${text.length.toLocaleString("en")} characters`}
      </button>
    </div>
  );
}

/** Text that is added at the end changes only the last block. */
function blocksOf(text: string): JSX.Element[] {
  const blocks: JSX.Element[] = [];
  for (let from = 0; from < text.length;) {
    const rest = text.slice(from, from + BLOCK);
    const block = rest.length < BLOCK ? rest : rest.slice(0, cutIn(rest));
    blocks.push(
      <div key={from} class={rest.length < BLOCK ? undefined : "block"}>
        {block}
      </div>,
    );
    from += block.length;
  }
  return blocks;
}

/** A block ends with a line if it can, or else with a word, or else with a whole character. */
function cutIn(text: string): number {
  const after = ["\n", " "].map((mark) => text.lastIndexOf(mark) + 1).find((at) => at > BLOCK / 2);
  return after ?? (/[\ud800-\udbff]/.test(text.at(-1)!) ? text.length - 1 : text.length);
}

/** The browser would add a line break between two blocks. */
function copyExactly(event: TargetedClipboardEvent<HTMLElement>): void {
  const range = getSelection()!.getRangeAt(0);
  if (!event.currentTarget.contains(range.commonAncestorContainer)) return;
  event.clipboardData!.setData("text/plain", range.toString());
  event.preventDefault();
}
