"""The stages that watch a run: at every step, in the tail, and at the end.

A run's record changes only when it crosses the success threshold or stops being finite. So each
step only checks that the run is still in its quiet interval, which is NaN once it has diverged.
``poison`` is 0 while the optimizer's state is finite. Distances stay squared until the end.
"""

import functools
import math
import operator

import numpy as np

from ..definitions import Value
from ..trace import graph
from ..trace.graph import Node
from ..trace.symbols import Array, Scalar, operation, row, rows, symbol
from .stage import STEP, Stage, stage
from .target import Point, Target

STATUSES = ("diverged", "converged", "stalled", "oscillating", "moving")
BROKEN = row("quiet_up_to") != row("quiet_up_to")

_ESCAPE_WIDTHS = 100
_AT_REST_WIDTHS = 1e-5
_OSCILLATING_SHARE = 0.1
_BASIN_DIAGONALS = 0.01
# How far below f* rounding can put a value: as a share of the resolution, and in last places.
_ROUNDING, _LAST_PLACES = {"float64": 1e-6, "float32": 0.1}, 4


def poisoned(poison: Value, *values: Value) -> Value:
    """NaN if any element of the values is not finite, else ``poison``; one instruction each."""
    zero = graph.constant(0)
    chains: dict[frozenset[Node], Node] = {frozenset(): symbol(poison).node}
    for node in (node for value in values for node in symbol(value).elements.nodes):
        chains[node.loops] = graph.apply("fma", node, zero, chains.get(node.loops, zero))
    sums = (Scalar(graph.reduce("add", loops, chain)) for loops, chain in chains.items())
    return functools.reduce(operator.add, sums)


def _lower(new: Value, old: Value) -> Value:
    return np.where(new < old, new, old)


def _higher(new: Value, old: Value) -> Value:
    return np.where(new > old, new, old)


def _squared_distances(x: Array, points: tuple[Point, ...]) -> Value:
    """A vector with an element for each point."""
    return np.sum((x - np.array(points)) ** 2, axis=1)


