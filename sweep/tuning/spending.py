"""Spend each optimizer's budget on a search, whatever its step costs."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..execution.execute import Workers
from ..execution.progress import Progress
from ..kernels import Columns
from ..study.jobs import Job, build_jobs
from ..study.plan import Chunk
from ..study.study import Code, Study
from .budget import spread
from .measuring import measure
from .preparation import PreparedTuning
from .search import Found, Measure, Order, order_by, search


def watched_by(workers: Workers, progress: Progress) -> Workers:
    def compute(job: Job, chunk: Chunk, on_step: Callable[[int], None]) -> Columns:
        outcomes = workers.compute(job, chunk, on_step)
        progress.advance(len(chunk) * job.seconds_a_run)
        return outcomes

    return dataclasses.replace(workers, compute=compute)


def step_costs(study: Study, code: Code) -> NDArray[np.int64]:
    """Evaluations in a step, by function and optimizer."""
    costs = [job.program.evaluations for job in build_jobs(study, code)[1]]
    return np.reshape(costs, (len(study.functions), -1))


def search_all(
    prepared: PreparedTuning, study: Study, code: Code, measuring: Measure, order: Order
) -> list[Found]:
    """Each optimizer has the budget of all the study's functions together."""
    allocation, costs = prepared.allocation, step_costs(study, code).sum(axis=0).tolist()
    by_place: dict[int, Found] = {}
    for cost in dict.fromkeys(costs):  # the same budget buys fewer runs of a costlier step
        places = [place for place, own in enumerate(costs) if own == cost]
        runs = allocation.budget * len(study.functions) // (study.steps * cost)
        rungs = spread(allocation.budget, runs, allocation.training)
        spaces = [prepared.spaces[place] for place in places]
        found = search(spaces, rungs, measuring, study.seed, order)
        by_place |= dict(zip(places, found, strict=True))
    return [by_place[place] for place in range(len(costs))]


def search_one(prepared: PreparedTuning, study: Study, code: Code, workers: Workers) -> list[Found]:
    measuring = functools.partial(measure, study, code, workers)
    return search_all(prepared, study, code, measuring, order_by(prepared.search.by))
