// Lets the shared scenarios steer this client. sdk/scenarios/README.md is its contract.

import { createInterface } from "node:readline";

import { context, propagation, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { Client, Code, Follow, OnBusy, Scope, toJson } from "sessiond";
import { Worker, durable } from "sessiond/worker";

import { collect } from "./harness.js";

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
propagation.setGlobalPropagator(new W3CTraceContextPropagator());

const client = new Client();
let worker, handler;

function write(line) {
  process.stdout.write(`${JSON.stringify(line)}\n`);
}

const gates = new Map();

function gate(name) {
  if (!gates.has(name)) {
    const made = { isOpen: false };
    made.opened = new Promise((resolve) => (made.open = () => void resolve((made.isOpen = true))));
    gates.set(name, made);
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
  const { id: turnId, input, attempt, resumes, state, runtime } = turn;
  const traceId = trace.getActiveSpan()?.spanContext().traceId ?? "";
  const [history, labels, unfinished] = [turn.history.messages(), turn.record.labels, turn.unfinished.map(toJson)];
  write({ note: "started", turnId, input, attempt, resumes, state, traceId, history, labels, runtime, unfinished });
  let answer = "";
  const values = new Map();
  // These have a result.
  const named = {
    step({ name, repeatable, text = "", steps = [] }) {
      const effect = async () => {
        write({ note: "effect", name, sessionId: turn.sessionId });
        await takeAll(steps);
        return text;
      };
      return turn.step(name, effect, { repeatable });
    },
    ask: ({ name, text = "", timeoutMs, grant }) => turn.ask(name, text, { timeoutMs, grant }),
    call: ({ name, agent, text = "" }) => turn.call(name, agent, text),
    sleep: ({ name, ms }) => turn.sleep(name, ms),
    waitAll: ({ steps }) => Promise.all(steps.map((step) => named[step.do](step))),
    takeInput: ({ name }) => turn.takeInput(name),
  };
  const others = {
    answer: ({ text }) => (answer = text),
    answerResult: ({ name }) => (answer = values.get(name)),
    emit: ({ text }) => turn.emit(text),
    append: ({ text }) => turn.history.append(text),
    appendResult: ({ name }) => turn.history.append(JSON.stringify(values.get(name) ?? null)),
    truncate: ({ keep }) => turn.history.truncate(keep),
    replace: ({ keep, messages }) => turn.history.replace(keep, ...messages),
    compact: ({ through, messages }) => turn.compact(through, messages),
    extendValue: async ({ key, text }) =>
      turn.setValue(key, Buffer.concat([(await turn.getValue(key)) ?? Buffer.of(), Buffer.from(text)])),
    putValue: ({ key, text }) => turn.putValues({ [key]: Buffer.from(text) }),
    setState: ({ text }) => (turn.state = text),
    checkpoint: () => turn.checkpoint(),
    suspend: () => turn.suspend(),
    spend({ tokens }) {
      turn.budget.recordIteration();
      turn.budget.recordTokens(tokens, 0);
      turn.budget.check();
    },
    fail: ({ text }) => Promise.reject(new Error(text)),
    failUnless: (step) => gate(step.gate).isOpen || Promise.reject(new Error(`${step.gate} is closed`)),
    pause: ({ gate }) => pause(gate, turn.signal),
    async hang(step) {
      write({ note: "paused", gate: step.gate });
      await gate(step.gate).opened;
      turn.history.append('"late"');
      const writes = await Promise.allSettled([turn.emit("late"), turn.checkpoint()]);
      write({ note: "woke", wrote: writes.some(({ status }) => status === "fulfilled") });
    },
    parallel: ({ steps }) => Promise.all(steps.map(take)),
    startTask: ({ text, gate, lostInput, tokens = 0 }) =>
      turn.startTask({ name: text, lostInput }, (task) => {
        task.budget.recordTokens(tokens, 0);
        return pause(gate, task.signal);
      }),
  };

  async function take(step) {
    const { name } = step;
    if (!named[step.do]) {
      return others[step.do](step);
    }
    try {
      values.set(name, (await named[step.do](step)) ?? null);
      write({ note: "result", name, value: values.get(name) });
    } catch (error) {
      const stopped = error.code === Code.Canceled;
      if (!stopped) {
        write({ note: "result", name, error: error.reason });
      }
      if (stopped || !step.catch) {
        throw error;
      }
    }
  }

  async function takeAll(steps) {
    for (const step of steps) {
      try {
        await take(step);
      } catch (error) {
        if (step.keepChanges) {
          break;
        }
        throw error;
      }
    }
  }

  if (!input.startsWith("[")) {
    return input;
  }
  await takeAll(JSON.parse(input));
  return answer;
}

/** Returns the value of an enum's full name, such as FOLLOW_TO_END. */
function valueOf(values, name) {
  return name && values[name.replace(/^(ON_BUSY|FOLLOW|SCOPE)_/, "")];
}

const commands = {
  submit({ wait, rejectIfBusy, onBusy, notBefore, traceparent, ...fields }) {
    const submission = {
      ...fields,
      onBusy: rejectIfBusy ? OnBusy.REJECT : valueOf(OnBusy, onBusy),
      notBefore: notBefore && new Date(notBefore),
    };
    return context.with(propagation.extract(context.active(), { traceparent }), () =>
      wait ? client.submitAndWait(submission) : client.submit(submission),
    );
  },
  wait: ({ sessionId, turnId, follow }) => client.wait(sessionId, turnId, { follow: valueOf(Follow, follow) }),
  retry: ({ sessionId, turnId }) => client.retry(sessionId, turnId),
  answer: ({ sessionId, turnId, name, answer, remember }) =>
    client.answer(sessionId, turnId, name, answer, { remember: valueOf(Scope, remember) }),
  listSteps: ({ sessionId, turnId }) => collect(client.listSteps(sessionId, turnId)),
  listGrants: (owner) => collect(client.listGrants(owner)),
  revokeGrant: ({ grant, ...owner }) => client.revokeGrant(owner, grant),
  async events({ sessionId, turnId, cursor, limit, follow }) {
    const events = [];
    for await (const event of client.events(sessionId, { turnId, cursor, follow: valueOf(Follow, follow) })) {
      write({ note: "event", event: toJson(event) });
      if (events.push(event) === limit) {
        break;
      }
    }
    return events;
  },
  interrupt: ({ sessionId, turnId }) => client.interrupt(sessionId, turnId),
  interruptAll: async ({ sessionId }) => (await client.interruptAll(sessionId)).queued,
  readTranscript: ({ sessionId, last }) => client.readTranscript(sessionId, { last }),
  listRecords: ({ agent, labels }) => collect(client.listRecords({ agent, labels })),
  deleteRecord: ({ sessionId }) => client.deleteRecord(sessionId),
  newWorker({ maxTokens, maxWallClockMs, durable: isDurable, ...config }) {
    handler = isDurable ? durable(handle) : handle;
    worker = new Worker(client, {
      ...config,
      budget: { maxTokens, maxWallClockMs },
      discriminator: (record) => record.labels.region,
      newRuntime: ({ discriminator }) => discriminator,
    });
  },
  run: () => worker.run(handler),
  close: () => worker.close(),
  runTurn: ({ sessionId, input, idempotencyKey, waitMs }) =>
    worker.runTurn(sessionId, { input, idempotencyKey, waitMs }, handler),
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
