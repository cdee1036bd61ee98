"""Cut a study into chunks. The cut depends on the study alone, never on who computes it."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .study import Study

# A chunk's time aims at a share of the study's, so that the cores are filled and parts are not
# crumbs. Each costs a millisecond of Python, which threads cannot share, so a small study has few.
_CHUNKS_A_STUDY, _CHUNKS_A_SMALL_STUDY = 64, 3.9
_CHUNK_SECONDS, _SMALL_CHUNK_SECONDS = (0.012, 0.3), 0.04
_CHUNK_RUNS = (32, 65_536)  # at least one group of lanes
_CHUNK_COORDINATES = (512, 2**18)


@dataclass(frozen=True)
class Chunk:
    """Some whole settings, or some of the starts of one."""

    index: int
    pair: int  # function * optimizers + optimizer
    settings: range
    starts: range

    def __len__(self) -> int:
        return len(self.settings) * len(self.starts)


@dataclass(frozen=True)
class Pair:
    """One optimizer on one function."""

    function: int
    optimizer: int
    settings: int
    starts: int
    chunk_runs: int

    @property
    def runs(self) -> int:
        return self.settings * self.starts

    @property
    def settings_a_chunk(self) -> int:
        return min(self.settings, max(1, self.chunk_runs // self.starts))

    @property
    def chunks_a_setting(self) -> int:
        return -(-self.starts // self.chunk_runs)

    @property
    def chunks(self) -> int:
        return -(-self.settings // self.settings_a_chunk) * self.chunks_a_setting


@dataclass(frozen=True)
class Plan:
    study: Study
    chunk_runs: tuple[int, ...]  # for each pair

    @functools.cached_property
    def pairs(self) -> tuple[Pair, ...]:
        both = itertools.product(enumerate(self.study.functions), enumerate(self.study.optimizers))
        return tuple(
            Pair(f, o, optimizer.settings, function.starts.runs, runs)
            for ((f, function), (o, optimizer)), runs in zip(both, self.chunk_runs, strict=True)
        )

    @functools.cached_property
    def _first_chunks(self) -> tuple[int, ...]:
        return (0, *itertools.accumulate(pair.chunks for pair in self.pairs))

    def __len__(self) -> int:
        return self._first_chunks[-1]

    def __iter__(self) -> Iterator[Chunk]:
        for number, pair in enumerate(self.pairs):
            for setting in range(0, pair.settings, pair.settings_a_chunk):
                yield from self.chunks_of(number, setting)

    def pair_named(self, function: str, optimizer: str) -> int:
        functions = [item.name for item in self.study.functions]
        optimizers = [item.name for item in self.study.optimizers]
        return functions.index(function) * len(optimizers) + optimizers.index(optimizer)

    def chunks_of(self, number: int, setting: int) -> Iterator[Chunk]:
        """The chunks that hold one setting of a pair."""
        pair = self.pairs[number]
        block, width = setting // pair.settings_a_chunk, pair.settings_a_chunk
        settings = range(pair.settings)[block * width : (block + 1) * width]
        first = self._first_chunks[number] + block * pair.chunks_a_setting
        for piece in range(pair.chunks_a_setting):
            starts = range(pair.starts)[piece * pair.chunk_runs : (piece + 1) * pair.chunk_runs]
            yield Chunk(first + piece, number, settings, starts)


def plan_study(study: Study, seconds_a_run: Sequence[float]) -> Plan:
    """``seconds_a_run`` is each pair's estimate from its count of operations."""
    both = list(itertools.product(study.functions, study.optimizers))
    costs = list(zip(both, seconds_a_run, strict=True))
    total = sum(f.starts.runs * o.settings * seconds for (f, o), seconds in costs)
    wanted = max(total / _CHUNKS_A_STUDY, min(total / _CHUNKS_A_SMALL_STUDY, _SMALL_CHUNK_SECONDS))
    wanted = _between(wanted, *_CHUNK_SECONDS)
    sizes = []
    for (function, _), seconds in costs:
        fewest, most = (count / function.dim for count in _CHUNK_COORDINATES)
        runs = _between(_between(wanted / seconds, fewest, most), *_CHUNK_RUNS)
        if function.batch:  # only the runs of one repeat can share a group of lanes
            runs = max(runs, min(_CHUNK_RUNS[0] * function.starts.repeats, most))
        sizes.append(2 ** int(math.log2(runs)))
    return Plan(study, tuple(sizes))


def _between(value: float, low: float, high: float) -> float:
    return max(low, min(value, high))
