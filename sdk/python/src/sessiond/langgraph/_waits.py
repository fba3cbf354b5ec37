"""A graph's interrupts as waits."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any

from langgraph.types import Interrupt
from pydantic_core import to_jsonable_python

from .._agent_steps import approval_wait, ask_approval
from .._messages import to_json
from .._records import present
from .._running_turn import RunningTurn

_DECISIONS = ("approve", "edit", "reject", "respond")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(_as_json(value))


async def answers(turn: RunningTurn, interrupts: Sequence[Interrupt], for_owner: bool) -> dict[str, Any]:
    """Wait for all of them at once, and return what each resumes with, by its id."""
    by_id = {interrupt.id: interrupt for interrupt in interrupts}
    values = await asyncio.gather(*(_answer(turn, each, for_owner) for each in by_id.values()))
    return dict(zip(by_id, values, strict=True))


async def _answer(turn: RunningTurn, interrupt: Interrupt, for_owner: bool) -> Any:
    async def decide(call: object, tool: str, arguments: object) -> Any:
        name = approval_wait(interrupt.id[:12], str(call))
        if (refusal := await ask_approval(turn, name, tool, _as_json(arguments), for_owner=for_owner)) is None:
            return {"type": "approve"}
        given = _parsed(present(turn.answered(name)).answer)
        own = isinstance(given, dict) and given.get("type") in _DECISIONS
        return given if own else {"type": "reject", "message": refusal}

    match interrupt.value:  # the two forms in which HumanInTheLoopMiddleware asks
        case {"action_requests": list(actions), "review_configs": list()}:
            decisions = (decide(index, action["name"], action["args"]) for index, action in enumerate(actions))
            return {"decisions": list(await asyncio.gather(*decisions))}
        case {"type": "tool_approval", "tool_call_id": call_id, "name": tool, "args": arguments}:
            return await decide(call_id, tool, arguments)
    answer = await turn.ask(f"interrupt:{interrupt.id}", as_text(interrupt.value), for_owner=for_owner)
    wants_text = isinstance(interrupt.response_schema, dict) and interrupt.response_schema.get("type") == "string"
    return answer if wants_text else _parsed(answer)


def _parsed(answer: str) -> Any:
    """Digits stay text, since a person who types a postcode has not written JSON."""
    try:
        value = json.loads(answer)
    except (ValueError, RecursionError):
        return answer
    return value if isinstance(value, dict | list | bool) else answer


def _as_json(value: object) -> Any:
    return to_jsonable_python(value, fallback=str, inf_nan_mode="strings", bytes_mode="base64")
