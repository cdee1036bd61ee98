"""The constants and polynomials of the vector maths, for float64 and for float32.

They are worked out in exact fractions, so that they are the same on every machine.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyadd, polymul, polymulx, polysub

from .emit import DOUBLE, INT32, INT64, SINGLE

Series = tuple[float, ...]  # coefficients, lowest power first

_HALF_PI = Fraction("1.570796326794896619231321691639751442098584699687552910487472296")
_LN2 = Fraction("0.693147180559945309417232121458176568075500134360255254120680009")
_ANGLES_SQUARED = (Fraction(0), Fraction("0.64"))
_SLOPES_SQUARED = (Fraction(0), Fraction("0.172"))
_EXPONENTS = (Fraction("-0.35"), Fraction("0.35"))


@dataclass(frozen=True)
class Precision:
    integer: Any  # the LLVM type of a number's bits
    fraction_bits: int
    bias: int
    largest_angle: float
    half_pi: Series  # a sum of parts
    ln2: Series  # the same; its first part ends in zeros, so multiples are exact
    sin: Series  # (sin r - r) / r**3, in r**2
    cos: Series  # cos r, in r**2
    exp: Series  # (exp r - 1 - r) / r**2
    atanh: Series  # (2 atanh s - 2 s) / s**3, in s**2
    arctan: Series  # (arctan t - t) / t**3, in t**2
    tanh: tuple[Series, Series]

    @property
    def sign_bit(self) -> int:
        return self.integer.width - 1

    @property
    def rounder(self) -> float:
        """Adding this rounds to a whole number and leaves that number in the low bits."""
        return 1.5 * 2.0**self.fraction_bits


def _economised(series: Sequence[Fraction], ends: tuple[Fraction, Fraction], terms: int) -> Series:
    """Shorten a power series with the least error between the ends, by Chebyshev's polynomials."""
    low, high = ends
    unit = np.array([(low + high) / (low - high), 2 / (high - low)])
    chebyshev = [np.array([Fraction(1)]), unit]
    while len(chebyshev) < len(series):
        chebyshev.append(polysub(polymul(2 * unit, chebyshev[-1]), chebyshev[-2]))
    kept = np.array(series)
    for highest in reversed(chebyshev[terms:]):
        kept = (kept - highest * (kept[-1] / highest[-1]))[:-1]
    return tuple(map(float, kept))


def _taylor(first: int, stride: int, terms: int, sign: int) -> list[Fraction]:
    return [Fraction(sign ** (n + 1), math.factorial(first + n * stride)) for n in range(terms + 2)]


def _parts(value: Fraction, *bits: int) -> Series:
    parts = []
    for count in bits:
        unit = Fraction(2) ** (math.frexp(value)[1] - count)
        parts.append(round(value / unit) * unit)
        value -= parts[-1]
    return tuple(map(float, parts))


def _lambert_fraction(depth: int) -> tuple[Series, Series]:
    """P and Q with tanh x = x - x z P(z) / Q(z), z = x**2, from x/(1 + z/(3 + z/(5 + ...)))."""
    top, bottom = np.array([depth], float), np.ones(1)
    for odd in range(depth - 2, 1, -2):
        top, bottom = polyadd(odd * top, polymulx(bottom)), top
    return tuple(bottom.tolist()), tuple(polyadd(top, polymulx(bottom)).tolist())


def _precision(
    integer: Any, bits: int, largest_angle: float, sin: int, exp: int, atanh: int, tanh: int
) -> Precision:
    """``bits`` of the significand; then how many terms each function needs for them."""
    exponent_bits = integer.width - bits
    return Precision(
        integer,
        bits - 1,
        2 ** (exponent_bits - 1) - 1,
        largest_angle,
        _parts(_HALF_PI, bits, bits, bits),
        _parts(_LN2, bits - exponent_bits, bits),
        _economised(_taylor(3, 2, sin, -1), _ANGLES_SQUARED, sin),
        (1.0, *_economised(_taylor(2, 2, sin + 1, -1), _ANGLES_SQUARED, sin + 1)),
        _economised(_taylor(2, 1, exp, 1), _EXPONENTS, exp),
        tuple(2 / (2 * n + 3) for n in range(atanh)),
        _economised(
            [Fraction((-1) ** (n + 1), 2 * n + 3) for n in range(2 * atanh + 2)],
            _SLOPES_SQUARED,
            atanh + 1,
        ),
        _lambert_fraction(2 * tanh + 1),
    )


PRECISIONS = {
    DOUBLE: _precision(INT64, 53, 2.0**30, sin=6, exp=10, atanh=10, tanh=9),
    SINGLE: _precision(INT32, 24, 2.0**17, sin=3, exp=5, atanh=4, tanh=4),
}
