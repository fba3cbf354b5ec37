"""A scripted model for Pydantic AI, and a short form of its messages."""

import json

from pydantic_ai import ModelResponse, RequestUsage, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel


class Script(FunctionModel):
    """Gives its replies in order. Each is a text, a list of calls, an error or an async generator function."""

    def __init__(self, *replies):
        super().__init__(self._reply, stream_function=self._stream)
        self.replies, self.saw = list(replies), []

    def _next(self, messages):
        self.saw.append(outline(messages))
        if isinstance(reply := self.replies.pop(0), Exception):
            raise reply
        return reply

    async def _reply(self, messages, info):
        reply = self._next(messages)
        parts = [TextPart(reply)] if isinstance(reply, str) else reply
        return ModelResponse(parts, usage=RequestUsage(input_tokens=10, output_tokens=1))

    async def _stream(self, messages, info):
        if isinstance(reply := self._next(messages), str):
            yield reply
        elif callable(reply):
            async for piece in reply():
                yield piece
        else:
            for index, part in enumerate(reply):
                yield {index: DeltaToolCall(part.tool_name, json.dumps(part.args), tool_call_id=part.tool_call_id)}


def call(tool, **arguments):
    return ToolCallPart(tool, arguments, tool_call_id=tool)


def outline(messages):
    def line(part):
        if part.part_kind == "tool-call":
            return f"{part.tool_name}()"
        return f"{part.tool_name}: {part.content}" if part.part_kind == "tool-return" else str(part.content)

    lines = [line(part) for message in messages for part in message.parts]
    return [line for line in lines if not line.startswith("<system>")]  # the framework's word of a change of tools
