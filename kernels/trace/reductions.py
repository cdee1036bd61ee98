"""Sums, extremes and orders along the axes of a symbol."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..definitions import Value
from . import graph
from .elements import Elements
from .symbols import as_array, from_elements, operation, symbol, unsupported

Axes = int | tuple[int, ...] | None


def _axes(values: Value, axis: Axes) -> tuple[int, ...]:
    return tuple(range(values.ndim)) if axis is None else normalize_axis_tuple(axis, values.ndim)


def _count(values: Value, axis: Axes) -> int:
    return math.prod(values.shape[each] for each in _axes(values, axis))


def _reduced(
    op: str,
    empty: float,
    values: Value,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    initial: Value = None,
    where: Value = True,
) -> Value:
    values = symbol(values if where is True else np.where(where, values, empty))
    axes = _axes(values, None if values.ndim == 0 else axis)
    result = from_elements(values.elements.reduced(op, axes, empty))
    result = result if initial is None else operation(op, initial, result)
    result = result != 0 if values.boolean and op in ("minimum", "maximum") else result
    return np.expand_dims(result, axes) if keepdims else result


def _accumulating(op: str, empty: float) -> Callable[..., Value]:
    return lambda a, axis=None, dtype=None, **more: _reduced(op, empty, a, axis, **more)


def _mean(a: Value, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> Value:
    return np.sum(a, axis, keepdims=keepdims) / _count(a, axis)


def _variance(a: Value, axis: Axes = None, *, ddof: int = 0, keepdims: bool = False) -> Value:
    squares = (a - np.mean(a, axis, keepdims=True)) ** 2
    return np.sum(squares, axis, keepdims=keepdims) / (_count(a, axis) - ddof)


def _average(a: Value, axis: Axes = None, weights: Value = None) -> Value:
    if weights is None:
        return np.mean(a, axis)
    if np.shape(weights) != np.shape(a):
        a, axis = np.moveaxis(a, axis, -1), -1  # type: ignore[arg-type]
    return np.sum(a * weights, axis) / np.sum(weights, axis)


def _norm(x: Value, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Value:
    along: dict[str, Any] = {"axis": axis, "keepdims": keepdims}
    if ord is None or ord == "fro" or (ord == 2 and len(_axes(x, axis)) < 2):
        return np.sqrt(np.sum(x**2, **along))
    if len(_axes(x, axis)) > 1:
        if ord not in (1, math.inf) or axis is not None or keepdims:
            unsupported(f"A matrix norm of order {ord}")
        return np.max(np.sum(abs(x), axis=int(ord != 1)))
    if math.isinf(ord):
        return (np.max if ord > 0 else np.min)(abs(x), **along)
    return np.sum(abs(x) ** ord, **along) ** (1 / ord) if ord else np.sum(x != 0, **along)


def _along_last(work: Callable[[Value], Value], default: int | None) -> Callable[..., Value]:
    """``work`` takes and gives arrays whose last axis is the chosen one."""

    def along(a: Value, axis: int | None = default, dtype: Any = None, **_: Any) -> Value:
        if axis is None:
            return work(np.ravel(a))
        return np.moveaxis(work(np.moveaxis(a, axis, -1)), -1, axis)

    return along


def _running(op: str, a: Value) -> Value:
    result = 1.0 * a
    for position in range(1, a.shape[-1]):
        result[..., position] = operation(op, result[..., position - 1], result[..., position])
    return result


def cumsum(a: Value) -> Value:
    """Along the last axis."""
    if not a.rolled:
        return _running("add", a)
    summed = graph.node("cumsum", [a.elements.memory], (a.size, a.shape[-1]))
    return from_elements(Elements.of(summed, a.shape))


def _in_order(a: Value, values: Value) -> Value:
    """The values, in the order that sorts ``a``: each goes to the count of those before it."""
    places, own, others = np.arange(a.shape[-1]), a[..., :, None], a[..., None, :]
    earlier = places < places[:, None]
    ranks = np.sum((others < own) | ((others == own) & earlier), axis=-1)
    result = np.sum(np.where(ranks[..., None, :] == places[:, None], values[..., None, :], 0), -1)
    return np.where(np.any(a != a, axis=-1, keepdims=True), math.nan, result)


def _median(a: Value, axis: int | None = None) -> Value:
    ordered = np.sort(np.ravel(a) if axis is None else np.moveaxis(a, axis, -1))
    length = ordered.shape[-1]
    return np.mean(ordered[..., (length - 1) // 2 : length // 2 + 1], axis=-1)


def _first_at(extreme: Callable[..., Value]) -> Callable[..., Value]:
    def position(a: Value, axis: int | None = None) -> Value:
        a = np.ravel(a) if axis is None else np.moveaxis(a, axis, -1)
        wins = (a == extreme(a, axis=-1, keepdims=True)) | (a != a)
        return np.min(np.where(wins, np.arange(a.shape[-1]), math.inf), axis=-1)

    return position


def _shifted(a: Value, axis: Axes) -> tuple[Value, Value]:
    """Less its largest, so that no exponential overflows; and that largest."""
    top = np.max(operation("detached", a), axis, keepdims=True)
    top = np.where(abs(top) < math.inf, top, 0.0)
    return a - top, top


def logsumexp(a: Value, axis: Axes = None, b: Value = 1.0, keepdims: bool = False) -> Value:
    shifted, top = _shifted(a, axis)
    result = np.log(np.sum(b * np.exp(shifted), axis, keepdims=True)) + top
    return result if keepdims else as_array(np.squeeze(result, _axes(symbol(a), axis)))[()]


def softmax(x: Value, axis: Axes = None) -> Value:
    weights = np.exp(_shifted(x, axis)[0])
    return weights / np.sum(weights, axis, keepdims=True)


def log_softmax(x: Value, axis: Axes = None) -> Value:
    shifted = _shifted(x, axis)[0]
    return shifted - np.log(np.sum(np.exp(shifted), axis, keepdims=True))


ROUTINES: dict[Any, Callable[..., Value]] = {
    np.sum: _accumulating("add", 0.0),
    np.prod: _accumulating("multiply", 1.0),
    **dict.fromkeys((np.max, np.amax), functools.partial(_reduced, "maximum", -math.inf)),
    **dict.fromkeys((np.min, np.amin), functools.partial(_reduced, "minimum", math.inf)),
    np.all: lambda a, *axis, **more: np.sum(a == 0, *axis, **more) == 0,
    np.any: lambda a, *axis, **more: np.sum(a != 0, *axis, **more) > 0,
    np.count_nonzero: lambda a, *axis, **more: np.sum(a != 0, *axis, **more),
    np.ptp: lambda *args, **more: np.max(*args, **more) - np.min(*args, **more),
    np.mean: _mean,
    np.average: _average,
    np.var: _variance,
    np.std: lambda *args, **more: np.sqrt(_variance(*args, **more)),
    np.linalg.norm: _norm,
    np.linalg.vector_norm: lambda x, ord=2, axis=None, keepdims=False: (
        _norm(np.ravel(x), ord) if axis is None else _norm(x, ord, axis, keepdims)
    ),
    np.cumsum: _along_last(cumsum, None),
    np.cumprod: _along_last(functools.partial(_running, "multiply"), None),
    np.sort: _along_last(lambda a: _in_order(a, a), -1),
    np.argsort: _along_last(lambda a: _in_order(a, np.arange(a.shape[-1])), -1),
    np.median: _median,
    np.argmax: _first_at(np.max),
    np.argmin: _first_at(np.min),
}
