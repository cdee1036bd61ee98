"""The winners on fresh starts, as an ordinary study, beside the defaults and not moving at all."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..analysis import (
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
from ..options.declarations import as_chosen, name_of
from ..results.preparation import Prepared
from ..results.records import function_info
from ..study.starts import Crossed, Grid
from ..study.study import Code, Study, StudyFunction
from .preparation import PreparedTuning
from .search import Found


def winners_study(
    tuning: PreparedTuning, study: Study, code: Code, found: Sequence[Found], out: Path | None
) -> Prepared:
    """Its options say the same as its plan, so that they repeat it."""
    (function,) = study.functions
    optimizers = tuple(each.space.at(each.setting[None]) for each in found)
    axes = {name: Axis(np.array([value])) for name, value in function.constants.items()}
    axes |= {f"{o.name}.{name}": o.axes[name] for o in optimizers for name in o.shown}
    code_of = {name_of(item): item for item in tuning.options.func if callable(item)}
    options = dataclasses.replace(
        tuning.options,
        func=(code_of.get(function.name, as_chosen(function.name, tuning.options.func)),),
        axes=axes,
        out=out,
        overwrite=True,  # the folder around it is already ours
        **_pinned(function),
    )
    return Prepared(options, dataclasses.replace(study, optimizers=optimizers), code)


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


def _untuned(study: Study, code: Code, workers: Workers) -> tuple[pd.DataFrame, list[Columns]]:
    summary, runs = run_quietly(study, code, workers)
    by_optimizer = {name: column.reshape(len(summary), -1) for name, column in runs.items()}
    return summary, [{n: rows[o] for n, rows in by_optimizer.items()} for o in range(len(summary))]


def measured_rows(
    study: Study, code: Code, tuned: Record, workers: Workers, by: str | None
) -> tuple[pd.DataFrame, list[Columns]]:
    """The rows of ``Tuned``, and each winner's figures on resamples. ``study`` is untuned."""
    (function,) = study.functions
    assert tuned.read_runs is not None
    runs: list[Columns] = []
    for name in tuned.optimizers:
        own = pd.concat(tuned.read_runs(function.name, name, [0], study.outcomes))
        runs.append({column: own[column].to_numpy() for column in study.outcomes})
    defaults, default_runs = _untuned(study, code, workers)
    still = _standing_still(study, code)
    info = function_info(function)
    counted = tally(still, 1, function.target.success, function.tol, copied=True)
    figures = summarise(counted, study.steps, copies_in(info, {}))
    kinds = {
        TUNED: tuned.summary.assign(rank=rank_by(tuned.summary, by)),
        DEFAULT: defaults.assign(rank=np.nan),
        STILL: pd.DataFrame({"function": function.name, "optimizer": "", **figures}),
    }
    rows = pd.concat([frame.assign(kind=kind) for kind, frame in kinds.items()], ignore_index=True)
    rows = rows[["function", "optimizer", "kind", *tuned.summary.columns[3:]]]
    pairs = zip((*runs, *default_runs, still), rows.to_dict("records"), strict=True)
    draws = [
        resample(each, info, study.steps, copies_in(info, row), row["evaluations_per_step"])
        for each, row in pairs
    ]
    return with_intervals(rows, draws), draws[: len(runs)]
