"""A step's result comes back from JSON as the type that its function is annotated with."""

import functools
import sys
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal, NamedTuple, NewType, TypedDict
from uuid import UUID

import pytest
from pydantic import BaseModel, Field

from sessiond._results import decode, encode


class Size(Enum):
    SMALL = "s"


class Rank(Enum):
    FIRST = 1


@dataclass(frozen=True)
class Line:
    price: Decimal
    size: Size


class Order(BaseModel):
    order_id: int = Field(alias="orderId")
    placed: datetime


class Pair(NamedTuple):
    day: date
    line: Line


class Report(TypedDict):
    day: date


@dataclass
class Approved:
    why: str


@dataclass
class Rejected:
    why: str


@dataclass
class Paid:
    kind: Literal["paid"]


@dataclass
class Declined:
    kind: Literal["declined"]


LINE = Line(Decimal("0.10"), Size.SMALL)
ORDER = Order(orderId=7, placed=datetime(2026, 1, 2, tzinfo=UTC))
DAY = date(2026, 1, 2)


def returning(kind):
    def function(): ...

    function.__annotations__["return"] = kind
    return function


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (None, None),
        (int, 2**80),
        (UUID, UUID(int=7)),
        (NewType("Price", Decimal), Decimal("0.10")),
        (Annotated[Line, "note"], LINE),
        ("Line", LINE),
        (Awaitable[Line], LINE),
        (Order, ORDER),
        (Pair, Pair(DAY, LINE)),
        (Report, {"day": DAY}),
        (Sequence[Order], [ORDER]),
        (tuple[int, Line], (1, LINE)),
        (tuple[date, ...], (DAY, DAY)),
        (set[Size], {Size.SMALL}),
        (dict[int, list[Line]], {1: [LINE]}),
        (dict[date, dict[UUID, Line]], {DAY: {UUID(int=7): LINE}}),
        (dict[Size, dict[Rank, Decimal]], {Size.SMALL: {Rank.FIRST: Decimal(1)}}),
        (dict[bool, dict[float, int]], {True: {0.5: 1}}),
        (Line | None, None),
        (Line | None, LINE),
        (Line | str, "none"),
        (Line | Order, ORDER),
        (Decimal | int, 5),
        (Paid | Declined, Declined("declined")),
    ],
)
def test_a_result_keeps_its_type(kind, value):
    restored = decode(encode(value), returning(kind))
    assert (restored, type(restored)) == (value, type(value))


def test_the_type_is_found_through_partials_and_decorators():
    assert decode(encode(LINE), functools.partial(functools.cache(returning(Line)))) == LINE


def test_an_object_or_a_class_may_stand_for_the_function():
    class Tool:
        async def __call__(self) -> Line: ...

    assert [decode(encode(LINE), function) for function in (Tool(), Line)] == [LINE, LINE]


@pytest.mark.skipif(sys.version_info < (3, 14), reason="needs `type` statements and lazy annotations")
def test_an_alias_is_followed_and_the_types_of_parameters_need_not_exist():
    names = {"Line": Line}
    exec("type Lines = list[Line]\ndef function(client: ImportedOnlyForTypeCheckers) -> Lines: ...", names)
    assert decode(encode([LINE]), names["function"]) == [LINE]


@pytest.mark.parametrize("function", [lambda: LINE, returning(Any), returning("ImportedOnlyForTypeCheckers")])
def test_without_a_type_a_result_is_plain_json(function):
    assert decode(encode(LINE), function) == {"price": "0.10", "size": "s"}


def test_members_of_a_union_that_look_alike_are_not_guessed():
    with pytest.raises(TypeError, match="Approved or a Rejected"):
        decode(encode(Rejected("no")), returning(Approved | Rejected))
