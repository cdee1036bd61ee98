"""An optimizer's rule at one dimension, traced."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ..definitions import Optimizer, State, Value
from ..errors import InputError
from ..trace import graph
from ..trace.elements import Elements, Shape
from ..trace.graph import Node
from ..trace.symbols import from_elements, row, rows, symbol
from ..trace.tracing import traced
from .objective import Kind
from .stage import STEP
from .target import Box

MAX_STATE = 2**18  # numbers in a run's state
MAX_EVALUATIONS = 32  # calls of f in one step, each of which is a kernel
MAX_HESSIAN_DIM = 128


def parameter_row(name: str) -> str:
    return f"given_{name}"


def state_row(position: int) -> str:
    return f"state{position}"


class _Function:
    """What a rule gets as ``f``. Each call becomes an ``evaluation`` node of the graph."""

    def __init__(self, dim: int, bounds: Box | None) -> None:
        self.bounds = None if bounds is None else tuple(np.array(bounds, float).T)
        self._x = rows("x", dim).elements
        self.value, self.minimum = row("value"), row(parameter_row("minimum"))

    def _vector(self, given: Value) -> Elements:
        vector = symbol(given)
        if vector.shape != self._x.shape:
            raise InputError(
                f"f takes a vector shaped like x, {self._x.shape}, not {vector.shape}."
            )
        return vector.elements

    def _evaluated(self, kind: Kind, shape: Shape, *vectors: Elements) -> Value:
        inputs = [graph.array(vector.shape[0], vector.pieces) for vector in vectors]
        result = graph.node("evaluation", inputs, (math.prod(shape), kind))
        return from_elements(Elements.of(result, shape))

    def __call__(self, point: Value) -> Value:
        at = self._vector(point)
        return self.value if at == self._x else self._evaluated("value", (), at)

    def gradient(self, point: Value) -> Value:
        at = self._vector(point)
        return rows("g", at.shape) if at == self._x else self._evaluated("gradient", at.shape, at)

    def hvp(self, direction: Value) -> Value:
        return self._evaluated("hvp", self._x.shape, self._x, self._vector(direction))

    def hessian(self) -> Value:
        if (dim := self._x.shape[0]) > MAX_HESSIAN_DIM:
            raise InputError(
                f"f.hessian() takes up to {MAX_HESSIAN_DIM} dimensions, not {dim:,}. Use f.hvp(v)."
            )
        return self._evaluated("hessian", (dim, dim), self._x)


@dataclass(frozen=True)
class Rule:
    """Two that do the same arithmetic are equal."""

    moved: Elements  # the new x
    state: tuple[Elements, ...]
    initial_state: tuple[Elements, ...]
    parameters: tuple[str, ...]
    scheduled: str  # the parameter that a schedule multiplies, or "x" for the move
    also_scheduled: tuple[str, ...] = ()

    @functools.cached_property
    def _nodes(self) -> list[Node]:
        return graph.ordered(node for each in (self.moved, *self.state) for node in each.nodes)

    @functools.cached_property
    def reads(self) -> frozenset[str]:
        """The rows that it needs."""
        first = graph.ordered(node for each in self.initial_state for node in each.nodes)
        return frozenset(node.detail for node in (*self._nodes, *first) if node.op == "load")

    @property
    def needs_minimum(self) -> bool:
        return parameter_row("minimum") in self.reads

    @property
    def calls(self) -> list[Node]:
        return [node for node in self._nodes if node.op == "evaluation"]

    @property
    def evaluations(self) -> int:
        """The cost of a step: one for each point and each hvp, and D for a Hessian."""
        at_x = any(node.op == "load" and node.detail in ("g", "value") for node in self._nodes)
        kinds = [call.detail[1] for call in self.calls]
        points = {call.args for call in self.calls if call.detail[1] in ("value", "gradient")}
        curvature = kinds.count("hvp") + kinds.count("hessian") * self.moved.shape[0]
        return max(1, at_x + len(points) + curvature)


def trace_rule(optimizer: Optimizer, dim: int, bounds: Box | None = None) -> Rule:
    """``bounds`` is the domain, if runs are kept inside it."""
    optimizer = optimizer.for_shapes(((dim,),)) if optimizer.for_shapes else optimizer
    name = optimizer.name
    if optimizer.max_dim is not None and dim > optimizer.max_dim:
        raise InputError(f"{name} takes up to {optimizer.max_dim:,} dimensions, not {dim:,}.")
    initial = tuple(_initial(name, start, dim) for start in optimizer.state.values())
    if (size := sum(math.prod(each.shape) for each in initial)) > MAX_STATE:
        raise InputError(f"{name}'s state holds {size:,} numbers; the limit is {MAX_STATE:,}.")

    def call(rule: Value) -> Value:
        state = (rows(state_row(n), each.shape) for n, each in enumerate(initial))
        keys = (*optimizer.parameters, *optimizer.asks)
        given: dict[str, Value] = {key: row(parameter_row(key)) for key in keys}
        given |= {"f": _Function(dim, bounds)} if "f" in optimizer.asks else {}
        return rule(rows("x", dim), rows("g", dim), STEP, *state, **given)

    outputs = traced(name, optimizer.rule, (dim, bounds), call)
    names = ("x", *optimizer.state)
    if len(outputs) != len(names):
        missing = names[max(len(outputs), 1) :]
        hint = f". If {missing[0]} is a parameter, put *, before it." if missing else ""
        raise InputError(
            f"{name} returns {len(outputs)} of its {len(names)} values. End it with: "
            f"return {', '.join(names)}{hint}"
        )
    shapes = ((dim,), *(each.shape for each in initial))
    moved, *state = map(functools.partial(_fitted, name), names, outputs, shapes)
    scheduled = (optimizer.scheduled, optimizer.also_scheduled)
    rule = Rule(moved, tuple(state), initial, tuple(optimizer.parameters), *scheduled)
    if len(rule.calls) > MAX_EVALUATIONS:
        raise InputError(
            f"{name} calls f {len(rule.calls)} times in a step; the limit is {MAX_EVALUATIONS}. "
            "Keep a line search's trial in state, and try one point at each step."
        )
    return rule


def _initial(name: str, start: float | State, dim: int) -> Elements:
    if not isinstance(start, State):
        return symbol(start).elements.broadcast((dim,))
    if not callable(start.value):
        return symbol(start.value).elements
    first, *others = traced(name, start.value, dim, lambda f: f(rows("x", dim), rows("g", dim)))
    if others:
        raise InputError(f"{name}: a State's function returns one number or array, not a tuple.")
    return first


def _fitted(name: str, what: str, output: Elements, shape: Shape) -> Elements:
    try:
        fits = np.broadcast_shapes(output.shape, shape) == shape
    except ValueError:
        fits = False
    if not fits:
        mend = "" if what == "x" else f" Give {what} a State(...) of that shape as its default."
        raise InputError(f"{name} returns {what} in the shape {output.shape}, not {shape}.{mend}")
    return output.broadcast(shape)
