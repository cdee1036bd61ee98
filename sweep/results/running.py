"""Carry out a prepared study, in memory or into its folder."""

import dataclasses
import functools
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import pandas as pd

from ..execution.execute import Execution, Workers
from ..execution.luck import Ranking, check_luck, wants_luck
from ..execution.paths import contour_grids, trace_study, wants_paths
from ..execution.replay import ReplayedParts
from ..execution.threads import core_count
from ..options.declarations import Options
from ..store import storage
from ..store.folder import Folder, claim
from ..store.format import PLAN, encode
from ..store.parts import MemoryParts, ParquetParts, Parts, Tallies
from ..study.plan import Plan
from ..versions import library_versions
from .contents import Contents, Paths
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
        prepared.plan.study.run_columns,
        lambda: options.name or prepared.default_name,
        functools.cache(options.words),
        library_versions,
        MemoryParts(prepared.plan),
        read_summary=None,
        options=options,
    )


def carry_out(prepared: Prepared, ranking: Ranking | None = None) -> Contents:
    """With a ``ranking``, its winner is checked for luck however many starts there are."""
    plan, options, contents = prepared.plan, prepared.options, unstarted(prepared)
    parts: Parts | None

    @functools.cache
    def read_paths() -> Paths:
        paths = trace_study(plan.study, prepared.code, summary)
        return paths, contour_grids(plan.study, prepared.code, paths)

    @functools.cache
    def read_luck() -> pd.DataFrame:
        here = Workers(options.jobs or core_count())  # it may be asked for after a cluster is gone
        return check_luck(plan.study, prepared.code, prepared.jobs, summary, here, ranking)

    checks_luck = ranking is not None or wants_luck(plan.study)
    with workers_for(options) as workers:
        execution = Execution(plan, prepared.jobs, workers, options.quiet)
        if prepared.out is None:
            parts = MemoryParts(plan) if plan.study.keeps_runs else None
            summary = execution.summary(parts)
        else:
            with claim(prepared.out, _identity(prepared, contents), options.overwrite) as folder:
                summary, parts = _fill(plan, execution, folder)
                with folder.publishing() as drafts:
                    storage.write_summary(drafts, summary)
                    if wants_paths(plan.study):
                        storage.write_paths(drafts, *read_paths())
                    if checks_luck:
                        storage.write_luck(drafts, read_luck())
                folder.note(finished=True)
                folder.shelf("tallies").clear()
    if parts is None:
        parts = ReplayedParts(plan, prepared.jobs, options.jobs or core_count(), options.quiet)
    return dataclasses.replace(
        contents,
        parts=parts,
        read_summary=lambda: summary,
        read_paths=read_paths,
        read_luck=read_luck if checks_luck else None,
        path=prepared.out,
        fingerprint=prepared.fingerprint if prepared.out else None,
    )


def _identity(prepared: Prepared, contents: Contents) -> dict[str, Any]:
    functions = zip(prepared.plan.study.functions, prepared.code.objectives, strict=True)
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


def _fill(plan: Plan, execution: Execution, folder: Folder) -> tuple[pd.DataFrame, Parts | None]:
    """The summary, computing whatever the folder lacks."""
    if plan.study.keeps_runs:
        parts = ParquetParts(plan, folder.shelf("runs"))
        return execution.summary(parts), parts
    if storage.has_summary(folder):
        return storage.read_summary(folder), None
    return execution.summary(Tallies(folder.shelf("tallies"))), None
