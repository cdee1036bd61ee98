"""Search a function's domain for its minima: sample, descend, then test where descents end."""

from dataclasses import dataclass

import numpy as np

from ..hashing import uniform
from ..stages.objective import Objective
from ..stages.target import Box, Point
from .descent import Array, Landscape, descend

# Up to these dimensions a lattice, with this many points a side, shows where the pits are.
_LATTICE = {1: 4096, 2: 128, 3: 32, 4: 14}
_MOST_ON_A_LATTICE, _MOST_BEYOND = 256, 8
_SPREAD_STARTS = 48
_SCAN_COORDINATES = 1 << 24  # what one scan along the axes may evaluate
_PROBED_AXES = 16
# The search looks again in windows of these shares of the domain, around its lowest point.
_WINDOWS, _WINDOW_POINTS, _WINDOW_PASSES = (1 / 8, 1 / 64, 1 / 512, 1 / 4096), 1024, 4
# Near a point means within this share of the domain's width.
_NEAR = 1e-4
# Two values tie when they differ by rounding, or by this share of the rise nearby.
_TIE, _ROUNDING = 1e-6, 4e-15
# A pit is a plateau when it rises by less than this share of its height above the lowest point.
_FLAT = 1e-13


@dataclass(frozen=True)
class Minima:
    """Lowest first, ties by their coordinates. Empty when the domain holds no minimum.

    The first ``global_count`` tie for best; it is 0 when the function is lower somewhere else, as
    on the boundary. ``isolated`` is False when the best are only samples, as of a valley.
    ``lowest`` is the lowest point seen, minimum or not, and None when f is nowhere defined.
    """

    points: tuple[Point, ...]
    values: tuple[float, ...]
    global_count: int
    isolated: bool = True
    lowest: tuple[Point, float] | None = None


