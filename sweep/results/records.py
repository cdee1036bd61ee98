"""A study in the terms that analysis takes."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..analysis import FunctionInfo, Lattice, OptimizerInfo, RunReader, SweptAxis
from ..execution.frames import frame
from ..kernels import Parameter
from ..options.declarations import MODIFIER_AXES
from ..store.parts import Parts
from ..study.plan import Plan
from ..study.starts import Crossed, Grid, kind_of
from ..study.study import Study, StudyFunction, StudyOptimizer


def function_info(function: StudyFunction) -> FunctionInfo:
    target, starts, lattice = function.target, function.starts, None
    if isinstance(starts, Grid | Crossed) and len(starts.plane) == 2:
        x, y = starts.coordinates
        cells = starts.cells if isinstance(starts, Grid) else None
        lattice = Lattice(x, y, (starts.plane[0], starts.plane[1]), cells)
    return FunctionInfo(
        name=function.name,
        variables=function.variables,
        domain=target.domain,
        box=function.box,
        minimum=target.minimum,
        best_found=function.best_found,
        minima=np.array(target.minima, float).reshape(-1, function.dim),
        minima_values=np.array(function.minima_values, float),
        global_count=target.global_count,
        success=target.success,
        tol=function.tol,
        start_kind=kind_of(starts),
        start_count=starts.runs,
        lattice=lattice,
        isolated=target.isolated,
        bounded=target.bounded,
        origins=starts.origins,
        training=function.training is not None,
        validated=function.validated,
        measuring_interval=function.training.measuring_interval if function.training else 1,
        family=function.family,
        listed=function.listed,
    )


def optimizer_info(optimizer: StudyOptimizer) -> OptimizerInfo:
    swept = {
        name: SweptAxis(
            axis.values, axis.log, Parameter(float(axis.values[0]), optimizer.valid[name]).allows
        )
        for name, axis in optimizer.swept.items()
    }
    fixed = {n: float(axis.values[0]) for n, axis in optimizer.axes.items() if n not in swept}
    own = [name for name in optimizer.axes if name not in MODIFIER_AXES]
    sizes = [*reversed(optimizer.redundant), *(["lr"] if "lr" in own else own[:1])]
    step_size = next((name for name in sizes if name in swept), "")
    shown, redundant = optimizer.shown, optimizer.redundant
    return OptimizerInfo(
        optimizer.name,
        swept,
        fixed,
        shown,
        redundant,
        step_size,
        optimizer.paired,
        optimizer.variation,
    )


def conditions(study: Study) -> tuple[str, ...]:
    """What shaped the runs besides the functions, settings, starts and steps."""
    notes = [
        study.dtype != "float64" and study.dtype,
        study.schedule != "constant" and f"{study.schedule} schedule",
        study.warmup and f"{study.warmup:,} warm-up steps",
        study.project and "projected on the domain",
        *(f"{each.name}: {each.variation}" for each in study.optimizers if each.variation),
        *study.precision_notes,
    ]
    for function in study.functions:
        training = function.training
        own = training.notes() if training else {}
        own |= {"dimension": f"{function.dim} dimensions"} if not own and function.dim > 2 else {}
        own |= {name: f"{name} {value:g}" for name, value in function.constants.items()}
        in_name = {*function.listed, *["dimension"] * ("dim" in function.listed)}
        notes += [own[key] for key in own if key not in in_name]
        if isinstance(function.starts, Grid | Crossed) and (plane := function.starts.slice_note()):
            notes.append(f"starts in {plane}")
    return tuple(dict.fromkeys(note for note in notes if isinstance(note, str)))


def run_reader(plan: Plan, parts: Parts) -> RunReader:
    def read_runs(
        function: str, optimizer: str, settings: Sequence[int], columns: Sequence[str]
    ) -> Iterator[pd.DataFrame]:
        number = plan.pair_named(function, optimizer)
        width = plan.pairs[number].settings_a_chunk
        blocks = itertools.groupby(sorted(set(map(int, settings))), lambda s: s // width)
        wanted = [
            (chunk, np.array(chosen) - chunk.settings.start)
            for chosen in (list(group) for _, group in blocks)
            for chunk in plan.chunks_of(number, chosen[0])
        ]
        pieces = parts.read((chunk for chunk, _ in wanted), list(dict.fromkeys(columns)))
        for (chunk, rows), piece in zip(wanted, pieces, strict=True):
            if len(rows) < len(chunk.settings):
                shape = (len(chunk.settings), len(chunk.starts))
                piece = {name: v.reshape(shape)[rows].ravel() for name, v in piece.items()}
            yield frame(plan.study, piece)

    return read_runs
