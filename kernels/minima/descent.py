"""Many quasi-Newton descents at once, kept inside a box.

BFGS with a weak Wolfe line search also closes in on kinks. Each descent is at its own stage of
its own line search, so that a round costs one batched evaluation.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cpu.points import evaluate
from ..stages.objective import Objective
from ..stages.target import Box

Array = NDArray[Any]

_LARGEST_DENSE = 24
_PAIRS = 6
_ROUNDING = 1e-13  # of a value, relative
_FINEST_STEP = 1e-16  # in domain widths


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b)


class Landscape:
    """A function on its domain, which remembers the lowest point that it was asked about."""

    def __init__(self, objective: Objective, domain: Box) -> None:
        self._objective, self.dim = objective, objective.dim
        self.low, self.high = np.array(domain, float).T
        self.width = self.high - self.low
        self.lowest_point, self.lowest = self.low, np.inf

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """Values, infinite where undefined, and gradients."""
        values, gradients = evaluate(self._objective, points)
        values[np.isnan(values)] = np.inf
        best = values.argmin()
        if values[best] < self.lowest:
            self.lowest_point, self.lowest = points[best].copy(), float(values[best])
        return values, gradients

    def clipped(self, points: Array) -> Array:
        return np.minimum(np.maximum(points, self.low), self.high)

    def leaving(self, points: Array, gradients: Array) -> Array:
        """The coordinates in which descent would leave the domain."""
        return np.where(gradients > 0, points == self.low, points == self.high)


class _Dense:
    """The inverse Hessian of each descent, as a matrix."""

    def __init__(self, count: int, dim: int) -> None:
        self._inverse, self._identity = np.zeros((count, dim, dim)), np.eye(dim)

    def restart(self, rows: Array, scale: Array) -> None:
        self._inverse[rows] = scale[:, None, None] * self._identity

    def learn(self, rows: Array, step: Array, change: Array, curvature: Array) -> None:
        # In product form, which stays positive definite at a kink.
        scaled = (step / curvature[:, None])[:, :, None]
        factor = self._identity - scaled * change[:, None]
        self._inverse[rows] = factor @ self._inverse[rows] @ factor.mT + scaled * step[:, None]

    def times(self, rows: Array, gradients: Array) -> Array:
        return np.einsum("nij,nj->ni", self._inverse[rows], gradients)


class _Limited:
    """The same from the last few steps, in time linear in the dimension."""

    def __init__(self, count: int, dim: int) -> None:
        self._pairs, self._scale = np.zeros((count, _PAIRS, 2, dim)), np.ones(count)

    def restart(self, rows: Array, scale: Array) -> None:
        self._pairs[rows], self._scale[rows] = 0, scale

    def learn(self, rows: Array, step: Array, change: Array, curvature: Array) -> None:
        self._pairs[rows, 1:] = self._pairs[rows, :-1]
        self._pairs[rows, 0] = np.stack([step, change], axis=1) / np.sqrt(curvature)[:, None, None]
        self._scale[rows] = curvature / _dot(change, change)

    def times(self, rows: Array, gradients: Array) -> Array:
        result, used = gradients.copy(), []
        for step, change in self._pairs[rows].transpose(1, 2, 0, 3):
            weight = _dot(step, result)
            result -= weight[:, None] * change
            used.append((step, change, weight))
        result *= self._scale[rows, None]
        for step, change, weight in reversed(used):
            result += (weight - _dot(change, result))[:, None] * step
        return result


class _Descents:
    """Steps and gradients are in domain widths, so that the domain's shape does not matter."""

    def __init__(self, landscape: Landscape, starts: Array, first_step: Array) -> None:
        self._landscape, self.points = landscape, starts.copy()
        self.values, gradients = landscape(starts)
        self._gradients, self._held = (
            gradients * landscape.width,
            landscape.leaving(starts, gradients),
        )
        count, dim = starts.shape
        self._memory = (_Dense if dim <= _LARGEST_DENSE else _Limited)(count, dim)
        self._direction, self._bracket = np.zeros((count, dim)), np.zeros((count, 3))
        self._fresh = np.ones(count, bool)
        self._restart(np.arange(count), first_step)
        self._aim(np.arange(count))

    def _free(self, rows: Array) -> Array:
        return np.where(self._held[rows], 0.0, self._gradients[rows])

    def _restart(self, rows: Array, length: Array) -> None:
        self._memory.restart(rows, length / abs(self._free(rows)).max(axis=1))
        self._fresh[rows] = True

    def _aim(self, rows: Array) -> None:
        direction = -self._memory.times(rows, self._free(rows))
        self._direction[rows] = np.where(self._held[rows], 0.0, direction)
        self._bracket[rows] = 0, 1, np.inf  # too short, next to try, too long

    def advance(self, rows: Array) -> Array:
        """Try one step of each descent, and return those that may still move."""
        landscape, here, before = self._landscape, self.points[rows], self._gradients[rows]
        short, length, long = self._bracket[rows].T
        trial = here + length[:, None] * self._direction[rows] * landscape.width
        trial = np.where(np.isfinite(trial), trial, here)
        there = landscape.clipped(trial)
        values, gradients = landscape(there)
        step, gradients = (there - here) / landscape.width, gradients * landscape.width
        size, slope, new_slope = abs(step).max(axis=1), _dot(before, step), _dot(gradients, step)
        rise = values - self.values[rows]
        # Where rounding hides the fall in value, the slope still shows it.
        hidden = (abs(rise) < _ROUNDING * abs(values)) & (new_slope < -0.8 * slope)
        falls = (slope < 0) & ((rise < 1e-4 * slope) | hidden) & np.isfinite(new_slope)
        # A bracket that closes has met a cusp, a cliff or the edge of where f is defined.
        closed = long - short < 1e-3 * length
        taken = falls & ((new_slope > 0.7 * slope) | (there != trial).any(axis=1) | closed)
        short, long = np.where(falls, length, short), np.where(falls, long, length)
        length = np.where(long == np.inf, 4 * short, np.where(short, (short + long) / 2, long / 3))
        self._bracket[rows] = np.array([short, np.where(closed & ~falls, short, length), long]).T
        self._take(rows[taken], there[taken], values[taken], gradients[taken], step[taken])
        return rows[size > _FINEST_STEP]

    def _take(
        self, rows: Array, points: Array, values: Array, gradients: Array, step: Array
    ) -> None:
        held = self._landscape.leaving(points, gradients)
        change = np.where(held, 0.0, gradients - self._gradients[rows])
        curvature, turned = _dot(step, change), (held != self._held[rows]).any(axis=1)
        self.points[rows], self.values[rows] = points, values
        self._gradients[rows], self._held[rows] = gradients, held
        learns = (curvature > 0) & ~turned
        if (first := learns & self._fresh[rows]).any():
            self._memory.restart(rows[first], (_dot(step, step) / curvature)[first])
            self._fresh[rows[first]] = False
        self._memory.learn(rows[learns], step[learns], change[learns], curvature[learns])
        if not learns.all():
            self._restart(rows[~learns], abs(step[~learns]).max(axis=1))
        self._aim(rows)


def descend(
    landscape: Landscape, starts: Array, first_step: Array, rounds: int
) -> tuple[Array, Array]:
    """Where each descent ends, and its value. ``first_step`` is in domain widths."""
    descents, rows = _Descents(landscape, starts, first_step), np.arange(len(starts))
    for _ in range(rounds):
        rows = descents.advance(rows)
        if not len(rows):
            break
    return descents.points, descents.values
