"""Paired tests between settings that met the same starts.

Each criterion gets an exact sign test; on success that is McNemar's test. Sign tests need only
counts, so any number of starts fits in memory, and a diverged run's infinite gap is one loss.
Runs that share a start are averaged first, and have one vote between them.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..record import Floats
from .summary import FLUKE_RATE, wilson_interval

SIGNIFICANCE = 0.05
_LEAST_P = 1e-300  # smaller ones would underflow, and no p-value is 0
# Two runs at one local minimum differ only in late digits. A value's early ones may be a constant.
_ROUNDING = {"tail_gap": 1e-9, "tail_value": 1e-14, "validation_loss": 1e-14}


@dataclass(frozen=True)
class Comparison:
    """How the first of two settings fared against the second."""

    criterion: str  # the first that tells them apart; for a tie, the one that came closest
    wins: int  # starts from which the first did better
    losses: int
    p_value: float  # two-sided, after Holm's correction

    @property
    def outcome(self) -> str:
        """``better``, ``worse`` or ``tie``."""
        if self.p_value >= SIGNIFICANCE:
            return "tie"
        return "better" if self.wins > self.losses else "worse"


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value of so uneven a split under a fair coin."""
    fewer, total = min(wins, losses), wins + losses
    log_mass = math.lgamma(total + 1) - math.lgamma(fewer + 1) - math.lgamma(total - fewer + 1)
    # The tail is summed outwards. Terms over ten standard deviations further out are negligible.
    counts = np.arange(fewer, max(0, fewer - 5 * math.isqrt(total) - 50), -1)
    tail = 1 + float(np.cumprod(counts / (total - counts + 1)).sum())
    return min(1.0, 2 * tail * math.exp(log_mass - total * math.log(2)))


def holm(p_values: Sequence[float]) -> Floats:
    """P-values adjusted for being tested together."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values, float)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted


def compare_runs(first: pd.DataFrame, second: pd.DataFrame) -> Comparison:
    """Compare two settings' runs, which hold the same starts in the same order."""
    return compare_streams([[first], [second]])[0, 1]


def compare_streams(
    streams: Sequence[Iterable[pd.DataFrame]],
    units: NDArray[np.int64] | None = None,
    tail: str = "tail_gap",
    costs: ArrayLike = 1,
) -> dict[tuple[int, int], Comparison]:
    """Compare every pair of settings, each given as its runs in pieces, by their positions.

    As in the ranking, success comes first, then evaluations on the starts that both solve, then
    the ``tail`` on the others. Flukes are no success. All the tests are corrected together.
    ``units`` numbers the runs, alike where they are not independent. ``costs`` are the
    evaluations in a step of each.
    """
    if len(streams) < 2:
        return {}
    per_step = np.reshape(costs, (-1, 1))
    criteria = (
        "success",
        "steps" if (per_step == 1).all() else "evaluations",
        tail.replace("_", " "),
    )
    wins = np.zeros((len(criteria), len(streams), len(streams)), int)
    successes, runs = np.zeros(len(streams)), 0
    for failed, steps, gaps in _blocks(_aligned(streams, tail), len(streams), units):
        settled = steps * per_step
        # Lower is better in each; a comparison with NaN is no win for either side.
        for index, gap in enumerate(gaps):
            closer = (gap + _ROUNDING[tail] * abs(gap) < gaps) & (failed[index] + failed > 0)
            for criterion, won in enumerate(
                (failed[index] < failed, settled[index] < settled, closer)
            ):
                wins[criterion, index] += np.count_nonzero(won, axis=1)
        successes += (1 - failed).sum(axis=1)
        runs += failed.shape[1]
    solves = wilson_interval(successes, max(runs, 1))[0] >= FLUKE_RATE

    tests = [
        ((a, b), criteria[criterion], int(wins[criterion, a, b]), int(wins[criterion, b, a]))
        for a, b in itertools.combinations(range(len(streams)), 2)
        for criterion in ((0, 1, 2) if solves[a] or solves[b] else (2,))
    ]
    adjusted = holm([sign_test(won, lost) for _, _, won, lost in tests])
    found: dict[tuple[int, int], Comparison] = {}
    for (pair, name, won, lost), p_value in zip(tests, adjusted, strict=True):
        if pair not in found or (found[pair].outcome == "tie" and p_value < found[pair].p_value):
            found[pair] = Comparison(name, won, lost, max(float(p_value), _LEAST_P))
    return found


def _blocks(
    aligned: Iterable[Floats], settings: int, units: NDArray[np.int64] | None
) -> Iterator[tuple[Floats, ...]]:
    """The share that failed, the steps and the tail gap, each by setting and unit."""
    if units is None:
        for block in aligned:
            yield np.isnan(block[:, 0]).astype(float), block[:, 0], block[:, 1]
        return
    sizes, done = np.bincount(units), 0
    solved, steps, gaps = sums = np.zeros((3, settings, len(sizes)))
    for block in aligned:
        own = units[done : done + block.shape[2]]
        done += block.shape[2]
        terms = ~np.isnan(block[:, 0]), np.nan_to_num(block[:, 0]), block[:, 1] / sizes[own]
        for total, term in zip(sums, terms, strict=True):
            np.add.at(total.T, own, term.T)
    yield 1 - solved / sizes, steps / np.where(solved, solved, np.nan), gaps


def _aligned(streams: Sequence[Iterable[pd.DataFrame]], tail: str) -> Iterator[Floats]:
    """Blocks of shape (setting, column, start), wherever each stream happens to be cut."""
    sources = [
        (
            np.array([piece[name].to_numpy(float) for name in ("settled", tail)])
            for piece in stream
            if len(piece)
        )
        for stream in streams
    ]
    spent = np.empty((2, 0))
    held = [spent] * len(sources)
    while True:
        held = [
            rest if rest.size else next(source, spent)
            for rest, source in zip(held, sources, strict=True)
        ]
        size = min(rest.shape[1] for rest in held)
        if size == 0:
            break
        yield np.stack([rest[:, :size] for rest in held])
        held = [rest[:, size:] for rest in held]
    if any(rest.size for rest in held):
        raise ValueError("a paired test needs the same number of runs from every setting")
