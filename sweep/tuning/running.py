"""Run a prepared tuning: search, measure afresh, check for luck, and keep what was found."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

from ..execution.beaten import Beaten, watching_targets
from ..execution.execute import Workers
from ..execution.progress import Progress
from ..execution.side_runs import narrowed
from ..kernels import InputError
from ..options.keywords import File, takes_options
from ..results.preparation import dry_run
from ..results.publishing import TUNING
from ..results.running import workers_for
from ..store.folder import Folder, claim, remove_result
from ..store.tunings import write_findings
from ..study.study import Code, Study
from ..study.targets import moved
from .export import study_file
from .findings import WINNERS, Done, measure_winners, study_tables, winners_folder
from .preparation import PreparedTuning, check_tunable, prepare_tuning
from .publishing import draw_tuning
from .result import Tuning
from .sharing import Apart, tune_shared
from .spending import search_one, watched_by


@takes_options
def tune(
    file: File | None = None,
    /,
    *,
    budget: Any = None,
    by: str | None = None,
    shared: bool = False,
    **options: Any,
) -> Tuning:
    """Search each optimizer's parameters on an equal budget, and check the winners afresh.

    ``budget`` counts gradient evaluations, and ``by`` names a summary column to optimise. An axis
    is a range to search, and one value fixes its parameter. With ``shared``, each optimizer gets
    one setting for all the functions. Only ``out=DIR`` writes anything::

        sweep.tune(func="bukin", opt="dmadam", schedule="exp").best
    """
    prepared = prepare_tuning(file, options | {"budget": budget, "by": by, "shared": shared})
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
            study, code = prepared.study, prepared.code
            groups = [narrowed(study, code, item, study.optimizers) for item in study.functions]
            done = [
                each
                for group in ([(study, code)] if prepared.search.shared else groups)
                for each in _tune_group(prepared, *group, workers, progress, folder)
            ]
        findings, studies = [tuned for tuned, _ in done], [contents for _, contents in done]
        tables = study_tables(prepared, done)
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


def _tune_group(
    prepared: PreparedTuning,
    study: Study,
    code: Code,
    workers: Workers,
    progress: Progress,
    folder: Folder | None,
) -> list[Done]:
    """One function, or all that share a setting.

    A search whose runs beat a target has been misled by it, so it begins again.
    """
    workers, apart = watching_targets(workers, study, code), dict[str, Apart]()
    while True:
        try:
            if prepared.search.shared:
                return tune_shared(prepared, study, code, workers, progress, apart)
            found = search_one(prepared, study, code, watched_by(workers, progress))
            return [measure_winners(prepared, study, code, workers, found)[0]]
        except Beaten as beaten:
            name, point = beaten.args
        apart.pop(name, None)
        try:
            study = moved(study, code, prepared.options, name, point)
            for function in study.functions:
                check_tunable(function, prepared.search.by)
        except InputError:
            if folder:  # so that the corrected command can have it
                _abandon(folder, prepared)
            raise


def _abandon(folder: Folder, prepared: PreparedTuning) -> None:
    for function in prepared.study.functions:
        remove_result(winners_folder(folder.path, function))
    # Without its manifest, a folder that holds anything is refused even with --overwrite.
    if not any(folder.path.glob(f"{WINNERS}*")):
        folder.abandon()
