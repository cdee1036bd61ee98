"""Exponentials, logarithms and powers that stay in SIMD registers.

A call to the C library works on one number at a time, and no vector maths library installs from
wheels on every platform. ``exp``, ``log`` and ``tanh`` are within 2 ulp, and the others within 4.
Rare arguments go to the C library, chosen by the lane's own value. Subnormal numbers count as 0.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from .emit import DOUBLE, Simd, except_where, fma, where
from .precision import PRECISIONS

_TWO_THIRDS = (2 / 3, float(Fraction(2, 3) - Fraction(2 / 3)))
_PRECISE_ATANH = [2 / (2 * n + 1) for n in range(2, 13)]
_SWAMPS_ONE = 40.0  # exp of this, less 1, is the same number

Pair = tuple[Simd, Simd]  # an unevaluated sum, for twice the precision


def polynomial(z: Simd, coefficients: Sequence[float]) -> Simd:
    total = z.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, z, coefficient)
    return total


def _exact_product(a: Simd, b: Any) -> Pair:
    product = a * b
    return product, fma(a, b, -product)


def _exact_sum(larger: Simd, smaller: Simd) -> Pair:
    total = larger + smaller
    return total, smaller - (total - larger)


def _exp_parts(x: Simd, correction: Simd | None = None) -> tuple[Simd, Simd, Simd]:
    """p, a and b with exp(x) = (1 + p) a b. Two powers of 2, so that overflow comes last."""
    own = PRECISIONS[x.element]
    limit = (own.bias + own.fraction_bits + 2) * math.log(2)  # past it lie only 0 and infinity
    x = where(x > limit, limit, where(x < -limit, -limit, x))
    shifted = fma(x, 1 / math.log(2), own.rounder + 2 * own.bias)
    n = shifted - (own.rounder + 2 * own.bias)
    r = fma(n, -own.ln2[1], fma(n, -own.ln2[0], x))
    r = r if correction is None else r + correction
    biased = shifted.reinterpreted(own.integer)
    first, second = (
        (part << own.fraction_bits).reinterpreted(x.element)
        for part in (biased >> 1, biased - (biased >> 1))
    )
    return fma(r * r, polynomial(r, own.exp), r), first, second


def exp(x: Simd, correction: Simd | None = None) -> Simd:
    rest, first, second = _exp_parts(x, correction)
    return (1.0 + rest) * first * second


def expm1(x: Simd) -> Simd:
    rest, first, second = _exp_parts(x)
    scale = first * second
    return where(x > _SWAMPS_ONE, exp(x), fma(scale, rest, scale - 1.0)).intrinsic("copysign", x)


def _half_exp(size: Simd) -> Simd:
    """Finite a little longer than exp is."""
    rest, first, second = _exp_parts(size)
    return (1.0 + rest) * (0.5 * first) * second


def sinh(x: Simd) -> Simd:
    grown = expm1(abs(x))
    near = 0.5 * (grown + grown / (grown + 1.0))
    return where(abs(x) > _SWAMPS_ONE, _half_exp(abs(x)), near).intrinsic("copysign", x)


def cosh(x: Simd) -> Simd:
    half = _half_exp(abs(x))
    return half + 0.25 / half


def _decomposed(x: Simd) -> Pair:
    """e and f with x = 2**e (1 + f), and 1 + f within a factor of sqrt(2) of 1."""
    own = PRECISIONS[x.element]
    unit = 2**own.fraction_bits
    one, sqrt_half = own.bias * unit, (own.bias - 2) * unit + int(math.sqrt(2) * unit)
    bits = x.reinterpreted(own.integer) + (one - sqrt_half)
    counted = (bits >> own.fraction_bits) | (one + own.fraction_bits * unit)
    mantissa = ((bits & (unit - 1)) + sqrt_half).reinterpreted(x.element)
    return counted.reinterpreted(x.element) - float(unit + own.bias), mantissa - 1.0


def normal_log(x: Simd) -> Simd:
    """Of a positive, finite number."""
    return _log(*_decomposed(x))


def _log(exponent: Simd, f: Simd) -> Simd:
    own = PRECISIONS[f.element]
    s = f / (2.0 + f)  # log(1 + f) = 2 atanh(s), and 2 s = f - s f
    z = s * s
    small = fma(s, fma(z, polynomial(z, own.atanh), -f), exponent * own.ln2[1])
    return fma(exponent, own.ln2[0], f + small)


def _not_normal(x: Simd) -> Simd:
    return (x < 2.0 ** (1 - PRECISIONS[x.element].bias)) | ~(x < math.inf)


def log(x: Simd) -> Simd:
    return except_where(_not_normal(x), normal_log(x), lambda: _log_at_the_ends(x))


def _log_at_the_ends(x: Simd) -> Simd:
    return where(x < 0.0, math.nan, where(x < 1.0, -math.inf, x))


def log1p(x: Simd) -> Simd:
    own, rounded = PRECISIONS[x.element], 1.0 + x
    exponent = _decomposed(rounded)[0]
    bits = (own.rounder + own.bias - exponent).reinterpreted(own.integer) << own.fraction_bits
    scale = bits.reinterpreted(x.element)  # 2**-exponent, to get the rest from x itself
    usual = _log(exponent, fma(x, scale, scale - 1.0)).intrinsic("copysign", x)
    rare = (rounded <= 0.0) | ~(rounded < 2.0 ** (own.bias - 2))
    return except_where(rare, usual, lambda: log(rounded))


def _log_in_base(x: Simd, base: int) -> Simd:
    """Whole at the powers of the base, where a floor would make much of the last bit."""
    usual = log(x) / math.log(base)
    whole = usual.intrinsic("rint")
    near = abs(usual - whole) < abs(whole) * 2.0 ** (2 - PRECISIONS[x.element].fraction_bits)
    return except_where(near, usual, lambda: x.by_libm(f"log{base}"))


def log2(x: Simd) -> Simd:
    return _log_in_base(x, 2)


def log10(x: Simd) -> Simd:
    return _log_in_base(x, 10)


def _precise_log(x: Simd) -> Pair:
    """To about 64 bits, since a power multiplies this error by up to 700."""
    ln2, (exponent, f) = PRECISIONS[DOUBLE].ln2, _decomposed(x)
    divisor, divisor_low = _exact_sum(f.like(2.0), f)
    inverse = 1.0 / divisor
    s = f * inverse
    s_low = fma(-s, divisor_low, fma(-s, divisor, f)) * inverse
    z, z_low = _exact_product(s, s)
    cube, cube_low = _exact_product(z, s)
    cube_low = fma(z_low, s, fma(z * 3.0, s_low, cube_low))
    third, third_low = _exact_product(cube, _TWO_THIRDS[0])
    third_low = fma(cube, _TWO_THIRDS[1], fma(cube_low, _TWO_THIRDS[0], third_low))
    series, series_low = _exact_sum(s + s, third)
    total, total_low = _exact_sum(exponent * ln2[0], series)
    low = fma(cube * z, polynomial(z, _PRECISE_ATANH), fma(s_low, 2.0, third_low) + series_low)
    return _exact_sum(total, fma(exponent, ln2[1], low) + total_low)


def power(x: Simd, y: Simd) -> Simd:
    """Of float64 lanes."""
    log_high, log_low = _precise_log(x)
    high, low = _exact_product(y, log_high)
    vanishes = (x == 0.0) & (y > 0.0) & (y.intrinsic("floor") != y)
    usual = where(vanishes, 0.0, exp(high, fma(y, log_low, low)))
    rare = (_not_normal(x) | ~(abs(high) < 700.0)) & ~vanishes
    return except_where(rare, usual, lambda: where(x == 0.0, 0.0 * x, x).by_libm("pow", y))


def whole_power(x: Simd, exponent: int) -> Simd:
    """By squaring; past the fourth power rounding errors are carried along. In any precision."""
    high, low = x, x.like(0.0)
    for digit in f"{abs(exponent):b}"[1:]:
        product, error = _exact_product(high, high)
        high, low = product, fma(high + high, low, error)
        if digit == "1":
            product, error = _exact_product(high, x)
            high, low = product, fma(low, x, error)
    if abs(exponent) > 4:
        high = where((abs(low) < math.inf) & (low != 0.0), high + low, high)
    return high if exponent > 0 else 1.0 / high


def cbrt(x: Simd) -> Simd:
    """A power, and one step of Newton's method, since 1/3 is not exact."""
    size = abs(x).converted(DOUBLE)
    root = power(size, size.like(1 / 3))
    better = root - (root - size / (root * root)) / 3.0
    return where(better == better, better, root).converted(x.element).intrinsic("copysign", x)


def hypot(a: Simd, b: Simd) -> Simd:
    """Scaled by a power of two where a square would overflow or vanish."""
    exponents, a, b = PRECISIONS[a.element].bias + 1, abs(a), abs(b)
    limit, factor = 2.0 ** (exponents * 3 // 8), 2.0 ** (exponents * 11 // 16)
    large, small = a + b > limit, a + b < 1 / limit
    down, up = (where(large, s, where(small, 1 / s, a.like(1.0))) for s in (1 / factor, factor))
    x, y = a * down, b * down
    length = (x * x + y * y).intrinsic("sqrt") * up
    return where((a == math.inf) | (b == math.inf), math.inf, length)


def tanh(x: Simd) -> Simd:
    size = abs(x)
    z, small = size * size, size < 0.75
    top, bottom = (polynomial(z, part) for part in PRECISIONS[x.element].tanh)
    ratio = where(small, z * top, 2.0) / where(small, bottom, exp(size + size) + 1.0)
    return where(small, fma(-size, ratio, size), 1.0 - ratio).intrinsic("copysign", x)
