"""What traced code gets in the place of ``float``, ``max``, ``math.sin`` and NumPy's functions.

Each does what the original does, unless it is given a symbol.
"""

import builtins
import functools
import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from ..definitions import Value
from . import reductions
from .routines import full_like
from .symbols import Array, Scalar, Symbol, as_array, holds_symbols, operation, symbol, writable


def _class_like(kind: type, call: Callable[..., Value]) -> type:
    """Called, it is ``call``. Otherwise it serves as that class: as a dtype, or in isinstance."""

    class Like(type):
        def __instancecheck__(cls, value: Any) -> bool:
            return _is_instance(value, kind)

        def __eq__(cls, other: Any) -> bool:
            return other is cls or bool(kind == other)

        def __hash__(cls) -> int:
            return hash(kind)

        def __getattr__(cls, name: str) -> Any:
            return getattr(kind, name)

        def __call__(cls, *args: Any, **options: Any) -> Any:
            return call(*args, **options)

    return Like(kind.__name__, (), {"dtype": np.dtype(kind)})


def _cast(kind: type, convert: Callable[[Value], Value]) -> type:
    def cast(*args: Any, **options: Any) -> Value:
        if args and holds_symbols(args[0]):
            value = symbol(args[0])
            value = value if issubclass(kind, np.generic) else value.item()
            return convert(value) if isinstance(value, Symbol) else kind(value)
        return kind(*args, **options)

    return _class_like(kind, cast)


def _stands_for(value: Any) -> Any:
    """Something of the type that the value would have under NumPy."""
    if not isinstance(value, Symbol):
        return value
    return np.zeros(1) if isinstance(value, Array) else value.dtype.type(0)


def _is_instance(value: Any, kinds: Any) -> bool:
    return isinstance(_stands_for(value), kinds)


def _type(value: Any, *more: Any) -> type:
    return type(value, *more) if more else substitute_for(type(_stands_for(value)))


def _extreme(plain: Any, beats: Callable[[Value, Value], Value]) -> Callable[..., Value]:
    def extreme(*args: Any, **options: Any) -> Value:
        if len(args) == 1 and isinstance(args[0], Array) and args[0].ndim == 1 and not options:
            return getattr(np, plain.__name__)(args[0])
        items = list(args[0] if len(args) == 1 else args)
        if options.get("key") or not any(isinstance(item, Symbol) for item in items):
            return plain(items, **options)
        return functools.reduce(lambda best, new: np.where(beats(new, best), new, best), items)

    return extreme


def _over_all(plain: Any, traced: Any) -> Callable[..., Value]:
    def combined(items: Any) -> Value:
        items = items if isinstance(items, Symbol) else list(items)
        return traced(symbol(items)) if holds_symbols(items) else plain(items)

    return combined


def _sum(items: Any, start: Value = 0) -> Value:
    if isinstance(items, Array) and len(items):
        total = np.sum(items, axis=0)
        return total if type(start) is int and start == 0 else start + total
    return sum(items, start)


def _sorted(items: Any, **options: Any) -> list[Any]:
    items = list(items)
    if options.get("key") or not any(isinstance(item, Scalar) for item in items):
        return sorted(items, **options)
    return list(np.sort(symbol(items)))[:: -1 if options.get("reverse") else 1]


def _on_symbols(plain: Any, traced: Callable[..., Value]) -> Callable[..., Value]:
    @functools.wraps(plain)
    def either(*args: Any, **options: Any) -> Value:
        if not holds_symbols(args):
            return plain(*args, **options)
        return traced(*(symbol(arg) if holds_symbols(arg) else arg for arg in args), **options)

    return either


def _hypot(*sides: Value) -> Value:
    return functools.reduce(np.hypot, sides[1:], abs(sides[0]))


