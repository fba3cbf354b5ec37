import { SessiondError, hasReason } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import { type Turn, TurnState } from "../gen/aimon/session/v1/turn_pb.js";
import { wellFormed } from "../text.js";
import type { Claim } from "./claim.js";
import type { Events } from "./event-queue.js";
import { type Handler, isDurable } from "./handler.js";
import { StepFailedError, readJournal } from "./journal.js";
import type { Edit, Start } from "./replica.js";
import { runOrAbandon } from "./run-handler.js";
import { RunningTurn, TURN_OVER } from "./running-turn.js";
import { Stage, unlessAborted } from "./stage.js";
import { traceTurn } from "./trace.js";
import { type TurnError, turnError } from "./turn-error.js";
import type { Counts } from "./usage.js";
import type { ValueChanges } from "./values.js";
import type { WaitSpec } from "./waits.js";

/** How a turn is to be completed. Without an edit its changes are dropped. */
interface Ending extends Partial<Events & ValueChanges> {
  outcome: TurnState;
  answer?: string;
  error?: TurnError;
  edit?: Edit;
  usage?: Counts;
  waits?: WaitSpec[];
  usedTurnIds: string[];
}

/** Takes a started turn to its end, in a job of `Claim.work`. After a failure the turn is left to sessiond. */
export async function execute<R>(claim: Claim, start: Start, handler: Handler<R>, signal?: AbortSignal): Promise<Turn> {
  const { turnId } = start.turn!;
  claim.turn = { id: turnId, running: new Stage(claim.held.signal, claim.host.working.signal, signal) };
  claim.interrupt();
  try {
    return await traceTurn(start.turn!, async () => commitOrFail(claim, start, await handle(claim, start, handler)));
  } catch (error) {
    if (claim.onInput && !claim.handBack.requeue && hasReason(error, "SHUTDOWN")) {
      // The handler may have acted, so its attempt counts. If its commit did land, sessiond sees that first.
      claim.handBack = { begunTurnId: turnId };
    }
    claim.turn = undefined;
    claim.retire();
    throw error;
  }
}

/** Runs the handler and applies the rules that {@link Handler} documents. It throws if nothing is to be committed. */
async function handle<R>(claim: Claim, start: Start, handler: Handler<R>): Promise<Ending> {
  const { host, replica } = claim;
  const { running } = claim.turn!;
  let given: RunningTurn<R> | undefined;
  let answer: string | undefined;
  let failure: { error: unknown } | undefined;
  try {
    const messages = await replica.load(start, running.signal);
    const steps = await readJournal(claim, start.turn!, running.signal);
    const runtime = await unlessAborted(host.runtimes.for(replica.copyRecord(start.turn!.labels)), running.signal);
    given = new RunningTurn(start.turn!, claim, { messages, steps, durable: isDurable(handler) }, runtime as R);
    // Nothing is awaited from this check to the handler's call, so a turn that is handed back has not begun.
    running.signal.throwIfAborted();
    claim.handBack = {};
    answer = (await host.guard(() => runOrAbandon(given!, handler))) ?? undefined;
  } catch (error) {
    failure = { error };
  }
  const { cause } = running;
  const cancelled = running.ended && cause !== given?.waits.cause;
  const waits = cancelled || !given ? [] : given.waits.unanswered;
  running.end(TURN_OVER);
  if (waits.length > 0) {
    [answer, failure] = [undefined, undefined]; // They are what the handler made of being unwound.
  }
  const fail = (error: unknown): undefined => void (failure ??= { error });
  const changes = await given?.finish(cancelled || waits.length > 0 ? "commit" : "final").catch(fail);
  if (claim.onInput && hasReason(cause, "SHUTDOWN")) {
    throw cause;
  }
  const events = await given?.events.finish().catch(fail);
  claim.held.signal.throwIfAborted();

  const used = { usage: given?.reports.takeRest(), usedTurnIds: [...(given?.steering.used ?? [])] };
  const ending = { ...events, ...used, ...(failure ? undefined : changes), answer: wellFormed(answer) };
  if (cancelled) {
    return { ...ending, outcome: TurnState.INTERRUPTED, error: { ...turnError(cause), reason: "INTERRUPTED" } };
  }
  if (failure) {
    const thrown = failure.error instanceof StepFailedError ? (failure.error.cause ?? failure.error) : failure.error;
    if (!(thrown instanceof SessiondError)) {
      claim.warn("a turn failed", { error: thrown }); // for its stack
    }
    return { ...ending, outcome: TurnState.FAILED, error: turnError(failure.error) };
  }
  return {
    ...ending,
    waits,
    outcome: given?.suspended || waits.length > 0 ? TurnState.SUSPENDED : TurnState.SUCCEEDED,
  };
}

/** If the commit is refused, the turn fails without its changes, and then without its events, so that it does end. */
function commitOrFail(claim: Claim, start: Start, ending: Ending, again = false): Promise<Turn> {
  return commit(claim, start, ending).catch((error: unknown) => {
    claim.held.signal.throwIfAborted();
    claim.warn("cannot commit a turn; failing it", { error });
    // A proxy may have refused the retry of a commit that landed. The repeat then returns that outcome.
    claim.replica.distrust();
    const { seq, events, usage, usedTurnIds } = ending;
    const failed = { outcome: TurnState.FAILED, error: turnError(error), usage, usedTurnIds };
    const withEvents = { ...failed, seq, events };
    return events && !again ? commitOrFail(claim, start, withEvents, true) : commit(claim, start, failed);
  });
}

async function commit(claim: Claim, { turn, run }: Start, { edit, ...result }: Ending): Promise<Turn> {
  const release = claim.open.ended || claim.isLastTurn();
  // With the link, a database that has lost a checkpoint refuses the messages that would follow the hole.
  const linked = edit && claim.replica.link(edit);
  const request = { ...result, ...linked, turnId: turn!.turnId, run, release };
  claim.inputWaiting = false; // The reply covers the hints so far.
  // It outlasts the claim, since the repeat of a commit that has landed still returns its outcome.
  const reply = await claim.call(HolderService.method.completeTurn, request, { signal: claim.host.alive.signal });
  claim.replica.advance(reply.record!, linked);
  claim.inputWaiting ||= reply.inputWaiting;
  claim.handBack = {};
  claim.turn = undefined;
  if (release) {
    claim.end();
  }
  return reply.turn!;
}
