// Lets the shared scenarios steer this client. sdk/scenarios/README.md is its contract.

import { createInterface } from "node:readline";

import { context, propagation, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { Client, OnBusy, toJson } from "sessiond";
import { Worker } from "sessiond/worker";

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
propagation.setGlobalPropagator(new W3CTraceContextPropagator());

const client = new Client();
let worker;

function write(line) {
  process.stdout.write(`${JSON.stringify(line)}\n`);
}

const gates = new Map();

function gate(name) {
  if (!gates.has(name)) {
    let open;
    gates.set(name, { opened: new Promise((resolve) => (open = resolve)), open });
  }
  return gates.get(name);
}

async function pause(name, signal) {
  write({ note: "paused", gate: name });
  const aborted = new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", resolve)));
  await Promise.race([gate(name).opened, aborted]);
  if (signal.aborted) {
    write({ note: "cancelled", gate: name, cause: signal.reason.reason });
    throw signal.reason;
  }
}

async function handle(turn) {
  const { id: turnId, attempt, resumes, state, runtime } = turn;
  const traceId = trace.getActiveSpan()?.spanContext().traceId ?? "";
  const [history, labels] = [turn.history.messages(), turn.record.labels];
  write({ note: "started", turnId, attempt, resumes, state, traceId, history, labels, runtime });
  let answer = "";
  const steps = {
    answer: ({ text }) => (answer = text),
    emit: ({ text }) => turn.emit(text),
    append: ({ text }) => turn.history.append(text),
    truncate: ({ keep }) => turn.history.truncate(keep),
    setState: ({ text }) => (turn.state = text),
    checkpoint: () => turn.checkpoint(),
    suspend: () => turn.suspend(),
    spend({ tokens }) {
      turn.budget.recordIteration();
      turn.budget.recordTokens(tokens, 0);
      turn.budget.check();
    },
    fail: ({ text }) => Promise.reject(new Error(text)),
    pause: ({ gate }) => pause(gate, turn.signal),
    startTask: ({ text, gate }) => turn.startTask({ name: text }, (task) => pause(gate, task.signal)),
  };
  for (const step of JSON.parse(turn.input)) {
    try {
      await steps[step.do](step);
    } catch (error) {
      if (step.keepChanges) {
        break;
      }
      throw error;
    }
  }
  return answer;
}

const commands = {
  submit({ wait, rejectIfBusy, traceparent, ...fields }) {
    const submission = { ...fields, onBusy: rejectIfBusy ? OnBusy.REJECT : undefined };
    return context.with(propagation.extract(context.active(), { traceparent }), () =>
      wait ? client.submitAndWait(submission) : client.submit(submission),
    );
  },
  wait: ({ sessionId, turnId }) => client.wait(sessionId, turnId),
  async events({ sessionId, turnId, cursor, limit }) {
    const events = [];
    for await (const event of client.events(sessionId, { turnId, cursor })) {
      write({ note: "event", event: toJson(event) });
      if (events.push(event) === limit) {
        break;
      }
    }
    return events;
  },
  interrupt: ({ sessionId, turnId }) => client.interrupt(sessionId, turnId),
  readTranscript: ({ sessionId, last }) => client.readTranscript(sessionId, { last }),
  async listRecords({ agent, labels }) {
    const records = [];
    for await (const record of client.listRecords({ agent, labels })) {
      records.push(record);
    }
    return records;
  },
  deleteRecord: ({ sessionId }) => client.deleteRecord(sessionId),
  newWorker({ maxTokens, ...config }) {
    worker = new Worker(client, {
      ...config,
      budget: { maxTokens },
      discriminator: (record) => record.labels.region,
      newRuntime: ({ discriminator }) => discriminator,
    });
  },
  run: () => worker.run(handle),
  close: () => worker.close(),
  runTurn: ({ sessionId, input, idempotencyKey, waitMs }) =>
    worker.runTurn(sessionId, { input, idempotencyKey, waitMs }, handle),
  open: (command) => gate(command.gate).open(),
};

async function obey({ id, op, ...fields }) {
  try {
    const result = await commands[op](fields);
    write({ id, result: Array.isArray(result) ? result.map(toJson) : result ? toJson(result) : null });
  } catch (error) {
    write({ id, error: { reason: error.reason ?? "", message: error.message } });
  }
}

createInterface({ input: process.stdin })
  .on("line", (line) => obey(JSON.parse(line)))
  .on("close", () => process.exit());
