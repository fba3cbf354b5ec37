// A suspension rejects each branch of a handler that waits, and the handler stops at the first that it awaits. Node
// would end the process for the others, whose promises belong to the user's async functions and can only be reached
// through a promise hook. The hook is on only while a handler is being unwound.

import { promiseHooks } from "node:v8";

import { currentTurn } from "./current-turn.js";

/** How many times each turn is being unwound. */
const unwinding = new Map<unknown, number>();
const marks = new WeakSet<Promise<unknown>>();
let removeHook: () => void;

export function markHandled<T>(promise: Promise<T>): Promise<T> {
  marks.add(promise.catch(() => {}));
  return promise;
}

/** No promise that the turn's code rejects counts as unhandled, until `over` has resolved and had its consequences. */
export function handleRejections(turn: object, over: Promise<unknown>): void {
  if (unwinding.size === 0) {
    removeHook = promiseHooks.onSettled(onSettled) as () => void;
  }
  unwinding.set(turn, (unwinding.get(turn) ?? 0) + 1);
  const stop = (): void => {
    const left = unwinding.get(turn)! - 1;
    if (left > 0) {
      unwinding.set(turn, left);
    } else if (unwinding.delete(turn) && unwinding.size === 0) {
      removeHook();
    }
  };
  void over.then(() => setImmediate(stop));
}

function onSettled(promise: Promise<unknown>): void {
  // A subclass may do work in its `catch`.
  if (unwinding.has(currentTurn.getStore()) && promise.constructor === Promise && !marks.has(promise)) {
    queueMicrotask(() => void markHandled(promise));
  }
}
