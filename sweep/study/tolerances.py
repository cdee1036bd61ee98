"""Default tolerances, which shrink with a small function or domain."""

import math

import numpy as np

from ..kernels import Box, InputError, Objective, Point, evaluate, uniform
from .starts import Floats

GAP_TOL = 1e-3
_OF_MEDIAN_GAP, _OF_DIAGONAL = 1e-4, 5e-3
_STILL_SHARE = 0.004  # of the domain may lie within a tolerance
_SAMPLES, _SAMPLED_COORDINATES = 4096, 1 << 16
_LAST_PLACES = 4


def _sample(domain: Box) -> Floats:
    low, high = np.array(domain).T
    count = min(_SAMPLES, _SAMPLED_COORDINATES // len(domain))
    return low + uniform(7, np.arange(count), len(domain)) * (high - low)


def _shrunk(usual: float, scaled: float, errors: Floats) -> float:
    """One digit is enough, and keeps it the same when a constant is added to the function."""
    place = int(_STILL_SHARE * len(errors))
    least = min(scaled, np.partition(errors, place)[place] / 2)
    return min(usual, float(f"{least:.0e}"))


def usual_distance_tol(dim: int) -> float:
    return 0.01 * math.sqrt(dim / 2)


def distance_tol(domain: Box, minimisers: tuple[Point, ...]) -> float:
    points, diagonal = _sample(domain), math.dist(*zip(*domain, strict=True))
    distances = np.min([np.linalg.norm(points - point, axis=1) for point in minimisers], axis=0)
    return _shrunk(usual_distance_tol(len(domain)), _OF_DIAGONAL * diagonal, distances)


def gap_tol(objective: Objective, domain: Box, minimum: float) -> float:
    gaps = evaluate(objective, _sample(domain))[0] - minimum
    gaps = gaps[np.isfinite(gaps) & (gaps > 0)]  # no tolerance excludes a plateau at the minimum
    if not len(gaps):
        return GAP_TOL
    return _shrunk(GAP_TOL, _OF_MEDIAN_GAP * float(np.median(gaps)), gaps)


def rounding(value: float, dtype: str = "float64") -> float:
    """The least difference from this value that is more than rounding."""
    held = np.finfo(dtype)
    return max(_LAST_PLACES * float(held.eps) * abs(value), float(held.tiny))


def check_resolved(name: str, level: float, tol: float, dtype: str) -> None:
    """Refuse to judge by differences that rounding hides."""
    if tol < rounding(level, dtype):
        mend = "Use --dtype float64, or take" if dtype != "float64" else "Take"
        raise InputError(
            f"{name} comes down to {level:.9g}, where {dtype} cannot tell apart values {tol:g} "
            f"from each other. {mend} the constant out of the function."
        )
