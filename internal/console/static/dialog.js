import { button, el, problemBox } from "./dom.js";

// Asks before acting. If the action fails, the dialog stays open and says why.
export function ask({ title, body, verb, danger, act }) {
  const problem = problemBox();
  const confirm = el(danger ? "button.primary.danger" : "button.primary", null, verb);
  const onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    problem.show(null);
    try {
      await act(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      problem.show(error);
      confirm.disabled = false;
      confirm.focus();
    }
  };
  const dialog = el("dialog.card", { "aria-label": title, onclose: () => dialog.remove() },
    el("form.stack", { onsubmit }, el("h2", null, title), body, problem.node, el("div.buttons", null, button("", "Cancel", () => dialog.close()), confirm)));
  document.body.append(dialog);
  dialog.showModal();
}
