"""Notice a run that goes lower than its function's target, before its chunk is counted or kept."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from ..kernels import STATUSES, Columns, Objective, Point, evaluate, measure, run_with_paths
from ..study.jobs import Job
from ..study.plan import Chunk
from ..study.starts import Floats
from ..study.study import Code, Study, StudyFunction
from ..study.tolerances import rounding
from .execute import Workers

_AT_REST = [STATUSES.index(status) for status in ("stalled", "oscillating")]
_COORDINATES_AT_ONCE = 1 << 24


class Beaten(Exception):
    def __init__(self, function: str, point: Point) -> None:
        super().__init__(function, point)
        self.function, self.point = function, point


def watching_targets(workers: Workers, study: Study, code: Code) -> Workers:
    """Workers that raise ``Beaten``. Chunks finish in order, so the point is always the same."""
    pairs = zip(study.functions, code.objectives, strict=True)
    objectives = {function.name: objective for function, objective in pairs}

    def check(function: StudyFunction, job: Job, chunk: Chunk, outcomes: Columns) -> None:
        target, objective = function.target, objectives[function.name]
        if target.minimum is None or target.resolution is None:
            return
        margin = min(target.resolution, function.tol if target.success == "gap" else np.inf)
        margin = max(margin, rounding(target.minimum))
        if function.training:
            lowest = float(np.fmin.reduce(outcomes["best_gap"]))
            if lowest < -max(margin, rounding(target.minimum, job.program.dtype)):
                raise Beaten(function.name, (target.minimum + lowest,))
            return
        for point in _suspects(function, objective, job, chunk, outcomes, margin):
            # In float32 a run may be lower by rounding alone.
            if evaluate(objective, [point])[0][0] < target.minimum - margin:
                raise Beaten(function.name, tuple(point.tolist()))

    return dataclasses.replace(workers, check=check)


def _suspects(
    function: StudyFunction,
    objective: Objective,
    job: Job,
    chunk: Chunk,
    outcomes: Columns,
    margin: float,
) -> Iterator[Floats]:
    """Points at which runs seem to be below the target by more than the margin."""

    def lowest(gaps: Floats) -> list[int]:
        below = np.flatnonzero(gaps < -margin)
        return [int(below[gaps[below].argmin()])] if len(below) else []

    for run in lowest(outcomes["gap"]):
        yield outcomes["end"][:, run]
    if function.domain_may_grow:  # outside the domain, a gap below the target reads as infinite
        gaps = outcomes["value"] - function.target.minimum
        if lowest(gaps):
            for run in lowest(np.where(np.isin(outcomes["status"], _AT_REST), gaps, np.inf)):
                yield outcomes["end"][:, run]
    for run in lowest(outcomes["best_gap"]):
        for path in _path(job, chunk, run):
            gaps = measure(objective, function.target, job.program.dtype, path)["gap"]
            yield from path[lowest(gaps)]


def _path(job: Job, chunk: Chunk, run: int) -> Iterator[Floats]:
    """Every point of one run of the chunk, in pieces that fit in memory."""
    setting, start = divmod(run, len(chunk.starts))
    inputs = job.inputs(chunk.settings[setting : setting + 1], chunk.starts[start : start + 1])
    last, length = job.budget.steps, _COORDINATES_AT_ONCE // job.program.dim
    for done in range(0, last, length):
        kept = np.append(0, np.arange(done, min(done + length, last)) + 1)
        yield run_with_paths(job.program, job.budget, *inputs, kept)[1][0]
