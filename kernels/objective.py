"""A function at one dimension, traced, and what its runs are judged against."""

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from . import graph
from .definitions import Function
from .errors import InputError
from .gradient import gradient
from .graph import Node
from .source import Stage, Store
from .symbols import UNROLLED, rows
from .tracing import traced

Point = tuple[float, ...]
Box = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Objective:
    value: Node
    dim: int

    @property
    def digest(self) -> str:
        """Tells apart two functions that share a name."""
        places = {node: place for place, node in enumerate(graph.ordered([self.value]))}
        nodes = [(node.op, [places[arg] for arg in node.args], node.detail) for node in places]
        return hashlib.sha256(repr(nodes).encode()).hexdigest()[:8]

    @functools.cached_property
    def stages(self) -> tuple[Stage, ...]:
        """Set the rows ``value`` and ``g`` from ``x``."""
        terms, zero = gradient(self.value), graph.constant(0)
        value = Store("value", graph.fixed(0), self.value)
        looped = any(index.stride for index, _ in terms)
        if not looped and self.dim <= max(UNROLLED, 2 * len(terms)):
            places = [graph.fixed(position) for position in range(self.dim)]
            stores = [Store("g", index, terms.get((index, 1), zero)) for index in places]
            return (Stage("value and gradient", (value, *stores)),)
        if list(terms) == [(graph.LOOP, self.dim)]:
            whole = Store("g", graph.LOOP, terms[graph.LOOP, self.dim], self.dim)
            return (Stage("value and gradient", (value, whole)),)
        added = [Store("g", index, term, n, adds=True) for (index, n), term in terms.items()]
        return (
            Stage("clear the gradient", (Store("g", graph.LOOP, zero, self.dim),)),
            Stage("value and gradient", (value, *added)),
        )


def trace_function(function: Function, dim: int, constants: Mapping[str, float]) -> Objective:
    x = rows("x", dim)
    values = {name: constants.get(name, p.default) for name, p in function.constants.items()}
    args = (x,) if function.vector else tuple(x)
    formula, inputs = function.formula, (dim, *values.items())
    nodes = traced(function.name, formula, inputs, lambda: formula(*args, **values))
    if len(nodes) != 1:
        raise InputError(f"{function.name} returns {len(nodes)} values. Return only f itself.")
    return Objective(nodes[0], dim)


@dataclass(frozen=True)
class Target:
    """``holds`` says where nothing lies below ``minimum``; "unknown" is for searched minima."""

    domain: Box
    minimum: float | None
    minima: tuple[Point, ...]  # global ones first
    global_count: int
    success: Literal["distance", "gap"]
    holds: Literal["everywhere", "inside", "unknown"]
    isolated: bool = True  # otherwise the minima are samples of a valley: no distance, no basin
