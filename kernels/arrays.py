"""A problem's parameters: named arrays, which a run holds flattened and joined as one vector."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .definitions import Value
from .errors import InputError

MAX_PARAMETERS = 20_000
MAX_ARRAYS = 32

Shapes: TypeAlias = tuple[tuple[str, tuple[int, ...]], ...]  # each array's name and shape


def read_shapes(given: Any) -> Shapes:
    if not isinstance(given, Mapping) or not given:
        raise InputError('shapes= names each array, as in {"w": (16, 4), "b": (16,)}.')
    shapes = tuple((name, _shape(name, shape)) for name, shape in given.items())
    if len({name.lower() for name, _ in shapes}) < len(shapes):
        raise InputError("two arrays' names differ only in case, and flags do not. Rename one.")
    sizes = ((size_of(shapes), MAX_PARAMETERS, "parameters"), (len(shapes), MAX_ARRAYS, "arrays"))
    for count, limit, what in sizes:
        if count > limit:
            raise InputError(f"{count:,} {what} are past the limit of {limit:,}.")
    return shapes


def _shape(name: Any, given: Any) -> tuple[int, ...]:
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        raise InputError(f"an array's name has ASCII letters, digits and _, unlike {name!r:.60}.")
    try:
        shape = tuple(map(operator.index, given if np.iterable(given) else [given]))
    except TypeError:
        shape = (0,)
    if any(length < 1 for length in shape):
        raise InputError(f"the shape of {name} needs whole numbers from 1, not {given!r:.60}.")
    return shape


def size_of(shapes: Shapes) -> int:
    return sum(math.prod(shape) for _, shape in shapes)


def split(vector: Value, shapes: Shapes) -> list[Value]:
    """The arrays, as views of the vector."""
    arrays, first = [], 0
    for _, shape in shapes:
        last = first + math.prod(shape)
        arrays.append(vector[first:last].reshape(shape) if shape else vector[first])
        first = last
    return arrays


def joined(arrays: Sequence[Value]) -> Value:
    return np.concatenate([np.ravel(array) for array in arrays])


def initialisation(shapes: Shapes, init: Any, seed: int, number: int) -> NDArray[np.float64]:
    """From a generator of its own, so that it does not depend on how many are drawn."""
    generator = np.random.default_rng([seed, number])
    if init is None:
        return joined([generator.standard_normal(s) / math.sqrt((1, *s)[-1]) for _, s in shapes])
    try:
        drawn = init(generator)
        vector = _flattened(drawn, shapes)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"init= failed. {type(error).__name__}: {error}") from error
    if not np.isfinite(vector).all():
        raise InputError("init= returned NaN or infinity.")
    return vector


def _flattened(drawn: Any, shapes: Shapes) -> NDArray[np.float64]:
    wanted = dict(shapes)
    if isinstance(drawn, Mapping):
        arrays = [drawn[name] for name in wanted] if drawn.keys() == wanted.keys() else []
    elif isinstance(drawn, list | tuple) and len(drawn) == len(shapes):
        arrays = list(drawn)
    else:
        arrays = [drawn]
    if [np.shape(array) for array in arrays] == list(wanted.values()):
        return np.asarray(joined(arrays), float)
    if all(np.ndim(array) == 0 for array in arrays[1:]) and np.shape(drawn) == (size_of(shapes),):
        return np.asarray(drawn, float)
    raise InputError(
        f"init= must return arrays shaped {wanted}: by name, in order, or joined as one vector."
    )
