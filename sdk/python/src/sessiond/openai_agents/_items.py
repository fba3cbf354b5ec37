"""The framework's items: how calls and their outputs pair up, and what a model accepts."""

import json
from collections.abc import Sequence
from typing import Any

from .._messages import to_json

Item = dict[str, Any]

_APPROVAL_REQUEST, _APPROVAL_RESPONSE = "mcp_approval_request", "mcp_approval_response"
# The calls that the program answers. A hosted tool's come with their results.
_ANSWERS = {
    **{
        kind: f"{kind}_output"
        for kind in (
            "function_call",
            "custom_tool_call",
            "shell_call",
            "local_shell_call",
            "apply_patch_call",
            "computer_call",
        )
    },
    _APPROVAL_REQUEST: _APPROVAL_RESPONSE,
}
_OUTPUTS = frozenset(_ANSWERS.values())
_ANSWERED_AT_ONCE = _ANSWERS.keys() - {"shell_call", _APPROVAL_REQUEST}


def encode(item: object) -> str:
    if not isinstance(item, dict):
        raise TypeError(f"an item is a dict, not a {type(item).__name__}: nothing was stored")
    return to_json(item)


def decode(message: str) -> Item:
    if not isinstance(item := json.loads(message), dict):
        raise ValueError("the session has a message that is no JSON object, and so no item of the OpenAI Agents SDK")
    return item


def call_id(item: Item) -> str | None:
    """Return the id of a call that the program answers, or None for any other item."""
    kind = item.get("type")
    return item.get("id" if kind == _APPROVAL_REQUEST else "call_id") if kind in _ANSWERS else None


def answered_id(item: Item) -> str | None:
    """Return the id of the call that an item answers, if it does."""
    kind = item.get("type")
    return item.get("approval_request_id" if kind == _APPROVAL_RESPONSE else "call_id") if kind in _OUTPUTS else None


def last_of(messages: Sequence[str], count: int | None) -> list[str]:
    """Return the messages that a limit leaves. None is no limit."""
    return list(messages if count is None else messages[-count:] if count > 0 else ())


def open_calls(items: Sequence[Item]) -> list[Item]:
    """Return the calls that have no output."""
    answered = set(_pairs(items).values())
    return [item for position, item in enumerate(items) if call_id(item) and position not in answered]


def output_item(call: Item, output: Any, *, ran: bool) -> Item | None:
    """Return the item that answers a call. A computer's call has none, since only a screenshot would do."""
    item: Item = {"call_id": call_id(call), "output": output, "type": _ANSWERS[call["type"]]}
    if call.get("caller"):
        item["caller"] = call["caller"]
    match call["type"]:
        case "computer_call":
            return None
        case "mcp_approval_request":
            return {"type": item["type"], "approval_request_id": call["id"], "approve": False, "reason": output}
        case "apply_patch_call":
            item["status"] = "completed" if ran else "failed"
        case "shell_call" if isinstance(output, str):
            item["output"] = [{"stdout": output, "stderr": "", "outcome": {"type": "exit", "exit_code": int(not ran)}}]
    return item


def repaired(items: Sequence[Item]) -> list[Item]:
    """Return a history that a model accepts, wherever it was cut and however runs have interleaved.

    A call without an output is left to the framework, which drops it unless the run's input answers it.
    """
    pairs = _pairs(items)
    outputs = {call: output for output, call in pairs.items()}
    kept: list[Item] = []
    due: dict[int, None] = {}  # the positions of the outputs whose calls have been kept
    cut = True  # the reasoning that led to the first items may be gone, and the API would look for it by their ids
    for position, item in enumerate(items):
        if answered_id(item):
            if position in due or (position in pairs and items[pairs[position]].get("async")):
                due.pop(position, None)
                kept.append(item)
            continue
        if _is_input(item):
            kept += [items[output] for output in due]
            due.clear()
            _drop_last_reasoning(kept)
        cut = cut and not _is_input(item) and item.get("type") != "reasoning"
        if position in outputs and not item.get("async"):  # whose output belongs wherever it arrived
            due[outputs[position]] = None
        from_model = item.get("type") in ("message", "function_call")
        kept.append({key: value for key, value in item.items() if key != "id"} if cut and from_model else item)
    _drop_last_reasoning(kept)
    return kept


def repaired_request(items: Sequence[Item]) -> list[Item]:
    """Return a model's whole input, repaired. An async call, or that of a hosted shell, may be answered later."""
    lost = {id(call) for call in open_calls(items) if not call.get("async") and call["type"] in _ANSWERED_AT_ONCE}
    return repaired([item for item in items if id(item) not in lost])


def _is_input(item: Item) -> bool:
    return item.get("role") in ("user", "system", "developer")


def _drop_last_reasoning(items: list[Item]) -> None:
    while items and items[-1].get("type") == "reasoning":
        items.pop()


def _pairs(items: Sequence[Item]) -> dict[int, int]:
    """Return the position of each output's call, by that of the output."""
    waiting: dict[str, int] = {}
    pairs: dict[int, int] = {}
    for position, item in enumerate(items):
        if called := call_id(item):
            waiting[called] = position
        elif (answered := answered_id(item)) in waiting:
            pairs[position] = waiting.pop(answered)
    return pairs
