import { client } from "../client.js";
import { explain } from "../errors.js";
import { IMAGE_TYPES } from "../messages.js";
import { html, useEffect, useSignal } from "../vendor.js";
import { Button, Icon, IconButton } from "./buttons.js";

export function Attachments({ chat, files, onRemove }) {
  const item = (file) =>
    html`<li key=${file.id}>
      <${Attachment} chat=${chat} file=${file} />
      ${onRemove && html`<${IconButton} icon="close" label="Remove ${file.name}" onClick=${() => onRemove(file)} />`}
    </li>`;
  return (
    files.length > 0 &&
    html`<ul class="attachments" aria-label="Attachments">
      ${files.map(item)}
    </ul>`
  );
}

function Attachment({ chat, file }) {
  const preview = useSignal("");

  // An <img> or a link cannot send the token, so each gets a blob.
  const read = async (signal) => file.blob ?? (await client.getFile(chat.id, file.id, { signal })).blob();

  useEffect(() => {
    const gone = new AbortController();
    if (IMAGE_TYPES.includes(file.type)) {
      read(gone.signal).then(
        (blob) => gone.signal.aborted || (preview.value = URL.createObjectURL(blob)),
        () => {}, // its name is still shown, and a click tells what is wrong
      );
    }
    return () => {
      gone.abort();
      URL.revokeObjectURL(preview.value);
    };
  }, []);

  async function download() {
    try {
      // Without its type, which could be one that a browser runs.
      const href = URL.createObjectURL(new Blob([await read()], { type: "application/octet-stream" }));
      Object.assign(document.createElement("a"), { href, download: file.name }).click();
      URL.revokeObjectURL(href);
    } catch (error) {
      chat.error.value = `Cannot download ${file.name}. ${explain(error)}`;
    }
  }

  return html`<${Button} class="attachment" title="Download" onClick=${download}>
    ${
      preview.value
        ? html`<img src=${preview.value} alt="" onError=${() => (preview.value = "")} />`
        : html`<${Icon} name="file" />`
    }
    <span>${file.name}</span>
  <//>`;
}
