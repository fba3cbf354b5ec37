"""The agent's tools. Each is a class whose docstring and fields the model sees."""

import json
import random
from abc import abstractmethod

from openai.types.chat import ChatCompletionFunctionToolParam
from pydantic import BaseModel, Field, ValidationError

import sessiond

from .messages import ToolCall

APPROVAL_SECONDS = 24 * 3600


class Tool(BaseModel):
    def approval(self) -> str | None:
        """Return what to ask the user first, if anything."""
        return None

    @abstractmethod
    def run(self) -> str:
        """Not async, so it has a thread, and Stop does not cut it short."""


class RollDice(Tool):
    """Roll six-sided dice."""

    count: int = Field(ge=1, le=20)

    def run(self) -> str:
        return ", ".join(str(random.randint(1, 6)) for _ in range(self.count))


class SendEmail(Tool):
    """Send an email. The user is asked to approve it first."""

    to: str = Field(max_length=254)
    subject: str = Field(max_length=200)
    body: str = Field(max_length=20_000)

    def approval(self) -> str:
        return f"Send this email?\n\nTo: {self.to}\nSubject: {self.subject}\n\n{self.body}"

    def run(self) -> str:
        print(f"email: {self!r}", flush=True)  # call your mail service here
        return "Done. This example prints the email in the server's log, and delivers nothing."


TOOLS: dict[str, type[Tool]] = {"roll_dice": RollDice, "send_email": SendEmail}

DEFINITIONS: list[ChatCompletionFunctionToolParam] = [
    {
        "type": "function",
        "function": {"name": name, "description": tool.__doc__ or "", "parameters": tool.model_json_schema()},
    }
    for name, tool in TOOLS.items()
]


async def run(turn: sessiond.RunningTurn, call: ToolCall) -> str:
    """Run a call at most once, and return what to tell the model. The user can read that too."""
    if (tool := parse_arguments(call)) is None:
        return "Not run: there is no such tool, or the arguments do not fit its schema."
    try:
        if question := tool.approval():
            answer = await turn.ask(f"approve-{call.id}", question, for_owner=True, timeout=APPROVAL_SECONDS)
            if answer != "yes":
                return "Not run: the user rejected it."
        return await turn.step(f"tool-{call.name}-{call.id}", tool.run)
    except sessiond.WaitTimedOutError:
        return "Not run: the user did not approve it in time."
    except sessiond.StepInDoubtError:
        return "It was cut off, and may or may not have had its effect."
    except sessiond.StepFailedError:
        return "It failed."  # the cause is in the step, where only operators see it


def results_in(steps: list[sessiond.Step]) -> list[tuple[str, str]]:
    """Return the id and the result of each call that has run."""
    ran = [step for step in steps if step.name.startswith("tool-") and step.result]
    return [(step.name.rpartition("-")[2], json.loads(step.result)) for step in ran]


def parse_arguments(call: ToolCall) -> Tool | None:
    try:
        return TOOLS[call.name].model_validate_json(call.arguments)
    except (KeyError, ValidationError):
        return None
