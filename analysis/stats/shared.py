"""One setting over several functions: a score that has no units, and the order that it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..columns import columns_with
from .summary import FLUKE_RATE, Columns, tail_of
from .tuned import APART, DEFAULT, TUNED, deciding, is_rate, rank_by

_COSTS, _HIGHER_IS_BETTER = columns_with(of_successes=True), columns_with(higher_is_better=True)
_LEAST_SHARE = 1e-16  # of the gap at the start: anything smaller is rounding
_SCORE_LUCK, _TAIL = 0.02, 0.025  # searches from different seeds end this far apart


@dataclass(frozen=True)
class Span:
    """A summary column on one function, from not moving to the best that tuning apart found."""

    column: str
    start: float
    best: float

    @classmethod
    def of(cls, column: str, still: Mapping[str, Any], winners: Mapping[str, Any]) -> "Span":
        start = float(np.ravel(still[column])[0])
        if is_rate(column):
            start = float(column not in _HIGHER_IS_BETTER)
        return cls(column, start, float(winners[column][rank_by(winners, column).argmin()]))

    def share(self, figures: Mapping[str, Any]) -> Any:
        """Of the way along it, from 0 to 1. Gaps and distances count in powers of ten."""
        start: Any = self.start
        best: Any = self.best
        values = np.asarray(figures[self.column], float)
        with np.errstate(all="ignore"):
            if self.column in _COSTS:  # not moving never arrives
                return np.nan_to_num(np.maximum(best, 1) / np.maximum(values, 1), nan=0).clip(0, 1)
            if self.column in _HIGHER_IS_BETTER:
                values, start, best = -values, -start, -best
            elif self.column.endswith(("_gap", "_distance")):
                least = max(_LEAST_SHARE * start if start < np.inf else 0, np.finfo(float).tiny)
                values, start, best = (np.log(np.maximum(v, least)) for v in (values, start, best))
            if not 0 < start - best < np.inf:  # there is no way to go, so it is kept or lost
                return np.where(np.isfinite(values) & (values <= start), 1.0, 0.0)
            return np.nan_to_num((start - values) / (start - best), nan=0).clip(0, 1)


@dataclass(frozen=True)
class Yardstick:
    """How settings are scored on one function."""

    deciding: Span
    tail: Span  # for settings that are level in all else, as when none of them succeeds
    never: float | None  # the evaluations charged for no success; None if nothing solves it

    @classmethod
    def of(cls, still: Columns, winners: Columns, steps: int, by: str | None) -> "Yardstick":
        top = {name: column[rank_by(winners, None).argmin()] for name, column in winners.items()}
        never = 2.0 * steps * winners["evaluations_per_step"].max()
        return cls(
            Span.of(deciding(top, by)[0], still, winners),
            Span.of(f"p90_{tail_of(winners)}", still, winners),
            never if top["success_low"] >= FLUKE_RATE else None,
        )

    def scored(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(score=self.deciding.share(rows), scored_by=self.deciding.column)

    def slowness(self, figures: Mapping[str, Any]) -> Any:
        evaluations = np.asarray(figures["median_evaluations"], float)
        if self.never is None:
            return np.zeros_like(evaluations)
        return np.log(np.nan_to_num(evaluations, nan=self.never).clip(1, self.never))


def over_functions(yardsticks: Sequence[Yardstick], figures: Sequence[Any]) -> Columns:
    """Means over the functions, from the same settings' summary columns on each."""
    pairs = list(zip(yardsticks, figures, strict=True))
    columns = {
        "score": [stick.deciding.share(own) for stick, own in pairs],
        "slowness": [stick.slowness(own) for stick, own in pairs],
        "progress": [stick.tail.share(own) for stick, own in pairs],
        "diverged_rate": [own["diverged_rate"] for own in figures],
    }
    # Rounded, so that equal sums in another order stay level.
    return {name: np.mean(own, axis=0).round(12) for name, own in columns.items()}


def highest_first(means: Columns) -> Any:
    keys = (-means["score"], means["slowness"], -means["progress"], means["diverged_rate"])
    return np.lexsort(keys[::-1])


def overall_table(
    yardsticks: Sequence[Yardstick],
    rows: Sequence[pd.DataFrame],
    draws: Sequence[Sequence[Columns]],
    parameters: Sequence[str],
) -> pd.DataFrame:
    """A row for each optimizer, best first. Each function gives its rows, and their resamples."""

    def of_kind(kind: str) -> list[pd.DataFrame]:
        return [own[own["kind"] == kind] for own in rows]

    def resampled(kind: str) -> Any:
        places = np.flatnonzero(rows[0]["kind"] == kind).tolist()
        means = (over_functions(yardsticks, [own[place] for own in draws]) for place in places)
        return np.array([each["score"] for each in means])

    def stacked(kind: str, column: str) -> Any:
        return np.array([own[column] for own in of_kind(kind)], float)

    shared, apart, default = (
        over_functions(yardsticks, of_kind(k)) for k in (TUNED, APART, DEFAULT)
    )
    order, scores = highest_first(shared), resampled(TUNED)
    table = of_kind(TUNED)[0][["optimizer", *parameters]].reset_index(drop=True)
    table.insert(1, "rank", np.argsort(order) + 1)
    for name, values, samples in (
        ("score", shared["score"], scores),
        ("cost", apart["score"] - shared["score"], resampled(APART) - scores),
    ):
        low, high = np.quantile(samples, [_TAIL, 1 - _TAIL], axis=1)
        table = table.assign(**{name: values, f"{name}_low": low, f"{name}_high": high})
    solves, solves_apart = (stacked(k, "success_low") >= FLUKE_RATE for k in (TUNED, APART))
    own, alone = (stacked(k, "median_evaluations").clip(1) for k in (TUNED, APART))
    ratios = pd.DataFrame(np.where(solves & solves_apart, np.log(own / alone), np.nan))
    near = shared["score"] >= shared["score"].max() - _SCORE_LUCK
    return table.assign(
        apart_score=apart["score"],
        default_score=default["score"],
        solved=solves.sum(axis=0),
        apart_solved=solves_apart.sum(axis=0),
        slowdown=np.exp(ratios.mean()),
        diverged_rate=shared["diverged_rate"],
        tied_with_first=near | ((scores >= scores[order[0]]).mean(axis=1) > _TAIL),
    ).sort_values("rank", ignore_index=True)
