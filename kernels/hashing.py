"""Counter-based random bits: a number depends on its key alone, never on who drew before."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .definitions import Value

_GOLDEN = 0x9E3779B97F4A7C15


def mix(key: Value, counter: Value) -> Value:
    """Output ``counter`` of the SplitMix64 stream ``key``; for uint64 arrays and SIMD lanes."""
    bits = key + (counter + 1) * _GOLDEN
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> shift
        bits *= factor
    bits ^= bits >> 31
    return bits


def _seed_key(seed: int, purpose: int) -> NDArray[np.uint64]:
    return mix(np.array([seed], np.uint64), np.array([purpose], np.uint64))


def uniform(seed: int, positions: NDArray[Any], dim: int) -> NDArray[np.float64]:
    """A point of the unit cube for each position. Each coordinate is contiguous in memory."""
    keys = mix(_seed_key(seed, 0), positions.astype(np.uint64))
    bits = mix(keys, np.arange(dim, dtype=np.uint64)[:, None]) >> 11
    return (bits.view(np.int64) * 2.0**-53).T


def noise_keys(seed: int, starts: NDArray[np.float64], draws: Any = 0) -> NDArray[np.uint64]:
    """A key from the bits of each start, so that a run replayed alone meets the same noise.

    ``draws`` tells runs from the same point apart.
    """
    keys = _seed_key(seed, 1)
    for coordinate in starts.view(np.uint64).T:
        keys = mix(keys, coordinate)
    if not np.any(draws):
        return keys
    return np.where(draws, mix(~keys, np.array(draws, np.uint64, ndmin=1)), keys)


def shuffles(seed: int, draw: int, epochs: NDArray[Any], rows: int) -> NDArray[np.int64]:
    """For each epoch, the rows in an order of its own."""
    keys = mix(mix(_seed_key(seed, 2), np.array([draw], np.uint64)), epochs.astype(np.uint64))
    numbers, low = np.arange(rows, dtype=np.uint64), rows.bit_length()
    # Each row's number rides in the low bits: no two are equal, and sort is quicker than argsort.
    ordered = np.sort(mix(keys[:, None], numbers) >> low << low | numbers)
    return (ordered & (2**low - 1)).view(np.int64)
