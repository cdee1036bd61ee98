"""What a tuning found on one function, and the statistics behind it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..columns import columns_with
from ..record import FunctionInfo, Record
from .comparison import compare_rows
from .copies import Copies
from .labels import step_costs
from .ranking import rank_settings
from .summary import FLUKE_RATE, Columns, cost_of, summarise, tail_of, tally

TUNED, DEFAULT, STILL = "tuned", "default", "not moving"
APART = "tuned apart"  # where the tuned setting is shared with other functions
# "About as well": a rate within this of the winner's, and any other figure within this factor.
RATE_SLACK, FACTOR_SLACK = 0.05, 1.25
_OF_PROFILE = 0.2
# Searches from different seeds end this far apart, so a smaller lead says nothing of an optimizer.
_RATE_LUCK, _FACTOR_LUCK = 0.02, 1.1
_HIGHER_IS_BETTER, _RESAMPLED = columns_with(higher_is_better=True), columns_with(resampled=True)
_TALLIED = ("settled", "first_hit", "diverged_at", "gap", "tail_gap", "distance", "tail_max_gap")
_RESAMPLES, _AT_ONCE, _TAIL = 200, 20, 0.025


@dataclass(frozen=True)
class Tuned:
    function: str
    by: str | None  # the column that was optimised; None for the summary's ranking
    budget: int  # gradient evaluations for each optimizer
    spent: Mapping[str, int]
    tried: Mapping[str, int]  # settings
    ties: Sequence[Sequence[str]]  # pairs of optimizers, the one that ranks higher first
    torch: Mapping[str, list[str]]
    command: str
    # Summary rows with `kind`, and with COLUMN_low and COLUMN_high. Only winners have a rank.
    rows: pd.DataFrame
    # Optimizer, parameter and value, with summary columns.
    profiles: pd.DataFrame
    # Optimizer, parameter, best, low, high, scale, given, widened, edge, good_low and good_high.
    ranges: pd.DataFrame
    # If the winners are shared with other functions: a row for each optimizer, over them all.
    overall: pd.DataFrame | None = None

    def of_kind(self, kind: str) -> pd.DataFrame:
        return self.rows[self.rows["kind"] == kind].sort_values("rank", kind="stable")

    @property
    def defaults(self) -> pd.DataFrame:
        """The untuned rows, indexed by optimizer."""
        return self.of_kind(DEFAULT).set_index("optimizer", drop=False)

    @property
    def recommended(self) -> pd.DataFrame:
        winners = self.of_kind(TUNED)
        return winners[winners["diverged_rate"] < 1]

    @property
    def torch_lines(self) -> dict[str, list[str]]:
        return {n: self.torch[n] for n in self.recommended["optimizer"] if self.torch[n]}

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that decide the order."""
        winners = self.of_kind(TUNED)
        if (step_costs(winners) == 1).all():  # steps, the plainer word, then say the same
            winners = winners.drop(columns="median_evaluations", errors="ignore")
        return deciding(winners.iloc[0], self.by)


def is_rate(column: str) -> bool:
    return column.endswith("_rate") or column in _HIGHER_IS_BETTER


def interval_of(column: str) -> tuple[str, str]:
    stem = "success" if column.startswith("success") else column
    return f"{stem}_low", f"{stem}_high"


def deciding(row: Any, by: str | None) -> tuple[str, ...]:
    if by:
        return (by,)
    solves, cost = row["success_low"] >= FLUKE_RATE, cost_of(row)
    return ("success_rate", cost) if solves else (f"p90_{tail_of(row)}",)


def _badness(summary: Mapping[str, Any], column: str) -> Any:
    values = np.asarray(summary[column], float)
    return np.where(np.isnan(values), np.inf, -values if column in _HIGHER_IS_BETTER else values)


def rank_by(summary: Mapping[str, Any], by: str | None) -> Any:
    """1 is best: by that column, and where it is level by the summary's ranking."""
    usual = rank_settings(summary)
    if by is None:
        return usual
    code = np.unique(_badness(summary, by), return_inverse=True)[1] * len(usual) + usual
    return np.sort(code).searchsorted(code) + 1


