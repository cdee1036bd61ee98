"""Reverse-mode differentiation of the graph.

At kinks: sign(0) = 0, a root at exactly 0 contributes 0, and a tie of minimum or maximum splits
evenly. The branch that np.where did not take contributes nothing, even where it is NaN. Nor
does a term that has levelled off, as 1 / (1 + exp(x)) has where exp(x) overflows.
"""

import math
from collections.abc import Callable

import numpy as np

from . import graph
from .definitions import Value
from .graph import Index, Node
from .symbols import Scalar

# Each term adds to the gradient at an index, over a loop of this length (1 outside loops).
Terms = dict[tuple[Index, int], Node]


def _power(seed: Value, result: Value, base: Value, exponent: Value) -> tuple[Value, Value]:
    at_zero = base == 0
    return (
        np.where(at_zero & (exponent < 1), 0.0, seed * exponent * base ** (exponent - 1)),
        np.where(at_zero | (result == 0), 0.0, seed * result * np.log(base)),
    )


def _over(top: Value, bottom: Value) -> Value:
    return np.where(bottom == 0, 0.0, top / bottom)


def _angle(seed: Value, result: Value, a: Value, b: Value) -> tuple[Value, Value]:
    length = np.hypot(a, b)
    return seed * _over(b / length, length), -seed * _over(a / length, length)


def _share(seed: Value, wins: Value, ties: Value) -> Value:
    return np.where(wins, seed, np.where(ties, 0.5 * seed, 0.0))


