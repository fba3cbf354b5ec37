import type { JSX } from "preact";

/** `state` is a name as in `TurnState[turn.state]`, or a word. It picks the colour, and is the text unless `label` is. */
export function Pill({ state, label }: { state: string; label?: string }): JSX.Element {
  const name = state.toLowerCase();
  return (
    <span class="pill" data-state={name}>
      {label ?? name.replaceAll("_", " ")}
    </span>
  );
}