def _is_close(a: Value, b: Value, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Value:
    return abs(a - b) <= np.maximum(rel_tol * np.maximum(abs(a), abs(b)), abs_tol)


def _as_array(value: Value, dtype: Any = None, ndmin: int = 0, **_: Any) -> Value:
    value = value if dtype is None or value.dtype == dtype else value.astype(dtype)
    return as_array(value).reshape((1,) * (ndmin - value.ndim) + value.shape) if ndmin else value


_MATH: dict[str, Callable[..., Value]] = {
    **{name: getattr(np, name) for name in dir(math) if isinstance(vars(np).get(name), np.ufunc)},
    "log": lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base),
    "remainder": lambda x, y: x - y * np.rint(x / y),
    "hypot": _hypot,
    **{name: functools.partial(operation, name) for name in ("erf", "erfc")},
    "dist": lambda p, q: np.linalg.norm(np.subtract(p, q)),
    "isclose": _is_close,
}
_NUMPY: dict[Callable[..., Any], Callable[..., Value]] = {
    **dict.fromkeys((np.asarray, np.asanyarray, np.ascontiguousarray), _as_array),
    np.asarray_chkfinite: _as_array,
    np.array: lambda *args, **options: np.copy(_as_array(*args, **options)),
    np.full: lambda shape, fill_value, dtype=float: full_like(0.0, fill_value, dtype, shape),
    np.isscalar: lambda value: isinstance(value, Scalar),
}
_SCIPY: dict[str, Callable[..., Value]] = {
    "scipy.special.logsumexp": reductions.logsumexp,
    "scipy.special.softmax": reductions.softmax,
    "scipy.special.log_softmax": reductions.log_softmax,
    "scipy.special.softplus": lambda x: np.logaddexp(0.0, x),
    "scipy.linalg.norm": np.linalg.norm,
    "scipy.linalg.inv": np.linalg.inv,
    "scipy.linalg.solve": lambda a, b, **_: np.linalg.solve(a, b),
    "scipy.optimize.rosen": lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2),
}
_SUBSTITUTES: dict[Any, Any] = {
    float: _cast(float, lambda value: 1.0 * value),
    np.float64: _cast(np.float64, lambda value: 1.0 * value),
    int: _cast(int, lambda value: value.astype(int)),
    isinstance: _is_instance,
    type: _class_like(type, _type),
    min: _extreme(min, np.less),
    max: _extreme(max, np.greater),
    all: _over_all(all, np.all),
    any: _over_all(any, np.any),
    sum: _sum,
    sorted: _sorted,
    math.fsum: _over_all(math.fsum, np.sum),
    math.prod: _over_all(math.prod, np.prod),
    np.fromiter: lambda items, dtype, count=-1: _Routine(np.array)(list(items), dtype),
    **{getattr(math, name): _on_symbols(getattr(math, name), call) for name, call in _MATH.items()},
}
_BY_IDENTITY = {id(original): new for original, new in _SUBSTITUTES.items()}
BUILTINS = {name: _BY_IDENTITY.get(id(value), value) for name, value in vars(builtins).items()}
numbers.Real.register(Scalar)


class _Routine:
    """A NumPy function that takes lists of symbols, and whose arrays can be written to."""

    def __init__(self, call: Any) -> None:
        self._call = _on_symbols(call, _NUMPY[call]) if call in _NUMPY else call
        self._original = call

    def __call__(self, *args: Any, **options: Any) -> Value:
        if not any(isinstance(arg, Symbol) for arg in args) or isinstance(self._call, np.ufunc):
            args = tuple(map(_stacked, args))
        return writable(self._call(*args, **options))

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._original, name)
        return _Routine(found) if name in ("reduce", "accumulate", "outer") else found


def _stacked(arg: Any) -> Any:
    """``[a, b]`` as an array. Parts of different shapes stay a list, as for np.concatenate."""
    if isinstance(arg, list | tuple) and len({np.shape(_stacked(item)) for item in arg}) > 1:
        return [_stacked(item) for item in arg]
    return symbol(arg) if holds_symbols(arg) else arg


def substitute_for(value: Any) -> Any:
    """The value itself, if it needs none."""
    if id(value) in _BY_IDENTITY:
        return _BY_IDENTITY[id(value)]
    if isinstance(value, np.ufunc):
        return _Routine(value)
    if isinstance(value, type) or not callable(value):
        return value
    module, name = getattr(value, "__module__", None) or "", getattr(value, "__name__", "")
    if module in ("numpy", "numpy.linalg") and name:
        return _Routine(value)
    known = _SCIPY.get(".".join([*module.split(".")[:2], str(name)]))
    return _on_symbols(value, known) if known else value
