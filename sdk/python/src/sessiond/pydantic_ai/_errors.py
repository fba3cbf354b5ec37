"""An exception as JSON, so that the hooks which handled it in one run take the same path in the next."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_jsonable_python

# `vars` lacks these.
_OS_FIELDS = ("errno", "strerror", "filename", "filename2")


class _StandIn(str):
    """The text of an object that JSON cannot hold, with its numbers, such as a response's `status_code`."""


def dump_error(error: BaseException) -> dict[str, Any]:
    if isinstance(error, BaseExceptionGroup):
        return {"class": _lineage(type(error)), "args": [error.message], "group": [*map(dump_error, error.exceptions)]}
    public = _public(error)
    if isinstance(error, OSError):
        public |= {name: value for name in _OS_FIELDS if (value := getattr(error, name)) is not None}
    fields = {name: _plain(value) for name, value in public.items()}
    numbers = {
        name: {key: number for key, number in _public(value).items() if isinstance(number, int)}
        for name, value in public.items()
        if isinstance(fields[name], str) and hasattr(value, "__dict__")
    }
    return {"class": _lineage(type(error)), "args": [*map(_plain, error.args)], "fields": fields, "numbers": numbers}


def load_error(dumped: dict[str, Any]) -> Exception:
    """Rebuild it as the nearest of its classes that is loaded. Stored text imports nothing and calls no `__init__`."""
    loaded = {tuple(_lineage(kind)): kind for kind in _subclasses(Exception)}
    lineage = tuple(dumped["class"])
    kind: Any = next(loaded[rest] for start in range(len(lineage)) if (rest := lineage[start:]) in loaded)
    if "group" in dumped:
        group: Exception = ExceptionGroup.__new__(kind, dumped["args"][0], [*map(load_error, dumped["group"])])
        return group
    error: Exception = kind.__new__(kind)
    error.args = tuple(dumped["args"])
    fields = dict(dumped["fields"])
    for name, numbers in dumped["numbers"].items():
        fields[name] = _StandIn(fields[name])
        vars(fields[name]).update(numbers)
    for name in _OS_FIELDS:
        if isinstance(error, OSError) and name in fields:
            getattr(OSError, name).__set__(error, fields.pop(name))  # a subclass may have made it read-only
    vars(error).update(fields)
    return error


def _public(value: object) -> dict[str, Any]:
    return {name: each for name, each in vars(value).items() if not name.startswith("_")}


def _plain(value: object) -> Any:
    try:
        return to_jsonable_python(value, fallback=str, bytes_mode="base64")
    except ValueError:  # it refers to itself
        return str(value)


def _lineage(kind: type) -> list[str]:
    """A name is not enough: the framework gives some of its HTTP errors the name of their category."""
    return [f"{base.__module__}.{base.__qualname__}" for base in kind.__mro__ if issubclass(base, Exception)]


def _subclasses(kind: type[Exception]) -> Iterator[type[Exception]]:
    yield kind
    for subclass in kind.__subclasses__():
        yield from _subclasses(subclass)