def find_minima(objective: Objective, domain: Box, hints: tuple[Point, ...] = ()) -> Minima:
    """The same answer every time. With very many minima, or many dimensions, the best found.

    ``hints`` are points known to be low, from which it also descends.
    """
    landscape = Landscape(objective, domain)
    most = _MOST_ON_A_LATTICE if landscape.dim in _LATTICE else _MOST_BEYOND
    rounds = min(300 + 50 * landscape.dim, 800)
    with np.errstate(all="ignore"):
        points, values = _explored(landscape, rounds, hints)
        if landscape.lowest == np.inf:
            return Minima((), (), 0)
        kept = _distinct(landscape, points, values, most + most // 2)
        return _confirmed(landscape, points[kept], values[kept], rounds, most)


def _scattered(seed: int, count: int, dim: int) -> Array:
    return uniform(seed, np.arange(count), dim)


def _lowest(values: Array, count: int) -> Array:
    return np.argsort(values, kind="stable")[:count]


def _pits(heights: Array) -> Array:
    """Flat indices of the lattice's points that are below their neighbours on each axis."""
    pit = np.ones(heights.shape, bool)
    for axis in range(heights.ndim):
        along, marks = np.moveaxis(heights, axis, 0), np.moveaxis(pit, axis, 0)
        marks[1:] &= along[1:] < along[:-1]
        marks[:-1] &= along[:-1] <= along[1:]
    return np.flatnonzero(pit)


def _from_lattice(landscape: Landscape, cells: Array, shape: tuple[int, ...], count: int) -> Array:
    points = landscape.low + cells * landscape.width
    values = landscape(points)[0]
    pits = _pits(values.reshape(shape))
    return points[pits[_lowest(values[pits], count)]]


def _starts(landscape: Landscape) -> Array:
    dim = landscape.dim
    if side := _LATTICE.get(dim):
        shape, count = (side,) * dim, _SPREAD_STARTS
        cells = (np.indices(shape).reshape(dim, -1).T + _scattered(0, 1, dim)) / side
        pits = _from_lattice(landscape, cells, shape, 2 * _MOST_ON_A_LATTICE)
    else:
        # Functions of many variables tend to treat them alike, so the diagonal is a good guess.
        count = max(4, min(_SPREAD_STARTS, 2000 // dim))
        cells = np.linspace(np.zeros(dim), 1, 1001)
        pits = _from_lattice(landscape, cells, (len(cells),), count // 2)
    spread = landscape.low + _scattered(1, count, dim) * landscape.width
    # In a very wide domain, a formula's features usually lie near the origin.
    central = 10 * _scattered(2, count // 4, dim) - 5
    central = central[(central == landscape.clipped(central)).all(axis=1)]
    return landscape.clipped(
        np.vstack([pits, spread, central, landscape.low + landscape.width / 2])
    )


def _scanned(landscape: Landscape, low: Array, width: Array, coordinates: int) -> Array:
    """The lowest point yet, with each coordinate moved to the best place along its own axis."""
    base, dim = landscape.lowest_point, landscape.dim
    count = min(512, coordinates // dim**2)
    best, shares = base.copy(), (np.arange(count) + 0.5) / count
    for axis in range(dim):
        line = np.tile(base, (count + 1, 1))
        line[1:, axis] = low[axis] + shares * width[axis]
        best[axis] = line[landscape(line)[0].argmin(), axis]
    return best[None]


def _lower_nearby(landscape: Landscape) -> bool:
    """Sample ever closer around the lowest point, for pits too narrow for the first lattice."""
    before, dim = landscape.lowest, landscape.dim
    cells = _scattered(5, min(_WINDOW_POINTS, 8 * _WINDOW_POINTS // dim), dim)
    for share in _WINDOWS:
        width = share * landscape.width
        low = np.clip(landscape.lowest_point - width / 2, landscape.low, landscape.high - width)
        heights = landscape(low + cells * width)[0]
        if dim**2 <= _SCAN_COORDINATES >> 10:
            landscape(_scanned(landscape, low, width, _SCAN_COORDINATES >> 4))
    rise = np.min(heights, where=heights > before, initial=np.inf) - before
    return bool(
        landscape.lowest < before - _ROUNDING * abs(before) - _TIE * np.nan_to_num(rise, posinf=0)
    )


def _explored(landscape: Landscape, rounds: int, hints: tuple[Point, ...]) -> tuple[Array, Array]:
    def from_starts(starts: Array) -> tuple[Array, Array]:
        return descend(landscape, starts, 10 * _near_in_widths(landscape, starts), rounds)

    ends = [from_starts(_starts(landscape))]
    if hints:
        ends.append(from_starts(landscape.clipped(np.array(hints))))
    if landscape.dim > 2:
        scanned = _scanned(landscape, landscape.low, landscape.width, _SCAN_COORDINATES)
        ends.append(from_starts(np.vstack([scanned, landscape.lowest_point])))
    for _ in range(_WINDOW_PASSES):
        if not _lower_nearby(landscape):
            break
        ends.append(from_starts(landscape.lowest_point[None]))
    points, values = zip(*ends, strict=True)
    return np.concatenate(points), np.concatenate(values)


def _near(landscape: Landscape, points: Array) -> Array:
    """What counts as near, for each coordinate. A huge domain must not blur a small feature."""
    scale = np.clip(10 * np.maximum(abs(points), 1), 1e-6 * landscape.width, landscape.width)
    return np.maximum(_NEAR * scale, 64 * np.spacing(abs(points)))


def _near_in_widths(landscape: Landscape, points: Array) -> Array:
    return (_near(landscape, points) / landscape.width).max(axis=1)


def _distinct(landscape: Landscape, points: Array, values: Array, most: int) -> Array:
    """Indices of the lowest points that are not near a lower one."""
    order = _lowest(values, len(values))
    near = _near(landscape, points[order])
    same = np.ones((len(order), len(order)), bool)
    for coordinate, reach in zip(points[order].T, near.T, strict=True):
        same &= abs(coordinate[:, None] - coordinate) <= reach
    return order[~np.tril(same, -1).any(axis=1)][:most]


def _rounded(landscape: Landscape, points: Array, values: Array) -> tuple[Array, Array]:
    """Prefer round coordinates where they are no worse: the tip of a kink is often at one."""
    steepness = abs(landscape(points)[1]).max(axis=1)
    for digits in (9, 6, 2):
        per_unit = 10.0 ** (digits - np.floor(np.log10(_near(landscape, points))))
        trial = landscape.clipped(np.rint(points * per_unit) / per_unit) + 0.0
        heights, gradients = landscape(trial)
        slopes = abs(gradients).max(axis=1)
        noise = _ROUNDING * abs(values)
        better = (heights < values - noise) | ((heights <= values + noise) & (slopes <= steepness))
        points = np.where(better[:, None], trial, points)
        values, steepness = np.where(better, heights, values), np.where(better, slopes, steepness)
    return points, values


def _probed(landscape: Landscape, points: Array, values: Array) -> tuple[Array, Array]:
    """Whether each point is the bottom of a pit or a valley, and how close a value must be to tie.

    Rises are read from slopes, which a large constant in f does not round away.
    """
    dim, near, gradients = landscape.dim, _near(landscape, points), landscape(points)[1]
    directions = np.vstack([np.eye(min(dim, _PROBED_AXES), dim), 2 * _scattered(3, 4, dim) - 1])
    probes = landscape.clipped(points + np.vstack([directions, -directions])[:, None] * near)
    heights, slopes = landscape(probes.reshape(-1, dim))
    heights = heights.reshape(-1, len(points))
    rises = np.sum(slopes.reshape(probes.shape) * (probes - points), axis=2)
    rise = np.fmax.reduce(rises, axis=0)
    tie = _TIE * rise + _ROUNDING * abs(values)
    outward = np.sum(abs(gradients) * near, axis=1, where=landscape.leaving(points, gradients))
    above_lowest = values - max(landscape.lowest, values[np.isfinite(values)].min(initial=np.inf))
    bottom = (
        np.isfinite(heights).all(axis=0)
        & np.isfinite(tie)
        & (heights.min(axis=0) >= values - tie)
        & ~(rises < -1e-2 * rise).any(axis=0)
        & (outward <= _TIE * rise)
        & (rise > np.maximum(_FLAT * above_lowest, np.finfo(float).tiny))
    )
    return bottom, tie


def _confirmed(
    landscape: Landscape, points: Array, values: Array, rounds: int, most: int
) -> Minima:
    # After a nudge, descent returns to an isolated minimum, lands elsewhere in a valley, and
    # falls off a saddle.
    near = _near(landscape, points)
    nudged = landscape.clipped(points + near * (2 * _scattered(4, *points.shape) - 1))
    again, heights = descend(landscape, nudged, _near_in_widths(landscape, points), rounds)
    moved = (abs(again - points) > near / 10).any(axis=1)
    points = np.where((heights < values)[:, None], again, points)
    change = abs(heights - values)
    points, values = _rounded(landscape, points, np.minimum(heights, values))
    bottom, tie = _probed(landscape, points, values)
    best = values <= landscape.lowest + tie
    # A descent that stalls somewhere new each time has found nothing, unless nothing is lower.
    found = np.flatnonzero(bottom & (best | ~moved | (change <= tie)))
    found = found[_distinct(landscape, points[found], values[found], most)]
    level = np.cumsum(np.diff(values[found], prepend=-np.inf) > tie[found])
    # Rounded, so that noise in one coordinate does not decide the order.
    places = np.rint(points[found] / landscape.width * 1e7)
    found = found[np.lexsort([*places.T[::-1], np.where(best[found], 0, level)])]
    tied = found[best[found]]
    slides = moved & ((change <= tie) | best & (change < tie / _TIE))
    return Minima(
        tuple(map(tuple, points[found].tolist())),
        tuple(values[found].tolist()),
        len(tied),
        len(tied) < most and not slides[tied if len(tied) else found].any(),
        (tuple(landscape.lowest_point.tolist()), landscape.lowest),
    )
