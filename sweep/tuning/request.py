"""All of a tuning that can be settled, or refused, before any run or any write."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..execution.threads import core_count
from ..kernels import InputError
from ..options.axes import Axis
from ..options.columns import VALUES
from ..options.declarations import Options
from ..results.preparation import RESULTS, folder_name
from ..store.folder import check_claim
from ..store.format import digest_of, fingerprint
from ..study.commands import command_line
from ..study.estimate import duration_text, on_this_processor
from ..study.jobs import Job, build_jobs
from ..study.plan import Plan
from ..study.resolve import resolve
from ..study.study import Code, Study, StudyFunction
from .budget import Ladder, ladder_for
from .options import SearchOptions, read_tune_options
from .space import Space, space_of

MOST_STARTS = 2**16  # they are resampled in memory, for the intervals


@dataclass(frozen=True)
class TuneRequest:
    options: Options
    search: SearchOptions
    plan: Plan  # of the untuned optimizers, on the fresh starts
    jobs: list[Job]
    code: Code
    spaces: tuple[Space, ...]
    ladder: Ladder
    stored: bool

    @functools.cached_property
    def fingerprint(self) -> str:
        searched = digest_of([repr(self.spaces), self.ladder.budget, self.search.by])
        programs = [job.program.digest for job in self.jobs]
        return fingerprint(self.plan, [searched, *programs])

    @property
    def out(self) -> Path | None:
        names = [function.name for function in self.plan.study.functions]
        default = RESULTS / f"tune-{folder_name(names, self.fingerprint)}"
        return (self.options.out or default) if self.stored else None

    @property
    def command(self) -> str:
        return command_line(self.options.words() | self.search.words(), "tune")

    def alone(self, number: int) -> tuple[Study, Code]:
        """The untuned study of one function."""
        study = self.plan.study
        one = dataclasses.replace(study, functions=(study.functions[number],))
        return one, Code((self.code.objectives[number],), self.code.rules)

    @property
    def core_seconds(self) -> float:
        """Of the search."""
        pairs = zip(self.plan.pairs, self.jobs, strict=True)
        searched = [job for pair, job in pairs if self.spaces[pair.optimizer].dimensions]
        return self.ladder.runs * sum(job.seconds_a_run for job in searched)

    def described(self, with_estimates: bool = False) -> list[str]:
        study, ladder = self.plan.study, self.ladder
        lines = [space.described() for space in self.spaces]
        lines.append(
            f"Budget: {ladder.budget:,} gradient evaluations for each optimizer and function, on "
            f"up to {ladder.settings:,} settings"
        )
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
) -> TuneRequest:
    options, search = read_tune_options(file, given)
    if search.budget is not None:
        ladder_for(search.budget, options.steps, 2)  # refused before any search for minima
    # Only an axis's ends matter here, and whole axes could cross to more than a study may hold.
    ends = {k: Axis(np.unique([a.values.min(), a.values.max()])) for k, a in options.axes.items()}
    study, code = resolve(dataclasses.replace(options, axes=ends))
    pairs = zip(code.rules, study.optimizers, strict=True)
    spaces = tuple(space_of(rule, optimizer, options.axes) for rule, optimizer in pairs)
    _check(study, spaces, search.by)
    dim = max(len(function.variables) for function in study.functions)
    untuned = dataclasses.replace(study, optimizers=tuple(space.untuned for space in spaces))
    request = TuneRequest(
        options,
        search,
        *build_jobs(untuned, code),
        code,
        spaces,
        ladder_for(search.budget, study.steps, dim),
        stored or options.out is not None,
    )
    if request.out:
        check_claim(request.out, request.fingerprint, options.overwrite)
    return request


def check_tunable(function: StudyFunction, by: str | None) -> None:
    if not function.target.ranked:
        raise InputError(
            f"--func: no minimum of {function.name} was found, so no setting can be "
            "recommended. Use run to see where its runs go, or add --project."
        )
    by_value = function.target.ranked_by_value
    if by not in (None, "diverged_rate") and (by in VALUES) != by_value:
        kind, column = ("no", "value") if by_value else ("a", "gap")
        raise InputError(
            f"--by: {function.name} has {kind} target, so it has no {by}. Use median_tail_{column}."
        )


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
