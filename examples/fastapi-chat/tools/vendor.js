// What static/vendor.js exports. `make generate` bundles it.

import htm from "htm";
import { h } from "preact";

export { signal, useSignal } from "@preact/signals";
export { default as MarkdownIt } from "markdown-it";
export { h, render } from "preact";
export { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
export * from "../../../sdk/typescript/src/index.ts";

export const html = htm.bind(h);
