// Markdown as elements. HTML stays text, and an image becomes a link, so an answer runs nothing and fetches nothing.

import { MarkdownIt, h, html, useMemo } from "../vendor.js";

const MAX_DEPTH = 40; // emphasis can nest deeply enough to overflow the stack

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
parser.validateLink = (url) => /^(https?|mailto):/i.test(url);

export function Markdown({ text }) {
  return useMemo(() => html`<div class="markdown">${toElements(parser.parse(text, {}))}</div>`, [text]);
}

function toElements(tokens) {
  const open = [{ children: [] }];
  for (const token of tokens.filter((each) => !each.hidden && (each.nesting === 0 || each.level < MAX_DEPTH))) {
    if (token.nesting === 1) {
      open.push({ token, children: [] });
    } else {
      const element = token.nesting === -1 ? container(open.pop()) : leaf(token);
      open.at(-1).children.push(element);
    }
  }
  return open[0].children;
}

function container({ token, children }) {
  switch (token.tag) {
    case "a":
      return link(token.attrGet("href"), children);
    case "h1": // the page has its own
      return html`<h2>${children}</h2>`;
    case "table":
      return html`<table tabindex="0">
        ${children}
      </table>`;
    default: // a cell's style is its alignment
      return h(token.tag, { start: token.attrGet("start"), style: token.attrGet("style") }, children);
  }
}

function leaf(token) {
  switch (token.type) {
    case "inline":
      return toElements(token.children);
    case "code_inline":
      return html`<code>${token.content}</code>`;
    case "code_block":
    case "fence":
      return html`<pre tabindex="0"><code>${token.content}</code></pre>`;
    case "image":
      return link(token.attrGet("src"), token.content || "image");
    case "hardbreak":
    case "softbreak":
    case "hr":
      return h(token.tag);
    default:
      return token.content;
  }
}

function link(href, children) {
  return html`<a href=${href} title=${href} target="_blank" rel="noreferrer">${children}</a>`;
}
