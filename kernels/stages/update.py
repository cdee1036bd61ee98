"""A traced rule as the parts of a step: its own stages, cut wherever it calls the function.

The function is evaluated by stages of its own, on a probe's rows, so that no kernel has to hold
both the function and the rule.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..trace import graph
from ..trace.elements import Elements
from ..trace.graph import Node
from ..trace.symbols import Scalar, from_elements, row, rows
from .hoisting import Hoister
from .modifiers import Modifiers
from .objective import Kind, evaluation_rows
from .rule import Rule, parameter_row, state_row
from .stage import STEP, Stage, Store, stage, stores_of
from .statistics import poisoned

_STUDY_INPUTS = ("decay", "steps", "warmup", "minimum")
# How many of an operation's arguments pass on an infinity or a NaN.
_PASSES_ON = {"add": 2, "subtract": 2, "multiply": 2, "divide": 1, "negative": 1, "sqrt": 1}
_RESULTS = {"value": "value", "gradient": "g", "hvp": "hvp", "hessian": "hessian"}


@dataclass(frozen=True)
class Probe:
    """An evaluation of the function, on rows whose names begin with ``prefix``."""

    kind: Kind
    prefix: str


@dataclass(frozen=True)
class Update:
    """``phases[n]`` sets the inputs of ``probes[n]``, and the last phase moves x."""

    phases: tuple[tuple[Stage, ...], ...]
    probes: tuple[Probe, ...]
    rows: dict[str, int]  # a run's own, in the study's precision, and their lengths
    parameter_rows: tuple[str, ...]  # a run's own too, but one float64 each
    initial: dict[str, float]  # for rows that start as one number throughout
    line_stages: tuple[Stage, ...]  # fill a step's line from the shared rows
    shared_rows: tuple[str, ...]
    line_rows: tuple[str, ...]


def build_update(
    rule: Rule, modifiers: Modifiers, swept: Collection[str], zero: Collection[str]
) -> Update:
    """``swept`` parameters differ between runs, and ``zero`` ones are 0 in all."""
    names = (*rule.parameters, *_STUDY_INPUTS)
    lane_rows = [parameter_row(name) for name in names if name in swept]
    shared_rows = [parameter_row(name) for name in names if name not in swept]
    hoister = Hoister(lane_rows, shared_rows, map(parameter_row, zero))
    moved, *state = _together(hoister.hoisted, _scheduled(rule, modifiers))
    outputs = {"x": moved} | {state_row(n): each for n, each in enumerate(state)}
    # State that starts at infinity, as a best value so far does, says nothing by staying there.
    watched = [now for now, first in zip(state, rule.initial_state, strict=True) if _finite(first)]
    shown = _shown_in(moved)
    if hidden := [Scalar(node) for each in watched for node in each.nodes if node not in shown]:
        outputs["poison"] = poisoned(0.0, *hidden).elements
    starts = {state_row(n): each for n, each in enumerate(rule.initial_state)}
    initial = {name: each.nodes[0].detail for name, each in starts.items() if _is_flat(each)}
    starts = {name: each for name, each in starts.items() if name not in initial}
    starts = dict(zip(starts, _together(hoister.hoisted, [*starts.values()]), strict=True))

    cutter = _Cutter(hoister, moved.shape[0], stage("update", outputs).stores)
    cutter.rows |= {state_row(n): math.prod(each.shape) for n, each in enumerate(state)}
    cutter.cut()
    lanes, shared = hoister.lanes, hoister.shared
    phases = [[item] for item in cutter.stages]
    phases[0][:0] = [lanes.before, stage("initial state", starts, when=STEP == 1)]
    phases[-1].append(lanes.after)
    return Update(
        tuple(map(_not_empty, phases)),
        tuple(cutter.probes),
        cutter.rows,
        (*lane_rows, *lanes.initial),
        initial,
        _not_empty([shared.before, stage("coefficients", hoister.line), shared.after]),
        (*shared_rows, *shared.initial),
        tuple(hoister.line),
    )


def _not_empty(stages: Sequence[Stage]) -> tuple[Stage, ...]:
    return tuple(item for item in stages if item.stores)


def _shown_in(moved: Elements) -> set[Node]:
    """What cannot stop being finite unless x does too, and so needs no check of its own."""
    shown: set[Node] = set()
    pending = list(moved.nodes)
    while pending:
        if (node := pending.pop()) not in shown:
            shown.add(node)
            pending += node.args[: _PASSES_ON.get(node.op, 0)]
    return shown


def _is_flat(elements: Elements) -> bool:
    return len(set(elements.nodes)) == 1 and elements.nodes[0].op == "constant"


def _finite(elements: Elements) -> bool:
    return all(node.op != "constant" or math.isfinite(node.detail) for node in elements.nodes)


def _together(change: graph.Rewriter, arrays: Sequence[Elements]) -> list[Elements]:
    """Rewrite the nodes of several arrays in one pass."""
    new = iter(change([node for each in arrays for node in each.nodes]))
    return [Elements(each.shape, tuple(next(new) for _ in each.nodes)) for each in arrays]


def _scheduled(rule: Rule, modifiers: Modifiers) -> list[Elements]:
    """The new x and the new state, under the study's schedule."""
    outputs = [rule.moved, *rule.state]
    factor = modifiers.step_factor(lambda name: row(parameter_row(name)))
    if factor is None:
        return outputs
    if rule.scheduled == "x":
        x = rows("x", rule.moved.shape)
        return [(x + factor * (from_elements(rule.moved) - x)).elements, *rule.state]
    sizes = (row(parameter_row(name)) for name in (rule.scheduled, *rule.also_scheduled))
    scaled = {size.node: (size * factor).node for size in sizes}
    return _together(
        lambda nodes: graph.rewrite(nodes, lambda new, old: scaled.get(old, new)), outputs
    )


