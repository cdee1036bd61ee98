"""The contents of an array of any rank, as nodes.

A short axis is written out, with a node for each position. A long axis is a loop, so that compile
time does not grow with it: an array of shape (1000, 2) is two nodes over one loop. Loops are
numbered from the last axis, which is how broadcasting lines arrays up.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import graph
from .graph import Node, Piece

UNROLLED = 4
Shape = tuple[int, ...]
# Whole numbers that say where elements are, in C order.
Positions = NDArray[Any]

_FREE = ("constant", "load", "element")
# Under two loops these are kept, or the gradient would work them out again for each factor.
_COSTLY = ("exp", "log", "tanh", "sin", "cos", "power", "log1p", "expm1")


def axis_loops(shape: Shape) -> list[Node | None]:
    """The loop of each axis, or None for a short one."""
    last = len(shape) - 1
    return [graph.loop(last - a, n) if n > UNROLLED else None for a, n in enumerate(shape)]


def _short(shape: Shape) -> Shape:
    return tuple(1 if length > UNROLLED else length for length in shape)


def blocks(positions: Positions) -> Iterator[tuple[Positions, list[Node]]]:
    """For each node of an array of that shape, its part of the positions, and its loops."""
    loops = axis_loops(positions.shape)
    for place in np.ndindex(_short(positions.shape)):
        key = tuple(slice(None) if over else at for over, at in zip(loops, place, strict=True))
        yield np.asarray(positions[key]), [over for over in loops if over]


def strided(positions: Positions, loops: Sequence[Node]) -> Node | None:
    """The index that runs through these positions, if they are evenly spaced along each axis."""
    terms = []
    for axis, over in enumerate(loops):
        steps = np.diff(positions, axis=axis)
        if steps.min() != steps.max():
            return None
        terms.append((over, int(steps.flat[0])))
    return graph.index(int(positions.flat[0]), terms)


def index_of(positions: Positions, loops: Sequence[Node]) -> Node:
    """The same for any positions: uneven ones are looked up in a table."""
    return strided(positions, loops) or graph.index(0, [(looked_up(positions, loops), 1)])


def looked_up(values: NDArray[Any], loops: Sequence[Node]) -> Node:
    return graph.element(graph.table(values), graph.dense(loops))


@functools.lru_cache(maxsize=256)
def _places(shape: Shape) -> tuple[Node, ...]:
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    terms = [(over, n) for over, n in zip(axis_loops(shape), strides, strict=True) if over]
    offsets = (sum(map(int.__mul__, place, strides)) for place in np.ndindex(_short(shape)))
    return tuple(graph.index(offset, terms) for offset in offsets)


@dataclass(frozen=True)
class Elements:
    shape: Shape
    nodes: tuple[Node, ...]  # in C order of the short axes

    @classmethod
    def by_place(cls, shape: Shape, at: Callable[[Node], Node]) -> "Elements":
        """``at`` gives the node at an index into the array's memory."""
        return cls(shape, tuple(map(at, _places(shape))))

    @classmethod
    def of(cls, source: Node, shape: Shape) -> "Elements":
        """Those of a table or an array node."""
        return cls.by_place(shape, functools.partial(graph.element, source))

    @property
    def pieces(self) -> list[Piece]:
        return list(map(Piece, _places(self.shape), self.nodes))

    @functools.cached_property
    def memory(self) -> Node:
        """An array node that holds them all."""
        size, first = math.prod(self.shape), self.nodes[0]
        source = first.args[0] if first.op == "element" else first
        whole = source.op in (*graph.ARRAYS, "table") and graph.size_of(source) == size
        if whole and self == Elements.of(source, self.shape):
            return source
        return graph.array(size, self.pieces)

    def kept(self) -> "Elements":
        """The same numbers, worked out once however often they are then read."""
        if all(item.op in _FREE or not item.loops for item in self.nodes):
            return self
        return Elements.of(self.memory, self.shape)

    def latest(self) -> "Elements":
        """Read from memory if they are already there, or each later loop would redo their work."""
        return self.kept() if "memory" in vars(self) else self

    def _grid(self) -> Any:
        return np.array(self.nodes, object).reshape(_short(self.shape))

    def broadcast(self, shape: Shape) -> "Elements":
        if shape == self.shape:
            return self
        repeated = sum(n > UNROLLED for n in shape) > sum(n > UNROLLED for n in self.shape)
        grid = (self.kept() if repeated else self)._grid()
        return Elements(shape, tuple(np.broadcast_to(grid, _short(shape)).flat))

    def read(self, positions: Positions, loops: Sequence[Node]) -> Node:
        """The node that gives the elements at those positions, over those loops."""
        if not self.shape:
            return self.nodes[0]
        short, moves = 0, {}
        coordinates = np.unravel_index(positions, self.shape)
        for along, own, length in zip(coordinates, axis_loops(self.shape), self.shape, strict=True):
            place = strided(np.asarray(along), loops)
            if place is None or (place.args and not own):
                return graph.element(self.memory, index_of(positions, loops))
            if own:
                moves[own] = place
            else:
                short = short * length + place.detail[0]
        return graph.substitute([self.nodes[short]], moves)[0]

    def reduced(self, op: str, axes: Sequence[int], empty: float) -> "Elements":
        """``graph.reduce`` along some axes."""
        order = [*axes, *(axis for axis in range(len(self.shape)) if axis not in axes)]
        moved = tuple(self.shape[axis] for axis in order)
        shape, before, after = moved[len(axes) :], axis_loops(self.shape), axis_loops(moved)
        count = math.prod(_short(shape))
        if not self.nodes:
            return Elements(shape, (graph.constant(empty),) * count)
        renamed = {
            old: graph.index(0, [(new, 1)])
            for old, new in zip((before[axis] for axis in order), after, strict=True)
            if old and new
        }
        nodes = graph.substitute(list(self._grid().transpose(order).flat), renamed)
        loops = [over for over in after[: len(axes)] if over]
        nodes = [graph.reduce(op, loops, item) for item in nodes]
        combine = _add_product if op == "dot" else functools.partial(graph.apply, op)
        totals = (functools.reduce(combine, nodes[first::count]) for first in range(count))
        result = Elements(shape, tuple(map(graph.as_number, totals)))
        return result.kept() if loops else result


def _add_product(total: Node, term: Node) -> Node:
    if term.op == "multiply":
        return graph.apply("fma", *term.args, total)
    return graph.apply("add", total, term)


def elementwise(op: str, *operands: Elements) -> Elements:
    shapes = {operand.shape for operand in operands}
    shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else shapes.pop()
    columns = (operand.broadcast(shape).nodes for operand in operands)
    result = Elements(shape, tuple(graph.apply(op, *args) for args in zip(*columns, strict=True)))
    nested = any(len(item.loops) > 1 and item.op in _COSTLY for item in result.nodes)
    return result.kept() if nested else result
