"""Run a prepared study, in memory or into its folder."""

import dataclasses
import functools
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import pandas as pd

from ..execution.beaten import Beaten, watching_targets
from ..execution.execute import Execution, Workers
from ..execution.luck import Ranking, can_be_checked, check_luck, wants_luck
from ..execution.memory import MemoryParts
from ..execution.paths import contour_grids, trace_study, wants_paths
from ..execution.threads import core_count
from ..kernels import InputError
from ..options.declarations import Options
from ..store import storage
from ..store.folder import Folder, check_claim, claim
from ..store.format import PLAN, encode
from ..store.parts import ParquetParts, Parts, Tallies
from ..store.replay import ReplayedParts
from ..study.targets import judged_as, moved
from ..versions import library_versions
from .contents import Contents, Paths, open_contents
from .curves import best_curves, run_curves
from .preparation import Prepared


def workers_for(options: Options) -> AbstractContextManager[Workers]:
    if options.scheduler is None:
        return nullcontext(Workers(options.jobs or core_count()))
    from ..execution.cluster import cluster_workers

    return cluster_workers(options.scheduler, options.jobs)


def unstarted(prepared: Prepared) -> Contents:
    options = prepared.options
    return Contents(
        prepared.plan,
        prepared.study.run_columns,
        lambda: options.name or prepared.default_name,
        functools.cache(options.words),
        lambda: library_versions() | prepared.study.libraries,
        MemoryParts(prepared.plan),
        read_summary=None,
        options=options,
    )


def run_study(
    prepared: Prepared, ranking: Ranking | None = None, moves_targets: bool = True
) -> Contents:
    """With a ``ranking``, its winner is checked for luck however many starts there are.

    A target that the runs beat is moved. Without ``moves_targets``, ``Beaten`` is raised instead.
    """
    options, prepared = prepared.options, _as_last_judged(prepared)

    @functools.cache
    def read_paths() -> Paths:
        study, code = prepared.study, prepared.code
        paths = prepared.traced[0] if study.traced else trace_study(study, code, summary)
        return paths, contour_grids(study, code, paths)

    @functools.cache
    def read_luck() -> pd.DataFrame:
        here = Workers(options.jobs or core_count())  # it may be asked for after a cluster is gone
        return check_luck(plan.study, prepared.code, prepared.jobs, summary, here, ranking)

    @functools.cache
    def read_curves() -> pd.DataFrame:
        return best_curves(prepared, summary)

    with ExitStack() as stack:
        workers, folder = stack.enter_context(workers_for(options)), None
        if prepared.out:
            identity = _identity(prepared)
            folder = stack.enter_context(claim(prepared.out, identity, options.overwrite))
        while True:
            try:
                summary, parts = _fill(prepared, workers, folder)
                break
            except Beaten as beaten:
                if not moves_targets:
                    raise
                prepared = _after(beaten, prepared, folder)
        plan = prepared.plan
        checks_luck = ranking is not None and any(map(can_be_checked, plan.study.functions))
        checks_luck = checks_luck or wants_luck(plan.study)
        if folder:
            with folder.publishing() as drafts:
                storage.write_summary(drafts, summary)
                if not storage.has_table(folder, "curves"):
                    storage.write_frame(drafts, "curves", read_curves())
                if wants_paths(plan.study):
                    storage.write_paths(drafts, *read_paths())
                if checks_luck:
                    storage.write_frame(drafts, "luck", read_luck())
            folder.note(finished=True)
            folder.part_files("tallies").clear()
    if parts is None:
        parts = ReplayedParts(plan, prepared.jobs, options.jobs or core_count(), options.quiet)
    return dataclasses.replace(
        unstarted(prepared),
        parts=parts,
        read_summary=lambda: summary,
        read_paths=read_paths,
        read_curves=read_curves,
        rerun_curves=functools.partial(run_curves, prepared),
        read_luck=read_luck if checks_luck else None,
        path=prepared.out,
        fingerprint=prepared.fingerprint if prepared.out else None,
    )


def _identity(prepared: Prepared) -> dict[str, Any]:
    contents = unstarted(prepared)
    functions = zip(prepared.study.functions, prepared.code.objectives, strict=True)
    return {
        "kind": "study",
        "fingerprint": prepared.fingerprint,
        "name": contents.name(),
        "options": contents.words(),
        "versions": contents.versions(),
        "plan": encode(PLAN, prepared.plan),
        "run_columns": contents.run_columns,
        "definitions": {function.name: objective.digest for function, objective in functions},
    }


def _as_last_judged(prepared: Prepared) -> Prepared:
    """With the targets of the parts that its folder already holds."""
    if prepared.out is None:
        return prepared
    manifest = check_claim(prepared.out, prepared.fingerprint, prepared.options.overwrite)
    if not manifest or manifest["fingerprint"] != prepared.fingerprint:
        return prepared
    earlier = open_contents(prepared.out).plan.study
    if not any(function.lower_points for function in earlier.functions):
        return prepared
    return prepared.retargeted(judged_as(prepared.study, earlier))


def _after(beaten: Beaten, prepared: Prepared, folder: Folder | None) -> Prepared:
    """Move the target, and forget the runs that were judged against the old one."""
    if folder:
        folder.part_files("runs" if prepared.study.keeps_runs else "tallies").clear()
    try:
        study = moved(prepared.study, prepared.code, prepared.options, *beaten.args)
    except InputError as refusal:
        if folder:  # so that the corrected command can have it
            folder.abandon()
        raise refusal from None
    prepared = prepared.retargeted(study)
    if folder:
        folder.note(**_identity(prepared))
    return prepared


def _fill(
    prepared: Prepared, workers: Workers, folder: Folder | None
) -> tuple[pd.DataFrame, Parts | None]:
    """The summary, computing whatever the folder lacks."""
    plan = prepared.plan
    workers = prepared.traced[1] if plan.study.traced else workers
    workers = watching_targets(workers, plan.study, prepared.code)
    execution = Execution(plan, prepared.jobs, workers, prepared.options.quiet)
    if plan.study.keeps_runs:
        parts = ParquetParts(plan, folder.part_files("runs")) if folder else MemoryParts(plan)
        return execution.summary(parts), parts
    if folder and storage.has_table(folder, "summary"):
        return storage.read_frame(folder, "summary"), None
    return execution.summary(Tallies(folder.part_files("tallies")) if folder else None), None
