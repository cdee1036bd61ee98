"""Elementary functions that stay in SIMD registers.

A call to the C library works on one number at a time, and no vector maths library installs from
wheels on every platform. These are within 2 ulp (powers 4). Rare arguments go to the C library,
chosen by the lane's own value.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ...hashing import mix
from .emit import DOUBLE, INT64, Simd, except_where, fma, where
from .precision import PRECISIONS

_TWO_THIRDS = (2 / 3, float(Fraction(2, 3) - Fraction(2 / 3)))
_PRECISE_ATANH = [2 / (2 * n + 1) for n in range(2, 13)]
_ONE_BITS = 0x3FF << 52

Pair = tuple[Simd, Simd]  # an unevaluated sum, for twice the precision


def _polynomial(z: Simd, coefficients: Sequence[float]) -> Simd:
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


def _sine(x: Simd, quarter_turns: int) -> Simd:
    """sin(x + quarter_turns pi/2). The sine and cosine of one argument share all but the end."""
    own = PRECISIONS[x.element]
    shifted = fma(x, 2 / math.pi, own.rounder)
    turns, r = shifted - own.rounder, x
    for part in own.half_pi:
        r = fma(turns, -part, r)
    z = r * r
    sine, cosine = fma(r * z, _polynomial(z, own.sin), r), _polynomial(z, own.cos)
    quadrant = shifted.reinterpreted(own.integer) + quarter_turns
    odd = x.new(x.builder.icmp_unsigned("!=", (quadrant & 1).value, quadrant.like(0).value))
    size = where(odd, cosine, sine).reinterpreted(own.integer)
    return (size ^ ((quadrant >> 1) << own.sign_bit)).reinterpreted(x.element)


def sin(x: Simd) -> Simd:
    own = PRECISIONS[x.element]
    # The sign goes on last, because the reduction would lose that of -0.
    sign = x.reinterpreted(own.integer) & (1 << own.sign_bit)
    usual = (_sine(abs(x), 0).reinterpreted(own.integer) ^ sign).reinterpreted(x.element)
    return except_where(abs(x) > own.largest_angle, usual, lambda: x.by_libm("sin"))


def cos(x: Simd) -> Simd:
    rare = abs(x) > PRECISIONS[x.element].largest_angle
    return except_where(rare, _sine(abs(x), 1), lambda: x.by_libm("cos"))


def exp(x: Simd, correction: Simd | None = None) -> Simd:
    own = PRECISIONS[x.element]
    limit = (own.bias + own.fraction_bits + 2) * math.log(2)  # past it lie only 0 and infinity
    x = where(x > limit, limit, where(x < -limit, -limit, x))
    shifted = fma(x, 1 / math.log(2), own.rounder + 2 * own.bias)
    n = shifted - (own.rounder + 2 * own.bias)
    r = fma(n, -own.ln2[1], fma(n, -own.ln2[0], x))
    r = r if correction is None else r + correction
    near_one = 1.0 + fma(r * r, _polynomial(r, own.exp), r)
    # 2**n as two factors, so that overflow and subnormal results round once.
    biased = shifted.reinterpreted(own.integer)
    first, second = (
        (part << own.fraction_bits).reinterpreted(x.element)
        for part in (biased >> 1, biased - (biased >> 1))
    )
    return near_one * first * second


def _decomposed(x: Simd) -> Pair:
    """e and f with x = 2**e (1 + f), and 1 + f within a factor of sqrt(2) of 1."""
    own = PRECISIONS[x.element]
    unit = 2**own.fraction_bits
    one, sqrt_half = own.bias * unit, (own.bias - 2) * unit + int(math.sqrt(2) * unit)
    bits = x.reinterpreted(own.integer) + (one - sqrt_half)
    counted = (bits >> own.fraction_bits) | (one + own.fraction_bits * unit)
    mantissa = ((bits & (unit - 1)) + sqrt_half).reinterpreted(x.element)
    return counted.reinterpreted(x.element) - float(unit + own.bias), mantissa - 1.0


def _log(x: Simd) -> Simd:
    own, (exponent, f) = PRECISIONS[x.element], _decomposed(x)
    s = f / (2.0 + f)  # log(1 + f) = 2 atanh(s), and 2 s = f - s f
    z = s * s
    small = fma(s, fma(z, _polynomial(z, own.atanh), -f), exponent * own.ln2[1])
    return fma(exponent, own.ln2[0], f + small)


def _not_normal(x: Simd) -> Simd:
    return (x < 2.0 ** (1 - PRECISIONS[x.element].bias)) | ~(x < math.inf)


def log(x: Simd) -> Simd:
    return except_where(_not_normal(x), _log(x), lambda: x.by_libm("log"))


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
    low = fma(cube * z, _polynomial(z, _PRECISE_ATANH), fma(s_low, 2.0, third_low) + series_low)
    return _exact_sum(total, fma(exponent, ln2[1], low) + total_low)


def power(x: Simd, y: Simd) -> Simd:
    """Of float64 lanes."""
    log_high, log_low = _precise_log(x)
    high, low = _exact_product(y, log_high)
    vanishes = (x == 0.0) & (y > 0.0) & (y.intrinsic("floor") != y)
    usual = where(vanishes, 0.0, exp(high, fma(y, log_low, low)))
    rare = (_not_normal(x) | ~(abs(high) < 700.0)) & ~vanishes
    return except_where(rare, usual, lambda: x.by_libm("pow", y))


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
    if exponent >= -1:
        return high if exponent > 0 else 1.0 / high

    # The inverse of a power that overflowed, or lost bits to underflow, may still be in range.
    number = np.finfo(np.float64 if x.element == DOUBLE else np.float32)
    size, vanishes_at = abs(high), 2.0 ** ((number.maxexp + number.nmant + 2) / -exponent)
    overflowed = (size == math.inf) & (abs(x) < vanishes_at)
    underflowed = (size < float(number.smallest_normal)) & (size > 0.0)
    rare = overflowed | underflowed
    return except_where(rare, 1.0 / high, lambda: x.by_libm("pow", x.like(float(exponent))))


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


def tanh(x: Simd) -> Simd:
    size = abs(x)
    z, small = size * size, size < 0.75
    top, bottom = (_polynomial(z, part) for part in PRECISIONS[x.element].tanh)
    ratio = where(small, z * top, 2.0) / where(small, bottom, exp(size + size) + 1.0)
    return where(small, fma(-size, ratio, size), 1.0 - ratio).intrinsic("copysign", x)


def normal(key: Simd, step: Simd, coordinate: Simd) -> Simd:
    """A standard normal number by Box and Muller's method, from its three arguments alone."""
    counter = (step * 2.0**16 + coordinate + 2.0**52).reinterpreted(INT64)
    bits = mix(key.reinterpreted(INT64), counter)
    # 40 bits for the radius reach 7.5 standard deviations; the other 24 give the angle.
    radial = ((bits >> 24 << 12) | _ONE_BITS).reinterpreted(DOUBLE)
    angular = ((bits << 40 >> 12) | _ONE_BITS).reinterpreted(DOUBLE)
    return (-2.0 * _log(2.0 - radial)).intrinsic("sqrt") * _sine(angular * math.tau, 1)
