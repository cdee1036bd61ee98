"""Take a batch of runs from their starts to their rows."""

import bisect
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..hashing import noise_keys
from ..stages.outcomes import RUN_COLUMNS
from ..stages.rule import parameter_row
from ..training.watching import FIRST_VALUE, VALIDATION
from .driver import Copy, Steps
from .feeding import Feeder
from .groups import Groups, zeroed
from .native import loader
from .program import Program

Columns: TypeAlias = dict[str, NDArray[Any]]

OUTCOMES = tuple(RUN_COLUMNS)
MEASUREMENTS = tuple(name for name, column in RUN_COLUMNS.items() if column.measured)
# Given among the parameters, under a name that none can have: each run's stream of noise, and
# of minibatches.
DRAW = "noise draw"
_INITIAL = {name: column.initial for name, column in RUN_COLUMNS.items() if column.initial}
_INITIAL["quiet_above"] = math.inf
# Between segments of steps, diverged runs are retired and progress is reported.
_FIRST_SEGMENT, _SEGMENT_GROWTH, _LONGEST_SEGMENT = 24, 5, 4096
_SEGMENT_SECONDS = 0.03
# Moving a run to another lane costs about as much as this many steps.
_SWAP_STEPS = 150


@dataclass(frozen=True)
class Budget:
    """What all runs of a study have in common."""

    steps: int
    tol: float
    warmup: int = 0
    seed: int = 0

    @property
    def tail(self) -> int:
        return -(-self.steps // 20)


@functools.lru_cache(maxsize=64)
def _threshold(dtype: str, success: str, tol: float) -> Any:
    """The largest gap, or squared distance, that is reported as no more than ``tol``."""
    number = np.dtype(dtype).type
    squared = success == "distance"
    with np.errstate(over="ignore"):
        limit = number(tol * tol if squared else tol)
        for _ in range(4):
            limit = np.nextafter(limit, number(math.inf))
    limit = np.fmin(limit, np.finfo(number).max / 2)  # the largest number means "never"
    while float(np.sqrt(limit) if squared else limit) > tol:
        limit = np.nextafter(limit, number(0))
    return limit


class Batch:
    """Runs of one program. A parameter is a number, or for a swept one an array over the runs.

    With minibatches, all the runs must have the same ``DRAW``: see ``by_draw``.
    """

    def __init__(
        self,
        program: Program,
        budget: Budget,
        starts: NDArray[np.float64],
        parameters: Mapping[str, Any],
        passing: bool = False,
    ) -> None:
        self._program, self._budget = program, budget
        self.groups = groups = Groups(program.layout, len(starts), passing)
        self._shared, model = zeroed(program.shared), zeroed(program.layout)
        self.step, self._live = 0, len(starts)
        self._run_in_lane: NDArray[Any] | None = None
        starts = starts + 0.0  # -0.0 and 0.0 are one start
        values = {"x": starts, "threshold": _threshold(program.dtype, program.success, budget.tol)}
        values |= _INITIAL | program.initial
        parameters = {**parameters, "steps": budget.steps, "warmup": budget.warmup}
        draws = parameters.pop(DRAW, 0)
        for name, value in parameters.items():
            values[name if name in ("noise", "clip") else parameter_row(name)] = value
        if "noise" in parameters:
            values["key"] = noise_keys(budget.seed, starts, draws).view(np.float64)
        # Work waits here until its result is needed, so that it takes few passes over memory.
        self._script: list[Copy | Steps] = [groups.all_like(model)]
        for name, value in values.items():
            if name in groups and np.ndim(value):
                self._script.append(groups.given(name, value))
            else:
                (model if name in groups else self._shared)[name] = value
        (draw,) = np.unique(draws) if program.minibatches else (0,)
        self._feeder = Feeder(program.data, program.minibatches, budget.steps, budget.seed, draw)
        if program.minibatches:
            self._script.append(self._feeder.first_value(program.step[0]))
        else:
            self._script.append(self._feeder.once(program.step[-1], 0))
            self._script += [groups.copied(FIRST_VALUE, "value")] if FIRST_VALUE in groups else []

    def _coefficients(self, last: int) -> NDArray[np.float64]:
        """A line for each step from the next one to ``last``."""
        program = self._program
        lines = np.empty((last - self.step, program.line.record.itemsize // 8))
        if program.coefficients:
            self._shared.perform(Steps([program.coefficients], self.step + 1, last, lines))
        return lines

    def _plan(self, last: int, lines: NDArray[np.float64] | None = None) -> None:
        program, before_tail = self._program, self._budget.steps - self._budget.tail
        lines = self._coefficients(last) if lines is None else lines
        if self.step < before_tail < last:
            early, lines = np.split(lines, [before_tail - self.step])
            self._plan(before_tail, early)
        if self.step == before_tail:
            self._script += [self.groups.copied(name, "x") for name in ("previous", "anchor")]
        tail = program.tail if self.step >= before_tail else None
        steps = range(self.step + 1, last + 1)
        if program.fused and not tail:
            self._script.append(Steps(program.step, steps.start, last, lines, program.fused))
        else:
            self._script += self._feeder.steps(program.step, tail, steps, lines)
        self.step = last

    def advance(self, last: int) -> None:
        """Take the live runs to step ``last``."""
        self._plan(last)
        self.groups.perform(*self._script, runs=self._live)
        self._script = []

    def run(self, on_step: Callable[[int], None]) -> Columns:
        steps, length = self._budget.steps, _FIRST_SEGMENT
        while self._live and self.step < steps:
            on_step(self.step)
            affordable = _SEGMENT_SECONDS / (self._live * self._program.seconds_per_step)
            length = max(1, min(length, int(affordable), _LONGEST_SEGMENT))
            self.advance(min(self.step + length, steps))
            self._retire_diverged()
            length *= _SEGMENT_GROWTH
        return self.finish()

    def run_at_once(self) -> Columns:
        self._plan(self._budget.steps)
        return self.finish()

    def watch(self, steps: Sequence[int], row: str, on_step: Callable[[int], None]) -> NDArray[Any]:
        """Each run's ``gap`` or ``value`` at rising ``steps``, shaped (steps, runs).

        The tail kernel adds the gap to a row, so on a cleared row it measures the gap. Of the
        outcomes, only ``end`` and ``diverged_at`` are right afterwards.
        """
        affordable = int(_SEGMENT_SECONDS / (self._live * self._program.seconds_per_step))
        length, seen = max(1, min(affordable, _LONGEST_SEGMENT)), list[NDArray[Any]]()
        clear = self.groups.given("tail_gap", np.zeros(self._live))
        while len(seen) < len(steps):
            on_step(first := self.step)
            lines = self._coefficients(last := min(first + length, steps[-1]))
            for step in steps[len(seen) : bisect.bisect(steps, last)]:
                if step > self.step:
                    self._plan(step, lines[self.step - first : step - first])
                if step not in self._feeder.measured:
                    self._script.append(self._feeder.once(self._program.step[-1], step))
                if row == "gap":
                    self._script += [clear, Steps([self._program.tail], step, step)]
                copy, values = self.groups.taken("tail_gap" if row == "gap" else row)
                self._script.append(copy)
                seen.append(values[0])
            if last > self.step:
                self._plan(last, lines[self.step - first :])
            self.groups.perform(*self._script)
            self._script = []
        return np.array(seen, float)

    def _retire_diverged(self) -> None:
        """Move live runs to the front, when the steps saved outweigh the moves."""
        left = self._budget.steps - self.step
        if not left:
            return
        dead = np.isnan(self.groups["quiet_up_to"][0, : self._live])
        live = self._live - int(np.count_nonzero(dead))
        holes = np.flatnonzero(dead[:live])
        if (self._live - live) * left <= len(holes) * _SWAP_STEPS:
            return
        if len(holes):
            strays = live + np.flatnonzero(~dead[live:])
            self.groups.swap(holes, strays)
            if self._run_in_lane is None:
                self._run_in_lane = np.arange(self.groups.size)
            runs = self._run_in_lane
            runs[holes], runs[strays] = runs[strays], runs[holes]
        self._live = live

    def finish(self) -> Columns:
        program, steps, names = self._program, self._budget.steps, [*OUTCOMES]
        tail = self._feeder.measured_in(range(steps - self._budget.tail + 1, steps + 1))
        finish = [Steps([program.finish], steps, steps, np.array([[len(tail), tail[0]]], float))]
        if program.validation:
            finish.append(self._feeder.once(program.validation, steps))
            names.append(VALIDATION)
        copies, taken = zip(*map(self.groups.taken, ("x", *names)), strict=True)
        self.groups.perform(*self._script, *finish, *copies)
        columns = {name: rows[0] for name, rows in zip(names, taken[1:], strict=True)}
        columns["end"] = taken[0]
        if self._run_in_lane is not None:
            lane_of_run = np.empty_like(self._run_in_lane)
            lane_of_run[self._run_in_lane] = np.arange(self.groups.size)
            columns = {name: column.take(lane_of_run, axis=-1) for name, column in columns.items()}
        return {
            name: column.astype(np.int8 if name == "status" else np.float64, copy=False)
            for name, column in columns.items()
        }


def by_draw(
    program: Program,
    starts: NDArray[np.float64],
    parameters: Mapping[str, Any],
    compute: Callable[[NDArray[np.float64], Mapping[str, Any]], Columns],
) -> Columns:
    """Compute apart the runs that meet other minibatches. Runs lie along a column's last axis."""
    draws = parameters.get(DRAW, 0)
    if not program.minibatches or not np.ptp(draws):
        return compute(starts, parameters)
    order = np.argsort(draws, kind="stable")
    pieces = [
        compute(starts[runs], {n: v[runs] if np.ndim(v) else v for n, v in parameters.items()})
        for runs in np.split(order, np.flatnonzero(np.diff(draws[order])) + 1)
    ]
    back = np.argsort(order)
    return {name: np.concatenate([p[name] for p in pieces], -1)[..., back] for name in pieces[0]}


def outcomes_of(
    program: Program,
    budget: Budget,
    starts: NDArray[np.float64],
    parameters: Mapping[str, Any],
    on_step: Callable[[int], None] = lambda _: None,
) -> Columns:
    """Take every step. Returns ``OUTCOMES``, and ``end`` shaped (dim, runs).

    ``on_step`` hears of the progress many times a second, and may raise to stop it.
    """
    for source in program.sources:
        loader.address(source.text, lambda: on_step(0))
    done = 0

    def compute(own: NDArray[np.float64], values: Mapping[str, Any]) -> Columns:
        nonlocal done
        before, done = done * budget.steps, done + len(own)

        def report(step: int) -> None:
            on_step((before + step * len(own)) // len(starts))

        seconds = len(own) * budget.steps * program.seconds_per_step
        if budget.steps > _SWAP_STEPS or seconds > _SEGMENT_SECONDS:
            return Batch(program, budget, own, values).run(report)
        report(0)
        return Batch(program, budget, own, values, passing=True).run_at_once()

    return by_draw(program, starts, parameters, compute)


def watched(
    program: Program,
    budget: Budget,
    starts: NDArray[np.float64],
    parameters: Mapping[str, Any],
    steps: Sequence[int],
    row: str,
    on_step: Callable[[int], None] = lambda _: None,
) -> Columns:
    """``seen``, from ``Batch.watch``, and ``diverged_at``. The last of the steps ends the runs."""

    def compute(own: NDArray[np.float64], values: Mapping[str, Any]) -> Columns:
        batch = Batch(program, budget, own, values)
        seen = batch.watch(steps, row, on_step)
        return {"seen": seen, "diverged_at": batch.finish()["diverged_at"]}

    return by_draw(program, starts, parameters, compute)
