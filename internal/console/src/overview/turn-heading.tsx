import type { ComponentChildren, JSX } from "preact";
import type { Turn } from "sessiond";

import { Ago } from "../ui/time.js";

/** Says where a turn from the tenant's listing belongs, and when it ended. */
export function TurnHeading({
  turn,
  href,
  children,
}: {
  turn: Turn;
  href: string;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="turn-heading">
      <a class="clip" href={href}>
        {turn.sessionId}
      </a>
      {children}
      <span class="muted clip">
        <bdi>{turn.agent}</bdi>
        {turn.owner && (
          <>
            {" "}
            · <bdi>{turn.owner}</bdi>
          </>
        )}
      </span>
      <Ago time={turn.endedAt} />
    </div>
  );
}
