// The streamed turn's worker. Its arguments are a gateway, an agent, a concurrency and the file of the turns' texts.
import { readFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import { argv, stdout } from "node:process";
import { setTimeout as sleep } from "node:timers/promises";

import { assistantMessage, Client, userMessage } from "sessiond";
import { Worker } from "sessiond/worker";

// As in internal/cli/load, whose reader checks every token.
const replyBytes = 1024;
const tokens = 100;
const tokenGapMs = 20;

const [url, agent, concurrency, proseFile] = argv.slice(-4);
const prose = readFileSync(proseFile, "utf8");
const now = () => performance.timeOrigin + performance.now();

/**
 * @param {import("sessiond/worker").RunningTurn} turn
 * @returns {Promise<string>}
 */
async function handler(turn) {
  const start = prose.indexOf(turn.input) + turn.input.length;
  const reply = prose.slice(start, start + replyBytes);
  const began = now();
  for (let n = 0; n < tokens; n++) {
    const token = reply.slice(Math.floor((n * replyBytes) / tokens), Math.floor(((n + 1) * replyBytes) / tokens));
    if (n > 0) await sleep(Math.max(Math.ceil(began + n * tokenGapMs - now()), 0));
    await turn.emit(n === 0 ? `${Math.floor(began * 1000)} ${token}` : token);
  }
  turn.history.append(userMessage(turn.input), assistantMessage(reply));
  return reply;
}

const worker = new Worker(new Client(url), { agent, concurrency: Number(concurrency) });
stdout.write("ready\n");
await worker.run(handler);
