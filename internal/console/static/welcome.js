import { gatewayURL, token } from "./api.js";
import { el, empty, facts, fill } from "./dom.js";

const key = (name) => el("kbd", null, name);
const quoted = (word) => (/^[\w.:/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function firstTurn(identity) {
  const agent = quoted(identity.agents?.[0] ?? "shout");
  const step = (text, ...commands) => el("li", null, text, el("pre", { tabindex: 0 }, commands.filter(Boolean).join("\n")));
  return el("div.card.first-turn", null,
    el("h1", null, "Run a first turn"),
    el("p.muted", null, "There are no sessions yet. One appears here as soon as it is given input."),
    el("ol", null,
      step("Point the CLI at this gateway.", `export SESSIOND_URL=${quoted(gatewayURL)}`, token.get() && "export SESSIOND_TOKEN=…  # with the caller and worker roles"),
      step("Start a worker. Any program can be an agent: this one shouts.", `sessiond work --agent ${agent} -- tr a-z A-Z &`),
      step("Send it some input.", `sessiond submit --agent ${agent} s1 "hello, world"`)));
}

const pickOne = () => el("div", null,
  empty("Pick a session", "Find one by its id, its agent or a label."),
  facts([
    [key("/"), "Find a session"],
    [[key("j"), key("k")], "Next and previous session"],
    [[key("1"), "–", key("4")], "Transcript, turns, events, tasks"],
    [key("m"), "Write a message"],
    [key("n"), "New session"],
  ]));

// What is shown while no session is open.
export function welcome(identity) {
  const node = el("div.center.welcome");
  let shown;
  const show = (serverIsEmpty) => {
    if (serverIsEmpty !== shown) fill(node, serverIsEmpty ? firstTurn(identity) : pickOne());
    shown = serverIsEmpty;
  };
  return { node, show };
}
