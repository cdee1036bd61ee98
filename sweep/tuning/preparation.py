"""All of a tuning that can be settled, or refused, before any run or any write."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..execution.threads import core_count
from ..kernels import InputError
from ..options.axes import Axis
from ..options.catalogue import find_functions
from ..options.columns import VALIDATION, VALUES
from ..options.declarations import LISTED, blaming
from ..results.preparation import Prepared
from ..store.format import digest_of
from ..study.commands import command_line
from ..study.estimate import LIBRARY_BYTES, Estimate, duration_text, estimate, on_this_processor
from ..study.jobs import build_jobs
from ..study.resolve import resolve
from ..study.study import Study, StudyFunction
from .budget import Allocation, allocate
from .imports import accepted, verify_ranges
from .options import SearchOptions, read_tune_options
from .space import Space, space_of

MOST_STARTS = 2**16  # they are resampled in memory, for the intervals


@dataclass(frozen=True, kw_only=True)
class PreparedTuning(Prepared):
    """Its study has the untuned optimizers, on the fresh starts."""

    search: SearchOptions
    spaces: tuple[Space, ...]
    allocation: Allocation

    @functools.cached_property
    def fingerprint(self) -> str:
        ranges = [space.described() for space in self.spaces]
        given = sorted((key, axis.text) for key, axis in self.options.axes.items())
        search = [self.allocation.budget, self.search.by, *["shared"] * self.search.shared]
        return digest_of([super().fingerprint, ranges, given, *search])

    @property
    def default_name(self) -> str:
        return f"tune-{super().default_name}"

    @property
    def needs(self) -> Estimate:
        """The runs of the winners and of the defaults are held, to be resampled."""
        kept = estimate(self.plan, self.jobs, stored=False)
        return dataclasses.replace(super().needs, memory=2 * kept.memory - LIBRARY_BYTES)

    @property
    def command(self) -> str:
        return command_line(self.options.words() | self.search.words(), "tune")

    @property
    def core_seconds(self) -> float:
        """Of the search."""
        pairs = zip(self.plan.pairs, self.jobs, strict=True)
        searched = [job for pair, job in pairs if self.spaces[pair.optimizer].dimensions]
        return (
            (1 + self.search.shared)
            * self.allocation.runs
            * sum(job.seconds_a_run / job.program.evaluations for job in searched)
        )

    def described(self, with_estimates: bool = False) -> list[str]:
        study, allocation = self.study, self.allocation
        lines = [space.described() for space in self.spaces] + study.precision_notes
        lines += self.left_out()
        lines.append(
            f"Budget: {allocation.budget:,} gradient evaluations for each optimizer and function, "
            f"on up to {allocation.settings:,} settings"
        )
        if self.search.shared:
            lines.append("The budget is spent twice: on each function apart, then on all at once")
        lines += [f"Fresh starts on {f.name}: {f.starts.described()}" for f in study.functions[:3]]
        if with_estimates:
            cores = self.options.jobs or core_count()
            seconds = on_this_processor(1.5 * self.core_seconds)
            lines += [
                f"Time: about {duration_text(seconds / cores)} on {cores} core(s)",
                f"Folder: {self.out or 'none'}",
            ]
        return lines


def prepare_tuning(
    file: str | os.PathLike[str] | None, given: Mapping[str, Any], *, stored: bool = False
) -> PreparedTuning:
    options, search = read_tune_options(file, given)
    with blaming("--func"):
        functions = find_functions(options.func, options.dim, options.catalogue)
    trains = any(function.trains for function in functions)
    lists = {*LISTED, *(name for function in functions for name in function.constants)}
    if any(key not in lists for group in options.paired for key in group):
        raise InputError("--paired: tune searches each parameter over its own range. Leave it out.")
    if search.budget is not None and not trains:
        allocate(search.budget, options.steps, 2)  # refused before any search for minima
    # Only an axis's ends matter here, and whole axes could cross to more than a study may hold.
    ends = {k: Axis(np.unique([a.values.min(), a.values.max()])) for k, a in options.axes.items()}
    ends |= {key: axis for key, axis in options.axes.items() if key in lists}
    study, code = resolve(dataclasses.replace(options, axes=ends))
    if search.shared:
        _check_shared(study)
    arrays = [name for objective in code.objectives for name, _ in objective.shapes]
    pairs = zip(code.rules, study.optimizers, strict=True)
    spaces = tuple(
        accepted(rule, space_of(rule, each, options.axes, arrays)) for rule, each in pairs
    )
    _check(study, spaces, search.by)
    verify_ranges(study, code, spaces)
    dim = max(function.dim for function in study.functions)
    untuned = dataclasses.replace(study, optimizers=tuple(space.untuned for space in spaces))
    jobs = build_jobs(untuned, code)[1]
    costliest = max(job.program.evaluations for job in jobs)
    seconds = sum(job.seconds_a_run / job.program.evaluations for job in jobs) if trains else None
    allocation = allocate(search.budget, study.steps, dim, costliest, seconds)
    return PreparedTuning(
        options, untuned, code, stored, search=search, spaces=spaces, allocation=allocation
    ).checked()


def check_tunable(function: StudyFunction, by: str | None) -> None:
    if not function.target.ranked:
        raise InputError(
            f"--func: no minimum of {function.name} was found, so no setting can be "
            "recommended. Use run to see where its runs go, or add --project."
        )
    by_value = function.target.ranked_by_value
    if by in VALIDATION and not function.validated:
        raise InputError(f"--by: {function.name} has no validation=, so it has no {by}.")
    if by not in (None, "diverged_rate", *VALIDATION) and (by in VALUES) != by_value:
        kind, column = ("no", "value") if by_value else ("a", "gap")
        raise InputError(
            f"--by: {function.name} has {kind} target, so it has no {by}. Use median_tail_{column}."
        )


def _check_shared(study: Study) -> None:
    if len(study.functions) < 2:
        raise InputError("--shared needs two functions or more, as in --func booth,beale.")
    for name in {"score", "cost", "solved", "slowdown"}.intersection(study.parameters):
        raise InputError(f"--shared: the parameter {name!r} clashes with a column. Rename it.")


def _check(study: Study, spaces: tuple[Space, ...], by: str | None) -> None:
    if not any(space.dimensions for space in spaces):
        raise InputError(
            "nothing is left to tune: a single value fixes a parameter. Give a range, as in "
            "--lr 1e-4:1, or use run."
        )
    for function in study.functions:
        check_tunable(function, by)
        if function.starts.runs > MOST_STARTS:
            raise InputError(
                f"{function.starts.runs:,} fresh starts are past tune's limit of {MOST_STARTS:,}. "
                "Tune with fewer, then give more to: python -m sweep run best.toml"
            )
