"""A loss over data, traced on a block of rows and added up over the blocks.

The numbers themselves are never traced: kernels read them from a *slot*, which is filled when they
run. So new data of the same shape compiles nothing, and no cache of kernels holds any data.
"""

import functools
import hashlib
import inspect
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Shapes, initialisation, size_of, split
from ..data import Data, Rows
from ..definitions import Function, Value
from ..errors import InputError
from ..stages.objective import Kind, Objective, evaluation_rows, only_number
from ..stages.stage import Stage, Store
from ..trace import graph
from ..trace.elements import Elements, axis_loops
from ..trace.graph import Node, Table
from ..trace.symbols import from_elements, rows
from ..trace.tracing import traced
from .means import agrees_in_parts, is_linear_in_row_sums

_BLOCK = graph.node("counter", detail="block")
# A block's intermediate arrays should stay in the L1 cache, but a short block repays its loads and
# stores of the gradient badly. The choice shapes the rounding, so it cannot ask the processor.
_BLOCK_ROWS, _BLOCK_NUMBERS = (16, 128), 512
_PRIMES = (53, 59, 61, 67, 71, 73)
_SAMPLED_ROWS, _NUMPY_ROWS = 256, 1024


class Slot(Table):
    """A table whose numbers are given later: "training", "validation" or "minibatch"."""

    def __init__(self, name: str, values: NDArray[Any] | None = None) -> None:
        self.digest, self.values = name, np.empty(0) if values is None else values


@dataclass(frozen=True)
class Loss(Objective):
    """The loss of all the rows in one slot."""

    rows: int = 0
    width: int = 0  # numbers in a row
    blocks: tuple[tuple[Node, int], ...] = ()  # a block's share of the loss, and how many there are
    minibatch: "Loss | None" = None
    validation: "Loss | None" = None

    @property
    def digest(self) -> str:
        text = super().digest + (self.data.digest if self.data else "")
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    @property
    def in_blocks(self) -> bool:
        return sum(count for _, count in self.blocks) > 1

    def stages(self, kind: Kind) -> tuple[Stage, ...]:
        if not self.in_blocks:
            return super().stages(kind)
        adding = []
        for share, count in self.blocks:
            own = Objective(share, self.dim).stages(kind)[-1]
            stores = tuple(store._replace(adds=True) for store in own.stores)
            repeats = ((_BLOCK, count),) * (count > 1) + own.repeats
            adding.append(Stage(f"{own.title}, a block of rows at a time", stores, repeats=repeats))
        sizes = evaluation_rows(kind, self.dim)
        summed = {"gradient": ["g", "value"], "slope": ["g"]}.get(kind, [kind])
        clear = (
            Store(name, graph.dense([graph.loop(0, sizes[name])]), graph.constant(0))
            for name in summed
        )
        return Stage("clear the sums", tuple(clear)), *adding


