import type { JSX } from "preact";

/** Fills the frame's <main>, which has a fixed height and does not scroll. The frame keys it by the session's id. */
export function SessionPage({ sessionId }: { sessionId: string }): JSX.Element {
  return <h1>{sessionId}</h1>;
}
