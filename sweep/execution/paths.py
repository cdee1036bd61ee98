"""The paths and contour grids behind a path figure."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..analysis import Contours
from ..kernels import Columns, Objective, evaluate, measure, outcomes_of, run_with_paths, watched
from ..study.jobs import Job, build_job
from ..study.plan import Chunk
from ..study.starts import Crossed, Exact, Floats, Grid, Integers
from ..study.study import Code, Study, StudyFunction
from .execute import Workers
from .frames import frame

Inputs = tuple[Floats, dict[str, Any]]  # starts and parameters

FEW_STARTS = 8
_SAMPLED_STARTS = 3
_SAMPLED_STEPS = 4000
_CONTOUR_POINTS = 200
_CONTOUR_RIM = 0.02
_CONTOUR_MARGIN = 0.5  # how far beyond the box, in box widths, paths may widen the picture


def wants_paths(study: Study) -> bool:
    """Whether paths say more than maps and rates can."""
    return study.traced or any(
        not function.target.ranked
        or (isinstance(function.starts, Exact) and function.starts.count <= FEW_STARTS)
        for function in filter(_has_a_picture, study.functions)
    )


def _has_a_picture(function: StudyFunction) -> bool:
    """Two of a network's weights say nothing, and each point of a contour takes all the data."""
    return not function.training or function.dim <= 2


def trace_once(study: Study, code: Code) -> tuple[pd.DataFrame, Workers]:
    """A traced study's paths, and workers that hand over those same runs' outcomes."""
    by_pair: list[Columns] = []

    def recall(job: Job, chunk: Chunk, _: object) -> Columns:
        first = chunk.settings.start * job.starts.runs + chunk.starts.start
        return {name: v[..., first : first + len(chunk)] for name, v in by_pair[chunk.pair].items()}

    return trace_study(study, code, keep=by_pair.append), Workers(1, recall)