@dataclass(frozen=True)
class Formula:
    """A user's loss, called as it asks to be: on symbols, or on NumPy's arrays."""

    function: Function
    shapes: Shapes
    constants: Mapping[str, float]

    def call(self, code: Any, x: Value, data: list[Value]) -> Value:
        arrays = dict(zip(dict(self.shapes), split(x, self.shapes), strict=True))
        names = list(inspect.signature(self.function.formula).parameters)[: len(arrays)]
        order = names if set(names) == set(arrays) else arrays
        return code(*(arrays[name] for name in order), *data, **self.constants)

    def on_numpy(self, x: NDArray[np.float64], data: Rows | None, chosen: slice) -> float:
        try:
            loss = self.call(self.function.formula, x.copy(), data.arrays(chosen) if data else [])
            return float(np.asarray(loss, float).item())
        except Exception as error:
            raise InputError(
                f"{self.function.name} fails on NumPy arrays. {type(error).__name__}: {error}"
            ) from error

    def reference(self, objective: Objective, x: NDArray[np.float64]) -> float:
        """The objective's value by NumPy."""
        if objective.data and isinstance(objective, Loss):
            return self.mean_over(objective, objective.data.training, x)
        return self.on_numpy(x, None, slice(None))

    def mean_over(self, loss: Loss, data: Rows, x: NDArray[np.float64]) -> float:
        """In parts where it can be, which need little memory."""
        pieces = -(-len(data) // _NUMPY_ROWS) if loss.in_blocks else 1
        cuts = np.linspace(0, len(data), 1 + pieces).astype(int)
        parts = [self.on_numpy(x, data, slice(a, b)) for a, b in itertools.pairwise(cuts)]
        return float(parts @ (np.diff(cuts) / len(data)))

    def on_symbols(self, data: Rows | None, slot: str, count: int, first: Node) -> Node:
        """The loss of ``count`` rows of the slot, from row ``first``."""
        name, fields = self.function.name, data.fields if data else ()
        table, width = graph.node("table", detail=Slot(slot)), sum(f.width for f in fields)

        def call(code: Any) -> Value:
            arrays, column = [], 0
            for field in fields:
                start = graph.index(column, [(first, width)])
                elements = _in_lines(table, start, width, (count, *field.shape))
                arrays.append(from_elements(elements, field.kind == "bool"))
                column += field.width
            return self.call(code, rows("x", size_of(self.shapes)), arrays)

        inputs = (self.shapes, fields, slot, count, first, *self.constants.items())
        return only_number(name, traced(name, self.function.formula, inputs, call))


def _in_lines(table: Node, start: Node, width: int, shape: tuple[int, ...]) -> Elements:
    """An array whose rows lie ``width`` numbers apart."""
    line, over = Elements.by_place(shape[1:], lambda place: place).nodes, axis_loops(shape)[0]
    starts = [graph.index(0, [(over, 1)])] if over else map(graph.index, range(shape[0]))
    places = (graph.index(0, [(start, 1), (row, width), (at, 1)]) for row in starts for at in line)
    return Elements(shape, tuple(graph.element(table, place) for place in places))


def trace_loss(formula: Formula, data: Data | None, batch: int | None = None) -> Objective:
    dim, shapes = size_of(formula.shapes), formula.shapes
    if data is None:
        return Objective(formula.on_symbols(None, "", 0, graph.index()), dim, shapes)
    block_rows = functools.cache(lambda: _block_rows(formula, data.training))

    def loss(slot: str, own: Rows, count: int) -> Loss:
        size = block_rows() if count > _BLOCK_ROWS[0] else count
        blocks = []
        try:
            for first, length, times in _blocks(count, size or count):
                start = graph.index(first, [(_BLOCK, length)] * (times > 1))
                value = formula.on_symbols(own, slot, length, start)
                share = graph.apply("multiply", value, graph.constant(length / count))
                blocks.append((share, times))
        except InputError as error:
            if size or "intermediate arrays" not in str(error):
                raise
            raise InputError(
                f"{error} It is not a mean over its rows, so all {count:,} are taken at once. "
                "Return np.mean of each row's loss, plus any penalty on the parameters."
            ) from None
        return Loss(blocks[0][0], dim, shapes, None, count, own.numbers.shape[1], tuple(blocks))

    held_out = data.validation
    return replace(
        loss("training", data.training, len(data.training)),
        data=data,
        minibatch=loss("minibatch", data.training, batch) if batch else None,
        validation=loss("validation", held_out, len(held_out)) if held_out else None,
    )


def _blocks(count: int, size: int) -> list[tuple[int, int, int]]:
    """The first row, the length and the number of each run of equal blocks. One kind is best."""
    if count <= 2 * size:
        return [(0, count, 1)]
    lengths = sorted(range(size // 2 + 4, 3 * size // 2), key=lambda n: (n % 4 > 0, abs(n - size)))
    if even := next((length for length in lengths if count % length == 0), 0):
        return [(0, even, count // even)]
    times = count // size - 1  # the last block takes what is left over, so that none is tiny
    return [(0, size, times), (times * size, count - times * size, 1)]


def _block_rows(formula: Formula, data: Rows) -> int | None:
    """How many rows to take at a time, or None if the loss needs them all."""
    lengths = [length for _, shape in formula.shapes for length in shape]
    product = math.prod([*lengths, *(field.width for field in data.fields)])
    prime = next((prime for prime in _PRIMES if product % prime), _PRIMES[0])
    try:
        value = formula.on_symbols(data, "training", prime, graph.index())
    except InputError as error:
        try:  # it may be written for just this number of rows
            formula.on_symbols(data, "training", len(data), graph.index())
        except InputError:
            raise error from error.__cause__
        return None
    if not (is_linear_in_row_sums(value, prime) and _adds_up(formula, data)):
        return None
    arrays = (node for node in graph.ordered([value]) if node.op in graph.ARRAYS)
    each_row = sum(node.detail[0] // prime for node in arrays if node.detail[0] % prime == 0)
    fitting = 2 ** int(math.log2(_BLOCK_NUMBERS / (2 * each_row + 1)))  # as many again, backwards
    return max(_BLOCK_ROWS[0], min(fitting, _BLOCK_ROWS[1]))


def _adds_up(formula: Formula, data: Rows) -> bool:
    """Not only where runs start, which may be at zero; nor where the loss is not defined."""
    sampled = min(len(data), _SAMPLED_ROWS)
    normal = initialisation(formula.shapes, None, 0, 0)
    points = (normal, abs(normal), initialisation(formula.shapes, formula.function.init, 0, 0))
    with np.errstate(all="ignore"):
        losses = [functools.partial(formula.on_numpy, x, data) for x in points]
        defined = [loss for loss in losses if math.isfinite(loss(slice(sampled)))]
        return bool(defined) and all(agrees_in_parts(loss, sampled) for loss in defined)
