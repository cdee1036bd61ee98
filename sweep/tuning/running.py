"""Run a prepared tuning: search, measure afresh, check for luck, and keep what was found."""

import dataclasses
import functools
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

from ..analysis import Tuned, rank_by, safe_stem, tied_pairs
from ..execution.beaten import Beaten, watching_targets
from ..execution.execute import Workers
from ..execution.progress import Progress
from ..execution.side_runs import narrowed
from ..kernels import Columns
from ..options.keywords import File, takes_options
from ..results.contents import Contents
from ..results.preparation import dry_run
from ..results.publishing import TUNING
from ..results.running import run_study, workers_for
from ..store.folder import claim
from ..store.tunings import write_findings
from ..study.jobs import Job, build_jobs
from ..study.plan import Chunk
from ..study.study import Code, Study, StudyFunction
from ..study.targets import moved
from .budget import spread
from .export import study_file, study_table, torch_lines
from .fresh import measured_rows, winners_study
from .measuring import measure
from .preparation import PreparedTuning, check_tunable, prepare_tuning
from .publishing import draw_tuning
from .result import Tuning
from .search import search
from .sensitivity import sensitivity

_SENSITIVITY_STARTS = (128, 512)
_RUNS_A_TRAINING_START = 512  # so that the profiles cost about a quarter of the search


@takes_options
def tune(
    file: File | None = None, /, *, budget: Any = None, by: str | None = None, **options: Any
) -> Tuning:
    """Search each optimizer's parameters on an equal budget, and check the winners afresh.

    ``budget`` counts gradient evaluations, and ``by`` names a summary column to optimise. An axis
    is a range to search, and one value fixes its parameter. Only ``out=DIR`` writes anything::

        sweep.tune(func="bukin", opt="dmadam", schedule="exp").best
    """
    prepared = prepare_tuning(file, options | {"budget": budget, "by": by})
    return Tuning([], [], None) if dry_run([prepared]) else run_tuning(prepared)


def run_tuning(
    prepared: PreparedTuning, after: Callable[[Tuning], None] = lambda _: None
) -> Tuning:
    """``after`` sees the result before its figures are drawn."""
    options, out = prepared.options, prepared.out
    with ExitStack() as stack:
        workers = stack.enter_context(workers_for(options))
        identity = {"kind": TUNING, "fingerprint": prepared.fingerprint}
        folder = stack.enter_context(claim(out, identity, options.overwrite)) if out else None
        with closing(Progress(prepared.core_seconds, options.quiet)) as progress:
            done = [
                _tune_one(prepared, item, workers, progress) for item in prepared.study.functions
            ]
        findings, studies = [tuned for tuned, _ in done], [contents for _, contents in done]
        tables = [
            study_table(contents.options, list(tuned.recommended["optimizer"]))
            for tuned, contents in done
            if contents.options and len(tuned.recommended)
        ]
        toml = study_file(tables, prepared.command) if tables else None
        tuning = Tuning(findings, studies, toml, out)
        if folder:
            with folder.publishing() as drafts:
                write_findings(drafts, findings, toml)
            folder.note(finished=True, studies=[item.path.name for item in studies if item.path])
        after(tuning)
        if folder:
            draw_tuning(folder, findings, studies, options)
    return tuning


def _watched(workers: Workers, progress: Progress) -> Workers:
    def compute(job: Job, chunk: Chunk, on_step: Callable[[int], None]) -> Columns:
        outcomes = workers.compute(job, chunk, on_step)
        progress.advance(len(chunk) * job.seconds_a_run)
        return outcomes

    return dataclasses.replace(workers, compute=compute)


def _tune_one(
    prepared: PreparedTuning, function: StudyFunction, workers: Workers, progress: Progress
) -> tuple[Tuned, Contents]:
    """A search whose runs beat the target has been misled by it, so it begins again."""
    study, code = narrowed(prepared.study, prepared.code, function, prepared.study.optimizers)
    workers = watching_targets(workers, study, code)
    while True:
        try:
            return _tune_against(prepared, study, code, workers, progress)
        except Beaten as beaten:
            lower = beaten.args
        study = moved(study, code, prepared.options, *lower)
        check_tunable(study.functions[0], prepared.search.by)


def _tune_against(
    prepared: PreparedTuning, study: Study, code: Code, workers: Workers, progress: Progress
) -> tuple[Tuned, Contents]:
    name, allocation, by = study.functions[0].name, prepared.allocation, prepared.search.by
    out = prepared.out and prepared.out / f"best-{safe_stem(name)}"
    searching = functools.partial(measure, study, code, _watched(workers, progress))
    costs = [job.program.evaluations for job in build_jobs(study, code)[1]]
    by_place = {}
    for cost in dict.fromkeys(costs):  # the same budget buys fewer runs of a costlier step
        places = [place for place, own in enumerate(costs) if own == cost]
        rungs = spread(
            allocation.budget, allocation.budget // (study.steps * cost), allocation.training
        )
        spaces = [prepared.spaces[place] for place in places]
        by_place |= dict(zip(places, search(spaces, rungs, searching, study.seed, by), strict=True))
    found = [by_place[place] for place in range(len(costs))]

    winning = winners_study(prepared, study, code, found, out)
    contents = run_study(winning, functools.partial(rank_by, by=by), moves_targets=False)
    record = contents.record(with_paths=False)
    rows, draws = measured_rows(study, code, record, workers, by)
    starts = min(max(allocation.final.starts // 8, _SENSITIVITY_STARTS[0]), _SENSITIVITY_STARTS[1])
    if allocation.training:
        starts = min(starts, max(allocation.runs // _RUNS_A_TRAINING_START, 1))
    profiles, ranges = sensitivity(
        prepared.spaces, found, functools.partial(measure, study, code, workers), starts, by
    )
    winners = zip(code.rules, winning.study.optimizers, strict=True)
    tuned = Tuned(
        function=name,
        by=by,
        budget=allocation.budget,
        spent={
            each.space.untuned.name: each.runs * study.steps * cost
            for each, cost in zip(found, costs, strict=True)
        },
        tried={each.space.untuned.name: each.tried for each in found},
        ties=tied_pairs(record, rows, draws, by),
        torch={rule.name: torch_lines(rule, o.values(range(1)), study) for rule, o in winners},
        command=prepared.command,
        rows=rows,
        profiles=profiles,
        ranges=ranges,
    )
    return tuned, contents
