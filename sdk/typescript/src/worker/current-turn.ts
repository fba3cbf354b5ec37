import { AsyncLocalStorage } from "node:async_hooks";

import type { RunningTurn } from "./running-turn.js";

/** The turn whose handler the calling code descends from. A framework's adapter joins that turn. */
export const currentTurn = new AsyncLocalStorage<RunningTurn<unknown> | undefined>();
