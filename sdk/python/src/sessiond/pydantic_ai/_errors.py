"""An exception as JSON, so that the hooks which handled it in one run take the same path in the next."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_jsonable_python


def dump_error(error: BaseException) -> dict[str, Any]:
    if isinstance(error, BaseExceptionGroup):
        return {"class": _lineage(type(error)), "args": [error.message], "group": [*map(dump_error, error.exceptions)]}
    public = {name: value for name, value in vars(error).items() if not name.startswith("_")}
    args, fields = to_jsonable_python([error.args, public], fallback=str, bytes_mode="base64")
    return {"class": _lineage(type(error)), "args": args, "fields": fields}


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
    vars(error).update(dumped["fields"])
    return error


def _lineage(kind: type) -> list[str]:
    """A name is not enough: the framework gives some of its HTTP errors the name of their category."""
    return [f"{base.__module__}.{base.__qualname__}" for base in kind.__mro__ if issubclass(base, Exception)]


def _subclasses(kind: type[Exception]) -> Iterator[type[Exception]]:
    yield kind
    for subclass in kind.__subclasses__():
        yield from _subclasses(subclass)
