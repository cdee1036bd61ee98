"""A study's starts, as a rule that gives any of them on demand."""

import functools
import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..kernels import Box, InputError, Point, initialisation, uniform
from ..options.axes import Axis
from ..options.values import box_text, brief_point

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Positions: TypeAlias = range | Integers  # of runs within a setting, rising

# Where in its cell a grid start lies. Sign-like optimizers move along diagonals, so from centred
# starts they can land exactly on an optimum; these, their sum and their difference are irrational.
_SHIFTS = (math.sqrt(2) - 1, math.sqrt(3) - 1)
# With more points than this to choose from for each random start, two meet only by rare chance.
_ROOMY = 64


@dataclass(frozen=True, kw_only=True)
class Listed:
    """A setting's runs go through the starts, and then through them again for each repeat.

    So the run at position ``repeat * count + start`` is from that start. Starts that are the same
    point are *copies*, whether they were listed twice, repeated, or merged by rounding.
    """

    repeats: int = 1
    first_repeat: int = 0
    dtype: str = "float64"

    if TYPE_CHECKING:

        @property
        def count(self) -> int: ...

    @property
    def runs(self) -> int:
        return self.count * self.repeats

    def at(self, starts: Integers) -> Floats:
        raise NotImplementedError

    def take(self, positions: Positions) -> Floats:
        return self.at(self.numbers(positions))

    def numbers(self, positions: Positions) -> Integers:
        """The start of each run."""
        numbers = _as_array(positions)
        return numbers % self.count if len(numbers) and numbers[-1] >= self.count else numbers

    def labels(self, positions: Positions) -> dict[str, Integers]:
        """The columns ``start`` and ``repeat``."""
        laps = _as_array(positions) // self.count
        return {"start": self.numbers(positions), "repeat": self.first_repeat + laps}

    def draws(self, positions: Positions) -> Integers:
        """Which of its point's streams of noise each run meets. No two copies share one."""
        labels = self.labels(positions)
        if self._earlier_copies is None:
            return labels["repeat"]
        return labels["repeat"] + self._earlier_copies[labels["start"]] * self.repeats

    @functools.cached_property
    def origins(self) -> Integers | None:
        """For each start, the number of its distinct point. None if no run is from a copy."""
        origins = self._distinct(self.dtype)
        return np.arange(self.count) if origins is None and self.repeats > 1 else origins

    @functools.cached_property
    def _earlier_copies(self) -> Integers | None:
        origins = self._distinct("float64")  # noise is keyed by these bits in either precision
        if origins is None:
            return None
        order = np.argsort(origins, kind="stable")
        earlier = np.empty_like(origins)
        earlier[order] = np.arange(self.count) - origins[order].searchsorted(origins[order])
        return earlier

    def _distinct(self, dtype: str) -> Integers | None:
        return _numbered(self.take(range(self.count)), dtype)


def _as_array(positions: Positions) -> Integers:
    return np.arange(positions.start, positions.stop) if isinstance(positions, range) else positions


def _numbered(points: Floats, dtype: str) -> Integers | None:
    """Equal numbers for the rows that are equal in that precision; None if all differ."""
    if len(points) == 1:
        return None
    rows = np.ascontiguousarray(points.reshape(len(points), -1), dtype) + 0  # -0.0 is 0.0
    items = rows if rows.shape[1] == 1 else rows.view(f"V{rows[0].nbytes}")
    distinct, numbers = np.unique(items.ravel(), return_inverse=True)
    return None if len(distinct) == len(points) else numbers


class _Lattice(Listed):
    """Start ``row * len(x) + column`` is at ``(x[column], y[row])``; ``through`` has the rest."""

    plane: tuple[int, ...]
    through: Point

    @property
    def coordinates(self) -> tuple[Floats, ...]:
        raise NotImplementedError

    @property
    def count(self) -> int:
        return math.prod(map(len, self.coordinates))

    def at(self, starts: Integers) -> Floats:
        points = np.empty((len(self.through), len(starts)))
        points[:] = np.array(self.through)[:, None]
        x, *y = self.coordinates
        rows, columns = np.divmod(starts, len(x))
        for place, values, index in zip(self.plane, (x, *y), (columns, rows), strict=False):
            points[place] = values[index]
        return points.T

    def _distinct(self, dtype: str) -> Integers | None:
        if all(_numbered(values, dtype) is None for values in self.coordinates):
            return None
        x, *y = (np.unique(v.astype(dtype), return_inverse=True)[1] for v in self.coordinates)
        return (y[0][:, None] * (x.max() + 1) + x).ravel() if y else x

    def slice_note(self) -> str | None:
        if len(self.through) <= 2:
            return None
        first, second = (f"x{place + 1}" for place in self.plane)
        return f"the {first}, {second} plane through {brief_point(self.through, 4)}"


