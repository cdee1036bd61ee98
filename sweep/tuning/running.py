"""Carry out a prepared tuning: search, measure afresh, check for luck, and keep what was found."""

import dataclasses
import functools
import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ..analysis import Tuned, rank_by, safe_stem, tied_pairs
from ..execution.beaten import Beaten, watching_targets
from ..execution.execute import Workers
from ..execution.progress import Progress
from ..kernels import Columns
from ..results.contents import Contents
from ..results.publishing import TUNING
from ..results.running import carry_out, workers_for
from ..store.folder import claim
from ..study.jobs import Job
from ..study.plan import Chunk
from ..study.study import Code, Study
from ..study.targets import moved
from .bench import Bench
from .export import study_file, study_table, torch_lines
from .fresh import measured_rows, winners_study
from .keeping import draw_tuning, keep_tuning
from .request import TuneRequest, check_tunable, prepare_tuning
from .result import Tuning
from .search import search
from .sensitivity import sensitivity

_SENSITIVITY_STARTS = (128, 512)


def tune(file: str | os.PathLike[str] | None = None, /, **options: Any) -> Tuning:
    """Search each optimizer's parameters on an equal budget, and check the winners afresh.

    It takes the keywords of ``run``, with ``budget`` and ``by``. An axis is a range to search,
    and a single value fixes its parameter. Nothing is written without ``out=DIR``::

        sweep.tune(func="bukin", opt="dmadam", schedule="exp").best
    """
    request = prepare_tuning(file, options)
    if request.options.dry_run:
        print("\n".join(request.described(with_estimates=True)))
        return Tuning([], [], None)
    return fulfil_tuning(request)


def fulfil_tuning(request: TuneRequest, after: Callable[[Tuning], None] = lambda _: None) -> Tuning:
    """``after`` sees the result before its figures are drawn."""
    options, out = request.options, request.out
    with ExitStack() as stack:
        workers = stack.enter_context(workers_for(options))
        identity = {"kind": TUNING, "fingerprint": request.fingerprint}
        folder = stack.enter_context(claim(out, identity, options.overwrite)) if out else None
        with closing(Progress(request.core_seconds, options.quiet)) as progress:
            numbers = range(len(request.plan.study.functions))
            done = [_tune_one(request, number, workers, progress) for number in numbers]
        findings, studies = [tuned for tuned, _ in done], [contents for _, contents in done]
        tables = [
            study_table(contents.options, list(tuned.recommended["optimizer"]))
            for tuned, contents in done
            if contents.options and len(tuned.recommended)
        ]
        toml = study_file(tables, request.command) if tables else None
        tuning = Tuning(findings, studies, toml, out)
        if folder:
            keep_tuning(folder, findings, studies, toml)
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


def _study_folder(out: Path | None, function: str) -> Path | None:
    return out and out / f"best-{safe_stem(function)}"


def _tune_one(
    request: TuneRequest, number: int, workers: Workers, progress: Progress
) -> tuple[Tuned, Contents]:
    """A search whose runs beat the target has been misled by it, so it begins again."""
    study, code = request.alone(number)
    workers = watching_targets(workers, study, code)
    while True:
        try:
            return _tune_against(request, study, code, workers, progress)
        except Beaten as beaten:
            lower = beaten.args
        study = moved(study, code, request.options, *lower)
        check_tunable(study.functions[0], request.search.by)


def _tune_against(
    request: TuneRequest, study: Study, code: Code, workers: Workers, progress: Progress
) -> tuple[Tuned, Contents]:
    name, ladder, by = study.functions[0].name, request.ladder, request.search.by
    searching = Bench(study, code, _watched(workers, progress))
    found = search(request.spaces, ladder, searching.measure, study.seed, by)

    prepared = winners_study(request, study, code, found, _study_folder(request.out, name))
    contents = carry_out(prepared, functools.partial(rank_by, by=by), moves_targets=False)
    record = contents.record(with_paths=False)
    rows, draws = measured_rows(study, code, record, workers, by)
    starts = min(max(ladder.final.starts // 8, _SENSITIVITY_STARTS[0]), _SENSITIVITY_STARTS[1])
    profiles, ranges = sensitivity(
        request.spaces, found, Bench(study, code, workers).measure, starts, by
    )
    winners = zip(code.rules, prepared.plan.study.optimizers, strict=True)
    tuned = Tuned(
        function=name,
        by=by,
        budget=ladder.budget,
        spent={each.space.untuned.name: each.runs * study.steps for each in found},
        tried={each.space.untuned.name: each.tried for each in found},
        ties=tied_pairs(record, rows, draws, by),
        torch={rule.name: torch_lines(rule, o.values(range(1)), study) for rule, o in winners},
        command=request.command,
        rows=rows,
        profiles=profiles,
        ranges=ranges,
    )
    return tuned, contents
