"""Runs with their points kept: the same kernels as a sweep, and one more that copies."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .batch import Batch, Budget, Columns, by_draw
from .program import Program
from .source import ARGUMENTS, Source, row_definition

_COPY = """\
X = {x}
HISTORY = {history}

def kernel({arguments}):
    for n in range(count):
        group = groups + n * stride
        for i in range({dim}):
            store(group, HISTORY, (k - 1) % {length} * {dim} + i, load(group, X, i))
"""
_HISTORY_ROWS = 2048


def run_with_paths(
    program: Program,
    budget: Budget,
    starts: NDArray[np.float64],
    parameters: Mapping[str, Any],
    kept: NDArray[np.int64],
) -> tuple[dict[str, NDArray[Any]], NDArray[np.float64]]:
    """The runs' outcomes, and their points (runs, steps, dim) at the ``kept`` steps, from 0."""
    compute = functools.partial(_with_paths, program, budget, kept)
    outcomes = by_draw(program, starts, parameters, compute)
    return outcomes, outcomes.pop("paths").transpose(2, 0, 1)


def _with_paths(
    program: Program,
    budget: Budget,
    kept: NDArray[np.int64],
    starts: NDArray[np.float64],
    parameters: Mapping[str, Any],
) -> Columns:
    dim, length = program.dim, max(_HISTORY_ROWS // program.dim, 1)
    layout = program.layout.extended([("history", program.dtype, length * dim)])
    rows = {name: row_definition(layout, name, "group") for name in ("x", "history")}
    copy = Source(_COPY.format(arguments=ARGUMENTS, dim=dim, length=length, **rows), {})
    # The last kernel of a step also serves step 0, and it does not move the point.
    step = (*program.step[:-1], copy, program.step[-1])
    batch = Batch(
        dataclasses.replace(program, layout=layout, step=step, fused=None),
        budget,
        starts,
        parameters,
    )
    with np.errstate(over="ignore"):
        pieces = [(starts + 0.0).T[None].astype(program.dtype)]
    for done in range(0, budget.steps, length):
        batch.advance(min(done + length, budget.steps))
        wanted = kept[slice(*kept.searchsorted([done, batch.step], "right"))]
        if len(wanted):
            pieces.append(batch.groups["history"].reshape(length, dim, -1)[wanted - done - 1])
    outcomes, points = batch.finish(), np.concatenate(pieces, dtype=float)
    frozen = kept[:, None, None] >= outcomes["diverged_at"]
    return outcomes | {"paths": np.where(frozen, outcomes["end"], points)}
