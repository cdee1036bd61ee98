"""The SIMD instructions for each operation of the graph."""

import operator
from collections.abc import Callable
from types import ModuleType

from . import quotients, trigonometry, vecmath
from .emit import DOUBLE, Simd, fma, where


def _power(x: Simd, y: Simd) -> Simd:
    return vecmath.power(x.converted(DOUBLE), y.converted(DOUBLE)).converted(x.element)


def _intrinsic(name: str) -> Callable[..., Simd]:
    return lambda x: x.intrinsic(name)


def _from(module: ModuleType, names: str) -> dict[str, Callable[..., Simd]]:
    return {name: getattr(module, name) for name in names.split()}


ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.truediv)
TRUTH = (operator.lt, operator.le, operator.eq, operator.ne, operator.and_, operator.or_)

NAMED: dict[str, Callable[..., Simd]] = {
    "negative": operator.neg,
    "absolute": abs,
    "logical_not": operator.invert,
    "where": where,
    "fma": fma,
    "widen": lambda x: x.converted(DOUBLE),
    # As in NumPy, these three pass NaN on.
    "sign": lambda x: where(abs(x) > 0.0, x.like(1.0).intrinsic("copysign", x), abs(x)),
    "minimum": lambda a, b: where(a != a, a, where(a < b, a, b)),
    "maximum": lambda a, b: where(a != a, a, where(a > b, a, b)),
    **{name: _intrinsic(name) for name in ("sqrt", "floor", "ceil", "rint")},
    **_from(vecmath, "exp expm1 log log1p log2 log10 sinh cosh tanh hypot cbrt"),
    **_from(trigonometry, "sin cos tan arcsin arccos arctan arctan2 normal"),
    **_from(quotients, "fmod remainder floor_divide"),
    "power": _power,
    "erf": lambda x: x.by_libm("erf"),
    "erfc": lambda x: x.by_libm("erfc"),
}
