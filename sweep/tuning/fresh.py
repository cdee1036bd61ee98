"""The winners on fresh starts, as an ordinary study, beside the defaults and not moving at all."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..analysis import (
    APART,
    DEFAULT,
    STILL,
    TUNED,
    Record,
    copies_in,
    rank_by,
    resample,
    summarise,
    tally,
    with_intervals,
)
from ..execution.execute import Workers
from ..execution.side_runs import run_quietly
from ..kernels import Columns, measure, validation_losses
from ..options import limits
from ..options.axes import Axis
from ..options.declarations import as_chosen, name_of, owner_key
from ..results.preparation import Prepared
from ..results.records import function_info
from ..study.starts import Crossed, Grid
from ..study.study import Code, Study, StudyFunction, StudyOptimizer
from .preparation import PreparedTuning
from .search import Found


def winners_study(
    tuning: PreparedTuning, study: Study, code: Code, found: Sequence[Found], out: Path | None
) -> Prepared:
    """Its options say the same as its plan, so that they repeat it."""
    (function,) = study.functions
    optimizers = tuple(each.winner for each in found)
    axes = {name: Axis(np.array([value])) for name, value in function.constants.items()}
    axes |= winning_axes(optimizers)
    name, options = function.family or function.name, tuning.options.at(function.listed)
    code_of = {name_of(item): item for item in tuning.options.func if callable(item)}
    options = dataclasses.replace(
        options,
        func=(code_of.get(name, as_chosen(name, options.func)),),
        batch=options.batch if function.training and function.training.data else None,
        paired=(),
        axes=axes,
        out=out,
        overwrite=True,  # the folder around it is already ours
        **_pinned(function),
    )
    return Prepared(options, dataclasses.replace(study, optimizers=optimizers), code)


def winning_axes(winners: Sequence[StudyOptimizer]) -> dict[str, Axis]:
    return {f"{owner_key(o.name)}.{name}": o.axes[name] for o in winners for name in o.shown}


def _pinned(function: StudyFunction) -> dict[str, Any]:
    """Options that give a target which the search moved, as the winners' runs may not find it."""
    target, starts = function.target, function.starts
    if not (function.lower_points and target.global_count):
        return {}
    optimum = target.minima[: min(target.global_count, limits.MINIMISERS)]
    pinned: dict[str, Any] = {"optimum": optimum, "success": target.success, "tol": function.tol}
    if isinstance(starts, Grid | Crossed) and len(function.variables) > 2:
        pinned["through"] = starts.through
    return pinned | {"domain": target.domain, "box": function.box}


def _standing_still(study: Study, code: Code) -> Columns:
    """The outcomes of runs that take no step."""
    (function,) = study.functions
    points = function.starts.take(range(function.starts.runs))
    at = measure(code.objectives[0], function.target, study.dtype, points)
    value, gap, distance = (
        np.where(np.isnan(at[name]), np.inf, at[name]) for name in ("value", "gap", "distance")
    )
    values = ("value", "tail_value") if function.target.ranked_by_value else ()
    distance = distance if function.target.isolated else at["distance"]
    within = np.where(at[function.target.success] <= function.tol, 0.0, np.nan)
    held_out = function.validated and validation_losses(code.objectives[0], study.dtype, points)
    return {
        **(held_out or {}),
        **dict.fromkeys(values, value),
        **dict.fromkeys(("gap", "tail_gap", "tail_max_gap"), gap),
        **dict.fromkeys(("distance", "tail_max_distance"), distance),
        **dict.fromkeys(("settled", "first_hit"), within),
        "diverged_at": np.full(len(points), np.nan),
    }


def still_figures(study: Study, code: Code) -> tuple[Columns, Columns]:
    """The summary columns of not moving, and its runs."""
    (function,) = study.functions
    still = _standing_still(study, code)
    counted = tally(still, 1, function.target.success, function.tol, copied=True)
    return summarise(counted, study.steps, copies_in(function_info(function), {})), still


def _each_once(study: Study, code: Code, workers: Workers) -> tuple[pd.DataFrame, list[Columns]]:
    summary, runs = run_quietly(study, code, workers)
    by_optimizer = {name: column.reshape(len(summary), -1) for name, column in runs.items()}
    return summary, [{n: rows[o] for n, rows in by_optimizer.items()} for o in range(len(summary))]


def measured_rows(
    study: Study,
    code: Code,
    tuned: Record,
    workers: Workers,
    by: str | None,
    apart: tuple[StudyOptimizer, ...] = (),
) -> tuple[pd.DataFrame, list[Columns]]:
    """The rows of ``Tuned``, and each row's figures on resamples. ``study`` is untuned."""
    (function,) = study.functions
    assert tuned.read_runs is not None
    runs: list[Columns] = []
    for name in tuned.optimizers:
        own = pd.concat(tuned.read_runs(function.name, name, [0], study.outcomes))
        runs.append({column: own[column].to_numpy() for column in study.outcomes})
    defaults, default_runs = _each_once(study, code, workers)
    (figures, still), info = still_figures(study, code), function_info(function)
    kinds = {
        TUNED: tuned.summary.assign(rank=rank_by(tuned.summary, by)),
        DEFAULT: defaults.assign(rank=np.nan),
        STILL: pd.DataFrame({"function": function.name, "optimizer": "", **figures}),
    }
    runs += [*default_runs, still]
    if apart:
        summary, own_runs = _each_once(dataclasses.replace(study, optimizers=apart), code, workers)
        kinds[APART], runs = summary.assign(rank=np.nan), runs + own_runs
    rows = pd.concat([frame.assign(kind=kind) for kind, frame in kinds.items()], ignore_index=True)
    rows = rows[["function", "optimizer", "kind", *tuned.summary.columns[3:]]]
    pairs = zip(runs, rows.to_dict("records"), strict=True)
    draws = [
        resample(each, info, study.steps, copies_in(info, row), row["evaluations_per_step"])
        for each, row in pairs
    ]
    return with_intervals(rows, draws), draws
