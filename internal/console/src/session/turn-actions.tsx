// The actions that need no dialog. Each shows its progress until the page shows its effect.

import type { JSX } from "preact";
import { type Turn, TurnState } from "sessiond";

import { useConsole } from "../context.js";
import { ActionButton } from "../ui/action-button.js";
import { Problem } from "../ui/problem.js";
import { findTurn, until, useSession } from "./context.js";
import { hasPersonsAnswer, isOpen } from "./turns.js";
import { useAction } from "./use-action.js";

interface Props {
  label: string;
  progress: string;
  refusal?: string;
  /** The action does not apply any more. Its progress and its error are still shown. */
  gone?: boolean;
  act(): Promise<unknown>;
}

function CallerAction({ label, progress, refusal, gone, act }: Props): JSX.Element {
  const { lacks, refresh } = useConsole();
  const { busy, error, run } = useAction();
  return (
    <>
      {(busy || !gone) && (
        <ActionButton
          aria-live="polite"
          busy={busy}
          refusal={busy ? undefined : (lacks("caller") ?? refusal)}
          onClick={() => run(() => act().then(refresh))}
        >
          {busy ? progress : label}
        </ActionButton>
      )}
      <Problem error={error} />
    </>
  );
}

function useStopped(): (turn: Turn | undefined) => Promise<void> {
  const { conversation } = useSession();
  const goesOn = (turn?: Turn): boolean => Boolean(turn && (!turn.endedAt || turn.waits.some(isOpen)));
  return (turn) => until(conversation, (state) => !turn || !goesOn(findTurn(state, turn.turnId)));
}

/** It names the turn that is on the screen, so that it cannot hit a later one. */
export function Interrupt({ turn }: { turn?: Turn }): JSX.Element {
  const { client } = useConsole();
  const stopped = useStopped();
  return (
    <CallerAction
      label="Interrupt"
      progress="Interrupting…"
      refusal={turn ? undefined : "No turn is running or waiting."}
      act={async () => stopped(await client.interrupt(turn!.sessionId, turn!.turnId))}
    />
  );
}

export function InterruptAll({ gone }: { gone: boolean }): JSX.Element {
  const { client } = useConsole();
  const { sessionId } = useSession();
  const stopped = useStopped();
  async function act(): Promise<void> {
    const ended = await client.interruptAll(sessionId);
    await Promise.all([ended.stopped, ended.queued.at(-1)].map(stopped));
  }
  return <CallerAction label="Interrupt all" progress="Interrupting all…" gone={gone} act={act} />;
}

/** For a chain's last turn, while it is queued. If it brings a person's answers, their questions are asked again. */
export function Cancel({ chain }: { chain: readonly Turn[] }): JSX.Element {
  const { client } = useConsole();
  const { conversation } = useSession();
  const { sessionId, turnId, resumes, retries, attempt, state } = chain.at(-1)!;
  const answers = chain.find((turn) => turn.turnId === resumes)?.waits ?? [];
  const reopens = attempt === 0 && !retries && answers.some(hasPersonsAnswer);
  async function act(): Promise<void> {
    await (reopens ? client.reopen(sessionId, turnId) : client.interrupt(sessionId, turnId));
    await until(conversation, (now) => findTurn(now, turnId)?.state !== TurnState.QUEUED);
  }
  return (
    <CallerAction
      label={reopens ? "Cancel answer" : "Cancel"}
      progress="Cancelling…"
      gone={state !== TurnState.QUEUED}
      act={act}
    />
  );
}

export function Retry({ turn, retryable }: { turn: Turn; retryable: boolean }): JSX.Element {
  const { client } = useConsole();
  const { conversation } = useSession();
  async function act(): Promise<void> {
    const { turnId } = await client.retry(turn.sessionId, turn.turnId);
    await until(conversation, (state) => findTurn(state, turnId));
  }
  return <CallerAction label="Retry" progress="Retrying…" gone={!retryable} act={act} />;
}
