"""Trigonometry in SIMD registers: ``sin`` and ``cos`` within 2 ulp, and the others within 4."""

import math

from ...hashing import mix
from .emit import DOUBLE, INT64, Simd, except_where, fma, where
from .precision import PRECISIONS
from .vecmath import normal_log, polynomial

_ONE_BITS = 0x3FF << 52
_TAN_EIGHTH = math.sqrt(2) - 1  # of a half turn


def _sine(x: Simd, quarter_turns: int) -> Simd:
    """sin(x + quarter_turns pi/2). The sine and cosine of one argument share all but the end."""
    own = PRECISIONS[x.element]
    shifted = fma(x, 2 / math.pi, own.rounder)
    turns, r = shifted - own.rounder, x
    for part in own.half_pi:
        r = fma(turns, -part, r)
    z = r * r
    sine, cosine = fma(r * z, polynomial(z, own.sin), r), polynomial(z, own.cos)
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


def tan(x: Simd) -> Simd:
    return sin(x) / cos(x)


def _angle(up: Simd, along: Simd) -> Simd:
    """Of a point in the first quadrant, measured from the nearest multiple of pi/4."""
    own, flat, steep = PRECISIONS[up.element], up <= _TAN_EIGHTH * along, along <= _TAN_EIGHTH * up
    top = where(flat, up, where(steep, -along, up - along))
    t = top / where(flat, along, where(steep, up, up + along))
    turns = where(flat, 0.0, where(steep, 1.0, up.like(0.5)))
    small = fma(t * t * t, polynomial(t * t, own.arctan), fma(turns, own.half_pi[1], t))
    return fma(turns, own.half_pi[0], small)


def arctan(x: Simd) -> Simd:
    return _angle(abs(x), x.like(1.0)).intrinsic("copysign", x)


def arctan2(y: Simd, x: Simd) -> Simd:
    angle, both = _angle(abs(y), abs(x)), abs(x) + abs(y)
    usual = where(x < 0.0, math.pi - angle, angle).intrinsic("copysign", y)
    return except_where((both == 0.0) | (both == math.inf), usual, lambda: y.by_libm("atan2", x))


def _other_side(x: Simd) -> Simd:
    return fma(-x, x, 1.0).intrinsic("sqrt")


def arcsin(x: Simd) -> Simd:
    return _angle(abs(x), _other_side(x)).intrinsic("copysign", x)


def arccos(x: Simd) -> Simd:
    angle = _angle(_other_side(x), abs(x))
    return where(x < 0.0, math.pi - angle, angle)


def normal(key: Simd, step: Simd, coordinate: Simd) -> Simd:
    """A standard normal number by Box and Muller's method, from its three arguments alone."""
    counter = (step * 2.0**16 + coordinate + 2.0**52).reinterpreted(INT64)
    bits = mix(key.reinterpreted(INT64), counter)
    # 40 bits for the radius reach 7.5 standard deviations; the other 24 give the angle.
    radial = ((bits >> 24 << 12) | _ONE_BITS).reinterpreted(DOUBLE)
    angular = ((bits << 40 >> 12) | _ONE_BITS).reinterpreted(DOUBLE)
    return (-2.0 * normal_log(2.0 - radial)).intrinsic("sqrt") * _sine(angular * math.tau, 1)
