import { hasReason } from "../errors.js";
import { sleep } from "../retry.js";
import { currentTurn } from "./current-turn.js";
import type { Handler } from "./handler.js";
import { type RunningTurn, TURN_OVER } from "./running-turn.js";
import { Stage, unlessAborted } from "./stage.js";

/** Waits for the handler and its steps, but only for the interrupt grace once the turn's signal is aborted. */
export async function runOrAbandon<R>(turn: RunningTurn<R>, handler: Handler<R>): Promise<string | void> {
  const { claim, journal, waits } = turn;
  const { running } = claim.turn!;
  const graceMs = claim.host.settings.interruptGraceMs;
  const waiting = new Stage();

  const abandonLater = async (): Promise<void> => {
    await sleep(graceMs, waiting.signal);
    if (!waiting.ended) {
      claim.warn("abandoning a handler that ignores its signal");
      claim.retire(); // so that the commit takes its fence away
      waiting.end(running.cause);
    }
  };
  const run = async (): Promise<string | void> => {
    try {
      return await currentTurn.run(turn, handler, turn);
    } finally {
      // `Promise.all` rejects at the first failure, which should not leave the other steps in doubt.
      const steps = journal.close(TURN_OVER);
      if (journal.busy) {
        await (waits.unanswered.length > 0 ? steps : Promise.race([steps, sleep(graceMs, waiting.signal)]));
      }
      await turn.settle();
    }
  };

  // A shutdown has a time limit of its own.
  running.onEnd(() => hasReason(running.cause, "SHUTDOWN") || void abandonLater(), waiting);
  return unlessAborted(run(), waiting.signal).finally(() => waiting.end(TURN_OVER));
}
