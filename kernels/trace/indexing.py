"""``array[key]``, read and written, also where the key depends on the run."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..definitions import Value
from ..errors import InputError
from . import graph
from .elements import Elements, blocks, index_of
from .graph import Node
from .memory import positions_in
from .symbols import Array, Symbol, as_array, from_elements, holds_symbols, symbol, unsupported


class Selection(np.lib.mixins.NDArrayOperatorsMixin):
    """``whole[mask]``. Its length is not known, so all of it is computed and the mask is kept."""

    def __init__(self, whole: Value, mask: Value) -> None:
        self.whole, self.mask = whole, mask

    def unwrapped(self, value: Value) -> Value:
        if isinstance(value, Selection) and value.mask.elements == self.mask.elements:
            return value.whole
        if isinstance(value, Selection) or np.ndim(value):
            self._refuse()
        return value

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **_: Any) -> "Selection":
        if method != "__call__" or ufunc.signature:
            self._refuse()
        return Selection(ufunc(*map(self.unwrapped, inputs)), self.mask)

    def __array_function__(self, call: Any, _: Any, args: Any, options: Any) -> Value:
        neutral = {"sum": 0.0, "mean": 0.0, "prod": 1.0, "max": -math.inf, "min": math.inf}
        if call.__name__ not in neutral or args[1:] or options:
            self._refuse()
        filled = np.where(self.mask, self.whole, neutral[call.__name__])
        return np.sum(filled) / self.size if call is np.mean else call(filled)

    def __getattr__(self, name: str) -> Callable[[], Value]:
        if name not in ("sum", "mean", "prod", "max", "min"):
            raise AttributeError(name)
        return lambda: getattr(np, name)(self)

    @property
    def size(self) -> Value:
        return np.sum(self.mask)

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise InputError(
            "the length of x[mask] depends on the point, so it can only be summed, averaged or "
            "assigned to the same mask. Write np.where(mask, a, b)."
        )

    __len__ = __iter__ = __array__ = __getitem__ = __bool__ = _refuse


def _parts(key: Any) -> list[Any]:
    """With what is known as NumPy takes it, and the rest as symbols."""
    parts = []
    for part in key if isinstance(key, tuple) else (key,):
        if holds_symbols(part):
            part = symbol(part)
            if (known := part.known) is not None:
                part = known.astype(bool if part.boolean else np.intp)
        parts.append(part)
    return parts


def _mask(array: Array, parts: list[Any]) -> Value | None:
    if not any(isinstance(part, Symbol) and part.boolean for part in parts):
        return None
    if len(parts) > 1 or parts[0].shape != array.shape:
        unsupported("A mask that depends on the point, and has not the array's shape,")
    return np.copy(parts[0])


def _axis_of(parts: list[Any], number: int, ndim: int) -> int:
    def axes(part: Any) -> int:
        if isinstance(part, np.ndarray) and part.dtype == bool:
            return part.ndim
        return part is not None and part is not ...

    if any(part is ... for part in parts[:number]):
        return ndim - sum(map(axes, parts[number:]))
    return sum(map(axes, parts[:number]))


def _moving(array: Array, parts: list[Any]) -> tuple[Any, list[tuple[Value, int]]]:
    """The key with 0 for each symbol; and each symbol, shaped like the result, with its axis."""
    zeros = [np.zeros(p.shape, np.intp) if isinstance(p, Symbol) else p for p in parts]
    moving = []
    for number, part in enumerate(parts):
        if isinstance(part, Symbol):
            axis = _axis_of(parts, number, array.ndim)
            # NumPy shows where each of the symbol's elements ends up, on an array of their numbers.
            shape = (*array.shape[:axis], part.size, *array.shape[axis + 1 :])
            along = np.arange(part.size).reshape(-1, *[1] * (array.ndim - axis - 1))
            key = (*zeros[:number], positions_in(part.shape), *zeros[number + 1 :])
            spread = np.ravel(part)[np.broadcast_to(along, shape)[key]]
            moving.append((np.where(spread < 0, spread + array.shape[axis], spread), axis))
    return tuple(zeros), moving


def _reader(elements: Elements) -> Callable[[Node], Node]:
    """Gives the element at a place. Part of x is read where it lies, however large it is."""
    first = elements.nodes[0]
    if first.op == "load":
        start = first.args[0].detail[0]

        def loaded(place: Node) -> Node:
            return graph.load(first.detail, graph.index(start, [(place, 1)]))

        if elements == Elements.by_place(elements.shape, loaded):
            return loaded
    return functools.partial(graph.element, elements.memory)


def read(array: Array, key: Any) -> Value:
    parts = _parts(key)
    if not holds_symbols(parts):
        return array.viewed(lambda positions: positions[tuple(parts)])
    if (mask := _mask(array, parts)) is not None:
        return Selection(np.copy(array), mask)
    first, moving = _moving(array, parts)
    offset: Value = 0.0
    valid: Value = True
    for position, axis in moving:
        inside = (position >= 0) & (position < array.shape[axis])
        offset = offset + np.where(inside, position, 0.0) * math.prod(array.shape[axis + 1 :])
        valid = valid & inside
    known, moves = np.asarray(positions_in(array.shape)[first]), symbol(offset).elements
    if all(node.uniform for node in moves.nodes):
        at, pairs = _reader(array.elements), zip(blocks(known), moves.nodes, strict=True)
        places = (graph.index(0, [(index_of(*block), 1), (move, 1)]) for block, move in pairs)
        found = from_elements(Elements(moves.shape, tuple(map(at, places))))
    else:  # each run wants another element, so each looks at them all
        matches = as_array(offset + known)[..., None] == np.arange(array.size)
        found = np.sum(np.where(matches, np.ravel(array), 0.0), axis=-1)
    return np.where(valid, found, math.nan)


def write(array: Value, key: Any, value: Value) -> None:
    parts = _parts(key)
    if not holds_symbols(parts):
        array.assign(np.asarray(array.positions[tuple(parts)]), value)
    elif (mask := _mask(array, parts)) is not None:
        array[...] = np.where(mask, Selection(array, mask).unwrapped(value), array)
    else:
        plain = all(isinstance(part, slice | int) or np.ndim(part) == 0 for part in parts)
        number = next(n for n, part in enumerate(parts) if isinstance(part, Symbol))
        if not plain or holds_symbols(parts[number + 1 :]):
            unsupported("Assigning at several indices that depend on the point")
        axis, position = _axis_of(parts, number, array.ndim), parts[number]
        rest = np.moveaxis(array, axis, 0)[:, *parts[:number], *parts[number + 1 :]]
        along = np.arange(len(rest)).reshape(-1, *[1] * (rest.ndim - 1))
        rest[...] = np.where((along == position) | (along - len(rest) == position), value, rest)