@dataclass(frozen=True)
class Grid(_Lattice):
    cells: Box
    shape: tuple[int, ...]
    plane: tuple[int, ...]
    through: Point

    @property
    def coordinates(self) -> tuple[Floats, ...]:
        return tuple(
            low + (high - low) * ((np.arange(count) + shift) / count)
            for (low, high), count, shift in zip(self.cells, self.shape, _SHIFTS, strict=False)
        )

    def described(self) -> str:
        return f"a grid of {' x '.join(map(str, self.shape))} over {box_text(self.cells)}"


@dataclass(frozen=True)
class Crossed(_Lattice):
    axes: tuple[Axis, ...]
    plane: tuple[int, ...]
    through: Point

    @property
    def coordinates(self) -> tuple[Floats, ...]:
        return tuple(axis.values for axis in self.axes)

    def described(self) -> str:
        pairs = zip("xy", self.axes, strict=False)
        return " by ".join(f"{name} = {axis.described()}" for name, axis in pairs)


@dataclass(frozen=True)
class Exact(Listed):
    points: tuple[Point, ...]

    @property
    def count(self) -> int:
        return len(self.points)

    def at(self, starts: Integers) -> Floats:
        return np.array([self.points[start] for start in starts.tolist()])

    def described(self) -> str:
        if self.count > 4:
            return f"{self.count:,} given"
        return ", ".join(map(brief_point, self.points))


@dataclass(frozen=True)
class Random(Listed):
    box: Box
    count: int
    seed: int

    def at(self, starts: Integers) -> Floats:
        low, high = np.array(self.box).T
        return low + (high - low) * uniform(self.seed, starts, len(self.box))

    def _distinct(self, dtype: str) -> Integers | None:
        spacings = np.spacing(np.abs(self.box).max(axis=1).astype(dtype)).tolist()
        sides = zip(self.box, spacings, strict=True)
        room = math.prod(1 + (high - low) / spacing for (low, high), spacing in sides)
        return None if room > _ROOMY * self.count else super()._distinct(dtype)

    def described(self) -> str:
        return f"{self.count:,} random in {box_text(self.box)}, seed {self.seed}"


@dataclass(frozen=True)
class Initialised(Listed):
    """Initialisations of named arrays. A user's ``init`` is code, so it is not stored."""

    shapes: Mapping[str, tuple[int, ...]]
    count: int
    seed: int
    first: int = 0
    init: Any = field(default=None, compare=False)
    # Of what ``init`` drew: a hash, and if some are equal, each one's number among the distinct.
    digest: str | None = None
    alike: tuple[int, ...] | None = None

    def drawn_again(self, count: int, seed: int) -> "Initialised":
        new = Initialised(self.shapes, count, seed, self.first, self.init)
        if self.init is None:
            return new
        alike, digest = _numbered(new._points, "float64"), hashlib.sha256(new._points.data)
        numbers = None if alike is None else tuple(alike.tolist())
        known = replace(new, digest=digest.hexdigest(), alike=numbers)
        vars(known)["_points"] = new._points
        return known

    def _draw(self, starts: Iterable[int]) -> Floats:
        shapes = tuple(self.shapes.items())
        numbers = (self.first + start for start in starts)
        return np.array([initialisation(shapes, self.init, self.seed, n) for n in numbers])

    @functools.cached_property
    def _points(self) -> Floats:
        if self.init is None:
            raise InputError("these starts came from init=, which a result does not hold.")
        return self._draw(range(self.count))

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's workers get the points, and need not run the user's code."""
        return vars(self) | ({"_points": self._points, "init": None} if self.init else {})

    def at(self, starts: Integers) -> Floats:
        return self._points[starts] if self.digest else self._draw(starts.tolist())

    def _distinct(self, dtype: str) -> Integers | None:
        return None if self.alike is None else np.array(self.alike)

    def described(self) -> str:
        first = f" from number {self.first:,}" * (self.first > 0)
        return f"{self.count:,} initialisation{'s' * (self.count > 1)}{first}, seed {self.seed}"


Starts: TypeAlias = Grid | Crossed | Exact | Random | Initialised


def kind_of(starts: Starts) -> str:
    return type(starts).__name__.lower()
