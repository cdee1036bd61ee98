"""The SIMD instructions for each operation of the graph."""

import operator
from collections.abc import Callable

from . import vecmath
from .emit import DOUBLE, Simd, fma, where


def _power(x: Simd, y: Simd) -> Simd:
    return vecmath.power(x.converted(DOUBLE), y.converted(DOUBLE)).converted(x.element)


def _intrinsic(name: str) -> Callable[..., Simd]:
    return lambda x: x.intrinsic(name)


def _libm(name: str) -> Callable[..., Simd]:
    return lambda x, *others: x.by_libm(name, *others)


ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.truediv)
TRUTH = (operator.lt, operator.le, operator.eq, operator.ne, operator.and_, operator.or_)

NAMED: dict[str, Callable[..., Simd]] = {
    "negative": operator.neg,
    "absolute": abs,
    "logical_not": operator.invert,
    "where": where,
    "fma": fma,
    "normal": vecmath.normal,
    "widen": lambda x: x.converted(DOUBLE),
    # As in NumPy, these three pass NaN on.
    "sign": lambda x: where(abs(x) > 0.0, x.like(1.0).intrinsic("copysign", x), abs(x)),
    "minimum": lambda a, b: where(a != a, a, where(a < b, a, b)),
    "maximum": lambda a, b: where(a != a, a, where(a > b, a, b)),
    **{name: _intrinsic(name) for name in ("sqrt", "floor", "ceil", "rint")},
    **{name: getattr(vecmath, name) for name in ("sin", "cos", "exp", "log", "tanh")},
    **{name: getattr(vecmath, name) for name in ("log2", "log10", "hypot", "cbrt")},
    **{name: getattr(vecmath, name) for name in ("fmod", "remainder", "floor_divide")},
    "power": _power,
    **{name: _libm(name) for name in ("tan", "sinh", "cosh", "log1p", "expm1")},
    **{f"arc{name}": _libm(f"a{name}") for name in ("sin", "cos", "tan", "tan2")},
}
