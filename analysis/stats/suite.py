"""Optimizers over a suite of functions: performance profiles, and the step sizes that work."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..record import FunctionInfo, OptimizerInfo, Record
from .labels import rows_of
from .pooling import Problem, problems_of
from .selection import pick_function
from .standings import leaders
from .summary import FLUKE_RATE

# A setting works if it has this share of the best success rate on the function. Where nothing
# succeeds, it must end within this factor of the lowest gap, or make this share of the best fall.
WORKING_SUCCESS, WORKING_GAP, WORKING_FALL = 0.5, 10.0, 0.95
_RANGE_COLUMNS = ["function", "optimizer", "parameter", "low", "high", "decades", "at_edge"]


def performance_profile(records: Record | Sequence[Record]) -> pd.DataFrame:
    """A row for each function with a minimum and each optimizer, after Dolan and Moré.

    ``ert`` is that of the optimizer's best setting, at least 1, and infinite if that does not
    solve the function. ``ratio`` divides it by the least on the function.
    """
    return profile_of(problems_of(records))


def profile_of(problems: Sequence[Problem]) -> pd.DataFrame:
    rows = []
    for problem in problems:
        if problem.record.functions[problem.function].minimum is None:
            continue
        best = leaders(problem.record, problem.function)
        best = best[best["success_low"] >= FLUKE_RATE]
        costs = dict(zip(best["optimizer"], best["ert"].clip(lower=1), strict=True))
        least = min(costs.values(), default=1.0)
        for name in problem.record.optimizers:
            cost = costs.get(name, np.inf)
            rows.append((problem.title, name, cost, cost / least))
    return pd.DataFrame(rows, columns=["function", "optimizer", "ert", "ratio"])


def sweeping_step_size(record: Record) -> list[OptimizerInfo]:
    """The optimizers that try several step sizes, all positive."""
    return [
        each
        for each in record.optimizers.values()
        if each.step_size in each.swept and each.swept[each.step_size].values.min() > 0
    ]


def _working(record: Record, function: FunctionInfo) -> NDArray[np.bool_]:
    """For each of the function's summary rows, whether it does about as well as the best of all."""
    rows = rows_of(record, function.name)
    if function.minimum is None:
        values = rows[f"median_{function.tail}"].to_numpy()
        # Without curves the value at the start is unknown, and the worst end stands in for it.
        start = values[np.isfinite(values)].max(initial=-np.inf)
        if record.read_curves is not None:
            curves = record.read_curves()
            start = curves["median"][curves["function"] == function.name].iloc[0]
        return (values < start) & (values <= start + WORKING_FALL * (values.min() - start))
    solving = rows["success_low"].to_numpy() >= FLUKE_RATE
    if solving.any():
        rates = rows["success_rate"].to_numpy()
        return solving & (rates >= WORKING_SUCCESS * rates.max())
    gaps = rows["median_tail_gap"].to_numpy()
    return np.isfinite(gaps) & (gaps <= WORKING_GAP * max(gaps.min(), 0))


def working_step_sizes(record: Record, function: FunctionInfo) -> dict[str, pd.Series]:
    """By optimizer: for each rising step size, whether any setting that has it works."""
    rows = rows_of(record, function.name)
    works = pd.Series(_working(record, function), rows.index)
    found = {}
    for each in sweeping_step_size(record):
        own = rows_of(record, function.name, each.name)
        found[each.name] = works[own.index].groupby(own[each.step_size]).any()
    return found


def step_size_ranges(record: Record, function: str | None = None) -> pd.DataFrame:
    """Each optimizer's widest unbroken range of step sizes that work, on each ranked function.

    ``decades`` is ``log10(high / low)``. A range ``at_edge`` of the values tried may be wider.
    """
    chosen = record.functions.values() if function is None else [pick_function(record, function)]
    rows = []
    for info in (info for info in chosen if info.ranked):
        for name, works in working_step_sizes(record, info).items():
            sizes = works.index.to_numpy()
            changes = np.flatnonzero(np.diff(works.to_numpy(), prepend=False, append=False))
            lows, highs = sizes[changes[::2]], sizes[changes[1::2] - 1]
            low, high, decades = np.nan, np.nan, 0.0
            if len(lows):
                widest = (highs / lows).argmax()
                low, high = lows[widest], highs[widest]
                decades = np.log10(high / low)
            at_edge = low == sizes[0] or high == sizes[-1]
            parameter = record.optimizers[name].step_size
            rows.append((info.name, name, parameter, low, high, decades, at_edge))
    return pd.DataFrame(rows, columns=_RANGE_COLUMNS)
