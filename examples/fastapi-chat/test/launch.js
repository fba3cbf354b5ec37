import { join } from "node:path";

import { APP, Process, freePorts, tempDir } from "./servers.js";

/** Prepares run.py, with the packages and the binary that the other tests use. */
export async function launcher() {
  const [port, sessiondPort] = await freePorts(2);
  const { PYTHON, SESSIOND_BIN } = process.env;
  const flags = [`--port=${port}`, `--sessiond-port=${sessiondPort}`, `--data=${tempDir()}`, `--python=${PYTHON}`];
  const run = new Process([PYTHON, join(APP, "run.py"), ...flags], /Chat: .*\n/, { SESSIOND_BIN });
  return Object.assign(run, { port, sessiondPort });
}
