import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { exec, serve, temporaryDirectory } from "./harness.js";

const root = fileURLToPath(new URL("..", import.meta.url));

const misuse = `
import { type RunningTurn, type Worker, durable } from "sessiond/worker";
declare const turn: RunningTurn;
// @ts-expect-error
await turn.setBudgetOverride({ ...turn.record.budgetOverride, maxTokens: 5 });
await turn.setBudgetOverride({ ...turn.budget.budget, maxTokens: 5 });

const order = await turn.step("order", async () => ({ at: new Date(), lines: [{ cents: 5 }] }));
order satisfies { at: string; lines: { cents: number }[] };
// @ts-expect-error
order.at.getTime();
(await turn.step("nothing", () => {})) satisfies null;

declare const worker: Worker<{ model: string }>;
await worker.run(durable((turn) => turn.runtime.model));
`;

test("the packed package installs elsewhere, where the README's example runs and type-checks", async () => {
  const cwd = temporaryDirectory();
  // The build has been made, and another would rewrite the files that the other tests are reading.
  const { stdout: packed } = await exec("npm", ["pack", "--ignore-scripts", "--silent", "--pack-destination", cwd], {
    cwd: root,
  });
  writeFileSync(join(cwd, "package.json"), "{}");
  await exec("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", `./${packed.trim()}`], { cwd });
  const { packages } = JSON.parse(readFileSync(join(cwd, "package-lock.json"), "utf8"));
  assert.deepEqual(
    Object.keys(packages).flatMap((path) => path.split("node_modules/").slice(1)),
    [
      "@bufbuild/protobuf",
      "@connectrpc/connect",
      "@connectrpc/connect-web",
      "@opentelemetry/api",
      "big.js",
      "sessiond",
    ],
    "no framework comes with it",
  );

  const [, example, output] = readFileSync(join(root, "README.md"), "utf8").match(
    /```js\n(.*?)```\s*```text\n(.*?)```/s,
  );
  writeFileSync(join(cwd, "shout.mjs"), example);
  const ran = await exec(process.execPath, ["shout.mjs"], { cwd, env: { SESSIOND_URL: await serve() } });
  assert.deepEqual(ran, { stdout: output, stderr: "" });

  writeFileSync(join(cwd, "misuse.mts"), misuse);
  const flags =
    "--noEmit --strict --checkJs --module nodenext --lib es2022,dom --skipDefaultLibCheck --types node".split(" ");
  const types = ["--typeRoots", join(root, "node_modules/@types")];
  await exec(join(root, "node_modules/.bin/tsc"), [...flags, ...types, "shout.mjs", "misuse.mts"], { cwd }).catch(
    (error) => assert.fail(error.stdout),
  );
});
