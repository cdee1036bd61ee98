"""NumPy's ``fmod``, ``%`` and ``//``, exactly, in SIMD registers."""

import math

from .emit import Simd, except_where, fma, where
from .precision import PRECISIONS


def fmod(a: Simd, b: Simd) -> Simd:
    """Exact. The rounded quotient is at most one too large, and the fused product loses nothing."""
    size, unit = abs(a), abs(b)
    times = (size / unit).intrinsic("floor")
    left = fma(-times, unit, size)
    left = where(size < unit, size, where(left < 0.0, left + unit, left))
    many = times >= 2.0 ** PRECISIONS[a.element].fraction_bits
    rare = many & (size < math.inf) & (unit > 0.0)
    return except_where(rare, left.intrinsic("copysign", a), lambda: a.by_libm("fmod", b))


def _signs_differ(a: Simd, b: Simd) -> Simd:
    return ((a < 0.0) & (b > 0.0)) | ((a > 0.0) & (b < 0.0))


def remainder(a: Simd, b: Simd) -> Simd:
    """NumPy's ``%``, which has the sign of ``b``."""
    left = fmod(a, b)
    return where(_signs_differ(left, b), left + b, left).intrinsic("copysign", b)


def floor_divide(a: Simd, b: Simd) -> Simd:
    """NumPy's ``//``, which goes with its ``%``: 2.0 // 0.1 is 19, as 0.1 is above a tenth."""
    left = fmod(a, b)
    times = (a - left) / b
    times = where(_signs_differ(left, b), times - 1.0, times)
    below = times.intrinsic("floor")
    whole = where(times - below > 0.5, below + 1.0, below)
    return where(b == 0.0, a / b, whole.intrinsic("copysign", a / b))
