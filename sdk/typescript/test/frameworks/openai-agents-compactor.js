// A process that compacts a session with the framework's wrapper, and dies as it sends its write or once that is stored.

import { OpenAIResponsesCompactionSession } from "@openai/agents";
import { Client } from "sessiond";
import { SessiondSession } from "sessiond/openai-agents";

import { carries } from "../calls.js";

const [sessionId, moment] = process.argv.slice(2);

const client = new Client("", {
  async fetch(target, request) {
    if (!carries("WriteRecord", target, request)) {
      return fetch(target, request);
    }
    if (moment === "after") {
      await fetch(target, request);
    }
    process.kill(process.pid, "SIGKILL");
  },
});
const compact = async () => ({ output: [{ type: "compaction", encrypted_content: "summary" }], usage: {} });
const underlyingSession = new SessiondSession({ sessionId, client });
const wrapper = new OpenAIResponsesCompactionSession({ underlyingSession, client: { responses: { compact } } });
await wrapper.runCompaction({ force: true });
