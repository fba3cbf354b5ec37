// What a turn and its waits say, in words.

import { durationMs, timestampMs } from "@bufbuild/protobuf/wkt";
import {
  Activity,
  type ConversationState,
  Scope,
  type Turn,
  type TurnError,
  TurnState,
  type Wait,
  WaitState,
} from "sessiond";

import { count } from "../format.js";
import { findTurn } from "./context.js";
import { readInput } from "./parts.js";

export const errorText = ({ reason, message }: TurnError): string => [reason, message].filter(Boolean).join(": ");

export const isOpen = (wait: Wait): boolean => wait.state === WaitState.OPEN;

export const isForPerson = (wait: Wait): boolean => !wait.call && Boolean(wait.question || wait.grant || !wait.timeout);

export const hasPersonsAnswer = (wait: Wait): boolean =>
  !wait.call && wait.state === WaitState.ANSWERED && !wait.grantedIn;

/** The answers that it would have resumed with were taken back. */
export const isReopened = (turn?: Turn): boolean => turn?.state === TurnState.SUSPENDED && turn.attempt === 0;

/** A turn that is reopened also has copies of the waits that it does not ask again. */
export function ownWaits(turn: Turn): Wait[] {
  const isCopy = ({ endedAt }: Wait): boolean =>
    endedAt !== undefined && timestampMs(endedAt) <= timestampMs(turn.createdAt!);
  return isReopened(turn) ? turn.waits.filter((wait) => !isCopy(wait)) : turn.waits;
}

export const isScheduled = ({ state, notBefore }: Turn): boolean =>
  state === TurnState.QUEUED && notBefore !== undefined && timestampMs(notBefore) > Date.now();

export function deadlineOf(turn: Turn, { timeout }: Wait): Date | undefined {
  return timeout && turn.endedAt && new Date(timestampMs(turn.endedAt) + durationMs(timeout));
}

/** A suspended turn is told by what became of its waits. */
export function stateOf(turn: Turn): string {
  if (turn.waits.some(isOpen)) return "waiting";
  if (turn.waits.some((wait) => wait.state === WaitState.CANCELLED)) return "interrupted";
  return TurnState[turn.state].toLowerCase();
}

/** The start of a turn's input, for a heading. */
export function headingOf(turn: Turn): string {
  const text = readInput(turn.input).map((part) => part.text.slice(0, 300));
  return (
    text.join(" ").trim() || (turn.expired ? "(input and answer expired)" : turn.resumes ? "(resumed)" : "(no input)")
  );
}

/** "by ada on behalf of grace", or nothing if the server has no authentication. */
export function answererOf({ answeredBy, onBehalfOf, grantedIn }: Wait): string {
  const who = [answeredBy && `by ${answeredBy}`, onBehalfOf && `on behalf of ${onBehalfOf}`];
  return [...who, grantedIn && `(remembered for the ${Scope[grantedIn].toLowerCase()})`].filter(Boolean).join(" ");
}

export function tokensOf(used: readonly Pick<Turn, "usage">[]): string {
  const total = used.reduce((sum, { usage }) => sum + (usage?.totalTokens ?? 0n), 0n);
  return total ? count(total, "token") : "";
}

/** The suspended turn without waits that input could resume now. */
export function resumableTurn(state: ConversationState): Turn | undefined {
  const { record, activity } = state;
  const suspended = activity === Activity.IDLE && record?.lastTurnState === TurnState.SUSPENDED;
  const turn = suspended ? findTurn(state, record.lastTurnId) : undefined;
  return turn?.waits.length === 0 ? turn : undefined;
}
