// LangGraph's own suite for checkpointers, with its optional part.

import { deltaChannelHistoryTests, validate } from "@langchain/langgraph-checkpoint-validation";
import { Client } from "sessiond";
import { SessiondSaver } from "sessiond/langgraph";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from "vitest";

import { collect, serve } from "../harness.js";

Object.assign(globalThis, { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it });

const client = new Client(await serve());

const initializer = {
  checkpointerName: "sessiond",
  createCheckpointer: () => new SessiondSaver({ client }),
  // Some cases list all threads, and others use the same id.
  async destroyCheckpointer(saver) {
    for (const { sessionId } of await collect(client.listRecords())) {
      await saver.deleteThread(sessionId);
    }
  },
};

validate(initializer);
deltaChannelHistoryTests(initializer);

// The suite skips cases by a checkpointer's name.
it("has run every case", ({ task }) => {
  const casesOf = (each) => each.tasks?.flatMap(casesOf) ?? [each];
  const cases = casesOf(task.file).filter((each) => each !== task);
  const notRun = cases.filter(({ result }) => !["pass", "fail"].includes(result?.state));
  expect(notRun.map(({ name }) => name)).toEqual([]);
  expect(cases.length).toBeGreaterThan(700);
});
