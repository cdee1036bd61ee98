"""Measure any settings of a study's optimizers on one function, from starts set aside for it."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ..execution.execute import Workers
from ..execution.luck import JITTERS, jittered
from ..execution.side_runs import narrowed, run_quietly
from ..kernels import Columns
from ..options.columns import STATISTICS, VALIDATION, VALUES
from ..study.starts import Crossed, Exact, Grid, Initialised, Random
from ..study.study import Code, Study, StudyFunction, StudyOptimizer

# Each has starts of its own, and none has those of the study, on which winners are measured.
STREAMS = ("search", "final", "sensitivity")
_DRAWS_APART = 2**40  # beyond any repeat


def stream_of(study: Study, stream: str, count: int) -> StudyFunction:
    """The study's function, with other starts like its own, and other minibatches."""
    function = _with_other_starts(study, stream, count)
    if not function.batch:
        return function
    draw = _DRAWS_APART * (1 + STREAMS.index(stream))
    return dataclasses.replace(
        function, starts=dataclasses.replace(function.starts, first_repeat=draw)
    )


def _with_other_starts(study: Study, stream: str, count: int) -> StudyFunction:
    (function,) = study.functions
    starts = function.starts
    box = list(starts.box if isinstance(starts, Random) else function.box)
    state = np.random.SeedSequence([study.seed, STREAMS.index(stream)]).generate_state(1, np.uint64)
    seed = int(state[0] >> 1)
    if isinstance(starts, Initialised):
        return dataclasses.replace(function, starts=starts.drawn_again(count, seed))
    if isinstance(starts, Exact | Crossed):
        # Near copies, so that a setting which wins by the last digits of a start is not chosen.
        points = np.random.default_rng(seed).permutation(starts.take(range(starts.count)))
        return jittered(function, points, JITTERS[study.dtype][-1:], count, seed)
    if isinstance(starts, Grid):
        box = [box[n] if n in starts.plane else (at, at) for n, at in enumerate(starts.through)]
    return dataclasses.replace(function, starts=Random(tuple(box), count, seed))


def measure(
    study: Study,
    code: Code,
    workers: Workers,
    optimizers: Sequence[StudyOptimizer],
    starts: int,
    stream: str,
) -> list[Columns]:
    """Each optimizer's summary columns, on the study's one function."""
    if not optimizers:
        return []
    trial = narrowed(study, code, stream_of(study, stream, starts), optimizers)
    summary, _ = run_quietly(*trial, workers, with_runs=False)
    cuts = np.cumsum([optimizer.settings for optimizer in optimizers])[:-1]
    names = [name for name in (*STATISTICS, *VALUES, *VALIDATION) if name in summary]
    pieces = [np.split(summary[name].to_numpy(), cuts) for name in names]
    return [dict(zip(names, own, strict=True)) for own in zip(*pieces, strict=True)]
