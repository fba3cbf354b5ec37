import { useState } from "preact/hooks";

export interface Action {
  busy: boolean;
  error: unknown;
  run(act: () => Promise<unknown>): void;
}

/** The progress and the failure of something that is done without a dialog. */
export function useAction(): Action {
  const [outcome, setOutcome] = useState<Omit<Action, "run">>({ busy: false, error: undefined });
  function run(act: () => Promise<unknown>): void {
    setOutcome({ busy: true, error: undefined });
    act().then(
      () => setOutcome({ busy: false, error: undefined }),
      (error: unknown) => setOutcome({ busy: false, error }),
    );
  }
  return { ...outcome, run };
}
