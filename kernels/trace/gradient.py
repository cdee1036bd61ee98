"""Reverse-mode differentiation of the graph.

A node over loops stands for an array, and so does its seed: the derivative of the result by it. A
parent passes a share to each argument, summed over the loops that the argument lacks.

At kinks: sign(0) = 0, a root at exactly 0 contributes 0, and a tie of minimum or maximum splits
evenly. The branch that np.where did not take contributes nothing, even where it is NaN. Nor
does a term that has levelled off, as 1 / (1 + exp(x)) has where exp(x) overflows.
"""

import functools
import operator
from collections.abc import Iterable

import numpy as np

from ..definitions import Value
from . import graph
from .derivatives import BRANCHES, RULES, SAFE_DEGREE, degree, levels_off
from .elements import Elements
from .graph import Node, Piece
from .reductions import cumsum
from .symbols import Scalar, from_elements

Loops = frozenset[Node]


def gradient(value: Node, row: str = "x") -> list[Piece]:
    """Terms that add up to the gradient with respect to that row."""
    return _Backward(value, row).terms


def _shaped(source: Node, length: int, along_last: bool) -> Value:
    other = source.detail[0] // length
    shape = (other, length) if along_last else (length, other)
    return from_elements(Elements.of(source, shape))


class _Backward:
    def __init__(self, value: Node, row: str) -> None:
        self.terms: list[Piece] = []
        self._degrees: dict[Node, float] = {}  # of the nodes that vary
        self._stored: dict[Node, Node] = {}
        nodes = graph.ordered([value])
        for node in nodes:
            varies = node.op != "detached" and any(arg in self._degrees for arg in node.args)
            if varies or (node.op == "load" and node.detail == row):
                self._degrees[node] = degree(node, [self._degrees.get(a, 0) for a in node.args])
            if node.op == "array" and not node.detail[1]:
                for place, item in graph.pieces_of(node):
                    if item.loops and item.loops == place.loops and item.op != "load":
                        self._stored.setdefault(item, graph.element(node, place))
        self._in_branch: set[Node] = set()
        self._levelled: set[Node] = set()
        # The shares that each node has been given, by the loops to sum them over.
        self._shares: dict[Node, dict[Loops, Scalar]] = {
            value: {frozenset(): Scalar(graph.constant(1))}
        }
        self._scattered: dict[Node, list[Piece]] = {}  # the same for arrays
        for node in reversed(nodes):
            if node in self._scattered:
                self._through_array(node, self._scattered.pop(node))
            elif node in self._shares and node in self._degrees:
                self._through(node, self._seed(node))

    def _seed(self, node: Node) -> Scalar:
        sums = []
        for loops, share in self._shares.pop(node).items():
            total = graph.reduce("dot", loops, share.node)
            is_leaf = node.op in ("load", "element")
            sums.append(Scalar(graph.kept(total) if loops and not is_leaf else total))
        return functools.reduce(operator.add, sums)

    def _forward(self, node: Node) -> Scalar:
        """Its value, read from memory if it is there."""
        return Scalar(self._stored.get(node) or (graph.kept(node) if node.op == "reduce" else node))

    def _through(self, node: Node, seed: Scalar) -> None:
        shares: Iterable[tuple[Node, Value]] = ()
        loops = node.loops
        if node.op == "load":
            self.terms.append(Piece(node.args[0], seed.node))
        elif node.op == "element":
            self._scatter(node, node.args[0], [Piece(node.args[1], seed.node)])
        elif node.op == "reduce":
            shares, loops = self._through_loop(node, seed), loops | {node.args[0]}
        elif node.op in RULES:
            args = [*map(self._forward, node.args), *[node.detail] * (node.op == "whole_power")]
            shares = zip(node.args, RULES[node.op](seed, self._forward(node), *args), strict=True)
        for arg, share in shares:
            if arg in self._degrees and share is not None:
                if share is not seed and self._may_be_undefined(node):
                    share = np.where(seed == 0, 0.0, share)
                self._give(node, loops, arg, share)

    def _may_be_undefined(self, node: Node) -> bool:
        """Whether its slope may be NaN or infinite where its seed is 0."""
        if node.op in ("negative", "subtract", "where"):
            return False
        is_product = node.op == "reduce" and node.detail == "dot"
        if is_product and (node.loops or any(factor.uniform for factor in node.args[1:])):
            return False  # a check in a matrix product's innermost loop would double its time
        overflows = node in self._levelled and self._degrees[node] > SAFE_DEGREE
        return overflows or node in self._in_branch

    def _inherit(self, parent: Node, arg: Node) -> None:
        if parent in self._levelled or levels_off(parent, arg):
            self._levelled.add(arg)
        kind = parent.detail if parent.op == "reduce" else parent.op
        if kind in BRANCHES or parent in self._in_branch:
            self._in_branch.add(arg)

    def _give(self, parent: Node, loops: Loops, arg: Node, share: Scalar) -> None:
        self._inherit(parent, arg)
        shares, over = self._shares.setdefault(arg, {}), loops - arg.loops
        shares[over] = shares[over] + share if over in shares else share

    def _scatter(self, parent: Node, source: Node, pieces: list[Piece]) -> None:
        self._inherit(parent, source)
        self._scattered.setdefault(source, []).extend(pieces)

    def _through_loop(self, node: Node, seed: Scalar) -> list[tuple[Node, Value]]:
        over, term, *factor = node.args
        if node.detail == "add":
            return [(term, seed)]
        element = self._forward(term)
        if node.detail == "dot":
            return [(term, seed * self._forward(*factor)), (factor[0], seed * element)]

        def total(op: str, value: Value) -> Value:
            return Scalar(graph.kept(graph.reduce(op, [over], value.node)))

        if node.detail == "multiply":  # the product of the others, right also when some are zero
            zero = element == 0
            zeros, rest = total("add", zero), total("multiply", np.where(zero, 1.0, element))
            return [
                (term, np.where(zeros == zero, seed * rest / np.where(zero, 1.0, element), 0.0))
            ]
        wins = element == self._forward(node)
        return [(term, np.where(wins, seed / total("add", wins), 0.0))]

    def _through_array(self, node: Node, terms: list[Piece]) -> None:
        size, own = node.detail
        whole = graph.fill_once(size, [place for place, _ in terms])
        seeds = graph.array(size, terms, adds=not whole)
        if node.op == "array":
            if not whole:  # an element that nothing reads may be NaN
                self._in_branch.add(node)
            for place, value in graph.pieces_of(node):
                if value in self._degrees:
                    self._give(node, place.loops, value, Scalar(graph.element(seeds, place)))
            return
        if node.op == "cumsum":
            shares = cumsum(_shaped(seeds, own, along_last=True)[:, ::-1])[:, ::-1]
        elif node.op == "cholesky":  # of A = L L', which reads the lower triangle of A
            factor, seed = (_shaped(n, own, False) for n in (node, seeds))
            lower = np.tri(own) - np.eye(own) / 2
            inverse = np.linalg.inv(factor)
            whole_matrix = inverse.T @ (lower * (factor.T @ np.tril(seed))) @ inverse
            shares = lower * (whole_matrix + whole_matrix.T)
        else:  # of A X = B: the share of B solves the transposed system
            system, solved, seed = (_shaped(n, own, False) for n in (node.args[0], node, seeds))
            of_b = np.linalg.solve(system[:, :own].T, seed[:, own:])
            shares = np.column_stack([-of_b @ solved[:, own:].T, of_b])
        self._scatter(node, node.args[0], shares.elements.pieces)
