"""NumPy's other functions on symbols. Those that only move elements are left to NumPy itself."""

import functools
import inspect
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..definitions import Value
from ..errors import InputError
from . import linalg, reductions
from .memory import Memory
from .symbols import (
    Array,
    Symbol,
    as_array,
    gathered,
    holds_symbols,
    operation,
    source_of,
    symbol,
    unsupported,
    writable,
)

_LONGEST_WRITTEN_OUT = 5000
_VIEWS = (
    *(np.reshape, np.ravel, np.transpose, np.matrix_transpose, np.swapaxes, np.moveaxis),
    *(np.squeeze, np.expand_dims, np.atleast_1d, np.atleast_2d, np.atleast_3d, np.broadcast_to),
    *(np.flip, np.fliplr, np.flipud, np.roll, np.rot90, np.tile, np.repeat, np.resize, np.delete),
    *(np.diagonal, np.split, np.array_split, np.hsplit, np.vsplit),
    np.lib.stride_tricks.sliding_window_view,
)
_JOINS = (np.concatenate, np.stack, np.hstack, np.vstack, np.dstack, np.column_stack)
_WITH_ZEROS = (np.diag, np.diagflat, np.triu, np.tril)


def _view(call: Any, array: Value, *args: Any, **options: Any) -> Value:
    if holds_symbols(args) and call.__name__.startswith("atleast"):
        return tuple(map(call, (array, *args)))
    return as_array(array).viewed(lambda positions: call(positions, *args, **options))


def _join(call: Any, parts: Sequence[Value], *args: Any, dtype: Any = None, **more: Any) -> Value:
    return gathered(lambda numbers: call(numbers, *args, **more), list(parts))


def _with_zeros(call: Any, array: Value, *args: Any, **options: Any) -> Value:
    return gathered(lambda numbers: call(*numbers, *args, **options), [array])


def _pad(array: Value, pad_width: Any, mode: str = "constant", constant_values: Value = 0) -> Value:
    if mode in ("edge", "wrap", "reflect", "symmetric"):
        return _view(np.pad, array, pad_width, mode)
    if mode != "constant":
        unsupported(f"np.pad in the mode {mode!r}")
    return gathered(
        lambda numbers: np.pad(numbers[0], pad_width, constant_values=numbers[1]),
        [array, constant_values],
    )


def _take(a: Value, indices: Value, axis: int | None = None) -> Value:
    a = as_array(a)
    return np.ravel(a)[indices] if axis is None else a[*[slice(None)] * (axis % a.ndim), indices]


def _take_along_axis(arr: Value, indices: Value, axis: int = -1) -> Value:
    key: list[Value] = list(np.indices(np.shape(arr), sparse=True))
    key[axis] = indices
    return as_array(arr)[tuple(key)]


def _where(condition: Value, *choices: Value) -> Value:
    if not choices:
        unsupported("np.where with one argument")
    return operation("where", condition, *choices)


def _select(condlist: Sequence[Value], choicelist: Sequence[Value], default: Value = 0) -> Value:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = _where(condition, choice, default)
    return default


def _piecewise(x: Value, condlist: Sequence[Value], funclist: Sequence[Any]) -> Value:
    choices = [piece(x) if callable(piece) else piece for piece in funclist]
    return _select(condlist[::-1], choices[: len(condlist)][::-1], *choices[len(condlist) :])


def _clip(a: Value, a_min: Value = None, a_max: Value = None, **limits: Value) -> Value:
    a_min, a_max = limits.get("min", a_min), limits.get("max", a_max)
    a = a if a_min is None else np.maximum(a, a_min)
    return a if a_max is None else np.minimum(a, a_max)


def _difference(a: Value, n: int = 1, axis: int = -1, **ends: Value) -> Value:
    a = np.moveaxis(a, axis, 0)
    for end, value in ends.items():
        value = np.moveaxis(value, axis, 0) if np.ndim(value) else value + 0 * np.ones(a[:1].shape)
        a = np.concatenate([value, a] if end == "prepend" else [a, value])
    for _ in range(n):
        a = a[1:] - a[:-1]
    return np.moveaxis(a, 0, axis)


def _nan_to_num(
    x: Value, copy: bool = True, nan: float = 0.0, posinf: Value = None, neginf: Value = None
) -> Value:
    largest = np.finfo(float).max
    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return _select([x != x, x == math.inf, x == -math.inf], [nan, high, low], x)


def _is_close(a: Value, b: Value, rtol: float = 1e-5, atol: float = 1e-8) -> Value:
    return (abs(a - b) <= atol + rtol * abs(b)) & (abs(b) < math.inf) | (a == b)


def _sinc(x: Value) -> Value:
    return np.where(x == 0, 1.0, np.sin(math.pi * x) / (math.pi * x))


def _interpolated(x: Value, xp: Value, fp: Value) -> Value:
    """The first height, plus the part of each rise that lies to the left of x."""
    xp, fp = symbol(xp), symbol(fp)
    shares = np.clip((as_array(x)[..., None] - xp[:-1]) / np.diff(xp), 0.0, 1.0)
    return fp[0] + np.sum(shares * np.diff(fp), axis=-1)