def good_range(profile: pd.DataFrame, best: Any, by: str | None) -> tuple[float, float]:
    """The unbroken stretch of a profile, around ``best``, that does about as well."""
    values = profile["value"].to_numpy()
    at, good = int(values.searchsorted(best)), np.ones(len(values), bool)
    for column in deciding(profile.iloc[at], by):
        badness = _badness(profile, column)
        size = abs(badness[at])
        if column.endswith("_value"):  # its zero means nothing, so measure against the profile
            finite = badness[np.isfinite(badness)]
            size = _OF_PROFILE * abs(np.median(finite) - badness[at]) if len(finite) else 0.0
        # Five points would be all of a low rate.
        slack = min(RATE_SLACK, size / 4) if is_rate(column) else (FACTOR_SLACK - 1) * size
        good &= badness <= badness[at] + slack
    stretch = np.cumsum(~good)
    inside = values[good & (stretch == stretch[at])]
    return float(inside[0]), float(inside[-1])


def _resamples(count: int, copies: Copies | None) -> Iterator[tuple[Any, int]]:
    """Runs for some resamples, and how many those are. A start is drawn with all its copies."""
    rng = np.random.default_rng(0)
    if copies is None:
        for _ in range(_RESAMPLES // _AT_ONCE):
            yield rng.integers(count, size=_AT_ONCE * count), _AT_ONCE
        return
    units = copies.units
    distinct = int(units.max()) + 1
    for _ in range(_RESAMPLES):
        times = np.bincount(rng.integers(distinct, size=distinct), minlength=distinct)
        yield np.arange(count).repeat(times[units]), 1


def resample(
    runs: Columns, function: FunctionInfo, steps: int, copies: Copies | None = None, cost: float = 1
) -> Columns:
    """One setting's summary columns on bootstrap resamples. Every setting gets the same ones."""
    pieces, names = [], {*_TALLIED, f"tail_max_{function.success}"}
    names |= {"value", "tail_value"} if function.minimum is None else set()
    names |= runs.keys() & {"validation_loss"}
    for picks, resamples in _resamples(function.start_count, copies):
        drawn = {name: runs[name].take(picks) for name in names}
        counted = tally(drawn, resamples, function.success, function.tol)
        pieces.append(summarise(counted, steps, cost=cost))
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def with_intervals(rows: pd.DataFrame, draws: Sequence[Columns]) -> pd.DataFrame:
    """95% percentile intervals, from each row's resamples."""
    ends: Columns = {}
    for column in filter(draws[0].__contains__, _RESAMPLED):
        ordered = np.sort([each[column] for each in draws], axis=1)
        cut = int(_TAIL * ordered.shape[1])
        low, high = interval_of(column)
        ends |= {low: ordered[:, cut - 1], high: ordered[:, -cut]}
    return rows.assign(**ends)


def tied_pairs(
    record: Record, rows: pd.DataFrame, draws: Sequence[Columns], by: str | None
) -> list[tuple[str, str]]:
    """Winners that the fresh starts cannot tell apart, or that differ by a search's luck alone.

    ``rows`` begin with those of ``record``.
    """
    order = np.argsort(rows["rank"].to_numpy()[: len(draws)], kind="stable")
    order = order[rows["diverged_rate"].to_numpy()[order] < 1]
    names, pairs = list(record.optimizers), list(itertools.combinations(range(len(order)), 2))
    if by is None:
        tests = compare_rows(record, record.summary.iloc[order])
        tied = [pair for pair in pairs if tests[pair].outcome == "tie"]
    else:
        badness = [_badness(draws[position], by) for position in order]
        tied = [(a, b) for a, b in pairs if np.mean(badness[a] >= badness[b]) > _TAIL]
    winners = rows.iloc[order].to_dict("records")
    tied = [(a, b) for a, b in pairs if (a, b) in tied or _level(winners[a], winners[b], by)]
    return [(names[order[a]], names[order[b]]) for a, b in tied]


def _level(first: Any, second: Any, by: str | None) -> bool:
    def close(column: str) -> bool:
        low, high = np.sort(np.array([first[column], second[column]], float))
        slack = min(_RATE_LUCK, high / 4) if is_rate(column) else (_FACTOR_LUCK - 1) * abs(low)
        return bool(high <= low + slack * (not column.endswith("_value")))

    return all(map(close, deciding(first, by)))