# (seed, result, *arguments) -> what each argument gets. Other operations are piecewise constant.
_RULES: dict[str, Callable[..., tuple[Value, ...]]] = {
    "add": lambda s, r, a, b: (s, s),
    "subtract": lambda s, r, a, b: (s, -s),
    "multiply": lambda s, r, a, b: (s * b, s * a),
    "divide": lambda s, r, a, b: (s / b, -(s / b) * r),
    "negative": lambda s, r, a: (-s,),
    "power": _power,
    "whole_power": lambda s, r, a: (s * r.node.detail * a ** (r.node.detail - 1),),
    "absolute": lambda s, r, a: (s * np.sign(a),),
    "sqrt": lambda s, r, a: (np.where(a == 0, 0.0, 0.5 * s / r),),
    "minimum": lambda s, r, a, b: (_share(s, a < b, a == b), _share(s, b < a, a == b)),
    "maximum": lambda s, r, a, b: (_share(s, a > b, a == b), _share(s, b > a, a == b)),
    "where": lambda s, r, c, a, b: (None, np.where(c, s, 0.0), np.where(c, 0.0, s)),
    "sin": lambda s, r, a: (s * np.cos(a),),
    "cos": lambda s, r, a: (-s * np.sin(a),),
    "tan": lambda s, r, a: (s * (1 + r**2),),
    "exp": lambda s, r, a: (s * r,),
    "expm1": lambda s, r, a: (s * np.exp(a),),
    "log": lambda s, r, a: (s / a,),
    "log1p": lambda s, r, a: (s / (1 + a),),
    "tanh": lambda s, r, a: (s * (1 - r**2),),
    "sinh": lambda s, r, a: (s * np.cosh(a),),
    "cosh": lambda s, r, a: (s * np.sinh(a),),
    "arcsin": lambda s, r, a: (s / np.sqrt(1 - a**2),),
    "arccos": lambda s, r, a: (-s / np.sqrt(1 - a**2),),
    "arctan": lambda s, r, a: (s / (1 + a**2),),
    "arctan2": _angle,
    "hypot": lambda s, r, a, b: (s * _over(a, r), s * _over(b, r)),
    "cbrt": lambda s, r, a: (_over(s, 3 * r**2),),
    "log2": lambda s, r, a: (s / a / math.log(2),),
    "log10": lambda s, r, a: (s / a / math.log(10),),
    "remainder": lambda s, r, a, b: (s, -s * (a // b)),
    "fmod": lambda s, r, a, b: (s, -s * np.rint((a - r) / b)),
}
_BRANCHES = ("where", "minimum", "maximum")
_LEVELLING = ("exp", "expm1", "tanh", "arctan", "arctan2")
_STEEP = ("exp", "expm1", "sinh", "cosh", "tan", "power", "log", "log1p", "log2", "log10")
# A polynomial up to this degree overflows only where a run is lost anyway.
_SAFE_DEGREE = 4


def _levels_off(node: Node, arg: Node) -> bool:
    """Whether the node can be finite, with slope 0, where this argument is infinite."""
    if node.op == "power":
        return not (node.args[1].op == "constant" and node.args[1].detail > 0)
    if node.op == "whole_power":
        return node.detail < 0
    return node.op in _LEVELLING or (node.op == "divide" and arg is node.args[1])


def _degree(node: Node, of_args: list[float]) -> float:
    """The power of x that bounds a varying node; infinite for an exponential or a pole."""
    if node.op in _STEEP or (node.op == "divide" and of_args[1]):
        return math.inf
    if node.op == "whole_power":
        return of_args[0] * node.detail if node.detail > 0 else math.inf
    if node.op == "reduce" and node.detail[0] == "multiply":
        return of_args[0] * node.detail[1]
    return sum(of_args) if node.op == "multiply" else max([1, *of_args])


def gradient(value: Node) -> Terms:
    """The gradient with respect to the row that ``value`` loads."""
    return _Backward(value).terms


class _Backward:
    def __init__(self, value: Node) -> None:
        self.terms: Terms = {}
        self._degrees: dict[Node, float] = {}  # of the nodes that vary
        for node in graph.ordered([value]):
            if node.op == "load" or any(arg in self._degrees for arg in node.args):
                self._degrees[node] = _degree(node, [self._degrees.get(a, 0) for a in node.args])
        self._in_branch: set[Node] = set()
        self._levelled: set[Node] = set()
        self._seeds = {value: Scalar(graph.constant(1))}
        self._sweep(graph.ordered([value]), self._seeds, 1, looped=False)

    def _sweep(
        self, nodes: list[Node], seeds: dict[Node, Scalar], length: int, looped: bool
    ) -> None:
        for node in reversed(nodes):
            if node.looped != looped or node not in seeds:
                continue
            seed = seeds[node]
            if node.op == "load":
                key = (node.detail[1], length)
                self.terms[key] = (
                    Scalar(self.terms[key]) + seed if key in self.terms else seed
                ).node
            elif node.op == "reduce":
                self._through_loop(node, seed)
            elif node.op in _RULES:
                shares = _RULES[node.op](seed, Scalar(node), *map(Scalar, node.args))
                for arg, share in zip(node.args, shares, strict=True):
                    if share is not None:
                        self._give(seeds, node, seed, arg, share, node.op in _BRANCHES)

    def _give(
        self,
        seeds: dict[Node, Scalar],
        parent: Node,
        seed: Scalar,
        arg: Node,
        share: Value,
        branches: bool,
    ) -> None:
        if arg not in self._degrees:
            return
        overflows = parent in self._levelled and self._degrees[parent] > _SAFE_DEGREE
        if (overflows or parent in self._in_branch) and share is not seed:
            share = np.where(seed == 0, 0.0, share)
        if parent in self._levelled or _levels_off(parent, arg):
            self._levelled.add(arg)
        if branches or parent in self._in_branch:
            self._in_branch.add(arg)
        _accumulate(seeds, arg, share)

    def _through_loop(self, node: Node, seed: Scalar) -> None:
        (op, length), (term,) = node.detail, node.args

        def over(op: str, value: Value) -> Value:
            return Scalar(graph.reduce(op, length, value.node))

        element: Value = Scalar(term)
        share: Value = seed
        if op == "multiply":  # the product of the others, right also when some are zero
            zero = element == 0
            zeros, rest = over("add", zero), over("multiply", np.where(zero, 1.0, element))
            share = np.where(zeros == zero, seed * rest / np.where(zero, 1.0, element), 0.0)
        elif op != "add":
            wins = element == Scalar(node)
            share = np.where(wins, seed / over("add", wins), 0.0)
        inner: dict[Node, Scalar] = {}
        self._give(inner, node, seed, term, share, op in _BRANCHES)
        self._sweep(graph.ordered([term], lambda item: item.looped), inner, length, looped=True)
        for outside, total in inner.items():
            if not outside.looped:
                _accumulate(self._seeds, outside, over("add", total))


def _accumulate(seeds: dict[Node, Scalar], node: Node, share: Value) -> None:
    seeds[node] = seeds[node] + share if node in seeds else share
