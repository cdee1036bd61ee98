"""JAX's primitives as NumPy operations, which serve symbols and plain arrays alike.

Each takes a primitive's inputs, and its parameters by keyword. Whole numbers are held as floats.
"""

import functools
import math
import operator
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..definitions import Value
from ..trace.symbols import Symbol, as_array, holds_symbols, operation, unsupported

_AS_IN_NUMPY = (
    *("abs", "sign", "sqrt", "cbrt", "square", "floor", "ceil", "exp", "exp2", "expm1", "log"),
    *("log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "atan2"),
    *("asinh", "acosh", "atanh", "pow"),
)
_ELEMENTWISE: dict[str, Callable[..., Value]] = {
    **{name: getattr(np, name) for name in _AS_IN_NUMPY},
    **dict.fromkeys(("add", "add_any"), np.add),
    **dict.fromkeys(("copy", "real", "device_put", "name", "sharding_constraint"), lambda a: a),
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "rem": np.fmod,
    "neg": np.negative,
    "max": np.maximum,
    "min": np.minimum,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "is_finite": np.isfinite,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "logistic": lambda a: np.exp(-np.logaddexp(0.0, -a)),
    "clamp": lambda low, a, high: np.minimum(np.maximum(a, low), high),
    "stop_gradient": lambda a: operation("detached", a) if isinstance(a, Symbol) else a,
}
_REDUCTIONS: dict[str, Callable[..., Value]] = {
    "reduce_sum": np.sum,
    "reduce_prod": np.prod,
    "reduce_max": np.max,
    "reduce_min": np.min,
    "reduce_and": np.all,
    "reduce_or": np.any,
}


def select(which: Value, *cases: Value, **_: Any) -> Value:
    if which.dtype == bool:
        return np.where(which, cases[1], cases[0])
    chosen = cases[0]
    for number, case in enumerate(cases[1:], 1):
        chosen = np.where(which == number, case, chosen)
    return chosen


def _convert(a: Value, *, new_dtype: Any, **_: Any) -> Value:
    return a.astype(new_dtype if not isinstance(a, Symbol) or new_dtype.kind in "biu" else float)


def _round(a: Value, *, rounding_method: int, **_: Any) -> Value:
    return np.rint(a) if rounding_method else np.sign(a) * np.floor(abs(a) + 0.5)


def _broadcast(a: Value, *, shape: Any, broadcast_dimensions: Any, **_: Any) -> Value:
    lengths = dict(zip(broadcast_dimensions, a.shape, strict=True))
    return np.broadcast_to(np.reshape(a, [lengths.get(n, 1) for n in range(len(shape))]), shape)


def _iota(*, shape: Any, dimension: int, **_: Any) -> Value:
    return np.indices(shape)[dimension]


def _reshape(a: Value, *, new_sizes: Any, dimensions: Any, **_: Any) -> Value:
    return np.reshape(a if dimensions is None else np.transpose(a, dimensions), new_sizes)


def _slice(a: Value, *, start_indices: Any, limit_indices: Any, strides: Any, **_: Any) -> Value:
    return a[tuple(map(slice, start_indices, limit_indices, strides or [1] * a.ndim))]


def _pad(a: Value, filler: Value, *, padding_config: Any, **_: Any) -> Value:
    places = np.arange(1, a.size + 1).reshape(a.shape)
    for axis, (before, after, between) in enumerate(padding_config):
        gaps = np.arange(1, places.shape[axis]).repeat(between)
        places = np.moveaxis(np.insert(places, gaps, 0, axis), axis, 0)
        places = np.pad(places, [(max(before, 0), max(after, 0))] + [(0, 0)] * (a.ndim - 1))
        places = np.moveaxis(places[max(-before, 0) : len(places) + min(after, 0)], 0, axis)
    return np.concatenate([np.ravel(filler), np.ravel(a)])[places]


def _dot(a: Value, b: Value, *, dimension_numbers: Any, **_: Any) -> Value:
    (summed_a, summed_b), (batch_a, batch_b) = dimension_numbers
    left, right = list(string.ascii_lowercase[: a.ndim]), list(string.ascii_uppercase[: b.ndim])
    for in_a, in_b in zip((*summed_a, *batch_a), (*summed_b, *batch_b), strict=True):
        right[in_b] = left[in_a]
    free = [letter for letter in (*left, *right) if (letter in left) != (letter in right)]
    out = [left[axis] for axis in batch_a] + free
    return np.einsum(f"{''.join(left)},{''.join(right)}->{''.join(out)}", a, b)


def _running(call: Callable[..., Value], a: Value, *, axis: int, reverse: bool, **_: Any) -> Value:
    return np.flip(call(np.flip(a, axis), axis), axis) if reverse else call(a, axis)


def _sort(*arrays: Value, dimension: int, num_keys: int, **_: Any) -> list[Value]:
    if num_keys > 1:
        unsupported("Sorting by several keys")
    key, *others = arrays
    order: Any = np.argsort(key, dimension) if others else None
    return [np.sort(key, dimension), *(np.take_along_axis(a, order, dimension) for a in others)]


def _window(a: Value, starts: Sequence[Value], sizes: Sequence[int]) -> Value:
    """The flat places of a block, which is moved back inside if it overhangs."""
    places = np.arange(a.size).reshape(a.shape)[tuple(map(slice, sizes))]
    for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        if room := a.shape[axis] - size:
            places = places + np.clip(start, 0, room) * math.prod(a.shape[axis + 1 :])
    return places


def _taken(a: Value, places: Value) -> Value:
    return np.ravel(as_array(a) if isinstance(places, Symbol) else a)[places]


def _written(a: Value, places: Value, values: Value, join: Any, valid: Value = True) -> Value:
    """A copy of ``a``, with ``join(old, value)`` at those flat places in turn."""
    flat = np.copy(np.ravel(as_array(a) if holds_symbols([places, values, valid]) else a))
    valid = np.ravel(np.broadcast_to(valid, np.shape(places)))
    for place, value, inside in zip(np.ravel(places), np.ravel(values), valid, strict=True):
        if holds_symbols([place, inside]):
            flat = np.where(inside & (np.arange(a.size) == place), join(flat, value), flat)
        elif inside:
            flat[int(place)] = join(flat[int(place)], value)
    return np.reshape(flat, a.shape)


def _replace(old: Value, new: Value) -> Value:
    return new


def _indexed(
    a: Value, indices: Value, numbers: Sequence[Any], sizes: Sequence[int], mode: Any
) -> tuple[Value, Value]:
    """For gather and scatter: the flat place of each element, and whether it is to be used."""
    window_axes, collapsed, indexed_axes, batched_axes, batched_indices = numbers
    batch = indices.shape[:-1]
    block = np.squeeze(_window(a, [0] * a.ndim, sizes), (*collapsed, *batched_axes))
    strides = [math.prod(a.shape[axis + 1 :]) for axis in range(a.ndim)]
    first, valid = np.zeros(batch, int), np.ones(batch, bool)
    for axis, in_indices in zip(batched_axes, batched_indices, strict=True):
        first = first + np.indices(batch)[in_indices] * strides[axis]
    for number, axis in enumerate(indexed_axes):
        start = indices[..., number]
        inside = np.clip(start, 0, a.shape[axis] - sizes[axis])
        first = first + inside * strides[axis]
        valid = valid & (inside == start) if mode.name == "FILL_OR_DROP" else valid

    def arranged(each: Value) -> Value:
        each = np.broadcast_to(each, (*batch, *block.shape))
        return np.moveaxis(each, range(len(batch), each.ndim), window_axes)

    padded = (*batch, *[1] * block.ndim)
    return arranged(np.reshape(first, padded) + block), arranged(np.reshape(valid, padded))


def _gather(a: Value, indices: Value, *, dimension_numbers: Any, **given: Any) -> Value:
    places, valid = _indexed(a, indices, dimension_numbers, given["slice_sizes"], given["mode"])
    filler = math.nan if given["fill_value"] is None else given["fill_value"]
    return np.where(valid, _taken(a, places), filler)


def _scatter(
    join: Any, a: Value, indices: Value, values: Value, *, dimension_numbers: Any, **given: Any
) -> Value:
    window_axes, inserted, _, batched_axes, _ = dimension_numbers
    lengths = (values.shape[axis] for axis in window_axes)
    sizes = [1 if axis in (*inserted, *batched_axes) else next(lengths) for axis in range(a.ndim)]
    places, valid = _indexed(a, indices, dimension_numbers, sizes, given["mode"])
    return _written(a, places, values, join, valid)


def _elementwise(call: Callable[..., Value], *inputs: Value, **_: Any) -> Value:
    return call(*inputs)


def _reduced(call: Callable[..., Value], a: Value, *, axes: Any, **_: Any) -> Value:
    return call(a, tuple(axes)) if len(axes) else a


_JOINS = {"": _replace, "-add": operator.add, "-sub": operator.sub, "-mul": operator.mul}
_JOINS |= {"-min": np.minimum, "-max": np.maximum}
PRIMITIVES: dict[str, Callable[..., Value]] = {
    **{name: functools.partial(_elementwise, call) for name, call in _ELEMENTWISE.items()},
    **{name: functools.partial(_reduced, call) for name, call in _REDUCTIONS.items()},
    **{f"scatter{name}": functools.partial(_scatter, join) for name, join in _JOINS.items()},
    "argmax": lambda a, axes, **_: np.argmax(a, axes[0]),
    "argmin": lambda a, axes, **_: np.argmin(a, axes[0]),
    "cumsum": functools.partial(_running, np.cumsum),
    "cumprod": functools.partial(_running, np.cumprod),
    "integer_pow": lambda a, y, **_: a**y,
    "round": _round,
    "select_n": select,
    "convert_element_type": _convert,
    "broadcast_in_dim": _broadcast,
    "iota": _iota,
    "reshape": _reshape,
    "squeeze": lambda a, dimensions, **_: np.squeeze(a, tuple(dimensions)),
    "transpose": lambda a, permutation, **_: np.transpose(a, permutation),
    "rev": lambda a, dimensions, **_: np.flip(a, dimensions),
    "tile": lambda a, reps, **_: np.tile(a, reps),
    "concatenate": lambda *parts, dimension, **_: np.concatenate(parts, dimension),
    "stack": lambda *parts, axis, **_: np.stack(parts, axis),
    "unstack": lambda a, axis, **_: list(np.moveaxis(a, axis, 0)),
    "split": lambda a, sizes, axis, **_: np.split(a, np.cumsum(sizes)[:-1], axis),
    "slice": _slice,
    "pad": _pad,
    "dot_general": _dot,
    "sort": _sort,
    "gather": _gather,
    "dynamic_slice": lambda a, *at, slice_sizes, **_: _taken(a, _window(a, at, slice_sizes)),
    "dynamic_update_slice": lambda a, new, *at, **_: _written(
        a, _window(a, at, new.shape), new, _replace
    ),
}
