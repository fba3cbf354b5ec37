import { AsyncLocalStorage } from "node:async_hooks";

/** The `RunningTurn` whose handler the calling code descends from. A framework's adapter joins that turn. */
export const currentTurn = new AsyncLocalStorage<unknown>();
