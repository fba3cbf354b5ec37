// A chat, what the user is writing in it, and which one the page shows. The SDK's Conversation follows the session.

import { listChanged, titleForCopy } from "./chat-list.js";
import { agent, client } from "./client.js";
import { explain } from "./errors.js";
import { MAX_FILES, MAX_FILE_BYTES, MAX_TEXT, newId, question, toInput } from "./messages.js";
import { Activity, Conversation, View, signal } from "./vendor.js";

const NO_DRAFT = { text: "", files: [] };

class Chat {
  /** The Conversation's state. A new chat has none, and no id, until its first message. */
  state = signal(undefined);
  /** A file has a `blob` until it is uploaded. */
  draft = signal(NO_DRAFT);
  /** The messages on their way to sessiond. */
  outbox = signal([]);
  error = signal("");

  #conversation;
  #key = newId(); // so that a second try creates no second session
  #queue = Promise.resolve();
  #stopping = new AbortController();

  constructor(id) {
    this.id = id;
    this.draft.value = JSON.parse(sessionStorage.getItem(`draft:${id}`)) ?? NO_DRAFT;
  }

  /** Holds a stream only while the chat is shown or has something to send. */
  sync() {
    const needed = this.id && (current.peek() === this || this.outbox.peek().length > 0);
    if (needed && !this.#conversation) {
      const conversation = (this.#conversation = new Conversation(client, this.id));
      this.state.value = conversation.state;
      conversation.subscribe(() => conversation === this.#conversation && this.#show(conversation.state));
    } else if (!needed && this.#conversation) {
      const conversation = this.#conversation;
      this.#conversation = this.state.value = undefined;
      conversation.close();
    }
  }

  #show(state) {
    const before = this.state.peek();
    const gone = ["SESSION_DELETED", "SESSION_NOT_FOUND"].includes(state.error?.reason);
    this.state.value = gone ? { ...state, activity: Activity.IDLE, exchanges: [], hasEarlier: false } : state;
    if (gone || state.activity !== before.activity || state.record?.title !== before.record?.title) {
      listChanged();
    }
  }

  write(change) {
    const { text, files } = (this.draft.value = { ...this.draft.value, ...change });
    const key = `draft:${this.id}`;
    if (text || files.length > 0) {
      sessionStorage.setItem(key, JSON.stringify({ text, files: files.filter((file) => !file.blob) }));
    } else {
      sessionStorage.removeItem(key);
    }
  }

  attach(blobs) {
    const files = [...this.draft.value.files];
    const errors = [];
    for (const blob of blobs) {
      if (blob.size > MAX_FILE_BYTES) {
        errors.push(`${blob.name} is larger than ${MAX_FILE_BYTES / 2 ** 20} MB.`);
      } else {
        files.push({ id: newId(), name: blob.name, type: blob.type, blob });
      }
    }
    this.write({ files });
    this.error.value = errors.join(" ");
  }

  /** Sends the draft. If it does not get there, it comes back. */
  send(onBusy) {
    const draft = { ...this.draft.value, text: this.draft.value.text.trim() };
    this.error.value = problemWith(draft);
    if (this.error.value || (!draft.text && draft.files.length === 0)) {
      return;
    }
    this.write(NO_DRAFT);
    const entry = { ...draft, input: toInput(draft) };
    const { signal } = this.#stopping;
    this.outbox.value = [...this.outbox.value, entry];
    // One at a time, so that no message overtakes another's upload.
    this.#queue = this.#queue.then(async () => {
      try {
        await this.#deliver(entry, onBusy, signal);
        this.#take([entry]);
      } catch (error) {
        if (!signal.aborted) {
          this.error.value = `Not sent. ${explain(error)}`;
          this.#giveBack(this.#dropOutbox());
        }
      }
    });
  }

  async #deliver({ text, files, input }, onBusy, signal) {
    signal.throwIfAborted();
    if (!this.id) {
      const title = Array.from((text || files[0].name).replace(/\s+/g, " "))
        .slice(0, 60)
        .join("");
      const { sessionId } = await client.createRecord({ agent, title, idempotencyKey: this.#key }, { signal });
      this.#adopt(sessionId);
    }
    for (const file of files.filter((each) => each.blob)) {
      // Reading it first tells a folder or a file that has gone from a lost connection.
      const bytes = await file.blob.arrayBuffer().catch(() => Promise.reject(new Error(`${file.name} cannot be read`)));
      await client.putFile(this.id, file.id, bytes, { contentType: file.type, signal });
      delete file.blob;
    }
    signal.throwIfAborted();
    await this.#conversation.send(input, { onBusy });
  }

  #adopt(id) {
    sessionStorage.removeItem("draft:");
    chats.delete("");
    chats.set((this.id = id), this);
    this.write({});
    if (current.peek() === this) {
      history.replaceState(null, "", `#${id}`);
    }
    this.sync();
  }

  #take(entries) {
    this.outbox.value = this.outbox.value.filter((entry) => !entries.includes(entry));
    this.sync();
    return entries;
  }

  #dropOutbox() {
    this.#stopping.abort();
    this.#stopping = new AbortController();
    return this.#take(this.outbox.value);
  }

  #giveBack(drafts) {
    const all = [...drafts, this.draft.value];
    const texts = all.map((draft) => draft.text).filter(Boolean);
    this.write({ text: texts.join("\n\n"), files: all.flatMap((draft) => draft.files) });
  }

  async stop() {
    const stopped = this.#try(() => this.#conversation?.stop());
    const unsent = this.#dropOutbox();
    this.#giveBack(unsent);
    const neverRan = ((await stopped) ?? []).filter((input) => !unsent.some((entry) => entry.input === input));
    this.#giveBack(neverRan.map((input) => toDraft(question(input))));
  }

  answer(turn, wait, answer) {
    return this.#try(() => client.answer(this.id, turn.turnId, wait.name, answer));
  }

  retry(turn) {
    return this.#try(() => client.retry(this.id, turn.turnId));
  }

  loadEarlier() {
    return this.#try(() => this.#conversation.loadEarlier());
  }

  /** Edit and regenerate: sends the questions, as one, to a copy of the first messages. This chat stays as it is. */
  branch(throughSeq, questions) {
    return this.#try(async () => {
      const title = titleForCopy(this.state.value.record.title);
      const copy = chatFor((await client.forkRecord(this.id, { view: View.ALL, throughSeq, title })).sessionId);
      location.hash = copy.id;
      showAddress();
      copy.#giveBack(questions.map(toDraft));
      copy.send();
    });
  }

  async #try(action) {
    this.error.value = "";
    try {
      return await action();
    } catch (error) {
      this.error.value = explain(error);
    }
  }
}

function toDraft({ content, files }) {
  return { text: content, files };
}

function problemWith({ text, files }) {
  if (text.length > MAX_TEXT) {
    return `A message can have ${MAX_TEXT.toLocaleString()} characters, and this has ${text.length.toLocaleString()}.`;
  }
  return files.length > MAX_FILES ? `A message can have ${MAX_FILES} files, and this has ${files.length}.` : "";
}

const chats = new Map();

function chatFor(id) {
  return chats.get(id) ?? chats.set(id, new Chat(id)).get(id);
}

/** The address holds its id. */
export const current = signal(undefined);

function showAddress() {
  const before = current.value;
  current.value = chatFor(location.hash.slice(1));
  before?.sync();
  current.value.sync();
}

showAddress();
addEventListener("hashchange", showAddress);
addEventListener("beforeunload", (event) => {
  const wouldLose = (chat) => chat.outbox.value.length > 0 || chat.draft.value.files.some((file) => file.blob);
  if ([...chats.values()].some(wouldLose)) {
    event.preventDefault();
  }
});
