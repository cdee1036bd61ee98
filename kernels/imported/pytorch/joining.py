"""Join the outputs of two paths, and bind the rows that they read."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from ...trace import graph
from ...trace.branches import Joiner
from ...trace.elements import Elements, Shape
from ...trace.graph import Node
from ...trace.symbols import rows
from .steps import SCHEDULED, argument_row

Outputs: TypeAlias = dict[Any, Elements]
_ARGUMENT = argument_row("")
_LARGEST_OFFSET = 2**20


def number(value: float, shape: Shape = ()) -> Elements:
    return Elements((), (graph.constant(value),)).broadcast(shape)


def shifted_step(offset: int) -> Node:
    step = graph.node("step")
    op = "add" if offset > 0 else "subtract"
    return graph.apply(op, step, graph.constant(abs(offset)))


def step_offset(node: Node) -> int | None:
    """The whole number that a node adds to k, if that is all it does."""
    if node.op not in ("add", "subtract"):
        return 0 if node.op == "step" else None
    inner, size = node.args
    if size.op != "constant" or not size.detail.is_integer() or abs(size.detail) > _LARGEST_OFFSET:
        return None
    before = step_offset(inner)
    return None if before is None else before + int(size.detail) * (1 if node.op == "add" else -1)


def in_one_form(node: Node) -> Node:
    """Sums of k and whole numbers are exact, so (k - 1) + 1 is k."""
    offset = step_offset(node)
    return node if offset is None else shifted_step(offset)


def loads(nodes: Iterable[Node]) -> set[str]:
    return {node.detail for node in graph.ordered(nodes) if node.op == "load"}


def depends_only_on(value: Elements, *names: str) -> bool:
    """And on the optimizer's arguments."""
    return all(
        node.op != "step"
        and (node.op != "load" or node.detail.startswith(_ARGUMENT) or node.detail in names)
        for node in graph.ordered(value.nodes)
    )


def is_setting(node: Node) -> bool:
    """Whether it is the same at every step of a run."""
    return depends_only_on(Elements((), (node,)))


class _Joiner(Joiner):
    """Two sides of ``if weight_decay != 0`` differ all the way, yet need one root and one division.

    Terms that do not follow the point are left whole, so that they can still be hoisted.
    """

    def __init__(self, condition: Node) -> None:
        super().__init__(condition)
        self._follows: dict[Node, bool] = {}

    def shares(self, a: Node, b: Node, differing: int) -> bool:
        return self._follows_the_point(a) or self._follows_the_point(b)

    def _follows_the_point(self, root: Node) -> bool:
        for node in graph.ordered([root], lambda node: node not in self._follows):
            if node not in self._follows:
                read = node.op == "load" and not node.detail.startswith((_ARGUMENT, SCHEDULED))
                self._follows[node] = read or any(self._follows[arg] for arg in node.args)
        return self._follows[root]


def join(condition: Node, chosen: Outputs, other: Outputs) -> Outputs:
    """What only one side gives is taken from that side."""
    joiner, outputs = _Joiner(condition), chosen | other
    for key, a in chosen.items():
        if (b := other.get(key, a)) != a:
            sides = (map(graph.as_number, side.nodes) for side in (a, b))
            outputs[key] = Elements(a.shape, tuple(map(joiner.either, *sides)))
    return outputs


def _reader(given: Elements) -> Callable[[Node], Node]:
    """The node at a place of these elements."""
    first = given.nodes[0]
    if not given.shape:
        return lambda _: first
    if first.op == "load" and given == rows(first.detail, given.shape).elements:
        return functools.partial(graph.load, first.detail)
    whole = first.op == "element" and given == Elements.of(first.args[0], given.shape)
    return functools.partial(graph.element, first.args[0] if whole else given.memory)


def bound(value: Elements, given: Mapping[str, Elements]) -> Elements:
    """With each row that it reads, and "step", replaced by what is given for it."""
    reader = functools.cache(lambda name: _reader(given[name]))

    def replaced(new: Node, old: Node) -> Node:
        if old.op == "step":
            return given["step"].nodes[0]
        return reader(old.detail)(new.args[0]) if old.op == "load" else in_one_form(new)

    return Elements(value.shape, tuple(graph.rewrite(value.nodes, replaced)))