class _Cutter:
    """Takes a rule's calls of the function out one by one, earliest first."""

    def __init__(self, hoister: Hoister, dim: int, stores: Sequence[Store]) -> None:
        self._hoister, self._dim, self._rest = hoister, dim, list(stores)
        self.stages: list[Stage] = []
        self.probes: list[Probe] = []
        self.rows: dict[str, int] = {}

    def cut(self) -> None:
        while calls := [node for node in self._later() if node.op == "evaluation"]:
            self._take_out([call for call in calls if call.args == calls[0].args], calls[0])
        self.stages.append(Stage("update", tuple(self._rest)))

    def _later(self, enter: graph.Test = lambda _: True) -> list[Node]:
        return graph.ordered((store.value for store in self._rest), enter)

    def _take_out(self, same_inputs: list[Node], first: Node) -> None:
        kind, prefix = first.detail[1], f"probe{len(self.probes)}_"
        calls = [first]
        if kind in ("value", "gradient"):  # one evaluation gives both
            calls = [call for call in same_inputs if call.detail[1] in ("value", "gradient")]
            kind = "gradient" if len(calls) > 1 else kind
        self.probes.append(Probe(kind, prefix))
        own = evaluation_rows(kind, self._dim)
        self.rows |= {prefix + name: length for name, length in own.items()}
        stores = [
            store
            for name, given in zip(own, first.args, strict=False)
            for store in stores_of(prefix + name, graph.pieces_of(given))
        ]
        moved = {call: prefix + _RESULTS[call.detail[1]] for call in calls}
        stores += self._carried(stores, moved)
        self.stages.append(Stage(f"where to find the {kind}", tuple(stores)))

        def read(new: Node, old: Node) -> Node:
            if old.op == "element" and old.args[0] in moved:
                return graph.load(moved[old.args[0]], new.args[1])
            if old not in moved:
                return new
            if old.op not in (*graph.ARRAYS, "evaluation"):
                return graph.load(moved[old])
            return rows(moved[old], old.detail[0]).elements.memory

        values = graph.rewrite([s.value for s in self._rest], read, lambda node: node not in moved)
        self._rest = [s._replace(value=new) for s, new in zip(self._rest, values, strict=True)]

    def _carried(self, stores: Sequence[Store], moved: dict[Node, str]) -> list[Store]:
        """Keep in rows, noted in ``moved``, what later phases would otherwise work out again."""
        worth_keeping = {
            node
            for node in graph.ordered(store.value for store in stores)
            if not (node.loops or node.is_mask or node.uniform or node.op in ("load", "index"))
            and self._hoister.follows_the_point(node)
        }
        carried = []
        for node in self._later(lambda node: node not in worth_keeping and node not in moved):
            if node in worth_keeping:
                moved[node] = name = f"carried{len(self.rows)}"
                is_array = node.op in graph.ARRAYS
                self.rows[name] = node.detail[0] if is_array else 1
                kept = Elements.of(node, node.detail[:1]) if is_array else Elements((), (node,))
                carried += stores_of(name, kept.pieces)
        return carried
