import assert from "node:assert/strict";
import { createHash, randomBytes, randomUUID } from "node:crypto";
import { describe, test } from "node:test";

import { Client } from "sessiond";

import { cast, collect, listen, serve } from "./harness.js";

const url = await serve("--max-session-file-bytes", "24MiB");
const client = new Client(url);

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const newSession = async () => (await client.createRecord({ sessionId: `a/b ${randomUUID()}`, agent: "a" })).sessionId;
const read = async (file) => Buffer.from(await (await file).bytes());

/** Returns a client whose downloads deliver so many bytes each, and are then left to `fail`. */
function cutting(bytes, fail, options) {
  async function* cut(response) {
    yield new Uint8Array(await response.arrayBuffer()).subarray(0, bytes);
    await fail();
  }
  const send = (...request) => fetch(...request).then((got) => new Response(ReadableStream.from(cut(got)), got));
  return new Client(url, { fetch: send, retryTimeoutMs: 30_000, ...options });
}

describe("files", { concurrency: true }, () => {
  test("Photo: the worker reads the same bytes, and attaches a file of its own", async (t) => {
    const { sessionId, agent, worker } = cast(t, client);
    const [photo, pdf] = [randomBytes(3_500_000), randomBytes(20_000_000)];
    await client.createRecord({ sessionId, agent });
    const stored = await client.putFile(sessionId, "photo.jpg", new Blob([photo], { type: "image/jpeg" }));
    assert.deepEqual([stored.contentType, stored.size, stored.sha256], ["image/jpeg", 3_500_000n, sha256(photo)]);
    await client.putFile(sessionId, "paper.pdf", new Blob([pdf]).stream(), { contentType: "application/pdf" });

    let late;
    void worker.run(async (turn) => {
      late = turn;
      const hashes = await Promise.all(turn.input.split(" ").map((name) => read(turn.getFile(name)).then(sha256)));
      await turn.putFile("hashes", Buffer.from(hashes.join()));
      await turn.deleteFile("paper.pdf");
      return (await collect(turn.listFiles())).map(({ name }) => name).join();
    });
    const turn = await client.submitAndWait({ sessionId, agent, input: "photo.jpg paper.pdf" });
    assert.equal(turn.answer, "hashes,photo.jpg", turn.error?.message);
    assert.equal(`${await read(client.getFile(sessionId, "hashes"))}`, [photo, pdf].map(sha256).join());
    await assert.rejects(late.putFile("late", photo), { reason: "TURN_NOT_RUNNING" });
  });

  test("ranges, an empty file and odd names", async () => {
    const sessionId = await newSession();
    const name = '../세션 "?#%2F';
    await client.putFile(sessionId, name, Buffer.from("--0123456789").subarray(2));
    for (const [range, text] of [
      [{ offset: 7 }, "789"],
      [{ length: 2 }, "01"],
      [{ offset: 8, length: 100 }, "89"],
    ]) {
      const file = await client.getFile(sessionId, name, range);
      assert.deepEqual([`${await read(file)}`, file.size, file.sha256], [text, 10, sha256("0123456789")]);
    }
    await assert.rejects(client.getFile(sessionId, name, { offset: 10 }), { reason: "INVALID_FIELD" });
    await client.putFile(sessionId, name, new ArrayBuffer(0));
    assert.equal((await read(client.getFile(sessionId, name))).length, 0);
    await assert.rejects(client.getFile(sessionId, name, { offset: 1 }), { reason: "INVALID_FIELD" });
    await client.deleteFile(sessionId, name);
    assert.deepEqual(await collect(client.listFiles(sessionId)), []);
  });

  test("a refusal has its reason", async () => {
    const sessionId = await newSession();
    const endless = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(1 << 20)) });
    const one = new Uint8Array(1);
    for (const [call, reason] of [
      [() => client.getFile(sessionId, "none"), "FILE_NOT_FOUND"],
      [() => client.putFile("none", "f", one), "SESSION_NOT_FOUND"],
      [() => client.putFile(sessionId, "f", new Uint8Array(25 << 20)), "QUOTA_EXCEEDED"],
      [() => client.putFile(sessionId, "f", endless), "TOO_LARGE"],
      [() => client.putFile(sessionId, "f", { text: "" }), "INVALID_FIELD"],
      [() => client.putFile(sessionId, "f", one, { contentType: "a\r\nb: c" }), "INVALID_FIELD"],
      [() => client.putFile(sessionId, "..", one), "INVALID_FIELD"],
      [() => client.getFile(sessionId, "\ud800"), "INVALID_FIELD"],
      [() => client.getFile(sessionId, "f", { length: 0 }), "INVALID_FIELD"],
    ]) {
      await assert.rejects(call(), { reason }, `${call}`);
    }
  });

  test("a stream's upload is sent again whole after a hang and a proxy's outage", async (t) => {
    const sessionId = await newSession();
    const detours = [await listen(t, () => {}), await listen(t, (_, response) => response.writeHead(502).end("<p>"))];
    const send = (target, init) => fetch(detours.shift() ?? target, init);
    const patient = new Client(url, { fetch: send, callTimeoutMs: 1000, retryTimeoutMs: 30_000 });
    assert.equal((await patient.putFile(sessionId, "f", new Blob(["text"]).stream())).sha256, sha256("text"));
  });

  test("a download resumes after a cut, an early end or a stall, but not in another file", async () => {
    const sessionId = await newSession();
    await client.putFile(sessionId, "f", Buffer.from("0123456789"));
    for (const fail of [() => Promise.reject(new TypeError("cut")), () => {}, () => new Promise(() => {})]) {
      const flaky = cutting(4, fail, { callTimeoutMs: 1000 });
      assert.equal(`${await read(flaky.getFile(sessionId, "f", { offset: 1, length: 7 }))}`, "1234567");
    }
    const replace = () => client.putFile(sessionId, "f", Buffer.from("abc"));
    await assert.rejects(read(cutting(4, replace).getFile(sessionId, "f")), { reason: "VERSION_MISMATCH" });
  });

  test("a proxy's login page does not pass for the file", async (t) => {
    const proxy = await listen(t, (_, response) => response.end("sign in"));
    await assert.rejects(new Client(proxy).getFile("s", "f"), /no ETag/);
  });

  test("a signal stops a download that is under way", async (t) => {
    const stalled = await listen(t, (_, response) =>
      response.writeHead(200, { "content-length": 2, etag: '"1"' }).write("a"),
    );
    const stop = new AbortController();
    const reader = (await new Client(stalled).getFile("s", "f", { signal: stop.signal })).stream.getReader();
    await reader.read();
    stop.abort(new Error("enough"));
    await assert.rejects(reader.read(), /enough/);
  });
});
