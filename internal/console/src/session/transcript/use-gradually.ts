import { useEffect, useState } from "preact/hooks";
import type { Exchange } from "sessiond";

const AT_ONCE = 200;

/** Gives a great many new messages a few at a time, since drawing thousands at once would freeze the page. */
export function useGradually(exchanges: readonly Exchange[]): readonly Exchange[] {
  const end = exchanges.findLast(({ messages }) => messages.length > 0)?.messages.at(-1)?.seq ?? 0;
  const [drawn, setDrawn] = useState(end);
  const through = Math.min(drawn + AT_ONCE, end);
  useEffect(() => setDrawn(through), [through]);
  if (through === end) return exchanges;

  const at = exchanges.findIndex(({ messages }) => messages.some(({ seq }) => seq > through));
  const messages = exchanges[at]!.messages.filter(({ seq }) => seq <= through);
  return [...exchanges.slice(0, at), { ...exchanges[at]!, messages, turn: undefined }];
}
