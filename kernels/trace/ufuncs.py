"""NumPy's ufuncs on symbols: the graph's own operations, and the rest in terms of those."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..definitions import Value
from . import graph
from .reductions import logsumexp
from .symbols import Array, as_array, holds_symbols, operation, symbol, unsupported, writable

PRIMITIVES = (
    *("add", "subtract", "multiply", "divide", "power", "negative", "absolute", "sqrt", "sign"),
    *("minimum", "maximum", "floor", "ceil", "rint", "sin", "cos", "exp", "log", "tanh"),
    *("tan", "arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "log1p", "expm1"),
    *("remainder", "floor_divide", "fmod", "hypot", "cbrt", "log2", "log10", "erf", "erfc"),
    *graph.COMPARISONS,
    *graph.LOGIC,
)
_ON_BOOLEANS = {
    **dict.fromkeys(("add", "maximum", "bitwise_or"), "logical_or"),
    **dict.fromkeys(("multiply", "minimum", "bitwise_and"), "logical_and"),
    "bitwise_xor": "not_equal",
    "invert": "logical_not",
}
_ROUTINES: dict[tuple[str, str], Callable[..., Value]] = {
    ("add", "reduce"): np.sum,
    ("multiply", "reduce"): np.prod,
    ("maximum", "reduce"): np.max,
    ("minimum", "reduce"): np.min,
    ("logical_and", "reduce"): np.all,
    ("logical_or", "reduce"): np.any,
    ("logaddexp", "reduce"): logsumexp,
    ("add", "accumulate"): np.cumsum,
    ("multiply", "accumulate"): np.cumprod,
}


def _matmul(a: Value, b: Value) -> Value:
    left, right = "...ij"[4 * (a.ndim == 1) :], "...jk" if b.ndim > 1 else "j"
    out = "..." + "i" * (a.ndim > 1) + "k" * (b.ndim > 1)
    return np.einsum(f"{left},{right}->{out}", a, b)


def _is_negative(a: Value) -> Value:
    return (a < 0) | (1 / a < 0)


def _arcsinh(a: Value) -> Value:
    size = np.where(a < 0, -a, a)
    result = np.log1p(size + size * (size / (1 + np.hypot(1.0, size))))
    return np.where(a < 0, -result, result)


def _logaddexp(a: Value, b: Value) -> Value:
    """Each side of the choice is smooth, so the curvature is right where the two are equal."""
    sides = (symbol(side).known for side in (a, b))
    finite = any(known is not None and np.isfinite(known).all() for known in sides)
    apart = a - b if finite else np.where((a == b) & (abs(a) == math.inf), 0.0, a - b)
    return np.where(apart < 0, b, a) + np.log1p(np.exp(np.where(apart < 0, apart, -apart)))


def _sigmoid(a: Value) -> Value:
    small = np.exp(np.where(a < 0, a, -a))
    return np.where(a < 0, small, 1.0) / (1 + small)


_DERIVED: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("positive", "conjugate"), np.copy),
    "fabs": abs,
    "square": lambda a: a**2,
    "reciprocal": lambda a: 1 / a,
    "float_power": operator.pow,
    "greater": lambda a, b: operation("less", b, a),
    "greater_equal": lambda a, b: operation("less_equal", b, a),
    "logical_xor": lambda a, b: (a != 0) != (b != 0),
    "exp2": lambda a: 2.0**a,
    "logaddexp": _logaddexp,
    "divmod": lambda a, b: (a // b, a % b),
    "trunc": lambda a: np.where(a < 0, np.ceil(a), np.floor(a)),
    "heaviside": lambda a, at_zero: np.where(a == 0, at_zero, np.maximum(np.sign(a), 0.0)),
    "isnan": lambda a: a != a,
    "isinf": lambda a: abs(a) == math.inf,
    "isfinite": lambda a: abs(a) < math.inf,
    "signbit": _is_negative,
    "copysign": lambda a, b: np.where(_is_negative(b), -abs(a), abs(a)),
    "fmax": lambda a, b: np.where(a != a, b, np.where(b != b, a, np.maximum(a, b))),
    "fmin": lambda a, b: np.where(a != a, b, np.where(b != b, a, np.minimum(a, b))),
    "clip": lambda a, low, high: np.minimum(np.maximum(a, low), high),
    **dict.fromkeys(("deg2rad", "radians"), lambda a: a * (math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda a: a * (180 / math.pi)),
    "arcsinh": _arcsinh,
    "arccosh": lambda a: np.log1p(a - 1 + np.sqrt(a - 1) * np.sqrt(a + 1)),
    "arctanh": lambda a: 0.5 * (np.log1p(a) - np.log1p(-a)),
    "matmul": _matmul,
    "vecdot": lambda a, b: np.einsum("...i,...i", a, b),
    "matvec": lambda a, b: np.einsum("...ij,...j", a, b),
    "vecmat": lambda a, b: np.einsum("...i,...ij", a, b),
    # Those of scipy.special.
    "expit": _sigmoid,
    "log_expit": lambda a: -np.logaddexp(0.0, -a),
    "ndtr": lambda a: 0.5 * operation("erfc", -a / math.sqrt(2)),
    "logit": lambda a: np.log(a / (1 - a)),
    "xlogy": lambda a, b: np.where((a == 0) & (b == b), 0.0, a * np.log(b)),
    "xlog1py": lambda a, b: np.where((a == 0) & (b == b), 0.0, a * np.log1p(b)),
    "huber": lambda d, r: np.where(abs(r) <= d, 0.5 * r**2, d * (abs(r) - 0.5 * d)),
}


def call_ufunc(
    ufunc: np.ufunc, method: str, inputs: Sequence[Value], options: Mapping[str, Any]
) -> Value:
    if any(hasattr(item, "unwrapped") for item in inputs):
        return NotImplemented  # a selection has its own way
    name, options = ufunc.__name__, dict(options)
    (out,) = options.pop("out", [None])
    chosen = options.pop("where", True) if method == "__call__" else True
    symbols = [symbol(item) for item in inputs]
    if any(s.shape for s in symbols) and all(s.known is not None for s in symbols):
        plain = (s.known if holds_symbols(i) else i for i, s in zip(inputs, symbols, strict=True))
        result = writable(getattr(ufunc, method)(*plain, **options))
    elif (name, method) in _ROUTINES:
        result = _ROUTINES[name, method](*symbols, **{"axis": 0, **options})
    elif method == "outer":
        result = ufunc(as_array(symbols[0])[..., *[None] * symbols[1].ndim], symbols[1])
    elif method == "__call__" and np.dtype(options.pop("dtype", None)).kind == "f" and not options:
        result = _called(name, symbols)
    else:
        unsupported(f"np.{name} in this form")
    if chosen is not True:
        result = np.where(chosen, result, math.nan if out is None else out)
    if not isinstance(out, Array):  # a plain array cannot hold symbols, but `a += x` rebinds a
        return result
    out[...] = result
    return out


def _called(name: str, symbols: Sequence[Value]) -> Value:
    if all(item.boolean for item in symbols):
        if name in ("subtract", "negative"):
            raise TypeError(f"NumPy does not {name.removesuffix('ive')} truth values")
        name = _ON_BOOLEANS.get(name, name)
    elif name in ("bitwise_and", "bitwise_or", "bitwise_xor", "invert"):
        unsupported("A bitwise operation on numbers, rather than on comparisons in brackets,")
    if name in PRIMITIVES:
        return operation(name, *symbols)
    if name not in _DERIVED:
        unsupported(f"np.{name}" if hasattr(np, name) else name)
    return _DERIVED[name](*symbols)
