"""A step's result as JSON, and the way back to the type that its function is annotated with."""

import dataclasses
import inspect
import json
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import partial
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from ._messages import to_json


def encode(result: object) -> str:
    return to_json(result, _simplify)


def decode(stored: str, function: Callable[..., object]) -> Any:
    return _restore(json.loads(stored or "null"), _return_type(function))


def _simplify(value: Any) -> object:
    if hasattr(value, "model_dump"):  # pydantic, which this package does not depend on
        return value.model_dump(mode="json", by_alias=True, round_trip=True)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Decimal | UUID | date):
        return value.isoformat() if isinstance(value, date) else str(value)
    raise TypeError(f"a {type(value).__name__} is not JSON")


def _return_type(function: Any) -> Any:
    while isinstance(function, partial):
        function = function.func
    function = inspect.unwrap(function)
    try:
        # The parameters are left out, since their types may be imported only for type checkers.
        returns = SimpleNamespace(__annotations__={"return": function.__annotations__["return"]})
        kind = get_type_hints(returns, function.__globals__)["return"]
    except (AttributeError, KeyError, NameError):
        return Any
    return get_args(kind)[-1] if get_origin(kind) in (Awaitable, Coroutine) else kind


def _restore(value: Any, kind: Any) -> Any:
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        parts = tuple(part for part in parts if part is not NoneType)
        return _restore(value, parts[0]) if len(parts) == 1 else value
    if value is None or not isinstance(origin, type):
        return value
    if hasattr(origin, "model_validate_json"):
        return origin.model_validate_json(json.dumps(value))
    if dataclasses.is_dataclass(origin):
        hints = get_type_hints(origin)
        return origin(**{name: _restore(field, hints[name]) for name, field in value.items() if name in hints})
    if issubclass(origin, Enum | Decimal | UUID | date):
        return origin.fromisoformat(value) if issubclass(origin, date) else origin(value)
    if origin is tuple:
        kinds = parts if parts and parts[-1] is not ... else [parts[0] if parts else Any] * len(value)
        return tuple(_restore(item, part) for item, part in zip(value, kinds, strict=True))
    if origin in (list, Sequence) and parts and isinstance(value, list):
        return [_restore(item, parts[0]) for item in value]
    if origin in (dict, Mapping) and parts and isinstance(value, dict):
        return {int(key) if parts[0] is int else key: _restore(item, parts[1]) for key, item in value.items()}
    return value
