import type { JSX } from "preact";

export function LongText({ text }: { text: string }): JSX.Element {
  return <p class="text">{text}</p>;
}
