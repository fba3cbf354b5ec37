"""The outputs of the calls that a failed or stopped turn has left open."""

import json
from itertools import takewhile
from typing import Any

from .._agent_steps import IN_DOUBT, model_step, stored_result, tool_step, unfinished_steps
from .._running_turn import RunningTurn
from ._items import Item, call_id, open_calls, output_item

UNCHECKED = "This call was run, but the turn ended before its result could be checked and shown."


async def missing_outputs(turn: RunningTurn, items: list[Item]) -> list[Item]:
    """Return what became of each open call since the last question. It is in doubt, unless a journal says more."""
    latest = list(takewhile(lambda item: item.get("role") != "user", reversed(items)))
    calls = {call_id(call): call for call in open_calls(latest[::-1])}
    outputs = {called: output_item(call, IN_DOUBT, ran=False) for called, call in calls.items()}
    for journal in await unfinished_steps(turn) if calls else ():
        steps, number = {step.name: step for step in journal}, 1
        while (step := steps.get(model_step(number))) is not None and step.result:
            for called in _call_ids(json.loads(step.result)):
                name = tool_step(number, called)
                # An agent that is called as a tool gets its step only at its end. Until then it is in doubt.
                if called in calls and (name in steps or model_step(f"{number}:{called}:1") not in steps):
                    ran, result = stored_result(journal, name)
                    call = calls[called]
                    outputs[called] = step_output(call, result) if ran else output_item(call, result, ran=False)
            number += 1
    return [output for output in outputs.values() if output]


def step_output(call: Item, result: dict[str, Any]) -> Item | None:
    """Return the output for a step's result, which has not passed its tool's output guardrails."""
    return output_item(call, UNCHECKED if result.get("guarded") else result["output"], ran=not result.get("failed"))


def _call_ids(result: Any) -> list[str]:
    """Another handler may have given a step of its own the same name."""
    output = result.get("output") if isinstance(result, dict) else None
    return [called for item in output or () if isinstance(item, dict) and (called := call_id(item))]
