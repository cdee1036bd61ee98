"""A function at one dimension, traced, and the stages that evaluate it."""

import functools
import hashlib
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from ..arrays import Shapes
from ..data import Data
from ..definitions import Function, Value
from ..errors import InputError
from ..trace import graph
from ..trace.elements import UNROLLED, Elements
from ..trace.gradient import gradient
from ..trace.graph import Node, Piece
from ..trace.symbols import Scalar, rows
from ..trace.tracing import traced
from .stage import Stage, Store, stores_of

Kind = Literal["value", "gradient", "slope", "hvp", "hessian"]
_HESSIAN_ROW = graph.node("counter", detail="hessian")


def evaluation_rows(kind: Kind, dim: int) -> dict[str, int]:
    """The rows that an evaluation of that kind reads and sets, and their lengths."""
    if kind == "hvp":
        return {"x": dim, "direction": dim, "hvp": dim}
    return (
        {"x": dim, "hessian": dim * dim} if kind == "hessian" else {"x": dim, "g": dim, "value": 1}
    )


@dataclass(frozen=True)
class Objective:
    value: Node
    dim: int
    shapes: Shapes = ()  # of its named arrays, if it has any
    data: Data | None = None

    @property
    def without_data(self) -> Self:
        """All that kernels are built from. Only this may be the key of a cache."""
        return replace(self, data=None) if self.data else self

    @property
    def digest(self) -> str:
        """Tells apart two functions that share a name."""
        places = {node: place for place, node in enumerate(graph.ordered([self.value]))}
        nodes = [(node.op, [places[arg] for arg in node.args], node.detail) for node in places]
        return hashlib.sha256(repr(nodes).encode()).hexdigest()[:8]

    @functools.cached_property
    def _gradient(self) -> list[Piece]:
        return gradient(self.value)

    def stages(self, kind: Kind) -> tuple[Stage, ...]:
        """Evaluate at the row ``x``. The gradient comes with the value; "slope" is without it."""
        dim, value = self.dim, Store("value", graph.index(), self.value)
        if kind == "value":
            return (Stage("value", (value,)),)
        if kind == "gradient":
            return _summed("value and gradient", "g", dim, self._gradient, [value])
        if kind == "slope":
            return _summed("gradient", "g", dim, self._gradient)
        if kind == "hvp":
            slope = self._slope(lambda place: graph.load("direction", place))
            return _summed("Hessian times a direction", "hvp", dim, gradient(slope))
        if dim <= UNROLLED and not any(place.args for place, _ in self._gradient):
            terms = [_shifted(t, at, dim) for at, slope in self._gradient for t in gradient(slope)]
            return _summed("Hessian", "hessian", dim * dim, terms)
        number = graph.node("number", [graph.index(0, [(_HESSIAN_ROW, 1)])])
        slope = self._slope(
            lambda place: graph.apply("equal", graph.node("number", [place]), number)
        )
        terms = [_shifted(term, _HESSIAN_ROW, dim) for term in gradient(slope)]
        *clear, adding = _summed("Hessian, a row at a time", "hessian", dim * dim, terms)
        return *clear, Stage(adding.title, adding.stores, repeats=((_HESSIAN_ROW, dim),))

    def _slope(self, direction: Value) -> Node:
        """The gradient times a direction. Its own gradient is the Hessian times that direction."""
        products = (
            graph.reduce("dot", place.loops, graph.apply("multiply", term, direction(place)))
            for place, term in self._gradient
        )
        return functools.reduce(operator.add, map(Scalar, products), Scalar(graph.constant(0))).node


def _shifted(term: Piece, row: Node, dim: int) -> Piece:
    return Piece(graph.index(0, [(row, dim), (term.place, 1)]), term.value)


def _summed(
    title: str, row: str, size: int, terms: Sequence[Piece], others: Sequence[Store] = ()
) -> tuple[Stage, ...]:
    """Set a row to the sum of some terms. Where no two overlap, it need not be cleared first."""
    zero = graph.constant(0)
    if size <= max(UNROLLED, 2 * len(terms)) and not any(place.args for place, _ in terms):
        given = dict(terms)
        terms = [Piece(place, given.get(place, zero)) for place in map(graph.index, range(size))]
    if graph.fill_once(size, [place for place, _ in terms]):
        return (Stage(title, (*others, *stores_of(row, terms))),)
    every = graph.dense([graph.loop(0, size)])
    return (
        Stage(f"clear {row}", (Store(row, every, zero),)),
        Stage(title, (*others, *stores_of(row, terms, adds=True))),
    )


def trace_function(function: Function, dim: int, constants: Mapping[str, float]) -> Objective:
    values = {name: constants.get(name, p.default) for name, p in function.constants.items()}

    def call(formula: Value) -> Value:
        x = rows("x", dim)
        return formula(x, **values) if function.vector else formula(*x, **values)

    outputs = traced(function.name, function.formula, (dim, *values.items()), call)
    return Objective(only_number(function.name, outputs), dim)


def only_number(name: str, outputs: Sequence[Elements]) -> Node:
    first, *others = outputs
    if others:
        raise InputError(f"{name} returns {1 + len(others)} values. Return only f itself.")
    if any(length != 1 for length in first.shape):
        raise InputError(
            f"{name} returns {' x '.join(map(str, first.shape))} values, not one. Add "
            "them with np.sum; for a function of one number, give dim=1."
        )
    return first.nodes[0]
