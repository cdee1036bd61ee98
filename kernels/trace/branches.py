"""Python's ``if`` on a value: run the code once for each side, and join them with ``where``."""

import contextvars
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from ..errors import InputError
from . import graph
from .elements import Elements
from .graph import Node

MAX_PATHS = 1024
# So that a loop with no end, or with a branch for each of many coordinates, is refused quickly.
_MAX_DEPTH, _MAX_DECISIONS = 200, 16 * MAX_PATHS

# What the code returns; None on a path where it is not defined.
Outputs = Sequence[Elements] | None
Result = TypeVar("Result")


class TooManyPaths(InputError):
    def __init__(self) -> None:
        super().__init__(
            f"Python's branches on values make more than {MAX_PATHS:,} paths, which is the limit. "
            "For an if inside a loop, write np.where(condition, a, b). For a while on a value, "
            "write a for loop of fixed length with np.where inside."
        )


@dataclass
class _Search:
    paths: int = 0
    decisions: int = 0
    planned: Sequence[bool] = ()
    taken: dict[Node, bool] = field(default_factory=dict)


_search: contextvars.ContextVar[_Search] = contextvars.ContextVar("search")


def decide(condition: Node) -> bool:
    """The side of a branch that this run of the code takes."""
    if condition.op == "constant":
        return bool(condition.detail)
    condition, search = graph.as_mask(condition), _search.get(None)
    if search is None:
        raise InputError("a value was kept from an earlier call. Pass it in as state.")
    if condition.op == "logical_not":
        return not decide(condition.args[0])
    if condition not in search.taken:
        depth = len(search.taken)
        search.decisions += 1
        if search.paths > MAX_PATHS or depth >= _MAX_DEPTH or search.decisions > _MAX_DECISIONS:
            raise TooManyPaths
        search.taken[condition] = depth >= len(search.planned) or search.planned[depth]
    return search.taken[condition]


def every_path(run: Callable[[], Outputs]) -> Outputs:
    return explore(run, _joined, {})


def explore(
    run: Callable[[], Result],
    join: Callable[[Node, Result, Result], Result],
    assumed: Mapping[Node, bool],
) -> Result:
    """Run each path that agrees with ``assumed``, and join the two sides of each condition."""
    search = _Search()

    def following(planned: list[bool]) -> Result:
        search.paths, search.planned, search.taken = search.paths + 1, planned, dict(assumed)
        outputs, conditions, sides = run(), list(search.taken), list(search.taken.values())
        for depth in reversed(range(len(planned), len(conditions))):
            outputs = join(conditions[depth], outputs, following([*sides[:depth], False]))
        return outputs

    token = _search.set(search)
    try:
        return following(list(assumed.values()))
    finally:
        _search.reset(token)


def _joined(condition: Node, chosen: Outputs, other: Outputs) -> Outputs:
    model = chosen or other
    if model is None:
        return None
    undefined = [Elements((), (graph.constant(math.nan),))] * len(model)
    chosen, other = chosen or undefined, other or undefined
    if len(chosen) != len(other):
        raise InputError(f"one branch returns {len(chosen)} values, and another {len(other)}.")
    joiner, outputs = Joiner(condition), []
    for first, second in zip(chosen, other, strict=True):
        shape = np.broadcast_shapes(first.shape, second.shape)
        nodes = map(joiner.either, first.broadcast(shape).nodes, second.broadcast(shape).nodes)
        outputs.append(Elements(shape, tuple(nodes)))
    return outputs


class Joiner:
    """Puts ``where`` at the place where two sides differ, so that the rest is computed once."""

    def __init__(self, condition: Node) -> None:
        self._condition = condition
        self._done: dict[tuple[Node, Node], Node] = {}

    def either(self, first: Node, second: Node) -> Node:
        pending = [(first, second)]  # not by recursion: a long sum is deep
        while pending:
            a, b = pending[-1]
            inner = self._differences(a, b)
            if waiting := [pair for pair in inner or () if pair not in self._done]:
                pending += waiting
                continue
            pending.pop()
            if inner is None:
                self._done[a, b] = graph.apply("where", self._condition, a, b)
            else:
                args = (self._done.get(pair, pair[0]) for pair in zip(a.args, b.args, strict=True))
                self._done[a, b] = graph.node(a.op, list(args), a.detail)
        return self._done[first, second]

    def _differences(self, a: Node, b: Node) -> list[tuple[Node, Node]] | None:
        """The arguments to join, or None where the two have too little in common."""
        if a is b:
            return []
        if not a.args or a.op == "index" or (a.op, a.detail) != (b.op, b.detail):
            return None
        if len(a.args) != len(b.args):
            return None
        pairs = [(x, y) for x, y in zip(a.args, b.args, strict=True) if x is not y]
        for x, y in pairs:
            if x.is_mask or x.op in ("index", "loop", "table"):
                return None
            if x.op in (*graph.ARRAYS, "evaluation") and self._differences(x, y) is None:
                return None
        return pairs if self.shares(a, b, len(pairs)) else None

    def shares(self, a: Node, b: Node, differing: int) -> bool:
        """Whether to do an operation once for both sides, when so many of its arguments differ."""
        return differing == 1 or a.op in ("where", "array")
