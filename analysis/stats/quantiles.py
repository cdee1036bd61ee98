"""Exact quantiles of data that holds infinities, and of more data than fits in memory."""

import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

_SAMPLE_STRIDE = 128
_BYTES_IN_MEMORY = 1 << 23


def quantile(
    at: Callable[[NDArray[Any]], NDArray[Any]], count: NDArray[Any], share: float
) -> NDArray[Any]:
    """Interpolate linearly between order statistics, which ``at`` gives by rank.

    NumPy's own gives NaN beside an infinity, even for the median of [1, 2, inf].
    """
    position = (count - 1) * share
    below = position.astype(np.int64)
    fraction = position - below
    if not fraction.any():
        return at(below)
    low, high = at(np.stack([below, below + (fraction > 0)]))
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(low == high, low, low + (high - low) * fraction)


class SpilledColumn:
    """Sorted pieces, most of them on disk if they are many, and a sample that brackets any rank."""

    def __init__(self) -> None:
        self._held: list[NDArray[Any]] = []
        self._held_bytes = 0
        self._file: IO[bytes] | None = None
        self._spilled_lengths: list[int] = []
        self._samples: list[NDArray[Any]] = []

    def add(self, ordered: NDArray[Any]) -> None:
        self._samples.append(ordered[::_SAMPLE_STRIDE].copy())
        if self._held_bytes < _BYTES_IN_MEMORY:
            self._held.append(ordered)
            self._held_bytes += ordered.nbytes
            return
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        self._file.write(np.ascontiguousarray(ordered, np.float64).data)
        self._spilled_lengths.append(len(ordered))

    def at(self, ranks: NDArray[Any]) -> NDArray[Any]:
        """The values at a few neighbouring ranks, found in one pass."""
        samples = np.sort(np.concatenate(self._samples))
        # Each sample stands for a stride of its piece, give or take one stride a piece.
        first = int(ranks.min()) // _SAMPLE_STRIDE - 1
        last = int(ranks.max()) // _SAMPLE_STRIDE + len(self._samples) + 1
        low = samples[max(first, 0)]
        high = samples[last] if last < len(samples) else np.inf
        between, skipped = [], 0
        for piece in self._pieces():
            up_to_low = piece.searchsorted(low, "right")
            skipped += int(up_to_low)
            between.append(piece[up_to_low : piece.searchsorted(high, "left")].copy())
        bracket = np.sort(np.concatenate([[low], *between, [high]]))
        return bracket[np.clip(ranks - skipped + 1, 0, len(bracket) - 1)]

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _pieces(self) -> Iterator[NDArray[Any]]:
        yield from self._held
        if self._file:
            self._file.seek(0)
            for length in self._spilled_lengths:
                yield np.frombuffer(self._file.read(8 * length))
