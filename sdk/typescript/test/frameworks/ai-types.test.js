import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import ts from "typescript";

import { ALIASES_OF_6 } from "./ai-version.js";

const root = fileURLToPath(new URL("../../", import.meta.url));

for (const version of [6, 7]) {
  test(`the declarations, and an author's code, type-check against AI SDK ${version}`, () => {
    // React's package has a copy of `ai` of its own here, and an author has only one.
    const packages = Object.entries(ALIASES_OF_6).map(([name, alias]) => [name, version === 6 ? alias : name]);
    const paths = Object.fromEntries(
      packages.map(([name, at]) => [name, [`${root}node_modules/${at}/dist/index.d.ts`]]),
    );
    const settings = { strict: true, module: "nodenext", target: "es2022", types: ["node"], paths };
    const { options } = ts.convertCompilerOptionsFromJson({ ...settings, typeRoots: ["node_modules/@types"] }, root);
    const program = ts.createProgram([`${root}test/frameworks/ai-types.ts`], options);

    const files = program.getSourceFiles();
    assert.equal(
      files.some(({ fileName }) => fileName.includes("/ai-6/")),
      version === 6,
    );
    const ours = files.filter(({ fileName }) => /\/dist\/ai\/|\/ai-types\.ts$/.test(fileName));
    assert.ok(ours.some(({ fileName }) => fileName.endsWith("/dist/ai/handler/options.d.ts")));
    const faults = ours.flatMap((file) => program.getSemanticDiagnostics(file));
    assert.equal(ts.formatDiagnostics(faults, ts.createCompilerHost(options)), "");
  });
}
