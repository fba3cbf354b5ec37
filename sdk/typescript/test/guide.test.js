import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { exec, serve, serveGuarded, temporaryDirectory } from "./harness.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (name) => readFileSync(join(root, name), "utf8");

test("the examples of docs/typescript.md type-check and run", async () => {
  const [url, guarded] = await Promise.all([serve(), serveGuarded()]);
  const unused = [...read("../../docs/typescript.md").matchAll(/```ts\n(.*?)```/gs)].map((match) => match[1]);
  const program = read("test/guide.ts.tmpl").replaceAll(/\/\/ example: (.+)/g, (_, text) => {
    const index = unused.findIndex((block) => block.includes(text));
    assert.notEqual(index, -1, `no block has ${text}`);
    return unused.splice(index, 1)[0].replaceAll(/http:\/\/[\d.:]+/g, url);
  });
  assert.deepEqual(unused, [], "guide.ts.tmpl has no place for these blocks");

  const cwd = temporaryDirectory();
  writeFileSync(join(cwd, "guide.mts"), program);
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/sessiond"));
  for (const scope of ["@openai", "@types"]) {
    symlinkSync(join(root, "node_modules", scope), join(cwd, "node_modules", scope));
  }

  const flags = "--strict --noUncheckedIndexedAccess --module nodenext --target es2022 --skipLibCheck --types node";
  await exec(join(root, "node_modules/.bin/tsc"), [...flags.split(" "), "guide.mts"], { cwd }).catch((error) =>
    assert.fail(error.stdout),
  );
  const env = { SESSIOND_URL: url, GUARDED_URL: guarded.url, GUARDED_KEY: guarded.key };
  const ran = await exec(process.execPath, ["guide.mjs"], { cwd, env, timeout: 120_000 });
  // The last line shows that nothing ended the program early, as the agents framework can on SIGTERM.
  assert.equal(ran.stdout, "HELLO\nSUCCEEDED\nthe end\n");
});