def _linspace(start: Value, stop: Value, num: int = 50, endpoint: bool = True) -> Value:
    return start + np.multiply.outer(np.linspace(0, 1, num, endpoint), stop - start)


def _round(a: Value, decimals: int = 0) -> Value:
    return np.rint(a * 10.0**decimals) / 10.0**decimals


def _copy(a: Value, order: Any = None) -> Value:
    return Array(Memory(source_of(a)), a.boolean) if isinstance(a, Array) else a


def full_like(a: Value, fill_value: Value, dtype: Any = None, shape: Any = None) -> Value:
    boolean = symbol(a).boolean if dtype is None else np.dtype(dtype) == bool
    filled = symbol(np.zeros(np.shape(a) if shape is None else shape, bool if boolean else float))
    filled = as_array(filled)
    filled[...] = fill_value
    return filled


def _fill_diagonal(a: Array, val: Value) -> None:
    a[np.diag_indices(min(a.shape), a.ndim)] = val


# These keep their symbols even when they are constants, since what they give may be written to.
_STRUCTURAL: dict[Any, Callable[..., Value]] = {
    **{call: functools.partial(_view, call) for call in _VIEWS},
    np.copyto: lambda dst, src: operator.setitem(dst, ..., src),
    np.fill_diagonal: _fill_diagonal,
    np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
    np.shape: operator.attrgetter("shape"),
    np.ndim: operator.attrgetter("ndim"),
}
_ROUTINES: dict[Any, Callable[..., Value]] = {
    **{call: functools.partial(_join, call) for call in _JOINS},
    **{call: functools.partial(_with_zeros, call) for call in _WITH_ZEROS},
    np.append: lambda arr, values, axis=None: _join(np.concatenate, (arr, values), axis),
    np.insert: lambda arr, obj, values, axis=None: gathered(
        lambda numbers: np.insert(numbers[0], obj, numbers[1], axis), [arr, values]
    ),
    np.pad: _pad,
    np.take: _take,
    np.take_along_axis: _take_along_axis,
    np.where: _where,
    np.select: _select,
    np.piecewise: _piecewise,
    np.clip: _clip,
    np.diff: _difference,
    np.nan_to_num: _nan_to_num,
    np.isclose: _is_close,
    np.allclose: lambda *args, **options: np.all(_is_close(*args, **options)),
    np.array_equal: lambda a1, a2: np.shape(a1) == np.shape(a2) and np.all(symbol(a1) == a2),
    np.sinc: _sinc,
    np.interp: _interpolated,
    np.linspace: _linspace,
    np.fix: np.trunc,
    np.real: lambda val: val,
    np.iscomplexobj: lambda x: False,
    **dict.fromkeys((np.round, np.around), _round),
    np.copy: _copy,
    np.full_like: full_like,
    np.ones_like: lambda a, **options: full_like(a, 1.0, **options),
    **dict.fromkeys(
        (np.zeros_like, np.empty_like), lambda a, *args, **more: full_like(a, 0.0, *args, **more)
    ),
    **reductions.ROUTINES,
    **linalg.ROUTINES,
}


def _mapped(change: Callable[[Symbol], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(_mapped(change, v) for v in value)
    if isinstance(value, dict):
        return {key: _mapped(change, item) for key, item in value.items()}
    return change(value) if isinstance(value, Symbol) else value


def call_routine(call: Any, args: Sequence[Any], options: Mapping[str, Any]) -> Value:
    options, found = dict(options), list[Symbol]()
    if (out := options.pop("out", None)) is not None:
        out[...] = call_routine(call, args, options)
        return out
    _mapped(found.append, [args, options])
    known = call not in _STRUCTURAL and all(item.known is not None for item in found)
    if known and any(item.shape for item in found):
        args, options = _mapped(operator.attrgetter("known"), [args, options])
        return writable(call(*args, **options))
    routine = _STRUCTURAL.get(call) or _ROUTINES.get(call)
    if routine is None:
        return _written_out(call, args, options, sum(item.size for item in found))
    try:
        return routine(*args, **options)
    except TypeError:
        try:
            inspect.signature(routine).bind(*args, **options)
        except TypeError:
            unsupported(f"np.{call.__name__} with these arguments")
        raise


def _written_out(call: Any, args: Sequence[Any], options: Mapping[str, Any], size: int) -> Value:
    """Much of NumPy is Python code that works on arrays of any objects, such as our Scalars."""
    if size <= _LONGEST_WRITTEN_OUT:
        args, options = _mapped(np.asarray, [args, options])
        try:
            return writable(getattr(call, "_implementation", call)(*args, **options))
        except (InputError, TypeError, ValueError, AttributeError, np.linalg.LinAlgError):
            pass
    unsupported(f"{call.__module__.replace('numpy', 'np')}.{call.__name__}")
