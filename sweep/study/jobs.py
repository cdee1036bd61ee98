"""A job is one optimizer on one function: plain data that computes any of its chunks, anywhere."""

import itertools
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels import DRAW, Budget, Columns, Program, Target, build_program, outcomes_of
from ..options.declarations import MODIFIER_AXES
from .plan import Chunk, Plan, plan_study
from .starts import Floats, Positions, Starts
from .study import Code, Study, StudyOptimizer

_OVERHEAD_SECONDS = 3e-8  # to set up and tally one coordinate of one run
# A fused kernel saves about a sixth of the time and takes 0.2 s to compile. It is cached,
# so a study's few longest jobs get one even when only a repeat will repay it.
_FUSING_PAYS_SECONDS, _FUSING_NOTICED_SECONDS, _FUSED_IN_HOPE = 1.5, 0.02, 5


@dataclass(frozen=True)
class Job:
    program: Program
    budget: Budget
    starts: Starts
    optimizer: StudyOptimizer
    target: Target
    keeps_points: bool = True

    @property
    def seconds_a_run(self) -> float:
        program = self.program
        return program.seconds_per_step * self.budget.steps + _OVERHEAD_SECONDS * program.dim

    def inputs(self, settings: range, starts: Positions) -> tuple[Floats, dict[str, Any]]:
        """The start and the parameters of each run, by setting and then by start."""
        points = self.starts.take(starts)
        parameters = self.optimizer.values(settings)
        if "noise" in parameters or self.program.minibatches:
            parameters[DRAW] = np.tile(self.starts.draws(starts), len(settings))
        if len(settings) > 1:
            points = np.tile(points.T, len(settings)).T
            for name in self.optimizer.swept:
                parameters[name] = parameters[name].repeat(len(starts))
        return points, parameters

    def compute(self, chunk: Chunk, on_step: Callable[[int], None] = lambda _: None) -> Columns:
        inputs = self.inputs(chunk.settings, chunk.starts)
        return self.named(outcomes_of(self.program, self.budget, *inputs, on_step))

    def named(self, outcomes: Columns) -> Columns:
        """The kernel's outcomes, as columns of the runs."""
        if not self.keeps_points:
            outcomes = outcomes | {"end": np.empty((0, len(outcomes["value"])))}
        if self.target.ranked_by_value:  # the kernel has one row for either
            return outcomes | {"tail_value": outcomes["tail_gap"], "tail_gap": outcomes["gap"]}
        return outcomes


def build_job(
    study: Study,
    code: Code,
    function: int,
    optimizer: int,
    swept: Collection[str] = (),
    fused: bool = False,
) -> Job:
    """``swept`` names the parameters that may differ within one chunk."""
    on, by = study.functions[function], study.optimizers[optimizer]
    zero = [name for name, axis in by.axes.items() if len(axis) == 1 and axis.values[0] == 0]
    objective, rule = code.objectives[function], code.rules[optimizer]
    of_arrays = [name for name in by.axes if name not in {*rule.parameters, *MODIFIER_AXES}]
    program = build_program(
        objective, on.target, rule, study.modifiers(by), study.dtype, swept, zero, fused, of_arrays
    )
    tol = math.nan if on.target.minimum is None else on.tol
    budget = Budget(study.steps, tol, study.warmup_of(by), study.seed)
    return Job(program, budget, on.starts, by, on.target, bool(on.variables))


def build_jobs(study: Study, code: Code) -> tuple[Plan, list[Job]]:
    """The plan, and a job for each of its pairs."""
    both = itertools.product(range(len(study.functions)), range(len(study.optimizers)))
    jobs = [build_job(study, code, function, optimizer) for function, optimizer in both]
    plan = plan_study(study, [job.seconds_a_run for job in jobs])
    seconds = [pair.runs * job.seconds_a_run for pair, job in zip(plan.pairs, jobs, strict=True)]
    longest = sorted(range(len(jobs)), key=lambda number: -seconds[number])[:_FUSED_IN_HOPE]
    for number, (pair, job) in enumerate(zip(plan.pairs, jobs, strict=True)):
        swept = job.optimizer.swept if pair.settings_a_chunk > 1 else {}
        enough = _FUSING_NOTICED_SECONDS if number in longest else _FUSING_PAYS_SECONDS
        fused = seconds[number] > enough and job.program.gains_by_fusing
        if swept or fused:
            jobs[number] = build_job(study, code, pair.function, pair.optimizer, swept, fused)
    return plan, jobs
