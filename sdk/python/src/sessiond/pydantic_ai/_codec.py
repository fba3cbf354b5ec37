"""The results of the framework's operations as JSON."""

from typing import Any

from pydantic import ConfigDict, TypeAdapter
from pydantic_ai.durable_exec import JSON_CODEC, CallToolResult, DurabilityCodec

_TOOL_RESULT: TypeAdapter[Any] = TypeAdapter(
    CallToolResult, config=ConfigDict(defer_build=True, ser_json_bytes="base64", val_json_bytes="base64")
)


class Codec(DurabilityCodec):
    """Writes a tool's result as the framework does for a model: fields by their aliases, and bytes as base64."""

    def dump(self, tp: Any, value: Any) -> Any:
        if tp is CallToolResult:
            return _TOOL_RESULT.dump_python(value, mode="json", by_alias=True)
        return JSON_CODEC.dump(tp, value)

    def load(self, tp: Any, payload: Any) -> Any:
        return _TOOL_RESULT.validate_python(payload) if tp is CallToolResult else JSON_CODEC.load(tp, payload)
