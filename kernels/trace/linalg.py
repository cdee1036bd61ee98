"""Products of arrays, and small linear systems. Every product is a case of ``einsum``."""

import functools
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..definitions import Value
from ..errors import InputError
from . import graph
from .elements import UNROLLED, Elements, elementwise
from .symbols import as_array, from_elements, symbol, unsupported

MAX_UNKNOWNS = 128
_LETTERS = string.ascii_letters
# A term is an array, and a letter for each of its axes.
Term = tuple[Value, str]


def _einsum(subscripts: str, *operands: Value, optimize: Any = None) -> Value:
    if not isinstance(subscripts, str):
        unsupported("np.einsum with lists of axes")
    arrays = [as_array(operand) for operand in operands]
    inputs, arrow, out = subscripts.replace(" ", "").partition("->")
    if not arrow:
        out = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    spare = "".join(letter for letter in _LETTERS if letter not in subscripts)
    terms, widest = [], 0
    for array, letters in zip(arrays, inputs.split(","), strict=True):
        unnamed = array.ndim - len(letters.replace("...", ""))
        if unnamed < 0 or (unnamed and "..." not in letters):
            raise InputError(f"an array of shape {array.shape} does not fit in {subscripts!r}.")
        terms.append((array, letters.replace("...", spare[len(spare) - unnamed :])))
        widest = max(widest, unnamed)
    lengths: dict[str, int] = {}
    for array, letters in terms:
        for letter, length in zip(letters, array.shape, strict=True):
            if letter in subscripts and lengths.setdefault(letter, length) != length:
                shapes = " and ".join(str(each.shape) for each in arrays)
                raise InputError(f"arrays of shapes {shapes} cannot be multiplied.")
    return _contracted(terms, out.replace("...", spare[len(spare) - widest :]))


def _contracted(terms: list[Term], out: str) -> Value:
    """Two at a time, summing over each letter as soon as no later term has it."""
    while True:
        now, terms = terms[:2], terms[2:]
        own = "".join(dict.fromkeys("".join(letters for _, letters in now)))
        later = out + "".join(letters for _, letters in terms)
        kept = "".join(letter for letter in own if letter in later) if terms else out
        summed = "".join(letter for letter in own if letter not in kept)
        factors = [_aligned(term, summed + kept).elements for term in now]
        product = functools.reduce(functools.partial(elementwise, "multiply"), factors)
        result = from_elements(product.reduced("dot", range(len(summed)), 0.0))
        if not terms:
            return result
        terms.insert(0, (as_array(result), kept))


def _aligned(term: Term, order: str) -> Value:
    """With an axis for each letter of ``order``."""
    array, letters = term
    if not letters:
        return array
    own = "".join(letter for letter in order if letter in letters)
    key = tuple(slice(None) if letter in letters else None for letter in order)
    return array.viewed(lambda positions: np.einsum(f"{letters}->{own}", positions)[key])


def _tensordot(a: Value, b: Value, axes: Any = 2) -> Value:
    left, right = _LETTERS[: np.ndim(a)], list(_LETTERS[26 : 26 + np.ndim(b)])
    pairs = (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(np.atleast_1d, axes)
    for first, second in zip(*pairs, strict=True):
        right[second] = left[first]
    both = left + "".join(right)
    out = "".join(letter for letter in both if both.count(letter) == 1)
    return _einsum(f"{left},{''.join(right)}->{out}", a, b)


def _dot(a: Value, b: Value, axis: int = -2) -> Value:
    if not (np.ndim(a) and np.ndim(b)):
        return a * b
    return _tensordot(a, b, (-1, max(axis, -np.ndim(b))))


def _solve(a: Value, b: Value) -> Value:
    a, b = symbol(a), symbol(b)
    if a.ndim != 2 or a.shape[0] != a.shape[1] or b.ndim > 2 or b.shape[:1] != a.shape[:1]:
        raise InputError(f"np.linalg.solve needs one square system, not {a.shape} and {b.shape}.")
    if (unknowns := len(a)) > MAX_UNKNOWNS:
        raise InputError(
            f"{unknowns:,} unknowns are past np.linalg.solve's limit of {MAX_UNKNOWNS}."
        )
    system: Value = np.column_stack([a, b])
    solved = graph.node("solve", [system.elements.memory], (system.size, unknowns))
    return from_elements(Elements.of(solved, system.shape))[:, unknowns:].reshape(b.shape)


def _cholesky(a: Value) -> Value:
    """Where NumPy would raise, because the matrix is not positive definite, this ends in NaN."""
    if a.ndim != 2 or a.shape[0] != a.shape[1] or len(a) > MAX_UNKNOWNS:
        unsupported(f"np.linalg.cholesky beyond one square matrix of {MAX_UNKNOWNS} rows")
    factor = graph.node("cholesky", [a.elements.memory], (a.size, len(a)))
    return from_elements(Elements.of(factor, a.shape))


def _determinant(a: Value) -> Value:
    if a.ndim != 2 or len(a) > UNROLLED:
        unsupported(f"np.linalg.det beyond one matrix of {UNROLLED} rows")
    if len(a) == 1:
        return a[0, 0]
    minors = (_determinant(np.delete(a[1:], column, axis=1)) for column in range(len(a)))
    return sum((-1) ** column * a[0, column] * minor for column, minor in enumerate(minors))


def _matrix_power(a: Value, n: int) -> Value:
    factors: Sequence[Value] = [a if n > 0 else np.linalg.inv(a)] * abs(n) if n else ()
    return functools.reduce(np.matmul, factors) if n else np.eye(len(a))


ROUTINES: dict[Any, Callable[..., Value]] = {
    np.einsum: _einsum,
    np.tensordot: _tensordot,
    np.dot: _dot,
    np.inner: functools.partial(_dot, axis=-1),
    np.vdot: lambda a, b: np.ravel(a) @ np.ravel(b),
    np.linalg.matmul: np.matmul,
    **dict.fromkeys((np.outer, np.linalg.outer), lambda a, b: np.ravel(a)[:, None] * np.ravel(b)),
    np.trace: lambda a, *args, **more: np.sum(np.diagonal(a, *args, **more), axis=-1),
    np.linalg.solve: _solve,
    np.linalg.inv: lambda a: _solve(a, np.eye(len(a))),
    np.linalg.cholesky: _cholesky,
    np.linalg.det: _determinant,
    np.linalg.matrix_power: _matrix_power,
}
