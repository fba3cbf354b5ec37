"""A graph's interrupts as waits."""

import asyncio
import json
from collections.abc import Iterable
from typing import Any

from langgraph.types import Interrupt
from pydantic_core import to_jsonable_python

from .._agent_steps import approval_wait, ask_approval, rejection
from .._messages import to_json
from .._records import present
from .._running_turn import RunningTurn

_DECISIONS = ("approve", "edit", "reject", "respond")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(_as_json(value))


class Waits:
    def __init__(self, turn: RunningTurn, for_owner: bool) -> None:
        self._turn = turn
        self._for_owner = for_owner

    async def ask(self, interrupts: Iterable[Interrupt]) -> dict[str, Any]:
        """Suspend for all the answers that are lacking. Return what each interrupt resumes with, by its id."""
        by_id = {interrupt.id: interrupt for interrupt in interrupts}
        await asyncio.gather(*(self._ask(each, name) for each in by_id.values() for name in self._lacking(each)))
        return {key: self.answer_to(interrupt) for key, interrupt in by_id.items()}

    async def refusal(self, name: str, question: object) -> str | None:
        """Return None if the answer approves, or else what to tell the model."""
        return rejection(await self._turn.ask(name, as_text(question), for_owner=self._for_owner))

    def is_answered(self, interrupt: Interrupt) -> bool:
        return not self._lacking(interrupt)

    def answer_to(self, interrupt: Interrupt) -> Any:
        answers = [present(self._turn.answered(name)).answer for name in _names(interrupt)]
        if _approvals(interrupt):
            decisions = list(map(_decision, answers))
            return {"decisions": decisions} if "action_requests" in interrupt.value else decisions[0]
        text, value = answers[0], _parsed(answers[0])
        if isinstance(schema := interrupt.response_schema, dict):
            return text if schema.get("type") == "string" else value
        # Digits stay text, since a person who types a postcode has not written JSON.
        return value if isinstance(value, bool | dict | list) else text

    def _lacking(self, interrupt: Interrupt) -> list[str]:
        return [name for name in _names(interrupt) if self._turn.answered(name) is None]

    async def _ask(self, interrupt: Interrupt, name: str) -> None:
        if call := _approvals(interrupt).get(name):
            await ask_approval(self._turn, name, call["name"], _as_json(call["args"]), for_owner=self._for_owner)
        else:
            await self._turn.ask(name, as_text(interrupt.value), for_owner=self._for_owner)


def _names(interrupt: Interrupt) -> list[str]:
    return list(_approvals(interrupt)) or [f"interrupt:{interrupt.id}"]


def _approvals(interrupt: Interrupt) -> dict[str, Any]:
    """Return the calls that HumanInTheLoopMiddleware asks about, in either of its forms, by their waits' names."""
    match interrupt.value:
        case {"action_requests": list(calls), "review_configs": list()}:
            pass
        case {"type": "tool_approval", "tool_call_id": _, "name": _, "args": _}:
            calls = [interrupt.value]
        case _:
            calls = []
    return {approval_wait(interrupt.id, str(index)): call for index, call in enumerate(calls)}


def _decision(answer: str) -> object:
    if (refusal := rejection(answer)) is None:
        return {"type": "approve"}
    given = _parsed(answer)
    own = isinstance(given, dict) and given.get("type") in _DECISIONS
    return given if own else {"type": "reject", "message": refusal}


def _parsed(answer: str) -> Any:
    try:
        return json.loads(answer)
    except (ValueError, RecursionError):
        return answer


def _as_json(value: object) -> Any:
    return to_jsonable_python(value, fallback=str, inf_nan_mode="strings", bytes_mode="base64")
