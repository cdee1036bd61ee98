"""Convergence curves: a few settings run again, with their gap measured at some of the steps."""

import threading
from collections.abc import Sequence
from contextlib import closing

import numpy as np
import pandas as pd

from ..analysis import CURVE_QUANTILES, quantiles_of_rows
from ..kernels import Columns, uniform, watched
from ..study.jobs import Job
from ..study.starts import Floats, Integers
from ..study.study import Study
from .execute import Halted
from .frames import frame
from .threads import ordered_map

# The numbers of a function, an optimizer and one of its settings.
Chosen = tuple[int, int, int]

LARGEST_SAMPLE = 2**17  # that may be asked for
# Evenly spaced steps, and as many spaced by ratio. Each takes time, so many curves get fewer.
_POINTS, _FEWER_POINTS, _MANY_CURVES = 41, 17, 40
_FEWEST_POINTS, _FREE_NUMBERS = 4, 10**8  # rows times parameters, that nobody waits for
_FEWEST_RUNS, _MOST_RUNS = 16, 4096
# Curves may take this share of the study's estimated time, or a moment that nobody notices.
_SHARE, _FREE_SECONDS = 0.03, 0.05
_COORDINATES_A_BATCH = 2**17


def curve_steps(steps: int, points: int = _POINTS) -> Integers:
    """Steps that draw a smooth curve on a linear axis and on a log axis."""
    if steps <= 2 * points:
        return np.arange(steps + 1)
    both = np.concatenate([np.linspace(0, steps, points), np.geomspace(1, steps, points)])
    return np.unique(both.round().astype(np.int64))


def _affordable_points(job: Job) -> int:
    """Under minibatches each point is a pass over the data, which may cost more than the run."""
    if not (own := job.program.minibatches):
        return _POINTS
    epochs, free = job.budget.steps * own.batch // own.rows, _FREE_NUMBERS // job.program.dim
    return min(max(epochs, free // own.rows, _FEWEST_POINTS), _POINTS)


def _affordable_runs(study: Study, jobs: Sequence[Job]) -> int:
    """For each curve of the function whose jobs these are. It is the same on every machine."""
    whole = sum(job.optimizer.settings * job.starts.runs * job.seconds_a_run for job in jobs)
    seconds = max(_SHARE * whole, _FREE_SECONDS / len(study.functions))
    runs = max(seconds / sum(job.seconds_a_run for job in jobs), _FEWEST_RUNS)
    return min(2 ** int(np.log2(runs)), _MOST_RUNS)


def sample_positions(runs: int, size: int) -> Integers:
    """A random run from each of ``size`` equal blocks: a stride could follow a column."""
    if size >= runs:
        return np.arange(runs)
    edges = np.arange(size + 1) * runs // size
    return edges[:-1] + (uniform(0, np.arange(size), 1)[:, 0] * np.diff(edges)).astype(np.int64)


def compute_curves(
    study: Study, jobs: Sequence[Job], chosen: Sequence[Chosen], threads: int, sample: int | None
) -> pd.DataFrame:
    """The table of ``Record.read_curves``. All curves of a function are from the same runs."""
    each, halted = len(study.optimizers), threading.Event()
    most = _POINTS if len(jobs) <= _MANY_CURVES else _FEWER_POINTS

    def on_step(_: int) -> None:
        if halted.is_set():
            raise Halted

    def measure(job: Job, setting: int, positions: Integers, steps: Integers, row: str) -> Floats:
        inputs = job.inputs(range(setting, setting + 1), positions)
        runs = watched(job.program, job.budget, *inputs, steps.tolist(), row, on_step)
        seen, lost = runs["seen"], steps[:, None] >= runs["diverged_at"]
        return np.where(lost | np.isnan(seen), np.inf, seen)

    def curve(key: Chosen) -> Columns:
        function, optimizer, setting = key
        own = jobs[function * each : (function + 1) * each]
        job, steps = own[optimizer], curve_steps(study.steps, min(_affordable_points(own[0]), most))
        positions = sample_positions(job.starts.runs, sample or _affordable_runs(study, own))
        row = "value" if study.functions[function].target.minimum is None else "gap"
        width = max(_FEWEST_RUNS, _COORDINATES_A_BATCH // job.program.dim)
        pieces = np.split(positions, range(width, len(positions), width))
        seen = np.hstack([measure(job, setting, piece, steps, row) for piece in pieces])
        return {
            "function": np.full(len(steps), function, np.int16),
            "optimizer": np.full(len(steps), optimizer, np.int16),
            "setting": np.full(len(steps), setting),
            "step": steps,
            "evaluations": steps * job.program.evaluations,
            **quantiles_of_rows(seen, CURVE_QUANTILES),
            "runs": np.full(len(steps), len(positions)),
        }

    with closing(ordered_map(curve, chosen, min(threads, len(chosen)), halted.set)) as finished:
        curves = list(finished)
    return frame(study, {name: np.concatenate([c[name] for c in curves]) for name in curves[0]})
