"""From a search's winners to what is kept of them."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..analysis import Tuned, rank_by, safe_stem, tied_pairs
from ..execution.execute import Workers
from ..kernels import Columns
from ..results.contents import Contents
from ..results.running import run_study
from ..study.study import Code, Study, StudyFunction, StudyOptimizer
from .export import study_table, torch_lines
from .fresh import measured_rows, winners_study, winning_axes
from .measuring import measure
from .preparation import PreparedTuning
from .search import Found
from .sensitivity import sensitivity
from .spending import step_costs

Done = tuple[Tuned, Contents]  # on one function
WINNERS = "best-"
_SENSITIVITY_STARTS = (128, 512)
_RUNS_A_TRAINING_START = 512  # so that the profiles cost about a quarter of the search


def winners_folder(out: Path, function: StudyFunction) -> Path:
    return out / f"{WINNERS}{safe_stem(function.name)}"


def measure_winners(
    prepared: PreparedTuning,
    study: Study,
    code: Code,
    workers: Workers,
    found: Sequence[Found],
    apart: tuple[StudyOptimizer, ...] = (),
) -> tuple[Done, list[Columns]]:
    """The winners on one function's fresh starts, and the resamples of each row."""
    (function,), allocation, by = study.functions, prepared.allocation, prepared.search.by
    out = prepared.out and winners_folder(prepared.out, function)
    winning = winners_study(prepared, study, code, found, out)
    contents = run_study(winning, functools.partial(rank_by, by=by), moves_targets=False)
    record = contents.record(with_paths=False)
    rows, draws = measured_rows(study, code, record, workers, by, apart)
    starts = min(max(allocation.final.starts // 8, _SENSITIVITY_STARTS[0]), _SENSITIVITY_STARTS[1])
    if allocation.training:
        starts = min(starts, max(allocation.runs // _RUNS_A_TRAINING_START, 1))
    profiles, ranges = sensitivity(
        prepared.spaces, found, functools.partial(measure, study, code, workers), starts, by
    )
    winners = zip(code.rules, winning.study.optimizers, strict=True)
    tuned = Tuned(
        function=function.name,
        by=by,
        budget=allocation.budget,
        spent={
            each.space.untuned.name: each.runs * study.steps * cost
            for each, cost in zip(found, step_costs(study, code)[0].tolist(), strict=True)
        },
        tried={each.space.untuned.name: each.tried for each in found},
        ties=tied_pairs(record, rows, draws[: len(found)], by),
        torch={winner.name: torch_lines(rule, winner, study) for rule, winner in winners},
        command=prepared.command,
        rows=rows,
        profiles=profiles,
        ranges=ranges,
    )
    return (tuned, contents), draws


def study_tables(prepared: PreparedTuning, done: Sequence[Done]) -> list[dict[str, Any]]:
    """Those of best.toml. Shared settings are one study, unless a target has to be given."""
    overall, studies = done[0][0].overall, [contents.plan.study for _, contents in done]
    names = [list(tuned.recommended["optimizer"]) for tuned, _ in done]
    options = [contents.options for _, contents in done]
    if overall is not None:
        names = [list(overall["optimizer"][overall["diverged_rate"] < 1])] * len(done)
        if not any(study.functions[0].lower_points for study in studies):
            constants = {name for study in studies for name in study.functions[0].constants}
            axes = {key: axis for key, axis in prepared.options.axes.items() if key in constants}
            axes |= winning_axes(studies[0].optimizers)
            options = [dataclasses.replace(prepared.options, axes=axes)]
    pairs = zip(options, names, strict=False)
    return [study_table(own, recommended) for own, recommended in pairs if own and recommended]
