import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error", "no-eval": "error", "no-implied-eval": "error" } },
  {
    files: ["static/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Users' text stays text: use el." }))],
    },
  },
  // Some of a test's functions run in the page.
  { files: ["test/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
