"""The search: cover the space, drop the weak after few starts, and breed from the rest."""

import dataclasses
import functools
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..analysis import rank_by
from ..kernels import Columns
from ..study.starts import Floats
from ..study.study import StudyOptimizer
from .budget import Allocation
from .space import Space

# Each optimizer's summary columns on that many starts of a stream.
Measure = Callable[[Sequence[StudyOptimizer], int, str], list[Columns]]

CREDIBLE_SUCCESSES = 5
_BY_SUCCESS = (None, "success_rate", "success_low", "ert")
_PARENTS = 12
_EXPLORING_SHARE = 0.15  # of a later round
_RADII = (0.25, 0.02)  # the widest move in the first and the last refinement, in ranges
_RADIUS_DECADES = 2  # moves go down this far, since an optimum may lie against a cliff
_MOST_WIDENINGS = 4  # of one parameter


@dataclass(frozen=True)
class Found:
    space: Space  # as widened
    setting: Floats
    runs: int
    tried: int

    @property
    def winner(self) -> StudyOptimizer:
        return self.space.at(self.setting[None])


@dataclass(frozen=True)
class Order:
    """The positions of some settings, from their figures: who wins, and who goes on."""

    best: Callable[[Columns], Any]
    promising: Callable[[Columns], Any]


def best_first(figures: Columns, by: str | None) -> Any:
    """On few starts a lucky success or two would outrank every sound setting."""
    lucky = np.rint(figures["success_rate"] * figures["runs"]) < CREDIBLE_SUCCESSES
    none = {"success_rate": 0, "success_low": 0, "ert": np.inf}
    none |= dict.fromkeys(("median_steps", "median_evaluations"), np.nan)
    doubted = {name: np.where(lucky, none[name], figures[name]) for name in none if name in figures}
    return np.argsort(rank_by(figures | doubted, by), kind="stable")


def promising_first(figures: Columns, by: str | None) -> Any:
    """Who goes on: in turn the best, and the one with most successes, however few.

    Where success is rare, a rung is too short to show five, and the safest settings by tail gap
    are seldom the ones that succeed. A fluke gains only a place among more starts, never the lead.
    """
    best = best_first(figures, by)
    if by not in _BY_SUCCESS:
        return best
    hopeful = best[np.argsort(-figures["success_rate"][best], kind="stable")]
    return np.array(list(dict.fromkeys(np.column_stack([best, hopeful]).flat)))


def order_by(by: str | None) -> Order:
    return Order(functools.partial(best_first, by=by), functools.partial(promising_first, by=by))


def _spread(count: int, dim: int, rng: np.random.Generator) -> Floats:
    """Points that fill the unit cube evenly: steps by powers of the generalised golden ratio."""
    ratio = 2.0
    for _ in range(40):
        ratio = (1 + ratio) ** (1 / (dim + 1))
    return (rng.random(dim) + np.arange(count)[:, None] / ratio ** np.arange(1, dim + 1)) % 1


