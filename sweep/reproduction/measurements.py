"""The experiment's runs, and the same settings from a grid and from jittered starts."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..api import run
from ..execution import luck
from ..options.catalogue import built_in_name
from ..options.parsing import read_options
from ..result import Result
from ..results.preparation import prepare
from ..results.running import run_study

# Everything else is the product's default: the five optimizers, their settings and each start.
EXPERIMENT: dict[str, dict[str, Any]] = {
    "sphere": {},
    "booth": {},
    "matyas": {},
    "beale": {},
    "goldstein-price": {"eta0": 8},
}
JITTERS = luck.JITTERS["float64"]
JITTERED_STARTS = 1000
ARRIVED = 0.1  # the distance at which a path's length is read
NEARBY = 0.05


@dataclass(frozen=True)
class Rerun:
    """One function of the experiment."""

    name: str
    paths: pd.DataFrame
    single: Result
    grid: Result
    jittered: Mapping[float, Result]

    @functools.cached_property
    def rows(self) -> pd.DataFrame:
        """The reference runs, by optimizer."""
        return self.single.runs.set_index("optimizer")

    def path(self, optimizer: str) -> pd.DataFrame:
        return self.paths[self.paths["optimizer"] == optimizer]

    def path_length(self, optimizer: str) -> float:
        """Up to the first point within ``ARRIVED``; infinite if there is none."""
        path = self.path(optimizer)
        arrivals = np.flatnonzero(path["distance"] <= ARRIVED)
        if not len(arrivals):
            return math.inf
        moves = np.diff(path[["x", "y"]].to_numpy()[: arrivals[0] + 1], axis=0)
        return float(np.linalg.norm(moves, axis=1).sum())

    def straight_length(self) -> float:
        return float(self.paths["distance"].iloc[0])

    def settled(self, optimizer: str) -> float:
        """Infinite for a run that does not converge."""
        return float(np.nan_to_num(self.rows.loc[optimizer, "settled"], nan=math.inf))


def nearby_share(result: Result) -> pd.Series:
    """By optimizer, the share of runs that end within ``NEARBY`` of the optimum."""
    runs = result.runs
    return (runs["distance"] <= NEARBY).groupby(runs["optimizer"], observed=True).mean()


def rerun(name: str, **machine: Any) -> Rerun:
    options = {"func": built_in_name(name), "name": name, **EXPERIMENT[name], **machine}
    prepared = prepare(read_options(options), traced=True)
    single, (function,) = run_study(prepared), prepared.study.functions

    def moved(size: float) -> Result:
        starts = luck.jittered(function, function.starts.take(range(1)), [size], JITTERED_STARTS, 0)
        study = dataclasses.replace(prepared.study, functions=(starts,), traced=False)
        return Result(run_study(dataclasses.replace(prepared, study=study)))

    by_size = {size: moved(size) for size in JITTERS}
    return Rerun(name, single.paths[0], Result(single), run(**options), by_size)
