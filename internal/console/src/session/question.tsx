import type { JSX } from "preact";
import type { Turn, Wait } from "sessiond";

import { LongText } from "../ui/long-text.js";

export function Question({ wait }: { turn: Turn; wait: Wait }): JSX.Element {
  return <LongText text={wait.question || wait.name} />;
}