class _Searcher:
    """One optimizer's search. Its random numbers do not depend on which others take part."""

    def __init__(self, space: Space, seed: int, order: Order) -> None:
        self.space, self._order, self.runs = space, order, 0
        name = space.untuned.base or space.untuned.name  # renaming a variant changes nothing
        self._rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        self.seen: set[tuple[float, ...]] = set()
        self._widenings = [0] * len(space.dimensions)
        # Those that reached the last rung of a round, the leader first, with their figures there.
        self.elite = np.empty((0, len(space.dimensions)))
        self._figures: Columns = {}

    def propose(self, count: int, radius: float) -> Floats:
        dimensions = self.space.dimensions
        low, high = np.array([dimension.ends for dimension in dimensions]).T
        drawn = 2 * count  # some round to a setting already tried
        points = low + (high - low) * _spread(drawn, len(low), self._rng)
        if len(self.elite) and self._figures["diverged_rate"][0] < 1:
            bred = self._rng.random(drawn) > _EXPLORING_SHARE
            points[bred] = self._children(int(bred.sum()), radius * (high - low))
        columns = [d.values(column) for d, column in zip(dimensions, points.T, strict=True)]
        settings = list(dict.fromkeys(map(tuple, np.transpose(columns).tolist())))
        new = [setting for setting in settings if setting not in self.seen][:count] or settings[:1]
        self.seen.update(new)
        return np.array(new)

    def _children(self, count: int, reach: Floats) -> Floats:
        rng, best = self._rng, self.elite[:_PARENTS].T
        parents = np.transpose(
            [d.warp(v) for d, v in zip(self.space.dimensions, best, strict=True)]
        )
        favoured = parents[(len(parents) * rng.random(count) ** 2.5).astype(int)]
        sizes = 10 ** (-_RADIUS_DECADES * rng.random((count, 1)))
        moves = sizes * reach * rng.standard_normal(favoured.shape)
        # The difference of two parents points along a ridge, as of step size against momentum.
        one, other = parents[rng.integers(len(parents), size=(2, count))]
        along = (one - other) * rng.random((count, 1)) + moves / 10
        return favoured + np.where(rng.random((count, 1)) < 0.4, along, moves)

    def admit(self, settings: Floats, figures: Columns) -> None:
        joined = {n: np.concatenate([self._figures.get(n, v[:0]), v]) for n, v in figures.items()}
        order = self._order.promising(joined)
        self.elite = np.concatenate([self.elite, settings])[order]
        self._figures = {name: column[order] for name, column in joined.items()}
        self._widen()

    def _widen(self) -> None:
        dimensions, lost = list(self.space.dimensions), self._figures["diverged_rate"][0] == 1
        for number, dimension in enumerate(dimensions):
            side = dimension.edge(self.elite[0, number])
            if lost:  # there is no winner to go by, but smaller steps may help
                side = "low" if number == 0 else None
            if side and not dimension.given and self._widenings[number] < _MOST_WIDENINGS:
                dimensions[number] = dimension.widened(side)
                self._widenings[number] += 1
        self.space = dataclasses.replace(self.space, dimensions=tuple(dimensions))


def _with_default(space: Space, settings: Floats, room: int) -> Floats:
    """The default is never dropped early, so tuning cannot lose to it by an unlucky rung."""
    others = settings[(settings != space.default).any(axis=1)]
    return np.vstack([others[: room - 1], space.default])


def search(
    spaces: Sequence[Space], allocation: Allocation, measure: Measure, seed: int, order: Order
) -> list[Found]:
    """The optimizers go through each rung together: on the same starts, and filling the cores."""
    searchers = [_Searcher(space, seed, order) for space in spaces if space.dimensions]

    def rung(candidates: list[Floats], starts: int, stream: str) -> list[tuple[Floats, Columns]]:
        entries = list(zip(searchers, candidates, strict=True))
        for searcher, settings in entries:
            searcher.runs += len(settings) * starts
        measured = measure([s.space.at(settings) for s, settings in entries], starts, stream)
        return list(zip(candidates, measured, strict=True))

    def ordered(results: list[tuple[Floats, Columns]]) -> list[Floats]:
        return [settings[order.promising(figures)] for settings, figures in results]

    def joined_by_defaults(candidates: list[Floats], room: int) -> list[Floats]:
        return [_with_default(s.space, f, room) for s, f in zip(searchers, candidates, strict=True)]

    radii = [0.0, *np.geomspace(*_RADII, len(allocation.rounds) - 1)]
    for (*early, last), radius in zip(allocation.rounds, radii, strict=True):
        candidates = [searcher.propose(early[0].settings, radius) for searcher in searchers]
        for each in early:
            candidates = ordered(
                rung([f[: each.settings] for f in candidates], each.starts, "search")
            )
        candidates = [settings[: last.settings] for settings in candidates]
        candidates = candidates if radius else joined_by_defaults(candidates, last.settings)
        for searcher, result in zip(
            searchers, rung(candidates, last.starts, "search"), strict=True
        ):
            searcher.admit(*result)

    # By now the elite is fitted to the search's starts, so the final is run on others.
    candidates = joined_by_defaults(
        [searcher.elite for searcher in searchers], allocation.final.settings
    )
    finishers = rung(candidates, allocation.final.starts, "final")
    found = (
        Found(searcher.space, settings[order.best(figures)[0]], searcher.runs, len(searcher.seen))
        for searcher, (settings, figures) in zip(searchers, finishers, strict=True)
    )
    return [next(found) if s.dimensions else Found(s, np.empty(0), 0, 1) for s in spaces]
