"""``tune --shared``: measure settings on every function at once, each by its own yardstick."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..analysis import Yardstick, highest_first, over_functions, overall_table
from ..execution.execute import Workers
from ..execution.progress import Progress
from ..execution.side_runs import narrowed
from ..kernels import Columns
from ..study.study import Code, Study, StudyOptimizer
from .findings import Done, measure_winners
from .fresh import still_figures
from .measuring import measure, stream_of
from .preparation import PreparedTuning
from .search import Found, Measure, Order
from .spending import search_all, search_one, watched_by


@dataclass(frozen=True)
class Apart:
    """One function, tuned alone."""

    study: Study
    code: Code
    winners: tuple[StudyOptimizer, ...]
    yardstick: Yardstick


def _tuned_apart(
    study: Study, code: Code, found: Sequence[Found], workers: Workers, starts: int, by: str | None
) -> Apart:
    """The yardstick steers a search, so it is not taken from the fresh starts."""
    winners = tuple(each.winner for each in found)
    measured = measure(study, code, workers, winners, starts, "final")
    figures = {name: np.concatenate([own[name] for own in measured]) for name in measured[0]}
    still = still_figures(*narrowed(study, code, stream_of(study, "final", starts), ()))[0]
    return Apart(study, code, winners, Yardstick.of(still, figures, study.steps, by))


def _measuring_all(functions: Sequence[Apart], workers: Workers) -> Measure:
    def means(optimizers: Sequence[StudyOptimizer], starts: int, stream: str) -> list[Columns]:
        each = [measure(f.study, f.code, workers, optimizers, starts, stream) for f in functions]
        yardsticks = [function.yardstick for function in functions]
        return [over_functions(yardsticks, figures) for figures in zip(*each, strict=True)]

    return means


def tune_shared(
    prepared: PreparedTuning,
    study: Study,
    code: Code,
    workers: Workers,
    progress: Progress,
    apart: dict[str, Apart],
) -> list[Done]:
    """``apart`` gains each function that it lacks."""
    watched, starts = watched_by(workers, progress), prepared.allocation.final.starts
    for function in study.functions:
        if function.name not in apart:
            alone = narrowed(study, code, function, study.optimizers)
            found = search_one(prepared, *alone, watched)
            apart[function.name] = _tuned_apart(*alone, found, workers, starts, prepared.search.by)
    functions = [apart[function.name] for function in study.functions]
    order = Order(highest_first, highest_first)
    found = search_all(prepared, study, code, _measuring_all(functions, watched), order)
    done, draws = zip(
        *(measure_winners(prepared, f.study, f.code, workers, found, f.winners) for f in functions),
        strict=True,
    )
    yardsticks = [function.yardstick for function in functions]
    rows = [stick.scored(tuned.rows) for stick, (tuned, _) in zip(yardsticks, done, strict=True)]
    overall = overall_table(yardsticks, rows, draws, done[0][1].plan.study.parameters)
    return [
        (dataclasses.replace(tuned, rows=own, overall=overall), contents)
        for own, (tuned, contents) in zip(rows, done, strict=True)
    ]
