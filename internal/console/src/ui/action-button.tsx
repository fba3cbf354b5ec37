import type { ComponentProps, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

interface Props extends Omit<ComponentProps<"button">, "onClick" | "disabled" | "ref"> {
  /** Why the action is not allowed, such as `lacks("admin")`. */
  refusal?: string;
  /** The action is under way, and a further press does nothing. */
  busy?: boolean;
  onClick?: () => void;
}

const MARGIN = 8;

/** A button that keeps the focus when it is not allowed, and shows why on a tap, on focus or under the pointer. */
export function ActionButton({ refusal, busy, onClick, type = "button", ...rest }: Props): JSX.Element {
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const reason = useRef<HTMLSpanElement>(null);
  const [focused, setFocused] = useState(false);
  const [hovered, setHovered] = useState(false);

  // As a popover, the reason is cut off by no scrolling parent.
  useLayoutEffect(() => {
    const tip = reason.current;
    tip?.togglePopover(focused || hovered);
    if (tip && (focused || hovered)) {
      const { left, top, bottom } = button.current!.getBoundingClientRect();
      const fitsBelow = bottom + tip.offsetHeight + 2 * MARGIN < innerHeight;
      tip.style.left = `${Math.max(MARGIN, Math.min(left, innerWidth - tip.offsetWidth - MARGIN))}px`;
      tip.style.top = `${fitsBelow ? bottom + MARGIN : top - tip.offsetHeight - MARGIN}px`;
    }
  }, [focused, hovered, refusal]);

  function press(event: MouseEvent): void {
    // By the second click of a double click, another row's button may have moved under the pointer.
    if (!refusal && !busy && event.detail < 2) {
      return onClick?.();
    }
    event.preventDefault();
    // Safari does not focus a button that is tapped.
    button.current!.focus();
    setFocused(true);
  }

  return (
    <>
      <button
        {...rest}
        ref={button}
        type={type}
        aria-disabled={refusal || busy ? true : undefined}
        aria-busy={busy || undefined}
        aria-describedby={refusal ? id : undefined}
        onClick={press}
        onFocus={() => setFocused(true)}
        onBlur={() => setFocused(false)}
        onKeyDown={(event) => event.key === "Escape" && setFocused(false)}
        onPointerEnter={() => setHovered(true)}
        onPointerLeave={() => setHovered(false)}
      />
      {refusal && (
        <span ref={reason} id={id} class="reason" role="tooltip" popover="manual">
          {refusal}
        </span>
      )}
    </>
  );
}
