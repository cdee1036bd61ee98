"""Algorithms that work in place on an array in the scratch rows, which begins at ``first``."""

from typing import Any

import numba

from .lanes import NAMESPACE

load, store, fill, where, absolute, sqrt = (
    NAMESPACE[name] for name in ("load", "store", "fill", "where", "absolute", "sqrt")
)


@numba.njit(inline="always")
def cumsum(scratch: int, row: Any, first: int, length: int, count: int) -> None:
    for run in range(count):
        for at in range(first + run * length, first + (run + 1) * length - 1):
            store(scratch, row, at + 1, load(scratch, row, at) + load(scratch, row, at + 1))


@numba.njit(inline="always")
def solve(scratch: int, row: Any, first: int, unknowns: int, width: int) -> None:
    """Gaussian elimination. Each lane needs its own pivot, so rows swap wherever one is larger."""
    for column in range(unknowns):
        top = first + column * width
        for other in range(column + 1, unknowns):
            low = first + other * width
            pivot = absolute(load(scratch, row, top + column))
            swap = pivot < absolute(load(scratch, row, low + column))
            for j in range(column, width):
                a, b = load(scratch, row, top + j), load(scratch, row, low + j)
                store(scratch, row, top + j, where(swap, b, a))
                store(scratch, row, low + j, where(swap, a, b))
        inverse = 1.0 / load(scratch, row, top + column)
        for j in range(column + 1, width):
            store(scratch, row, top + j, load(scratch, row, top + j) * inverse)
        for other in range(column + 1, unknowns):
            _subtract(scratch, row, first + other * width, top, column, column + 1, width)
    for back in range(unknowns):
        column = unknowns - 1 - back
        for other in range(column):
            low, top = first + other * width, first + column * width
            _subtract(scratch, row, low, top, column, unknowns, width)


@numba.njit(inline="always")
def _subtract(
    scratch: int, row: Any, target: int, source: int, column: int, begin: int, end: int
) -> None:
    """Take from one line of the system the multiple of another that clears that column."""
    factor = load(scratch, row, target + column)
    for j in range(begin, end):
        change = factor * load(scratch, row, source + j)
        store(scratch, row, target + j, load(scratch, row, target + j) - change)


@numba.njit(inline="always")
def cholesky(scratch: int, row: Any, first: int, size: int, width: int) -> None:
    """The lower factor, a column at a time."""
    for column in range(size):
        top = first + column * width
        for other in range(column, size):
            low = first + other * width
            rest = load(scratch, row, low + column)
            for j in range(column):
                rest = rest - load(scratch, row, low + j) * load(scratch, row, top + j)
            store(scratch, row, low + column, rest)
        root = sqrt(load(scratch, row, top + column))
        inverse = 1.0 / root
        store(scratch, row, top + column, root)
        for other in range(column + 1, size):
            low = first + other * width + column
            store(scratch, row, low, load(scratch, row, low) * inverse)
            store(scratch, row, top + other, fill(row, 0.0))


ROUTINES = {"cumsum": cumsum, "solve": solve, "cholesky": cholesky}
