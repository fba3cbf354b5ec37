"""The JSON that model calls and tools leave in a chain's journal."""

import base64
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NotRequired, TypedDict

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.types import Command
from pydantic import ValidationError
from pydantic_core import PydanticCustomError

from .._agent_steps import IN_DOUBT, NOT_RUN
from .._gen.aimon.session.v1.turn_pb import Step, StepState

# The keys under which a durable handler's checkpoints name their writer, in their metadata.
CHAIN = "sessiond_chain"
TURN = "sessiond_turn"


class ModelOutcome(TypedDict):
    prompt: str  # names its task and its whole prompt
    text: str  # what it emitted
    calls: list[str]  # the ids of the tool calls that it asked for
    signatures: dict[str, str]  # of those calls, by their ids
    tool: str  # the place of the tool call that it was made inside, if any
    value: list[str]


class Failure(TypedDict):
    classes: list[tuple[str, str]]  # the module and name of the exception's class, and of its bases
    str: str
    repr: str
    invalid: NotRequired[Any]  # the title and errors of a ValidationError


class ToolOutcome(TypedDict, total=False):
    """It has no field if a graph that the tool runs was interrupted. After any interrupt the tool runs again."""

    value: list[str]
    interrupt: list[str]
    failure: Failure


def pack(serde: SerializerProtocol, value: object) -> list[str]:
    kind, data = serde.dumps_typed(value)
    return [kind, base64.b64encode(data).decode()]


def unpack(serde: SerializerProtocol, packed: Sequence[str]) -> Any:
    return serde.loads_typed((packed[0], base64.b64decode(packed[1])))


def call_ids(message: object) -> list[str]:
    """A provider wants a result also for a call whose arguments could not be parsed."""
    if not isinstance(message, AIMessage):
        return []
    ids = [call["id"] for call in message.tool_calls] + [call["id"] for call in message.invalid_tool_calls]
    return [each for each in ids if each]


def describe(error: Exception) -> Failure:
    classes = [(each.__module__, each.__name__) for each in type(error).__mro__]
    failure = Failure(classes=classes, str=str(error), repr=repr(error))
    if isinstance(error, ValidationError):
        errors = [[each["type"], each["msg"], each["loc"]] for each in error.errors()]
        failure["invalid"] = [error.title, errors]
    return failure


def rebuild(failure: Failure) -> Exception:
    """Return an exception that is caught and printed as the tool's was. It imports nothing, and runs no constructor."""
    if "invalid" in failure:
        title, errors = failure["invalid"]
        details: Any = [
            {"type": PydanticCustomError(kind, text), "loc": tuple(place), "input": None}
            for kind, text, place in errors
        ]
        return ValidationError.from_exception_data(title, details)
    methods = {"__str__": lambda _: failure["str"], "__repr__": lambda _: failure["repr"]}
    for module, name in failure["classes"]:
        base = getattr(sys.modules.get(module), name, None)
        if isinstance(base, type) and issubclass(base, Exception):
            try:
                kind: type[Exception] = type(failure["classes"][0][1], (base,), methods)
                error = kind.__new__(kind)
            except TypeError:  # the class is final, or cannot be made without arguments
                continue
            error.args = (failure["str"],)
            return error
    return Exception(failure["str"])


def model_outcomes(steps: Iterable[Step]) -> Iterator[tuple[Step, ModelOutcome]]:
    for step in steps:
        if step.name.startswith("model:") and step.state == StepState.ENDED and step.error is None:
            yield step, json.loads(step.result)


def result_of(serde: SerializerProtocol, steps: Sequence[Step], call_id: str) -> ToolMessage:
    """Return what a journal knows of the last call with that id."""
    asked = {step.name: outcome["signatures"] for step, outcome in model_outcomes(steps) if call_id in outcome["calls"]}
    signatures = next(reversed(asked.values()), {})
    signed, known = signatures.get(call_id, ""), NOT_RUN
    for step in reversed(steps):
        if step.name in asked:
            break
        if not step.name.startswith("tool:"):
            continue
        if (label := step.name.split(":", 2)[-1]) in (call_id, signed):
            outcome: ToolOutcome = json.loads(step.result or "{}")
            if "failure" in outcome:
                return no_result(call_id, f"This call failed: {outcome['failure']['str']}")
            if "value" in outcome:
                return _message_in(unpack(serde, outcome["value"]), call_id)
            return no_result(call_id, NOT_RUN if "interrupt" in outcome else IN_DOUBT)
        if signed and label not in signatures.values() and label.startswith(signed[: signed.rindex(".") + 1]):
            known = IN_DOUBT  # the node may have changed this call's arguments
    return no_result(call_id, known)


def no_result(call_id: str, text: str, tool: str | None = None) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call_id, name=tool, status="error")


def _message_in(output: object, call_id: str) -> ToolMessage:
    pending = [output]
    while pending:
        match pending.pop():
            case ToolMessage(tool_call_id=found) as message if found == call_id:
                return message
            case Command(update=update):
                pending.append(update)
            case dict() as fields:
                pending += fields.values()
            case list() as items:
                pending += items
    return ToolMessage(output if isinstance(output, str) else "This call has run.", tool_call_id=call_id)
