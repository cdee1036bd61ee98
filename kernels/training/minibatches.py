"""Which rows each step takes, and at which steps the whole data is measured."""

import functools

import numpy as np
from numpy.typing import NDArray

from ..hashing import shuffles

# A measurement costs at most about one epoch of steps, so this keeps it to a quarter of the time.
_EPOCHS_BETWEEN_MEASUREMENTS = 3
_ROWS_SHUFFLED_AT_ONCE = 2**14


@functools.lru_cache(maxsize=16)
def _epochs(rows: int, seed: int, draw: int, first: int, count: int) -> NDArray[np.int64]:
    return shuffles(seed, draw, np.arange(first, first + count), rows).ravel()


def minibatch_rows(rows: int, batch: int, steps: range, seed: int, draw: int) -> NDArray[np.int64]:
    """Shaped (steps, batch); steps count from 1. A batch may run on into the next epoch."""
    count = -(-_ROWS_SHUFFLED_AT_ONCE // rows)
    begin, end, length = (steps.start - 1) * batch, (steps.stop - 1) * batch, count * rows
    pieces = [
        _epochs(rows, seed, draw, n * count, count)[max(begin - n * length, 0) : end - n * length]
        for n in range(begin // length, -(-end // length))
    ]
    return np.concatenate(pieces).reshape(len(steps), batch)


def measuring_interval(rows: int, batch: int) -> int:
    return -(-_EPOCHS_BETWEEN_MEASUREMENTS * rows // batch)


def measuring_steps(rows: int, batch: int, steps: int) -> range:
    """The last step, and those a whole number of intervals before it, after the first interval."""
    interval = measuring_interval(rows, batch)
    return range(min(steps, interval + steps % interval), steps + 1, interval)
