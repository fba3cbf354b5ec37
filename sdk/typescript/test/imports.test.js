import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { posix, sep } from "node:path";
import { test } from "node:test";

import ts from "typescript";

// A module may import from its own layer and from those before it.
const LAYERS = [
  /^gen\//,
  /^(?!openai-agents|index)[^/]+$/,
  /^conversation\//,
  /^index/,
  /^worker\//,
  /^adapters\//,
  /^openai-agents/,
  /^ai\//,
  /^langgraph\//,
];

const root = new URL("../src/", import.meta.url);
const sources = Object.fromEntries(
  readdirSync(root, { recursive: true })
    .filter((name) => name.endsWith(".ts"))
    .map((name) => [name.replaceAll(sep, "/"), readFileSync(new URL(name, root), "utf8")]),
);

/** Returns the imports that point to a later layer or close a circle. Those of types count too. */
function faultsOf(sources) {
  const layerOf = (name) => LAYERS.findIndex((layer) => layer.test(name));
  const [faults, done] = [[], new Set()];
  const visit = (name, path) => {
    if (path.includes(name)) {
      faults.push(`circle: ${[...path.slice(path.indexOf(name)), name].join(" > ")}`);
    } else if (!done.has(name)) {
      assert.notEqual(layerOf(name), -1, `${name} is in no layer`);
      for (const { fileName } of ts.preProcessFile(sources[name]).importedFiles) {
        if (fileName.startsWith(".")) {
          const imported = posix.join(posix.dirname(name), fileName.replace(/\.js$/, ".ts"));
          if (layerOf(imported) > layerOf(name)) {
            faults.push(`upward: ${name} > ${imported}`);
          }
          visit(imported, [...path, name]);
        }
      }
      done.add(name);
    }
  };
  Object.keys(sources).forEach((name) => visit(name, []));
  return faults;
}

test("imports point one way", () => {
  assert.deepEqual(faultsOf(sources), []);
});

test("that check finds a circle of types, and an import from a later layer", () => {
  const faultsWith = (name, line) => faultsOf({ ...sources, [name]: `${line}\n${sources[name]}` }).join("\n");
  assert.match(
    faultsWith("worker/current-turn.ts", 'import type { RunningTurn } from "./running-turn.js";'),
    /^circle: .*worker\/current-turn\.ts > worker\/running-turn\.ts/m,
  );
  assert.equal(
    faultsWith("text.ts", 'export { Stage } from "./worker/stage.js";'),
    "upward: text.ts > worker/stage.ts",
  );
});
