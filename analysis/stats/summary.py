"""The statistics of each setting. Diverged runs count as infinitely bad and are never dropped."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .copies import Copies
from .quantiles import SpilledColumn, quantile

Columns = dict[str, NDArray[Any]]

# A setting whose success rate may be below this ranks as if it had no success.
FLUKE_RATE = 0.01
NEAR_FACTOR = 10
_OF_SUCCESS = ("success_rate", "success_low", "success_high", "near_rate", "hit_rate", "ert")
_Z95 = 1.959963984540054


def wilson_interval(successes: ArrayLike, runs: ArrayLike) -> tuple[Any, Any]:
    """The 95% Wilson score interval of a rate."""
    successes, runs = np.asarray(successes, float), np.asarray(runs, float)
    centre = successes + _Z95**2 / 2
    half = _Z95 * np.sqrt(successes * (runs - successes) / runs + _Z95**2 / 4)
    low = np.where(successes == 0, 0.0, (centre - half) / (runs + _Z95**2))
    high = np.where(successes == runs, 1.0, (centre + half) / (runs + _Z95**2))
    return low[()], high[()]


def share_interval(count: ArrayLike, runs: ArrayLike, worth: ArrayLike) -> tuple[Any, Any]:
    """The interval of ``count`` in ``runs`` that are ``worth`` so many independent ones."""
    scaled = np.where(np.equal(worth, runs), count, np.divide(count, runs) * worth)
    return wilson_interval(scaled, worth)


@dataclass(frozen=True)
class Tally:
    """Counts and sorted outcomes, a row for each setting, of some or all of its starts."""

    counts: Columns
    ordered: Columns
    by_run: Columns = field(default_factory=dict)  # unsorted, where runs share starts


def tally(
    runs: Mapping[str, NDArray[Any]], settings: int, success: str, tol: float, copied: bool = False
) -> Tally:
    """Tally runs ordered by setting, each setting having the same number of starts."""

    def by_setting(column: NDArray[Any]) -> NDArray[Any]:
        return column.reshape(settings, -1)

    converged = ~np.isnan(runs["settled"])
    near = (runs[f"tail_max_{success}"] <= NEAR_FACTOR * tol) & (runs["tail_max_gap"] < np.inf)
    summed = {
        "converged": converged,
        "near": near,
        "hit": ~np.isnan(runs["first_hit"]),
        "diverged": ~np.isnan(runs["diverged_at"]),
        "undefined": runs["diverged_at"] == 0,
        "outside": np.isnan(runs["diverged_at"]) & (runs["gap"] == np.inf),
        "settled": np.where(converged, runs["settled"], 0.0),
    }
    counts = {name: by_setting(column).sum(axis=1) for name, column in summed.items()}
    counts["runs"] = np.full(settings, len(converged) // settings)
    outcomes = {"settled": np.where(converged, runs["settled"], np.inf)}
    by_value = "tail_value" in runs and not np.isnan(runs["tail_value"][0])
    if by_value:
        outcomes["tail_value"] = runs["tail_value"]
    if by_value or np.isnan(tol):  # no minimum, so only values can be compared
        outcomes["value"] = np.where(summed["diverged"], np.inf, runs["value"])
    else:
        outcomes |= {name: runs[name] for name in ("gap", "tail_gap")}
    if "validation_loss" in runs and not np.isnan(runs["validation_loss"][0]):
        outcomes["validation_loss"] = runs["validation_loss"]
    if not np.isnan(runs["distance"][0]):  # a valley of minima has none
        outcomes["distance"] = runs["distance"]
    ordered = {name: by_setting(column) for name, column in outcomes.items()}
    if len(converged) > settings:
        ordered = {name: np.sort(column, axis=1) for name, column in ordered.items()}
    return Tally(counts, ordered, {"converged": by_setting(converged)} if copied else {})


def summarise(
    whole: Tally, steps: int, copies: Copies | None = None, cost: ArrayLike = 1
) -> Columns:
    """Summary columns for settings whose starts are all in the tally.

    ``cost`` is the evaluations in a step, for all settings or for each.
    """

    def order_statistics(column: NDArray[Any]) -> Callable[[NDArray[Any]], NDArray[Any]]:
        if column.shape[1] == 1:
            return lambda _: column[:, 0]
        return lambda ranks: column[np.arange(len(column)), ranks]

    lookups = {name: order_statistics(column) for name, column in whole.ordered.items()}
    worth = copies.effective_runs(whole.by_run["converged"]) if copies else whole.counts["runs"]
    return _statistics(whole.counts, lookups, steps, worth, cost)


class PooledTally:
    """One setting whose starts arrive in pieces. Memory stays small and quantiles stay exact."""

    def __init__(self) -> None:
        self._counts: Columns = {}
        self._columns: dict[str, SpilledColumn] = {}
        self._converged: list[NDArray[Any]] = []

    def add(self, piece: Tally) -> None:
        self._converged += piece.by_run.values()
        for name, count in piece.counts.items():
            self._counts[name] = self._counts.get(name, 0) + count
        for name, column in piece.ordered.items():
            if name not in self._columns:
                self._columns[name] = SpilledColumn()
            self._columns[name].add(column[0])

    def summarise(self, steps: int, copies: Copies | None = None, cost: int = 1) -> Columns:
        worth = (
            copies.effective_runs(np.hstack(self._converged)) if copies else self._counts["runs"]
        )
        try:
            lookups = {name: column.at for name, column in self._columns.items()}
            return _statistics(self._counts, lookups, steps, worth, cost)
        finally:
            for column in self._columns.values():
                column.close()


def _statistics(
    counts: Columns,
    lookups: Mapping[str, Callable[[NDArray[Any]], NDArray[Any]]],
    steps: int,
    worth: NDArray[Any],
    cost: ArrayLike,
) -> Columns:
    runs, converged = counts["runs"], counts["converged"]
    low, high = share_interval(converged, runs, worth)
    solved = converged > 0
    costs = np.full(len(runs), cost, float)
    spent = (counts["settled"] + (runs - converged) * float(steps)) * costs
    settled = np.where(solved, quantile(lookups["settled"], np.maximum(converged, 1), 0.5), np.nan)

    def over_all(name: str, share: float) -> NDArray[Any]:
        if name not in lookups:
            return np.full(len(runs), np.nan)
        return quantile(lookups[name], runs[:1], share)

    columns = {
        "runs": runs,
        "success_rate": converged / runs,
        "success_low": low,
        "success_high": high,
        "near_rate": counts["near"] / runs,
        "hit_rate": counts["hit"] / runs,
        "diverged_rate": counts["diverged"] / runs,
        "median_steps": settled,
        "evaluations_per_step": costs,
        "median_evaluations": settled * costs,
        "ert": np.where(solved, spent / np.maximum(converged, 1), np.inf),
        "median_gap": over_all("gap", 0.5),
        "median_tail_gap": over_all("tail_gap", 0.5),
        "p90_tail_gap": over_all("tail_gap", 0.9),
        "median_distance": over_all("distance", 0.5),
        "min_gap": over_all("gap", 0.0),
        "outside_rate": counts["outside"] / runs,
        "undefined_rate": counts["undefined"] / runs,
    }
    if "value" in lookups:
        columns["median_value"] = over_all("value", 0.5)
    if "validation_loss" in lookups:
        columns["median_validation_loss"] = over_all("validation_loss", 0.5)
        columns["p90_validation_loss"] = over_all("validation_loss", 0.9)
    if "tail_value" in lookups:  # with nothing to reach, a rate of 0 would be a false failure
        columns |= {name: np.full(len(runs), np.nan) for name in _OF_SUCCESS}
        columns["median_tail_value"] = over_all("tail_value", 0.5)
        columns["p90_tail_value"] = over_all("tail_value", 0.9)
    return columns


def cost_of(summary: Mapping[str, Any]) -> str:
    """The column for what a success costs. Results without evaluations took one a step."""
    return "median_evaluations" if "median_evaluations" in summary else "median_steps"


def tail_of(summary: Mapping[str, Any]) -> str:
    """What one function's settings are ranked by where they do not succeed."""

    def has(name: str) -> bool:
        return f"p90_{name}" in summary and not np.isnan(summary[f"p90_{name}"]).all()

    if not has("tail_value"):
        return "tail_gap"
    return "validation_loss" if has("validation_loss") else "tail_value"
