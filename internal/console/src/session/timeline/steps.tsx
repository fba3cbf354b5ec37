import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Step } from "sessiond";

import { count, number } from "../../format.js";
import { ActionButton } from "../../ui/action-button.js";
import { LongText } from "../../ui/long-text.js";
import { Facts } from "../facts.js";
import { indented } from "../json.js";
import { errorText, tokensOf } from "../turns.js";
import type { Axis } from "./axis.js";
import { Row, When } from "./row.js";
import type { StepSpan } from "./spans.js";

export const STEPS_AT_ONCE = 50;

export function usageText(usage: Step["usage"]): string {
  if (!usage) return "";
  const tokens = `${count(usage.totalTokens, "token")} (${number(usage.promptTokens)} prompt, ${number(usage.completionTokens)} completion)`;
  return [usage.totalTokens && tokens, usage.iterations && count(usage.iterations, "iteration")]
    .filter(Boolean)
    .join(", ");
}

/** An attempt's steps, a page at a time. */
export function Steps({ axis, steps }: { axis: Axis; steps: StepSpan[] }): JSX.Element | null {
  const [wanted, setWanted] = useState(0);
  const last = Math.ceil(steps.length / STEPS_AT_ONCE) - 1;
  const page = Math.min(wanted, last);
  const shown = steps.slice(page * STEPS_AT_ONCE, (page + 1) * STEPS_AT_ONCE);
  // The last page stays the last as more steps come.
  const moves = { First: 0, Previous: page - 1, Next: page + 1, Last: Infinity };
  return steps.length === 0 ? null : (
    <>
      {last > 0 && (
        <div class="byline pager" role="group" aria-label="Pages of steps">
          <span role="status">
            Steps {number(page * STEPS_AT_ONCE + 1)}–{number(page * STEPS_AT_ONCE + shown.length)} of{" "}
            {number(steps.length)}
          </span>
          {Object.entries(moves).map(([label, to]) => (
            <ActionButton
              key={label}
              class="link"
              refusal={
                Math.max(Math.min(to, last), 0) === page ? `This is the ${page ? "last" : "first"} page.` : undefined
              }
              onClick={() => setWanted(to)}
            >
              {label}
            </ActionButton>
          ))}
        </div>
      )}
      <ol aria-label="Steps">
        {shown.map((span) => (
          <StepRow key={span.step.name} axis={axis} span={span} />
        ))}
      </ol>
    </>
  );
}

function StepRow({ axis, span }: { axis: Axis; span: StepSpan }): JSX.Element {
  const { name, error, result, usage, mayRunAgain } = span.step;
  const doubt = span.state === "in_doubt" && "It began and did not end, so it may or may not have had its effect.";
  const more = (): JSX.Element => (
    <Facts
      of={{
        Step: <code>{name}</code>,
        Began: <When axis={axis} time={span.from} />,
        "In doubt": doubt,
        Usage: usageText(usage),
        Result: result && <LongText text={indented(result)} code />,
        Error: error && <LongText text={errorText(error)} />,
        Retry: mayRunAgain && "If it is repeatable, it runs again.",
      }}
    />
  );
  return (
    <Row
      axis={axis}
      span={span}
      kind="step"
      name={name}
      note={error ? errorText(error) : tokensOf([span.step])}
      more={more}
    />
  );
}
