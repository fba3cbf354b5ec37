/** Whether a key press should submit. The Enter that confirms an IME's text does not, which Safari marks with 229. */
export function submits(event) {
  return event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229;
}

/** For a control that is about to disappear, which would drop the focus. A phone would open its keyboard. */
export function focusComposer() {
  if (!matchMedia("(pointer: coarse)").matches) {
    document.getElementById("message").focus();
  }
}
