import { inspect } from "node:util";

import { SessiondError, hasReason } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import { type Turn, TurnState } from "../gen/aimon/session/v1/turn_pb.js";
import { wellFormed } from "../text.js";
import type { Usage } from "./budget.js";
import type { Claim } from "./claim.js";
import { isId } from "./config.js";
import { currentTurn } from "./current-turn.js";
import type { Events } from "./event-queue.js";
import type { Edit, Start } from "./replica.js";
import { type Handler, RunningTurn, TURN_OVER } from "./running-turn.js";
import { Stage, unlessAborted } from "./stage.js";
import { traceTurn } from "./trace.js";

const MAX_ERROR_BYTES = 64 << 10;

type TurnError = { reason: string; message: string };
/** How a turn is to be completed. Without an edit its changes are dropped. */
type Ending = { outcome: TurnState; answer?: string; error?: TurnError; edit?: Edit; usage?: Usage } & Partial<Events>;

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
    const runtime = await unlessAborted(host.runtimes.for(replica.copyRecord(start.turn!.labels)), running.signal);
    const turn = (given = new RunningTurn(start.turn!, claim, messages, runtime as R));
    // Nothing is awaited from this check to the handler's call, so a turn that is handed back has not begun.
    running.signal.throwIfAborted();
    claim.handBack = {};
    answer = (await host.guard(async () => currentTurn.run(turn, handler, turn))) ?? undefined;
  } catch (error) {
    failure = { error };
  }
  const { ended: cancelled, cause } = running;
  running.end(TURN_OVER);
  const fail = (error: unknown): undefined => void (failure ??= { error });
  const edit = await given?.finish().catch(fail);
  if (claim.onInput && hasReason(cause, "SHUTDOWN")) {
    throw cause;
  }
  const events = await given?.events.finish().catch(fail);
  claim.held.signal.throwIfAborted();

  const usage = given?.budget.usage;
  const ending = { ...events, usage, answer: wellFormed(answer), edit: failure ? undefined : edit };
  if (cancelled) {
    return { ...ending, outcome: TurnState.INTERRUPTED, error: { ...turnError(cause), reason: "INTERRUPTED" } };
  }
  if (failure) {
    if (!(failure.error instanceof SessiondError)) {
      claim.warn("a turn failed", failure); // for its stack
    }
    return { ...ending, outcome: TurnState.FAILED, error: turnError(failure.error) };
  }
  return { ...ending, outcome: given?.suspended ? TurnState.SUSPENDED : TurnState.SUCCEEDED };
}

/** If the commit is refused, the turn fails without its changes, and then without its events, so that it does end. */
function commitOrFail(claim: Claim, start: Start, ending: Ending, again = false): Promise<Turn> {
  return commit(claim, start, ending).catch((error: unknown) => {
    claim.held.signal.throwIfAborted();
    claim.warn("cannot commit a turn; failing it", { error });
    // A proxy may have refused the retry of a commit that landed. The repeat then returns that outcome.
    claim.replica.distrust();
    const { seq, events, usage } = ending;
    const failed = { outcome: TurnState.FAILED, error: turnError(error), usage };
    const withEvents = { ...failed, seq, events };
    return events && !again ? commitOrFail(claim, start, withEvents, true) : commit(claim, start, failed);
  });
}

async function commit(claim: Claim, { turn, run }: Start, { edit, usage, ...result }: Ending): Promise<Turn> {
  const release = claim.open.ended || claim.isLastTurn();
  const counts = usage && Object.fromEntries(Object.entries(usage).map(([name, n]) => [name, BigInt(n as number)]));
  // With the link, a database that has lost a checkpoint refuses the messages that would follow the hole.
  const linked = edit && claim.replica.link(edit);
  const request = { ...result, ...linked, turnId: turn!.turnId, run, release, usage: counts };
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

/** Makes any thrown value fit to be a turn's error. */
function turnError(thrown: unknown): TurnError {
  const said = thrown instanceof Error ? thrown.message : thrown;
  const text = typeof said === "string" ? said : inspect(said);
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(MAX_ERROR_BYTES));
  const reason = thrown instanceof SessiondError && isId(thrown.reason) ? thrown.reason : "ERROR";
  return { reason, message: text.slice(0, read).toWellFormed() };
}
