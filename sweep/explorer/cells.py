"""Compute a view's cells, coarse first, and each of them once.

The first level holds every 2^n-th cell of every 2^n-th row. Each later level halves that stride,
keeps the cells that it has, and computes the three quarters that are new.
"""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

import numpy as np

from ..execution.beaten import watching_targets
from ..execution.execute import Workers
from ..execution.threads import core_count
from ..kernels import Columns
from ..study.jobs import Job, build_job
from ..study.plan import Chunk
from ..study.starts import Floats
from .view import View

Check = Callable[[], None]  # raises once the work is no longer wanted

_FIRST_LEVEL_SECONDS, _TILE_SECONDS, _FUSING_NOTICED_SECONDS = 0.01, 0.015, 0.05
_TILE_RUNS, _TILE_COORDINATES = (32, 32_768), 2**18
_SHOWN_SECONDS = (0.06, 0.4)  # the least and the most between two pictures
_COARSEST = 4  # cells a side


@dataclass(frozen=True)
class Level:
    stride: int
    maps: list[Columns]  # for each optimizer, [row, column] with the lowest row first
    progress: float  # the share of all cells that is computed


def job_of(view: View, number: int, fused: bool = False) -> Job:
    study = view.study(*(side.axis.values for side in view.sides))
    return build_job(study, view.problem.code, 0, number, study.optimizers[number].swept, fused)


def compute(
    view: View, number: int, job: Job, at: Sequence[Floats], check: Check, watch: bool = False
) -> Columns:
    """One optimizer's outcomes, [row, column]. A side that it lacks has length 1.

    With ``watch``, a run that goes below the function's target raises ``Beaten``.
    """
    across, up = at
    study = view.study(across, up)
    job = replace(job, starts=study.functions[0].starts, optimizer=study.optimizers[number])
    chunk = Chunk(0, 0, range(job.optimizer.settings), range(job.starts.runs))
    outcomes = job.compute(chunk, lambda _: check())
    if watch:
        workers = watching_targets(Workers(1), study, view.problem.code)
        workers.check(study.functions[0], job, chunk, outcomes)
    # Runs go by setting and then by start, in which the first coordinate changes fastest.
    order = [view.side_of(f"{job.optimizer.name}.{name}") for name in job.optimizer.axes]
    order += [view.plane[place] for place in sorted(view.plane, reverse=True)]
    sides = [side for side in order if side is not None]
    shape = len(up) if 1 in sides else 1, len(across) if 0 in sides else 1
    return {
        name: runs.reshape(*runs.shape[:-1], *shape[::-1]).swapaxes(-1, -2)
        if sides == [0, 1]
        else runs.reshape(*runs.shape[:-1], *shape)
        for name, runs in outcomes.items()
    }


def _tiles(job: Job, rows: range, columns: range) -> Iterator[tuple[slice, slice]]:
    runs = min(_TILE_SECONDS / job.seconds_a_run, _TILE_COORDINATES / job.program.dim)
    size = int(np.clip(runs, *_TILE_RUNS))
    height = max(1, size // max(1, len(columns)))
    for row, column in itertools.product(range(0, len(rows), height), range(0, len(columns), size)):
        down, along = rows[row : row + height], columns[column : column + size]
        yield slice(down.start, down.stop, down.step), slice(along.start, along.stop, along.step)


def levels(view: View, names: Sequence[str], check: Check) -> Iterator[Level]:
    """Ever finer maps of these outcomes. In a slow level, cells still to come copy a neighbour."""
    jobs = [job_of(view, number) for number in range(len(view.problem.study.optimizers))]
    threads = view.problem.options.jobs or core_count()
    across, up = (side.axis.values for side in view.sides)
    cells, stride, done = len(across), 1, []
    seconds = cells**2 * sum(job.seconds_a_run for job in jobs)
    while seconds / stride**2 > _FIRST_LEVEL_SECONDS * threads and cells > _COARSEST * stride:
        stride *= 2
    count = len(range(0, cells, stride))
    kinds = {name: np.int8 if name == "status" else float for name in ("status", *names)}
    maps = [{name: np.empty((count, count), kind) for name, kind in kinds.items()} for _ in jobs]
    lattices = [(range(count), range(count))]

    def fill(tiles: Iterator[tuple[int, slice, slice]]) -> None:
        for number, rows, columns in tiles:
            at = across[::stride][columns], up[::stride][rows]
            outcomes = compute(view, number, jobs[number], at, check, watch=True)
            for name, kept in maps[number].items():
                kept[rows, columns] = outcomes[name]
            done.append(len(at[0]) * len(at[1]))

    def level(shown: list[Columns]) -> Level:
        return Level(stride, shown, sum(done) / (len(jobs) * cells**2))

    shown_at = None
    # Threads of its own, so that a slow view in one tab cannot queue ahead of another tab's.
    with ThreadPoolExecutor(threads) as pool:
        while True:
            tiles = [
                (number, *tile)
                for number, job in enumerate(jobs)
                for lattice in lattices
                for tile in _tiles(job, *lattice)
            ]
            queue = iter(sorted(tiles, key=lambda tile: -tile[1].start))  # from the top down
            workers = [pool.submit(fill, queue) for _ in range(threads)]
            while wait(workers, _SHOWN_SECONDS[1]).not_done:
                if shown_at is not None:
                    partial = level([{n: v.copy() for n, v in runs.items()} for runs in maps])
                    if partial.progress < 1:
                        yield partial
            for worker in workers:
                worker.result()
            if shown_at is None or stride == 1 or time.monotonic() - shown_at > _SHOWN_SECONDS[0]:
                yield level(maps)
                if stride == 1:
                    return
                # A fused kernel may have to be compiled, which the first picture must not wait for.
                if shown_at is None and seconds > _FUSING_NOTICED_SECONDS:
                    jobs = [
                        job_of(view, number, fused=True) if job.program.gains_by_fusing else job
                        for number, job in enumerate(jobs)
                    ]
                shown_at = time.monotonic()
            stride //= 2
            count = len(range(0, cells, stride))
            maps = [
                {name: v.repeat(2, 1)[:, :count].repeat(2, 0)[:count] for name, v in runs.items()}
                for runs in maps
            ]
            lattices = [
                (range(0, count, 2), range(1, count, 2)),
                (range(1, count, 2), range(count)),
            ]
