"""Compute a plan's chunks and summarise them as they finish, reusing those already kept."""

import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol, TypeVar

import pandas as pd

from ..analysis import Copies, PooledTally, Tally, summarise, tally
from ..kernels import Columns
from ..study.jobs import Job
from ..study.plan import Chunk, Plan
from ..study.study import StudyFunction
from .frames import SummaryBuilder
from .progress import Progress
from .threads import ordered_map

Outcome = TypeVar("Outcome")
# What a chunk gives the summary: its settings' statistics, or a tally of part of one setting.
Tallied = Columns | Tally


class Keeper(Protocol):
    """Where finished chunks go, and where an interrupted study finds them again."""

    def recall(self, chunk: Chunk, tallied: Callable[[Columns], Tallied]) -> Tallied | None: ...

    def keep(self, chunk: Chunk, outcomes: Columns, tallied: Tallied) -> None: ...


class Halted(Exception):
    """Nobody is waiting for this chunk any more."""


@dataclass(frozen=True)
class Workers:
    """``compute`` is ``Job.compute``, or the same thing done on a cluster.

    ``check`` sees each chunk's outcomes first, and may raise to stop the study.
    """

    threads: int
    compute: Callable[[Job, Chunk, Callable[[int], None]], Columns] = Job.compute
    check: Callable[[StudyFunction, Job, Chunk, Columns], None] = lambda *_: None


class Execution:
    def __init__(self, plan: Plan, jobs: Sequence[Job], workers: Workers, quiet: bool) -> None:
        self._plan, self._jobs, self._workers = plan, jobs, workers
        pairs = zip(plan.pairs, jobs, strict=True)
        total = sum(pair.runs * job.seconds_a_run for pair, job in pairs)
        self._progress = Progress(total, quiet)
        self._halted = threading.Event()

    def summary(self, keeper: Keeper | None = None) -> pd.DataFrame:
        def work(chunk: Chunk) -> tuple[Chunk, Tallied]:
            tallied = (
                keeper.recall(chunk, lambda kept: self._tallied(chunk, kept)) if keeper else None
            )
            if tallied is not None:
                self._progress.skip(len(chunk) * self._jobs[chunk.pair].seconds_a_run)
                return chunk, tallied
            outcomes = self.compute(chunk)
            tallied = self._tallied(chunk, outcomes)
            if keeper:
                keeper.keep(chunk, outcomes, tallied)
            return chunk, tallied

        builder, pool = SummaryBuilder(self._plan), PooledTally()
        with closing(self._progress), closing(self.map(work, self._plan)) as finished:
            for chunk, tallied in finished:
                if not isinstance(tallied, Tally):
                    builder.add(tallied)
                    continue
                pool.add(tallied)
                if chunk.starts.stop == self._plan.pairs[chunk.pair].starts:
                    cost = self._jobs[chunk.pair].program.evaluations
                    builder.add(pool.summarise(self._plan.study.steps, self._copies(chunk), cost))
                    pool = PooledTally()
        return builder.summary()

    def map(self, work: Callable[[Chunk], Outcome], chunks: Iterable[Chunk]) -> Generator[Outcome]:
        threads = self._workers.threads if len(self._plan) > 1 else 1
        return ordered_map(work, chunks, threads, self._halted.set)

    def compute(self, chunk: Chunk) -> Columns:
        job, steps, reported = self._jobs[chunk.pair], self._plan.study.steps, 0

        def report(step: int) -> None:
            nonlocal reported
            self._progress.advance(len(chunk) * job.seconds_a_run * (step - reported) / steps)
            reported = step

        def on_step(step: int) -> None:
            if self._halted.is_set():
                raise Halted
            report(step)

        outcomes = self._workers.compute(job, chunk, on_step)
        report(steps)
        function = self._plan.study.functions[self._plan.pairs[chunk.pair].function]
        self._workers.check(function, job, chunk, outcomes)
        return outcomes

    def _tallied(self, chunk: Chunk, outcomes: Columns) -> Tallied:
        job = self._jobs[chunk.pair]
        copies, rule = self._copies(chunk), (job.program.success, job.budget.tol)
        piece = tally(outcomes, len(chunk.settings), *rule, copied=copies is not None)
        whole = len(chunk.starts) == job.starts.runs
        return (
            summarise(piece, job.budget.steps, copies, job.program.evaluations) if whole else piece
        )

    def _copies(self, chunk: Chunk) -> Copies | None:
        job = self._jobs[chunk.pair]
        if job.starts.origins is None:
            return None
        noisy = job.optimizer.values(chunk.settings).get("noise", 0) > 0
        noisy = noisy | (job.program.minibatches is not None)
        return Copies(job.starts.origins, job.starts.runs, noisy)
