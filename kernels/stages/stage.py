"""A stage: some of a run's rows get new values, all at once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..definitions import Value
from ..trace import graph
from ..trace.elements import Elements
from ..trace.graph import Node, Piece
from ..trace.symbols import Scalar, symbol

STEP = Scalar(graph.node("step"))


class Store(NamedTuple):
    """Sets a place in a row, or adds to it, for every turn of the place's loops."""

    row: str
    place: Node
    value: Node
    adds: bool = False


@dataclass(frozen=True)
class Stage:
    """Every value is computed from the rows as they were before the stage.

    A row that is added to is not also read.
    """

    title: str
    stores: tuple[Store, ...]
    when: Node | None = None  # rarely true; a group skips the stage unless some lane has it
    repeats: tuple[tuple[Node, int], ...] = ()  # counters, and how far each counts


def stores_of(row: str, pieces: Iterable[Piece], adds: bool = False) -> list[Store]:
    return [Store(row, place, graph.as_number(value), adds) for place, value in pieces]


def stage(title: str, values: Mapping[str, Value], when: Value = None) -> Stage:
    """The stage that sets each named row to a number or an array."""
    stores = []
    for name, value in values.items():
        elements = value if isinstance(value, Elements) else symbol(value).elements
        stores += stores_of(name, elements.pieces)
    return Stage(title, tuple(stores), None if when is None else when.node)
