"""Move each term of a rule to the outermost place where it can be computed.

Adam's ``1 - beta1**k`` is the same for every run, so it is computed once a step, into that step's
line. If beta1 is swept, ``1 - beta1`` differs between runs but never changes, so each run computes
it at its first step. The arithmetic is the same wherever it is done, so a run's bits do not depend
on what else is swept.
"""

from collections.abc import Iterable

from ..definitions import Value
from ..trace import graph
from ..trace.graph import Node
from ..trace.symbols import Scalar
from .stage import STEP, Stage, stage

_JUMPS = ("floor", "ceil", "rint", "sign", "remainder", "floor_divide", "fmod", "index")
# Only single numbers are hoisted, so anything with a loop or an array stays with the point.
_OF_THE_POINT = ("load", "loop", "element", "reduce", "evaluation", *graph.ARRAYS)


class Memory:
    """Rows that are set at the first step, and those of them that then change each step."""

    def __init__(self) -> None:
        self.initial: dict[str, Value] = {}
        self.following: dict[str, Value] = {}

    @property
    def before(self) -> Stage:
        return stage("constants", self.initial, when=STEP == 1)

    @property
    def after(self) -> Stage:
        return stage("powers for the next step", self.following)


class Hoister:
    """Rewrites nodes to read their hoisted terms, and collects the stages that fill those."""

    def __init__(self, lane_rows: Iterable[str], shared_rows: Iterable[str], zero: Iterable[str]):
        self.lanes, self.shared = Memory(), Memory()
        self.line: dict[str, Value] = {}
        self._zero = {graph.load(name) for name in zero}
        self._moved: dict[Node, Node] = {}
        self._depends: dict[Node, frozenset[str]] = {STEP.node: frozenset({"step"})}
        self._depends |= {graph.load(name): frozenset({"lane"}) for name in lane_rows}
        self._depends |= {graph.load(name): frozenset() for name in shared_rows}

    def hoisted(self, roots: list[Node]) -> list[Node]:
        roots = self._all_cheapened(roots)
        return graph.rewrite(
            roots,
            lambda new, old: self._stored(old) if self._leaves_the_loop(old) else new,
            lambda node: not self._leaves_the_loop(node),
        )

    def follows_the_point(self, node: Node) -> bool:
        return "point" in self._on(node)

    def _on(self, root: Node) -> frozenset[str]:
        """What a node varies with: any of "point", "lane" and "step"."""
        for node in graph.ordered([root], lambda node: node not in self._depends):
            if node not in self._depends:
                own = frozenset({"point"} if node.op in _OF_THE_POINT else ())
                self._depends[node] = own.union(*(self._depends[arg] for arg in node.args))
        return self._depends[root]

    def _all_cheapened(self, roots: list[Node]) -> list[Node]:
        # 49 * (1 / 49) is under 1, and a jump makes much of that last bit.
        jumps = [node for node in graph.ordered(roots) if node.is_mask or node.op in _JUMPS]
        exact = set(graph.ordered(jumps))
        return graph.rewrite(roots, lambda node, original: self._cheapened(node, original in exact))

    def _cheapened(self, node: Node, exact: bool) -> Node:
        if node.op == "divide" and not exact and "point" not in self._on(node.args[1]):
            return graph.apply(
                "multiply", node.args[0], graph.apply("divide", graph.constant(1), node.args[1])
            )
        if node.op == "power" and self._on(node.args[0]) <= {"lane"}:
            return self._running_power(node)
        if node.op == "add":
            for kept, other in (node.args, node.args[::-1]):
                if self._is_zero_times_x(other):
                    return kept
        if node.is_mask or node.op == "where":  # `if weight_decay != 0` is settled where it is 0
            tests = node.op in graph.COMPARISONS
            args = [graph.constant(0) if tests and arg in self._zero else arg for arg in node.args]
            return graph.apply(node.op, *args)
        return node

    def _is_zero_times_x(self, node: Node) -> bool:
        """Weight decay that is switched off. x is finite in a live run, so this term is 0."""
        return (
            node.op == "multiply"
            and any(arg in self._zero for arg in node.args)
            and any(arg.op == "load" and arg.detail == "x" for arg in node.args)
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
            memory.initial[name] = Scalar(start)
            memory.following[name] = Scalar(power) * Scalar(base)
        return self._moved[node]

    def _leaves_the_loop(self, node: Node) -> bool:
        if node.is_mask or node.op in ("constant", "index", "table"):
            return False
        on = self._on(node)
        return on <= {"step"} or (on == {"lane"} and node.op != "load")

    def _stored(self, node: Node) -> Node:
        if node not in self._moved:
            if "lane" in self._on(node):
                name = f"constant{len(self.lanes.initial)}"
                self.lanes.initial[name] = Scalar(self._at_first_step(node))
            else:
                name = f"coefficient{len(self.line)}"
                self.line[name] = Scalar(node)
            self._moved[node] = graph.load(name)
            self._depends[self._moved[node]] = self._on(node) | {"lane"}
        return self._moved[node]

    def _at_first_step(self, root: Node) -> Node:
        """A lane's constant, with the shared parameters in it read from the line."""

        def from_line(node: Node, _: Node) -> Node:
            shared = node.op == "load" and self._depends.get(node) == frozenset()
            return self._stored(node) if shared else node

        return graph.rewrite([root], from_line)[0]
