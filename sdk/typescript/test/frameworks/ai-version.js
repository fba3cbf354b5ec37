// Chooses the AI SDK's version for this process: 6 if AI_VERSION says so, and otherwise 7.
// Static imports are resolved before this runs, so load `ai` and whatever imports it with `await import`.

import { register } from "node:module";

export const AI_VERSION = process.env.AI_VERSION === "6" ? 6 : 7;

/** The names under which version 6 is installed. A bundler takes them as its `alias`. */
export const ALIASES_OF_6 = {
  ai: "ai-6",
  "@ai-sdk/react": "ai-6-react",
  "@ai-sdk/openai-compatible": "ai-6-openai-compatible",
};

if (AI_VERSION === 6) {
  const hook = `const aliases = new Map(${JSON.stringify(Object.entries(ALIASES_OF_6))});
    export const resolve = (name, context, next) => next(aliases.get(name) ?? name, context);`;
  register(`data:text/javascript,${encodeURIComponent(hook)}`);
}
