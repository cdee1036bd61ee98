"""All that can be settled, or refused, before any run is computed or any file is written."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..execution.threads import core_count
from ..options.catalogue import find_functions, find_optimizers
from ..options.declarations import Options
from ..options.values import box_text
from ..store.folder import check_claim
from ..store.format import fingerprint
from ..store.resources import check_resources
from ..study.estimate import Estimate, duration_text, estimate, size_text
from ..study.jobs import Job, build_jobs
from ..study.plan import Plan
from ..study.resolve import resolve
from ..study.starts import Crossed, Grid
from ..study.study import Code, Study, StudyFunction
from ..study.suitability import obstacle, suited
from ..study.targets import judged_as

if TYPE_CHECKING:
    import pandas as pd

    from ..execution.execute import Workers

RESULTS = Path("results")
_DESCRIBED_FUNCTIONS = 3


def folder_name(names: list[str], digest: str) -> str:
    """``bukin-1a2b3c``. Of a user's text only letters and digits reach the file system."""
    label = "-".join(names) if len(names) <= 2 else f"{len(names)}-functions"
    stem = re.sub(r"[^a-z0-9]+", "-", label.lower())[:32].strip("-")
    return f"{stem or 'study'}-{digest[:6]}"


@dataclass(frozen=True)
class Prepared:
    """Every command runs one of these. ``dataclasses.replace`` gives a variant of it."""

    options: Options
    study: Study
    code: Code
    stored: bool = False  # it has a folder even without ``out``
    merged_out: Path | None = None  # where it shares a report with the rest of its batch
    # Once a target has moved, the fingerprint from before, so that a command keeps its folder.
    first_fingerprint: str | None = None

    @functools.cached_property
    def _built(self) -> tuple[Plan, list[Job]]:
        return build_jobs(self.study, self.code)

    @property
    def plan(self) -> Plan:
        return self._built[0]

    @property
    def jobs(self) -> list[Job]:
        return self._built[1]

    @functools.cached_property
    def traced(self) -> "tuple[pd.DataFrame, Workers]":
        from ..execution.paths import trace_once

        return trace_once(self.study, self.code)

    @functools.cached_property
    def fingerprint(self) -> str:
        digests = (job.program.digest for job in self.jobs)
        return self.first_fingerprint or fingerprint(self.plan, digests)

    def retargeted(self, study: Study) -> "Prepared":
        """The same request, for a study that differs from its own in targets alone."""
        asked = find_optimizers(self.options.opt, self.options.catalogue)
        study, code = suited(study, self.code, asked)
        return dataclasses.replace(self, study=study, code=code, first_fingerprint=self.fingerprint)

    @property
    def default_name(self) -> str:
        return folder_name([item.name for item in self.study.functions], self.fingerprint)

    @property
    def out(self) -> Path | None:
        return self.options.out or (RESULTS / self.default_name if self.stored else None)

    @property
    def needs(self) -> Estimate:
        return estimate(self.plan, self.jobs, bool(self.out), not self.options.no_plots)

    def checked(self) -> Self:
        """Refuse a folder that is not ours, or a study that this machine cannot hold."""
        if self.out:
            check_claim(self.out, self.fingerprint, self.options.overwrite)
        check_resources(self.needs, self.out)
        return self

    def left_out(self) -> list[str]:
        """A line for each optimizer of ``all`` that cannot run here."""
        return [
            f"Left out: {rule.name} {reason}"
            for rule in find_optimizers(self.options.opt, self.options.catalogue)
            if (reason := obstacle(rule, self.study.functions))
        ]

    def described(self, with_estimates: bool = False) -> list[str]:
        """What will run: each axis as it expanded, the starts and the count."""
        study, options, lines = self.study, self.options, []
        for optimizer in study.optimizers:
            axes = [f"{name} = {optimizer.axes[name].described()}" for name in optimizer.shown]
            axes += [f"{' and '.join(group)} are paired" for group in optimizer.paired]
            name = optimizer.name + f" ({optimizer.variation})" * bool(optimizer.variation)
            lines.append(f"{name}: {'; '.join(axes) or 'no parameters'}")
        lines += study.precision_notes
        for function in study.functions[:_DESCRIBED_FUNCTIONS]:
            if function.training:
                lines.append(f"{function.name}: {function.training.described(study.steps)}")
            lines.append(_starts_line(function))
        if more := study.functions[_DESCRIBED_FUNCTIONS:]:
            lines.append(f"and {len(more)} more functions")
        chosen = {function.family or function.name for function in study.functions}
        asked = find_functions(options.func, None, options.catalogue) if options.dim else []
        if unfit := [function.name for function in asked if function.name not in chosen]:
            lines.append(f"Left out, having no {self.options.dim}-D form: {', '.join(unfit)}")
        lines += self.left_out()
        lines.append(f"Runs: {study.runs:,}; steps in each: {study.steps:,}")
        if with_estimates:
            needs = self.needs
            cores = min(self.options.jobs or core_count(), len(self.plan))
            lines += [
                f"Time: about {duration_text(needs.core_seconds / cores)} on {cores} core(s); less "
                "if runs diverge",
                f"Memory: about {size_text(needs.memory)}",
                f"Disk: about {size_text(needs.disk)} in {self.out}" if self.out else "Disk: none",
            ]
            if needs.scratch > 1e6:
                lines.append(f"Temporary disk: about {size_text(needs.scratch)}")
        return lines


def _starts_line(function: StudyFunction) -> str:
    line = f"Starts on {function.name}: {function.starts.described()}"
    if isinstance(function.starts, Grid | Crossed) and (plane := function.starts.slice_note()):
        line += f", in {plane}"
    if function.starts.repeats > 1:
        line += f", each {function.starts.repeats:,} times"
    if function.best_found:
        line += f"; minima were sought in {box_text(function.target.domain)}"
    return line


def prepare(
    options: Options, *, stored: bool = False, traced: bool = False, earlier: Study | None = None
) -> Prepared:
    """``earlier`` lends the targets that its runs moved."""
    study, code = resolve(options, traced)
    study = judged_as(study, earlier) if earlier else study
    return Prepared(options, study, code, stored).checked()


def dry_run(studies: Sequence[Prepared]) -> bool:
    """Whether only estimates were asked for. If so, they have now been printed."""
    if asked := any(study.options.dry_run for study in studies):
        print("\n\n".join("\n".join(study.described(with_estimates=True)) for study in studies))
    return asked
