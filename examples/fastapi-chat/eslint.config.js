import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

export default defineConfig(
  globalIgnores([".venv", "static/vendor.js"]),
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  { ignores: ["static/**"], languageOptions: { globals: globals.node } },
);
