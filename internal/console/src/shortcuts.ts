/** Focuses and presses the visible element that names the key in `aria-keyshortcuts`. */
export function pressShortcut(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]")) {
    return;
  }
  if (event.target instanceof HTMLElement && event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") {
      event.preventDefault(); // Or a search field would lose its text.
      event.target.blur();
    }
    return;
  }
  const target = [...document.querySelectorAll<HTMLElement>("[aria-keyshortcuts]")].find(
    (node) => node.ariaKeyShortcuts === event.key && node.checkVisibility(),
  );
  if (target) {
    event.preventDefault();
    target.focus();
    target.click();
  }
}
