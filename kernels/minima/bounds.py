"""Whether a function falls without limit: into a pole, or far beyond its domain.

Both are seen the same way. Move a hundred times closer, or further, again and again. A function
that is bounded below gains less each time; even a logarithm gains as much as before.
"""

import numpy as np

from ..hashing import uniform
from ..stages.objective import Objective
from ..stages.target import Box, Point
from .descent import Array, Landscape, descend

_FACTOR, _WIDENINGS, _ROUNDS = 100.0, 7, 150
_CLOSE = (1e-5, 1e-7, 1e-9, 1e-11)  # in domain widths
_UNDIMINISHED = 0.9
_ROUNDING = 1e-13


def _keeps_falling(levels: Array) -> bool:
    drops = -np.diff(levels)
    real = drops > _ROUNDING * abs(levels[1:])
    return bool(real.all() and (drops[1:] >= _UNDIMINISHED * drops[:-1]).all())


def is_pole(objective: Objective, domain: Box, point: Point) -> bool:
    """Whether the function falls without limit towards this point."""
    landscape = Landscape(objective, domain)
    directions = 2 * uniform(6, np.arange(4), landscape.dim) - 1
    moves = np.multiply.outer(_CLOSE, np.vstack([directions, -directions]) * landscape.width)
    with np.errstate(all="ignore"):
        heights = landscape(landscape.clipped(np.vstack([point, *(point + moves)])))[0]
        levels = heights[1:].reshape(len(_CLOSE), -1).min(axis=1)
        return heights[0] == -np.inf or _keeps_falling(levels)


def follow_down(objective: Objective, domain: Box, point: Point) -> Point | None:
    """Where descent from the point ends if it may leave the domain; None if it never does."""
    low, high = np.array(domain).T
    centre, reach = (low + high) / 2, (high - low) / 2
    here, levels = np.array(point), []
    with np.errstate(all="ignore"):
        for _ in range(_WIDENINGS):
            inner, reach = reach, reach * _FACTOR
            landscape = Landscape(
                objective, tuple(zip(centre - reach, centre + reach, strict=True))
            )
            before = landscape(here[None])[0][0]
            # Straight on as well, since steps and ripples hide a fall from the gradient.
            landscape(landscape.clipped(centre + np.outer(np.geomspace(1, _FACTOR), here - centre)))
            descend(landscape, landscape.lowest_point[None], np.array([1e-3]), _ROUNDS)
            if landscape.lowest == -np.inf:
                return None
            if not landscape.lowest < before - _ROUNDING * abs(before):
                break
            here = landscape.lowest_point
            levels.append(landscape.lowest)
            if (abs(here - centre) <= inner).all():
                break
        else:
            if _keeps_falling(np.array(levels[-3:])):
                return None
    return tuple(here.tolist())
