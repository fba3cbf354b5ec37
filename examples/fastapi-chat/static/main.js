import { App } from "./components/app.js";
import { html, render } from "./vendor.js";

render(html`<${App} />`, document.body);
