import { html, useSignal } from "../vendor.js";

const PATHS = {
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  delete: "M5 7h14M10 4h4M7 7l1 13h8l1-13",
  edit: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  menu: "M4 7h16M4 12h16M4 17h16",
  regenerate: "M19 12a7 7 0 1 1-2.5-5.4M17 3v4h-4",
};

export function Icon({ name }) {
  return html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
}

/** Ignores clicks until the promise of the last has settled. A `disabled` button would lose the focus. */
export function Button({ onClick, ...props }) {
  const busy = useSignal(false);
  const click = async (event) => {
    if (!busy.value) {
      busy.value = true;
      try {
        await onClick(event);
      } finally {
        busy.value = false;
      }
    }
  };
  return html`<button type="button" aria-disabled=${busy.value} onClick=${click} ...${props} />`;
}

export function IconButton({ icon, label, ...props }) {
  return html`<${Button} class="quiet" aria-label=${label} title=${label} ...${props}><${Icon} name=${icon} /><//>`;
}
