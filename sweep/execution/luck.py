"""The luck check: the leading settings again, from starts that differ only in late digits."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from ..analysis import rank_settings, summarise, tally
from ..kernels import Columns, uniform
from ..study.jobs import Job
from ..study.settings import at_settings
from ..study.starts import Crossed, Exact, Floats, Integers, Listed, Starts
from ..study.study import Code, Study, StudyFunction
from .execute import Workers
from .paths import FEW_STARTS
from .side_runs import narrowed, run_quietly

Ranking = Callable[[Mapping[str, Any]], Any]

# In float32, 1e-9 is lost in rounding, and every rerun would be the first run again.
JITTERS = {"float64": (1e-9, 1e-6), "float32": (1e-6, 1e-4)}
_RERUNS = (8, 128)  # of each start, at each size
_CONTENDERS = 32
_CORE_SECONDS = 0.4  # for one function; past this, contenders and reruns are cut
_MANY_STARTS, _MANY_RERUNS = 4096, 2


@dataclass(frozen=True)
class Jittered(Listed):
    """Starts that go round ``points``, each time moved by up to the next of ``sizes``."""

    points: Floats
    reach: Floats  # what a size of 1 would move each coordinate of each point by
    sizes: Floats
    count: int
    seed: int

    def _distinct(self, dtype: str) -> None:
        """Reruns are only ranked and counted, so their copies need not be found."""

    def at(self, starts: Integers) -> Floats:
        lap, point = np.divmod(starts, len(self.points))
        shifts = 2 * uniform(self.seed, starts, self.points.shape[1]) - 1
        sizes = self.sizes[lap % len(self.sizes), None]
        return self.points[point] + shifts * sizes * self.reach[point]


def jittered(
    function: StudyFunction, points: Floats, sizes: Sequence[float], count: int, seed: int
) -> StudyFunction:
    """Sizes are relative for coordinates beyond 1, and in a domain narrower than 1."""
    widths = np.ptp(function.target.domain, axis=1)
    reach = np.maximum(abs(points), np.minimum(widths, 1))
    starts = Jittered(points, reach, np.array(sizes), count, seed)
    return dataclasses.replace(function, starts=cast(Starts, starts))


def wants_luck(study: Study) -> bool:
    return not study.traced and any(map(_has_few_starts, study.functions))


def _has_few_starts(function: StudyFunction) -> bool:
    exact = isinstance(function.starts, Exact | Crossed)
    return exact and function.starts.runs <= FEW_STARTS and can_be_checked(function)


def can_be_checked(function: StudyFunction) -> bool:
    """With data, the reruns would cost many times the study."""
    return function.target.ranked and not (function.training and function.training.data)


def check_luck(
    study: Study,
    code: Code,
    jobs: Sequence[Job],
    summary: pd.DataFrame,
    workers: Workers,
    ranking: Ranking | None = None,
) -> pd.DataFrame:
    """A row for each contender and size of jitter, as ``Record.read_luck`` describes them."""
    frames: list[pd.DataFrame] = []
    each = len(study.optimizers)
    for number, function in enumerate(study.functions):
        if can_be_checked(function):
            rows = summary[summary["function"] == function.name]
            rows = rows.assign(place=ranking(rows) if ranking else rows["rank"])
            alone = narrowed(study, code, function, study.optimizers)
            seconds = max(job.seconds_a_run for job in jobs[number * each : (number + 1) * each])
            frames += _check(*alone, rows, seconds, workers, ranking or rank_settings)
    return pd.concat(frames, ignore_index=True)


def _check(
    study: Study, code: Code, rows: pd.DataFrame, seconds: float, workers: Workers, ranking: Ranking
) -> Iterator[pd.DataFrame]:
    (function,), sizes = study.functions, JITTERS[study.dtype]
    points = function.starts.take(range(function.starts.count))
    points = points[:: -(-len(points) // _MANY_STARTS)]
    affordable = int(_CORE_SECONDS / (seconds * len(points) * len(sizes)))
    chosen = _contenders(rows, min(_CONTENDERS, affordable // _RERUNS[1]))
    reruns = int(np.clip(affordable // len(chosen), *_RERUNS))
    reruns = reruns if len(points) <= FEW_STARTS else _MANY_RERUNS
    laps = [0.0, *np.repeat(sizes, reruns)]
    moved = jittered(function, points, laps, len(laps) * len(points), study.seed)
    optimizers = [
        at_settings(item, dict(chosen.loc[chosen["optimizer"] == item.name, list(item.swept)]))
        for item in study.optimizers
    ]
    _, outcomes = run_quietly(*narrowed(study, code, moved, optimizers), workers)

    counted = tally(outcomes, len(chosen) * len(laps), function.target.success, function.tol)
    costs = chosen["evaluations_per_step"].to_numpy().repeat(len(laps))
    figures = summarise(counted, study.steps, cost=costs)
    figures = {name: column.reshape(len(chosen), -1) for name, column in figures.items()}
    first = [ranking({n: v[:, lap] for n, v in figures.items()}) == 1 for lap in range(len(laps))]
    shape = (len(chosen), len(laps), len(points))
    status, basin = outcomes["status"].reshape(shape), outcomes["basin"].reshape(shape)
    basin = np.nan_to_num(basin, nan=-1)
    by_run = {
        "kept_rate": (status == status[:, :1]) & (basin == basin[:, :1]),
        "success_rate": ~np.isnan(outcomes["settled"]).reshape(shape),
        "optimum_rate": (basin >= 0) & (basin < function.target.global_count),
    }
    if function.target.ranked_by_value:
        by_run |= dict.fromkeys(("success_rate", "optimum_rate"), np.full(shape, np.nan))
    for number, size in enumerate(sizes):
        own = slice(1 + number * reruns, 1 + (number + 1) * reruns)
        yield chosen[["function", "optimizer", "setting", "place"]].assign(
            jitter=size,
            reruns=reruns,
            lead_rate=np.mean(first[own], axis=0),
            **_rates({name: flags[:, own].mean(axis=1) for name, flags in by_run.items()}),
        )


def _rates(by_start: Columns) -> Columns:
    """Of a few starts the least steady speaks, since a mean would hide one coin flip in eight."""
    contenders, starts = by_start["kept_rate"].shape
    if starts > FEW_STARTS:
        means = {name: rates.mean(axis=1) for name, rates in by_start.items()}
        return {"start": np.full(contenders, np.nan), **means}
    worst = by_start["kept_rate"].argmin(axis=1)
    at_worst = {name: rates[np.arange(contenders), worst] for name, rates in by_start.items()}
    return {"start": worst.astype(float), **at_worst}


def _contenders(rows: pd.DataFrame, room: int) -> pd.DataFrame:
    """Each optimizer's best and the best few of all, in summary order."""
    best = rows.groupby("optimizer", observed=True)["place"].idxmin()
    return rows.loc[sorted({*best, *rows["place"].nsmallest(max(room, 2)).index})]
