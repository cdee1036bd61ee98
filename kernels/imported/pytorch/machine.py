"""From single steps to a rule: find what an optimizer's state is, by stepping until nothing is new.

The *form* of the state is all but its numbers: which keys exist, its flags and its strings. Adam
has one form from its first step on. SWATS has another once it turns to SGD, so the rule keeps the
form's number as state. Each number is taken to be *fixed* until a step changes it; then to be a
*counter*, which becomes k; and failing that it is the rule's state.
"""

import math
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from ...errors import InputError
from ...trace import graph
from ...trace.branches import TooManyPaths, explore
from ...trace.elements import Elements
from ...trace.graph import Node
from ...trace.symbols import rows
from .joining import (
    Outputs,
    depends_only_on,
    in_one_form,
    is_setting,
    join,
    number,
    shifted_step,
    step_offset,
)
from .notes import NOTES, fails_too, is_translated, located, place
from .snapshot import Leaf, Leaves, Snapshot, describe
from .steps import Outcome, Stepper

MAX_FORMS = 16
MAX_RUNS = 4000  # of one path each, for a whole translation
FORM = Leaf((("form", None),), ())


@dataclass(frozen=True)
class Counter:
    """A number that is k + offset when step k begins."""

    offset: int


@dataclass(frozen=True)
class Failure:
    error: InputError
    constructing: bool
    checks: int = 0  # the constructor's checks that it got past


@dataclass(frozen=True)
class Branch:
    condition: Node
    chosen: "Tree"
    other: "Tree"


Tree: TypeAlias = Branch | Outcome | Failure
# What is known of a leaf: its fixed value, that it counts, or None for state.
Kind: TypeAlias = Elements | Counter | None


@dataclass(frozen=True)
class Machine:
    """A step's outputs, by Leaf, ("x", array) and ("point", call), in terms of rows."""

    outputs: Outputs
    initial: Outputs
    counters: Mapping[Leaf, int]


def state_row(leaf: Leaf) -> str:
    return f"state {leaf}"


def build_machine(stepper: Stepper) -> Machine:
    runs = iter(range(MAX_RUNS))

    def assuming(assumed: Mapping[Node, bool]) -> Machine:
        try:
            return _Analysis(stepper, assumed, runs).machine()
        except _SettingDecides as split:
            condition = split.condition
        a, b = (assuming({**assumed, condition: side}) for side in (True, False))
        outputs = join(condition, *_completed(a.outputs, b.outputs))
        return Machine(outputs, join(condition, a.initial, b.initial), {**a.counters, **b.counters})

    return assuming({})


class _SettingDecides(Exception):
    """The form depends on a setting, as SGD's does on momentum != 0. Take each side by itself."""

    def __init__(self, condition: Node) -> None:
        self.condition = condition


def _ends(tree: Tree) -> Iterator[Outcome | Failure]:
    if isinstance(tree, Branch):
        yield from _ends(tree.chosen)
        yield from _ends(tree.other)
    else:
        yield tree


def _outcomes(tree: Tree) -> list[Outcome]:
    return [end for end in _ends(tree) if isinstance(end, Outcome)]


def _branch(condition: Node, chosen: Tree, other: Tree) -> Tree:
    if isinstance(chosen, Failure) and isinstance(other, Failure) and chosen.constructing:
        furthest = max(chosen, other, key=lambda end: (not end.constructing, end.checks))
        return replace(furthest, checks=furthest.checks + 1)
    for side, rest in ((chosen, other), (other, chosen)):
        if isinstance(side, Failure) and side.constructing:
            return rest  # the constructor's own checks are made on each real setting
    if is_setting(condition):
        first, second = ({end.after.key for end in _outcomes(side)} for side in (chosen, other))
        if first and second and first != second:
            raise _SettingDecides(condition)
    return Branch(condition, chosen, other)


def _folded(tree: Tree, outputs: Callable[[Outcome], Outputs], failed: Outputs) -> Outputs:
    if isinstance(tree, Branch):
        sides = (_folded(side, outputs, failed) for side in (tree.chosen, tree.other))
        return join(tree.condition, *sides)
    return outputs(tree) if isinstance(tree, Outcome) else failed