class Watcher:
    """Builds the stages for one function's target."""

    def __init__(self, target: Target, dtype: str) -> None:
        self._target, self._dtype = target, dtype
        self._x = rows("x", len(target.domain))
        self._low, self._high = np.array(target.domain).T

    def _inside(self) -> Value:
        inside = (self._x >= self._low) & (self._x <= self._high)
        return np.min(inside) > 0 if inside.rolled else functools.reduce(np.logical_and, inside)

    def _slack(self) -> float:
        minimum, resolution = self._target.minimum or 0.0, self._target.resolution
        if resolution is None:
            return math.inf if self._target.holds != "unknown" else 0.0
        last_place = float(np.finfo(self._dtype).eps) * abs(minimum)
        return max(_ROUNDING[self._dtype] * resolution, _LAST_PLACES * last_place)

    def _plain_gap(self) -> Value:
        return row("value") - (math.nan if self._target.minimum is None else self._target.minimum)

    def _raw_gap(self, outside: float = math.inf) -> Value:
        """Infinite outside the domain, where the minimum does not hold there."""
        target, gap = self._target, self._plain_gap()
        if target.holds == "everywhere" or target.minimum is None:
            return gap
        counts = self._inside()
        if target.holds == "unknown":
            counts = counts | (gap >= -self._slack())
        return np.where(counts, gap, outside)

    def _without_rounding(self, gap: Value) -> Value:
        return np.where((gap <= 0) & (gap > -self._slack()), 0.0, gap)

    def _squared_distance(self) -> Value:
        minimisers = self._target.minima[: self._target.global_count]
        if not (minimisers and self._target.isolated):
            return symbol(math.nan)
        squares = _squared_distances(self._x, minimisers)
        return np.min(squares) if squares.rolled else functools.reduce(_lower, squares)

    def _measure(self, gap: Value) -> Value:
        """What the threshold bounds, if the run is finite; otherwise NaN or infinite."""
        x, target, far = self._x, self._target, float(np.finfo(self._dtype).max)
        if target.minimum is None:
            measure = poisoned(far, x)
        elif target.success == "gap":
            measure = poisoned(gap, x)
        elif target.holds == "inside":
            measure = poisoned(np.where(self._inside(), self._squared_distance(), far), x)
        else:
            measure = self._squared_distance()
        return poisoned(measure + row("poison"), row("value"))

    def every_step(self) -> tuple[Stage, ...]:
        far, threshold, was_alive = float(np.finfo(self._dtype).max), row("threshold"), ~BROKEN
        measure = glance = self._measure(self._raw_gap(outside=far))
        best = lowest = _lower(self._raw_gap(), row("best_gap"))
        usual: Value = True
        if self._target.holds == "unknown" and self._target.minimum is not None:
            # The domain matters only below the minimum, so that case is left to the rare branch.
            gap = self._plain_gap()
            glance, usual = self._measure(gap), gap >= -self._slack()
            best = np.where(usual & (gap < row("best_gap")), gap, row("best_gap"))
        quiet = usual & (glance > row("quiet_above")) & (glance <= row("quiet_up_to"))
        alive = was_alive & (poisoned(row("poison"), row("value"), self._x) == 0)
        dies, within = was_alive & ~alive, alive & (measure <= threshold)
        events = {
            "best_gap": lowest,
            "quiet_above": np.where(within, -math.inf, threshold),
            "quiet_up_to": np.where(alive, np.where(within, threshold, far), math.nan),
            "first_hit": np.where(within, _lower(STEP, row("first_hit")), row("first_hit")),
            "settled": np.where(within, _lower(STEP, row("settled")), math.inf),
            "diverged_at": np.where(dies, STEP, row("diverged_at")),
            **{
                f"frozen_{name}": np.where(dies, now, frozen)
                for name, (now, frozen) in self._freezable().items()
            },
        }
        return (
            stage("a run crossed the threshold, or diverged", events, when=was_alive & ~quiet),
            stage("best gap", {"best_gap": best}),
        )

    def _freezable(self) -> dict[str, tuple[Value, Value]]:
        scalars = {name: (row(name), row(f"frozen_{name}")) for name in ("value", "best_gap")}
        return {"x": (self._x, rows("frozen_x", self._x.size)), **scalars}

    def thaw(self) -> Stage:
        """Put a diverged run back where it diverged: its lane has gone on computing since."""
        pairs = self._freezable().items()
        return stage("restore", {name: np.where(BROKEN, kept, now) for name, (now, kept) in pairs})

    def tail_step(self) -> Stage:
        """With no minimum to measure from, the row ``tail_gap`` sums the value itself."""
        gap = self._without_rounding(self._raw_gap())
        gap = row("value") if self._target.ranked_by_value else gap
        move = np.linalg.norm(self._x - rows("previous", self._x.size))
        return stage(
            "tail statistics",
            {
                "tail_gap": row("tail_gap") + operation("widen", gap),
                "tail_max_gap": _higher(gap, row("tail_max_gap")),
                "tail_max_distance": _higher(self._squared_distance(), row("tail_max_distance")),
                "path": row("path") + operation("widen", move),
                "previous": self._x,
            },
        )

    def position(self) -> Stage:
        """Gap and distance where each run now is."""
        gap, distance = self._without_rounding(self._raw_gap()), np.sqrt(self._squared_distance())
        return stage("gap and distance", {"gap": gap, "distance": distance})

    def _escaped(self) -> Value:
        x: Value = self._x
        low, high = np.array(self._target.escape_box or self._target.domain).T
        return np.linalg.norm(x - np.clip(x, low, high)) > _ESCAPE_WIDTHS * (high - low).max()

    def last_step(self) -> Stage:
        """The runs table's columns. The line has the tail's first measured step, and how many."""
        x: Value = self._x
        tail, widths = row("tail_length"), self._high - self._low
        diverged = BROKEN | self._escaped()
        converged = ~diverged & (row("settled") <= row("tail_start"))
        net_move = np.linalg.norm(x - rows("anchor", x.size))
        conditions = (
            diverged,
            converged,
            row("path") < _AT_REST_WIDTHS * widths.max(),
            net_move < _OSCILLATING_SHARE * row("path"),
        )
        status: Value = len(conditions)
        for code in reversed(range(len(conditions))):
            status = np.where(conditions[code], code, status)
        outcomes = {
            "gap": row("gap"),
            "distance": row("distance"),
            "tail_gap": row("tail_gap") / tail,
            "tail_max_gap": row("tail_max_gap"),
            "tail_max_distance": np.sqrt(row("tail_max_distance")),
        }
        outcomes = {name: np.where(diverged, math.inf, value) for name, value in outcomes.items()}
        outcomes["best_gap"] = self._without_rounding(row("best_gap"))
        if self._target.minimum is None:
            kept = ("tail_gap",) if self._target.bounded else ()
            outcomes |= {name: math.nan for name in outcomes if name not in kept}
        elif not self._target.isolated:
            outcomes |= dict.fromkeys(("distance", "tail_max_distance"), math.nan)
        return stage(
            "outcome",
            {
                **outcomes,
                "first_hit": np.where(row("first_hit") < math.inf, row("first_hit"), math.nan),
                "settled": np.where(converged, row("settled"), math.nan),
                "diverged_at": np.where(
                    BROKEN, row("diverged_at"), np.where(diverged, STEP, math.nan)
                ),
                "basin": np.where(diverged, math.nan, self._basin(float(np.linalg.norm(widths)))),
                "status": status,
            },
        )

    def _basin(self, diagonal: float) -> Value:
        minima = self._target.minima
        if not (minima and self._target.isolated):
            return math.nan
        squares = _squared_distances(self._x, minima)
        nearest = np.min(squares)
        index = np.min(np.where(squares == nearest, np.arange(len(minima)), math.inf))
        return np.where(nearest <= (_BASIN_DIAGONALS * diagonal) ** 2, index, math.nan)
