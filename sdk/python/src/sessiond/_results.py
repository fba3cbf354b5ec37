"""A step's result as JSON, and the way back to the type that its function is annotated with."""

import dataclasses
import inspect
import json
import sys
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import partial
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from ._messages import to_json


def encode(result: object) -> str:
    return to_json(_plain(result))


def decode(stored: str, function: Callable[..., object]) -> Any:
    return _restore(json.loads(stored or "null"), _return_type(function))


def _plain(value: object) -> object:
    """`json` has a hook for values, but none for keys."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    return _plain(_simplify(value))


def _simplify(value: Any) -> object:
    if hasattr(value, "model_dump"):  # pydantic, which this package does not depend on
        return value.model_dump(mode="json", by_alias=True, round_trip=True)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Decimal | UUID | date):
        return value.isoformat() if isinstance(value, date) else str(value)
    raise TypeError(f"a {type(value).__name__} is not JSON")


def _return_type(function: Any) -> Any:
    while isinstance(function, partial):
        function = function.func
    function = inspect.unwrap(function)
    if isinstance(function, type):
        return function
    if not inspect.isroutine(function):
        function = inspect.unwrap(function.__call__)
    try:
        # The parameters are left out, since their types may be imported only for type checkers.
        returns = SimpleNamespace(__annotations__={"return": _annotations(function)["return"]})
        kind = get_type_hints(returns, function.__globals__)["return"]
    except (AttributeError, KeyError, NameError):
        return Any
    return get_args(kind)[-1] if get_origin(kind) in (Awaitable, Coroutine) else kind


def _annotations(function: Any) -> Any:
    if sys.version_info >= (3, 14):  # where `__annotations__` evaluates them all
        import annotationlib

        return annotationlib.get_annotations(function, format=annotationlib.Format.FORWARDREF)
    return function.__annotations__


def _restore(value: Any, kind: Any) -> Any:
    kind = _resolve(kind)
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        parts = tuple(part for part in parts if part is not NoneType)
        return None if value is None else _restore(value, parts[0]) if len(parts) == 1 else _choose(value, parts)
    if origin is Literal:
        if not (equal := [part for part in parts if getattr(part, "value", part) == value]):
            raise ValueError(f"the step's result has {value!r} in place of a {kind}")
        return equal[0]
    if value is None or not isinstance(origin, type):
        return value
    if hasattr(origin, "model_validate_json"):
        return origin.model_validate_json(json.dumps(value))
    if dataclasses.is_dataclass(origin) and isinstance(value, dict):
        hints = _hints(origin)
        return origin(**{name: _restore(field, hints[name]) for name, field in value.items() if name in hints})
    if issubclass(origin, Enum | Decimal | UUID | date):
        return origin.fromisoformat(value) if issubclass(origin, date) else origin(value)
    if isinstance(value, list):
        return _restore_list(value, origin, parts)
    if isinstance(value, dict) and hasattr(origin, "__required_keys__"):  # a TypedDict
        hints = _hints(origin)
        return {name: _restore(field, hints.get(name, Any)) for name, field in value.items()}
    if isinstance(value, dict) and origin in (dict, Mapping) and parts:
        return {_restore_key(key, parts[0]): _restore(item, parts[1]) for key, item in value.items()}
    return value


def _restore_key(key: str, kind: Any) -> Any:
    """JSON has made text of a key that was a number or a bool."""
    kind = _resolve(kind)
    is_enum = isinstance(kind, type) and issubclass(kind, Enum)
    if kind in (int, float, bool) or (is_enum and all(member.value != key for member in kind)):
        return _restore(json.loads(key), kind)
    return _restore(key, kind)


def _restore_list(value: list[Any], origin: Any, parts: tuple[Any, ...]) -> Any:
    if hasattr(origin, "_fields"):  # a named tuple
        hints = _hints(origin)
        return origin(
            *(_restore(item, hints.get(name, Any)) for name, item in zip(origin._fields, value, strict=False))
        )
    if origin is tuple and parts and parts[-1] is not ...:
        return tuple(_restore(item, part) for item, part in zip(value, parts, strict=True))
    items = [_restore(item, parts[0] if parts else Any) for item in value]
    return origin(items) if origin in (tuple, set, frozenset) else items


def _choose(value: Any, kinds: tuple[Any, ...]) -> Any:
    """JSON does not say which member of a union it was. A guess could turn a refusal into an approval."""
    fitting = []
    for kind in map(_resolve, kinds):
        with suppress(ValueError, TypeError, AttributeError, ArithmeticError):
            if _is_a(restored := _restore(value, kind), get_origin(kind) or kind):
                fitting.append(restored)
    exact = [restored for restored in fitting if json.loads(encode(restored)) == value] or fitting
    if any(restored != exact[0] for restored in exact):
        names = " or a ".join(type(restored).__name__ for restored in exact)
        raise TypeError(f"the step's result could be a {names}: tell them apart with a field that is a Literal")
    return exact[0] if exact else value


def _is_a(value: object, origin: Any) -> bool:
    if hasattr(origin, "__required_keys__"):
        return isinstance(value, dict) and origin.__required_keys__ <= value.keys()
    return origin in (Literal, Union, UnionType) or isinstance(value, origin)


def _resolve(kind: Any) -> Any:
    """See through a NewType and a `type` statement."""
    while (inner := getattr(kind, "__supertype__", None) or getattr(kind, "__value__", None)) is not None:
        kind = inner
    return kind


def _hints(kind: type) -> dict[str, Any]:
    try:
        return get_type_hints(kind)
    except NameError as error:
        raise TypeError(f"cannot rebuild a step's {kind.__name__}: {error} in its module") from error
