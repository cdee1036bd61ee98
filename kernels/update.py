"""Turn an optimizer's rule into stages, moving each term to the outermost place it can live.

A term of the step and of shared parameters is computed once a step, into the table. A term of a
lane's parameters alone is computed at the first step. Either way the arithmetic is the same, so a
run's bits do not depend on what else is swept.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from . import graph
from .definitions import Optimizer, Value
from .errors import InputError
from .graph import Index, Node
from .layout import Layout, common_layout, scalar_layout
from .modifiers import Modifiers
from .source import Stage, stage
from .statistics import STEP, poisoned
from .symbols import Scalar, Vector, row
from .tracing import traced

_JUMPS = ("floor", "ceil", "rint", "sign", "remainder", "floor_divide", "fmod")
_SCHEDULE_INPUTS = ("decay", "steps", "warmup")
# Powers below this are dropped: they change no sum, and subnormal numbers are slow.
_NEGLIGIBLE = 2.0**-1000


@dataclass(frozen=True)
class Update:
    stages: tuple[Stage, ...]
    layout: Layout
    state: dict[str, float]  # the initial value of each row of state
    coefficient_stages: tuple[Stage, ...]  # fill one line of the table from the shared values
    shared: Layout
    table: Layout


def parameter_row(name: str) -> str:
    return f"given_{name}"


def _state_row(position: int) -> str:
    return f"state{position}"


@dataclass(frozen=True)
class Rule:
    """An optimizer, traced. Two that do the same arithmetic are equal."""

    outputs: tuple[Node, ...]  # the new coordinate, then the new state
    initial_state: tuple[float, ...]
    parameters: tuple[str, ...]


def trace_rule(optimizer: Optimizer) -> Rule:
    names = ("x", "g", *map(_state_row, range(len(optimizer.state))))
    x, g, *state = (Scalar(graph.load(name, graph.LOOP)) for name in names)
    given = {name: row(parameter_row(name)) for name in optimizer.parameters}
    rule = optimizer.rule
    nodes = traced(optimizer.name, rule, (), lambda: rule(x, g, STEP, *state, **given))
    if len(nodes) != 1 + len(state):
        unreturned = list(optimizer.state)[max(len(nodes) - 1, 0) :]
        hint = f". If {unreturned[0]} is a parameter, put *, before it." if unreturned else ""
        raise InputError(
            f"{optimizer.name} returns {len(nodes)} of its {1 + len(state)} values. End it with: "
            f"return {', '.join(('x', *optimizer.state))}{hint}"
        )
    return Rule(tuple(nodes), tuple(optimizer.state.values()), tuple(optimizer.parameters))


def _each_coordinate(term: Node, dim: int) -> Vector:
    def at(index: Index) -> Node:
        def moved(node: Node, _: Node) -> Node:
            return graph.load(node.detail[0], index) if node.op == "load" and node.looped else node

        return graph.rewrite([term], moved)[0]

    return Vector(dim, at)


def build_update(
    rule: Rule,
    dim: int,
    dtype: str,
    modifiers: Modifiers,
    swept: Collection[str],
    zero: Collection[str],
) -> Update:
    """``swept`` parameters differ between lanes, and ``zero`` ones are 0 in all."""
    names = (*rule.parameters, *_SCHEDULE_INPUTS)
    lane_rows = [parameter_row(name) for name in names if name in swept]
    shared_rows = [parameter_row(name) for name in names if name not in swept]
    hoister = _Hoister(lane_rows, shared_rows, map(parameter_row, zero))
    moved, *rest = rule.outputs
    factor = modifiers.step_factor(lambda name: row(parameter_row(name)))
    if factor is not None:
        x = Scalar(graph.load("x", graph.LOOP))
        moved = (x + factor * (Scalar(moved) - x)).node
    new, *new_state = (_each_coordinate(term, dim) for term in hoister.hoisted([moved, *rest]))
    state = {_state_row(n): value for n, value in enumerate(rule.initial_state)}
    values = {"x": new, **dict(zip(state, new_state, strict=True))}
    main = stage("update", values | ({"poison": poisoned(0.0, *new_state)} if state else {}))
    lanes, shared = hoister.lanes, hoister.shared
    layout = (
        common_layout(dim, dtype)
        .extended(
            [
                *((name, dtype, dim) for name in state),
                *((name, "float64", 1) for name in (*lane_rows, *lanes.initial)),
            ]
        )
        .staggered()
    )
    return Update(
        lanes.around(main),
        layout,
        state,
        shared.around(stage("coefficients", hoister.table)),
        scalar_layout((*shared_rows, *shared.initial)),
        scalar_layout(hoister.table),
    )


class _Memory:
    """Rows that are set at the first step, and those of them that then change each step."""

    def __init__(self) -> None:
        self.initial: dict[str, Value] = {}
        self.following: dict[str, Value] = {}

    def around(self, main: Stage) -> tuple[Stage, ...]:
        stages = (
            stage("constants", self.initial, when=STEP == 1),
            main,
            stage("powers for the next step", self.following),
        )
        return tuple(item for item in stages if item.stores)


class _Hoister:
    def __init__(self, lane_rows: Iterable[str], shared_rows: Iterable[str], zero: Iterable[str]):
        self.lanes, self.shared = _Memory(), _Memory()
        self.table: dict[str, Value] = {}
        self._zero = {graph.load(name) for name in zero}
        self._moved: dict[Node, Node] = {}
        self._depends: dict[Node, frozenset[str]] = {STEP.node: frozenset({"step"})}
        self._depends |= {graph.load(name): frozenset({"lane"}) for name in lane_rows}
        self._depends |= {graph.load(name): frozenset() for name in shared_rows}

    def hoisted(self, roots: list[Node]) -> list[Node]:
        roots = self._all_cheapened(roots)
        new: dict[Node, Node] = {}
        for node in graph.ordered(roots, lambda node: not self._leaves_the_loop(node)):
            if self._leaves_the_loop(node):
                new[node] = self._stored(node)
            else:
                new[node] = graph.node(node.op, [new[arg] for arg in node.args], node.detail)
        return [new[root] for root in roots]

    def _on(self, root: Node) -> frozenset[str]:
        """What a node varies with: any of "coordinate", "lane" and "step"."""
        for node in graph.ordered([root], lambda node: node not in self._depends):
            if node not in self._depends:
                own = frozenset({"coordinate"} if node.op == "load" else ())
                self._depends[node] = own.union(*(self._depends[arg] for arg in node.args))
        return self._depends[root]

    def _all_cheapened(self, roots: list[Node]) -> list[Node]:
        # 49 * (1 / 49) is under 1, and a jump makes much of that last bit.
        jumps = [node for node in graph.ordered(roots) if node.is_mask or node.op in _JUMPS]
        exact = set(graph.ordered(jumps))
        return graph.rewrite(roots, lambda node, original: self._cheapened(node, original in exact))

    def _cheapened(self, node: Node, exact: bool) -> Node:
        if node.op == "divide" and not exact and "coordinate" not in self._on(node.args[1]):
            return graph.apply(
                "multiply", node.args[0], graph.apply("divide", graph.constant(1), node.args[1])
            )
        if node.op == "power" and self._on(node.args[0]) <= {"lane"}:
            return self._running_power(node)
        if node.op == "add":
            for kept, other in (node.args, node.args[::-1]):
                if self._is_zero_times_x(other):
                    return kept
        return node

    def _is_zero_times_x(self, node: Node) -> bool:
        """Weight decay that is switched off. x is finite in a live run, so this term is 0."""
        return (
            node.op == "multiply"
            and any(arg in self._zero for arg in node.args)
            and any(arg.op == "load" and arg.detail[0] == "x" for arg in node.args)
        )

    def _running_power(self, node: Node) -> Node:
        """``base ** (k + c)`` as one multiplication a step."""
        base, exponent = node.args
        shifted = exponent.op in ("add", "subtract") and exponent.args[1].op == "constant"
        if (exponent.args[0] if shifted else exponent) is not STEP.node:
            return node
        if shifted and abs(exponent.args[1].detail) > 1:
            return node  # it might start at 0 or infinity, and a product never comes back
        if node not in self._moved:
            first = (
                graph.apply(exponent.op, graph.constant(1), exponent.args[1]) if shifted else None
            )
            per_lane = "lane" in self._on(base)
            memory = self.lanes if per_lane else self.shared
            name = f"power{len(self._moved)}"
            self._moved[node] = power = graph.load(name)
            self._depends[power] = self._on(base) | {"step"}
            start = base if first is None else graph.apply("power", base, first)
            if per_lane:
                start, base = self._at_first_step(start), self.hoisted([base])[0]
            following = Scalar(power) * Scalar(base)
            memory.initial[name] = Scalar(start)
            memory.following[name] = np.where(abs(following) < _NEGLIGIBLE, 0.0, following)
        return self._moved[node]

    def _leaves_the_loop(self, node: Node) -> bool:
        if node.is_mask or node.op == "constant":
            return False
        on = self._on(node)
        return on <= {"step"} or (on == {"lane"} and node.op != "load")

    def _stored(self, node: Node) -> Node:
        if node not in self._moved:
            if "lane" in self._on(node):
                name = f"constant{len(self.lanes.initial)}"
                self.lanes.initial[name] = Scalar(self._at_first_step(node))
            else:
                name = f"coefficient{len(self.table)}"
                self.table[name] = Scalar(node)
            self._moved[node] = graph.load(name)
        return self._moved[node]

    def _at_first_step(self, root: Node) -> Node:
        """A lane's constant, with the shared parameters in it read from the table."""

        def from_table(node: Node, _: Node) -> Node:
            shared = node.op == "load" and self._depends.get(node) == frozenset()
            return self._stored(node) if shared else node

        return graph.rewrite([root], from_table)[0]