def trace_study(
    study: Study,
    code: Code,
    summary: pd.DataFrame | None = None,
    keep: Callable[[Columns], None] = lambda _: None,
) -> pd.DataFrame:
    """Every step of every run of a traced study; otherwise a sample, for the best settings."""
    pieces: list[Columns] = []
    for f, function in enumerate(study.functions):
        wanted = study.traced or _has_a_picture(function) or not wants_paths(study)
        for o, optimizer in enumerate(study.optimizers if wanted else ()):
            settings = range(optimizer.settings)
            if summary is not None and not study.traced:
                first = f * (len(summary) // len(study.functions))
                first += sum(earlier.settings for earlier in study.optimizers[:o])
                best = int(summary["rank"].iloc[first : first + len(settings)].fillna(0).argmin())
                settings = range(best, best + 1)
            pieces += _pair_paths(study, code, f, o, settings, keep)
    names = ["function", "optimizer", "setting", *study.start_columns, *study.parameters, "step"]
    names += [*study.variables, "value", "gap", "distance", "status", "diverged_at"]
    columns = {
        name: np.concatenate([np.broadcast_to(p.get(name, np.nan), len(p["step"])) for p in pieces])
        for name in names
    }
    return frame(study, columns)


def _pair_paths(
    study: Study, code: Code, f: int, o: int, settings: range, keep: Callable[[Columns], None]
) -> Iterator[Columns]:
    function, optimizer = study.functions[f], study.optimizers[o]
    job = build_job(study, code, f, o, optimizer.swept if len(settings) > 1 else ())
    count = function.starts.runs
    blocks = [range(count)]
    if count > FEW_STARTS and not study.traced:
        golden = (math.sqrt(5) - 1) / 2
        spread = sorted(int(count * (n * golden % 1)) for n in range(1, _SAMPLED_STARTS + 1))
        blocks = [range(start, start + 1) for start in spread]
    stride = 1 if study.traced else -(-study.steps // _SAMPLED_STEPS)
    kept = np.append(np.arange(0, study.steps, stride), study.steps)
    for starts in blocks:
        points, parameters = job.inputs(settings, starts)
        follow = _with_points if function.variables else _without_points
        outcomes, measured = follow(job, code.objectives[f], function, (points, parameters), kept)
        keep(job.named(outcomes))
        run, index = np.divmod(np.arange(len(points) * len(kept)), len(kept))
        # A diverged run stays where it was lost, and is as bad as in the runs table. Its first
        # such row keeps its value, which says whether it left upwards or downwards.
        lost = kept >= outcomes["diverged_at"][:, None]
        masks = {"value": lost.cumsum(axis=1) > 1, "gap": lost, "distance": lost}
        labels = function.starts.labels(starts)
        yield {
            "function": np.array(f, np.int16),
            "optimizer": np.array(o, np.int16),
            "setting": settings.start + run // len(starts),
            **{name: v[run % len(starts)] for name, v in labels.items()},
            **{name: v[run] if np.ndim(v) else v for name, v in parameters.items()},
            "step": kept[index],
            **measured,
            **{n: np.where(m.ravel(), outcomes[n][run], measured[n]) for n, m in masks.items()},
            **{name: outcomes[name][run] for name in ("status", "diverged_at")},
        }


def _with_points(
    job: Job, objective: Objective, function: StudyFunction, inputs: Inputs, kept: Integers
) -> tuple[Columns, Columns]:
    """The runs' outcomes, and what there is to say of each at each kept step."""
    outcomes, paths = run_with_paths(job.program, job.budget, *inputs, kept)
    visited = paths.reshape(-1, objective.dim)
    measured = measure(objective, function.target, job.program.dtype, visited)
    return outcomes, measured | dict(zip(function.variables, visited.T, strict=True))


def _without_points(
    job: Job, objective: Objective, function: StudyFunction, inputs: Inputs, kept: Integers
) -> tuple[Columns, Columns]:
    outcomes = outcomes_of(job.program, job.budget, *inputs)
    value = watched(job.program, job.budget, *inputs, kept.tolist(), "value")["seen"]
    value = np.where(kept[:, None] >= outcomes["diverged_at"], outcomes["value"], value).T.ravel()
    minimum = function.target.minimum
    gap = np.maximum(value - (math.nan if minimum is None else minimum), 0.0)
    return outcomes, {"value": value, "gap": gap, "distance": np.full(len(value), math.nan)}


def contour_grids(study: Study, code: Code, paths: pd.DataFrame) -> dict[str, Contours]:
    """Each function over its box, widened to its starts and to the paths that stay near."""
    grids = {}
    for function, objective in zip(study.functions, code.objectives, strict=True):
        if not _has_a_picture(function):
            continue
        own = paths[paths["function"] == function.name]
        plane = (0, 1)[: objective.dim]
        if isinstance(function.starts, Grid | Crossed):
            plane = function.starts.plane
        axes = [_contour_axis(own, function.variables[p], *function.box[p]) for p in plane]
        target = function.target
        through = target.minima[0] if target.global_count else np.mean(function.box, axis=1)
        values = []
        for height in axes[1] if len(axes) == 2 else [None]:  # a line at a time: D may be 1000
            points = np.tile(through, (len(axes[0]), 1))
            points[:, plane[0]] = axes[0]
            if height is not None:
                points[:, plane[1]] = height
            values.append(evaluate(objective, points)[0])
        y = axes[1] if len(axes) == 2 else np.zeros(1)
        first, second, *_ = (*plane, 1)
        grids[function.name] = Contours(axes[0], y, np.array(values), (first, second))
    return grids


def _contour_axis(paths: pd.DataFrame, variable: str, low: float, high: float) -> np.ndarray:
    starts = paths.loc[paths["step"] == 0, variable]
    low, high = min(low, starts.min()), max(high, starts.max())
    reach = _CONTOUR_MARGIN * (high - low)
    stayed = paths.loc[paths["status"] != "diverged", variable].clip(low - reach, high + reach)
    # A path on the very edge would be hidden by the frame.
    rim = _CONTOUR_RIM * (high - low)
    low = min([low, *(value.min() - rim for value in (starts, stayed) if len(value))])
    high = max([high, *(value.max() + rim for value in (starts, stayed) if len(value))])
    return np.linspace(low, high, _CONTOUR_POINTS)
