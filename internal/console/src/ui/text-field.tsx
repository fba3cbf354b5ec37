import "./text-field.css";

import type { ComponentProps, JSX } from "preact";

/** A field that grows with its text. Enter submits its form, unless it ends an input method's word or comes with Shift. */
export function TextField(props: ComponentProps<"textarea">): JSX.Element {
  return (
    <textarea
      {...props}
      class="growing"
      rows={1}
      onKeyDown={(event) => {
        // Safari ends the composition before its Enter, which only the key code then tells from another.
        if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229) {
          event.preventDefault();
          event.currentTarget.form!.requestSubmit();
        }
      }}
    />
  );
}