def _completed(*sides: Outputs) -> list[Outputs]:
    """State that a side does not have is 0 there, for a stray NaN would count as divergence."""
    zeros = {key: number(0, key.shape) for side in sides for key in side if isinstance(key, Leaf)}
    return [zeros | side for side in sides]


class _Analysis:
    def __init__(self, stepper: Stepper, assumed: Mapping[Node, bool], runs: Iterator[int]) -> None:
        self._stepper, self._assumed, self._runs = stepper, assumed, runs
        self._forms: dict[Hashable, Snapshot] = {}
        self._kinds: dict[Leaf, Kind] = {}
        self._trees: dict[Hashable, Tree] = {}  # any step but the first, from each form

    def machine(self) -> Machine:
        first = self._explored(self._stepper.first)
        known = None
        self._learn(first, 1)
        while known != (known := (len(self._forms), dict(self._kinds))):
            forms = list(self._forms.values())
            for form in forms:  # new ones are appended
                later = self._later(form, {}, None)
                self._learn(later, None)
                self._trees[form.key] = later
                forms += list(self._forms.values())[len(forms) :]
            self._learn(first, 1)
        self._check_nothing_else_changed()
        outputs: Outputs = {}
        for count, key in enumerate(self._forms):
            chosen = graph.apply("equal", graph.load(state_row(FORM)), graph.constant(count))
            outputs = join(chosen, self._outputs(self._trees[key]), outputs)
        counters = {k: v.offset for k, v in self._kinds.items() if isinstance(v, Counter)}
        return Machine(*self._with_first_step(outputs, first), counters)

    def _with_first_step(self, outputs: Outputs, first: Tree) -> tuple[Outputs, Outputs]:
        """From the right initial state, step 1 is mostly like any other. Else it branches."""
        initial: Leaves = {FORM: number(0)}
        for outcome in _outcomes(first):
            for leaf, value in (outcome.after.first | outcome.constructed).items():
                if self._kinds.get(leaf, 0) is None and depends_only_on(value, "x", "g"):
                    initial.setdefault(leaf, value)
        wanted = self._outputs(first)
        initial = _completed(initial, {k: v for k, v in outputs.items() if isinstance(k, Leaf)})[0]
        try:
            got = self._outputs(self._later(next(iter(self._forms.values())), initial, 1))
        except (InputError, _SettingDecides, KeyError):  # no run is ever in that state
            NOTES.get().refusal, got = None, {}
        differing = {key: value for key, value in wanted.items() if got.get(key) != value}
        is_first = graph.apply("equal", graph.node("step"), graph.constant(1))
        return join(is_first, differing, outputs), initial

    def _explored(self, step: Callable[[], Outcome]) -> Tree:
        def path() -> Tree:
            try:
                if next(self._runs, None) is None:
                    raise TooManyPaths
                end: Outcome | Failure = step()
            except Exception as error:
                if NOTES.get().refusal or not fails_too(error):
                    raise NOTES.get().refusal or located(error) from error
                end = Failure(located(error), self._stepper.constructing)
            if refusal := NOTES.get().refusal:
                raise refusal
            return end

        tree = explore(path, _branch, self._assumed)
        if not _outcomes(tree) and not self._forms and not self._assumed:
            raise next(end.error for end in _ends(tree) if isinstance(end, Failure))
        return tree

    def _later(self, form: Snapshot, state: Leaves, k: int | None) -> Tree:
        """Step k, or any step, from a form."""
        leaves = {leaf: self._value(leaf, k) or state.get(leaf) for leaf in form.leaves}
        given = {a: v or rows(state_row(a), a.shape).elements for a, v in leaves.items()}
        return self._explored(lambda: self._stepper.later(form, given))

    def _value(self, leaf: Leaf, k: int | None, ahead: int = 0) -> Elements | None:
        """What a leaf holds when step k + ahead begins, unless it is state."""
        kind = self._kinds[leaf]
        if not isinstance(kind, Counter):
            return kind
        if k is not None:
            return number(k + ahead + kind.offset, leaf.shape)
        return Elements(leaf.shape, (shifted_step(ahead + kind.offset),))

    def _learn(self, tree: Tree, k: int | None) -> None:
        for outcome in _outcomes(tree):
            self._forms.setdefault(outcome.after.key, outcome.after)
            if len(self._forms) > MAX_FORMS:
                raise self._growing()
        for leaf, found in _folded(tree, lambda end: end.after.leaves, {}).items():
            value = Elements(found.shape, tuple(map(in_one_form, found.nodes)))
            if leaf not in self._kinds:
                self._kinds[leaf] = _first_guess(value)
            elif self._value(leaf, k, ahead=1) not in (None, value):
                self._kinds[leaf] = _next_guess(self._kinds[leaf], value)

    def _outputs(self, tree: Tree) -> Outputs:
        state = {leaf: number(0, leaf.shape) for leaf, kind in self._kinds.items() if kind is None}

        def outputs(end: Outcome) -> Outputs:
            return {
                **state,
                **{leaf: value for leaf, value in end.after.leaves.items() if leaf in state},
                FORM: number(list(self._forms).index(end.after.key)),
                **{("x", n): value for n, value in enumerate(end.moved)},
                **{("point", n): value for n, value in enumerate(end.points)},
            }

        failed = {("x", n): number(math.nan, s) for n, s in enumerate(self._stepper.shapes)}
        return _folded(tree, outputs, failed)

    def _check_nothing_else_changed(self) -> None:
        own = {key: v for form in self._forms.values() for key, v in form.objects.items()}
        if name := self._stepper.shadow.changed(own):
            fresh = Stepper(self._stepper.original, self._stepper.shapes)
            where = self._line(fresh.first, lambda: fresh.shadow.changed({}) == name)
            raise InputError(
                f"{where}it changes {name}, which all optimizers of its class share. Keep what "
                "changes on the optimizer itself."
            )

    def _growing(self) -> InputError:
        *_, before, last = self._forms.values()
        changed = [path for path, form in last.form.items() if before.form.get(path) != form]
        optimizer = last.restore({})[1]

        def has_grown() -> bool:
            new = self._stepper.snapshot(optimizer).form.keys() - last.form.keys()
            return any(path[0] != ("item", 0) for path in new)  # which is the parameters' gradients

        where = self._line(lambda: self._stepper.later(last, {}), has_grown)
        return InputError(
            f"{where}{describe(changed[0][:-1] if changed else ())} keeps changing in form, as a "
            f"list that grows does. It takes more than {MAX_FORMS} forms, which is the limit."
        )

    def _line(self, step: Callable[[], Outcome], happened: Callable[[], bool]) -> str:
        """Step once more, and name the line after which something has first happened."""
        lines: list[tuple[str, int]] = []
        found: list[str] = []

        def watch(frame: Any, *_: Any) -> Any:
            if found or not is_translated(frame):
                return None
            if lines and happened():
                found.append(f"{place(*lines[-1])}: ")
            lines.append((frame.f_code.co_filename, frame.f_lineno))
            return watch

        tracer = sys.gettrace()
        sys.settrace(watch)
        try:
            self._explored(step)
        finally:
            sys.settrace(tracer)
        return "".join(found)


def _first_guess(value: Elements) -> Kind:
    if all(map(is_setting, value.nodes)):
        return value
    offset = step_offset(value.nodes[0]) if math.prod(value.shape) == 1 else None
    return None if offset is None else Counter(offset - 1)


def _next_guess(kind: Kind, value: Elements) -> Kind:
    """For a leaf that step 2 took from what ``kind`` says to ``value``."""
    if not isinstance(kind, Elements) or math.prod(value.shape) != 1:
        return None
    before, after = kind.nodes[0], value.nodes[0]
    counts = before.op == "constant" and before.detail.is_integer()
    return Counter(int(before.detail) - 2) if counts and after.equals(before.detail + 1) else None
