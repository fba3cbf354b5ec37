"""What the adapters of all frameworks do alike: model calls and tools as steps, and approvals as waits."""

import hashlib
import inspect
import json
import math
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from ._errors import StepInDoubtError
from ._gateways import Gateway
from ._gen.aimon.session.v1.turn_pb import ListStepsRequest, Step, StepState, UnfinishedTurn
from ._limits import is_id
from ._messages import to_json
from ._running_turn import RunningTurn

# What the model is told in place of a tool's result.
IN_DOUBT = "This call was cut short, so it may or may not have had its effect. Find out before you repeat it."
NOT_RUN = "This call was not run, because the turn ended first."


async def resolved(value: Any) -> Any:
    """Return the result of an author's function, which may or may not be async."""
    return await value if inspect.isawaitable(value) else value


def model_step(number: int | str) -> str:
    """`number` counts the run's model calls. A nested run puts its own path first."""
    return _name(f"model:{number}")


def tool_step(number: int | str, call_id: str) -> str:
    """`number` is that of the model call that asked, since some providers use the same id again."""
    return _name(f"tool:{number}:{call_id}")


def approval_wait(number: int | str, call_id: str) -> str:
    return _name(f"approve:{number}:{call_id}")


def _name(name: str) -> str:
    return name if is_id(name) else f"{name.partition(':')[0]}:{hashlib.sha256(ascii(name).encode()).hexdigest()}"


async def note_model_call(turn: RunningTurn, name: str, store: Callable[..., Awaitable[Any]], *args: Any) -> None:
    """Store a call that is over already. The step has no duration, which would pass for the call's."""
    turn._journal.untimed.add(name)
    await turn.step(name, store, *args, repeatable=True)


async def call_model(
    turn: RunningTurn, name: str, call: Callable[[], Awaitable[Any]], replay: Callable[[Any], Awaitable[object]]
) -> Any:
    """Return the JSON that `call` gave, in this run or an earlier one. It streams, and calls `record_usage`.

    `replay` emits a stored result again, if the turn's readers lack it.
    """
    called = False

    async def step() -> Any:
        nonlocal called
        called = True
        return await call()

    if not has_ended(turn, name):
        turn.budget.check()
    result = await turn.step(name, step, repeatable=True)
    if not called and must_emit_again(turn, name):
        await replay(result)
    return result


def has_ended(turn: RunningTurn, name: str) -> bool:
    """Whether an earlier run has stored the step's outcome."""
    step = turn._journal.steps.get(name)
    return step is not None and step.state == StepState.ENDED and not step.may_run_again


def must_emit_again(turn: RunningTurn, name: str) -> bool:
    """A new attempt voids its turn's events, but a reader who follows a chain keeps those from before a wait."""
    return not turn.resumes or turn._journal.steps[name].turn_id == turn.id


def record_usage(turn: RunningTurn, prompt_tokens: int, completion_tokens: int) -> None:
    """Count one model call. Inside a step it counts once, whatever becomes of the turn."""
    turn.budget.record_iteration()
    turn.budget.record_tokens(prompt_tokens, completion_tokens)


async def call_tool(
    turn: RunningTurn,
    name: str,
    call: Callable[[], Awaitable[Any]],
    in_doubt: Callable[[str], Any],
    *,
    repeatable: bool = False,
) -> Any:
    """Return the JSON that `call` gave, in this run or an earlier one, or what `in_doubt` makes of IN_DOUBT."""

    async def step() -> Any:
        return await call()

    try:
        return await turn.step(name, step, repeatable=repeatable)
    except StepInDoubtError:
        return in_doubt(IN_DOUBT)


async def ask_approval(
    turn: RunningTurn, name: str, tool: str, arguments: object, *, for_owner: bool = False
) -> str | None:
    """Wait for an answer. Return None if it approves the call, or else what to tell the model."""
    question = to_json({"tool": tool, "arguments": arguments})
    return rejection(await turn.ask(name, question, for_owner=for_owner, grant=_name(f"tool:{tool}")))


def rejection(answer: str) -> str | None:
    """Return None if an answer approves a call, or else what to tell the model."""
    if (answer := answer.strip(" \t\r\n\ufeff")).lower() == "yes":
        return None
    return f"This call was not run, because it was not approved. The answer was: {answer}"


async def unfinished_steps(turn: RunningTurn) -> list[list[Step]]:
    """Return the whole journal of each chain in `turn.unfinished`, oldest first."""
    return [await _whole_journal(turn, unfinished) for unfinished in turn.unfinished]


async def _whole_journal(turn: RunningTurn, unfinished: UnfinishedTurn) -> list[Step]:
    if not unfinished.truncated:
        return list(unfinished.steps)
    request = ListStepsRequest(session_id=turn.session_id, turn_id=unfinished.turn_id)
    with turn._while_active():
        pages = turn._claim.host.transport.pages(Gateway.list_steps, request, window=math.inf)
        return [step async for page in pages for step in page.steps]


def stored_result(steps: Iterable[Step], name: str) -> tuple[bool, Any]:
    """Return whether a tool's step has a result, and its JSON, or else what to tell the model."""
    step = next((step for step in steps if step.name == name), None)
    if step is None or step.state != StepState.ENDED:
        return False, NOT_RUN if step is None else IN_DOUBT
    if step.error is not None:
        return False, f"This call failed: {step.error.message}"
    return True, json.loads(step.result or "null")
