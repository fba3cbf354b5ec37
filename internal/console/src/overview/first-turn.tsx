import type { JSX } from "preact";

import { gatewayUrl } from "../access/connect.js";
import { loadCredential } from "../access/credential.js";
import { useConsole } from "../context.js";
import { Panel } from "./panel.js";

const quoted = (word: string): string => (/^[\w.:/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function FirstTurn(): JSX.Element {
  const agent = quoted(useConsole().identity.agents[0] ?? "shout");
  const token = loadCredential() ? "\nexport SESSIOND_TOKEN=…  # with the caller and worker roles" : "";
  const steps = [
    ["Point the CLI at this gateway.", `export SESSIOND_URL=${quoted(gatewayUrl)}${token}`],
    ["Start a worker. Any program can be an agent: this one shouts.", `sessiond work --agent ${agent} -- tr a-z A-Z &`],
    ["Send it some input.", `sessiond submit --agent ${agent} s1 "hello, world"`],
  ];
  return (
    <Panel title="Run a first turn">
      <div class="first-turn">
        <p class="muted">There are no sessions yet. One appears here as soon as it is given input.</p>
        <ol>
          {steps.map(([text, commands]) => (
            <li key={text}>
              {text}
              <pre>{commands}</pre>
            </li>
          ))}
        </ol>
      </div>
    </Panel>
  );
}
