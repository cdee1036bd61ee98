"""Where a run's variables live.

Runs advance in groups of ``lanes``. A group is one record with a row for each variable, so a row
is a few SIMD registers at a constant offset. Rows that every optimizer has come first, which lets
a function's kernels and an optimizer's kernels be compiled apart.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..stages.objective import Kind, evaluation_rows
from ..stages.outcomes import rows_written
from .native.loader import has_avx512

# Enough work to hide latency, too little to spill: two of AVX-512's 32 registers, one of AVX2's 16.
ROW_BYTES = 128 if has_avx512() else 32
_PAGE_BYTES, _HOT_ROWS = 4096, 9

# Hot rows first, to share cache lines and pages.
_RUNNING = ("poison", *rows_written("every step"), "quiet_above", "quiet_up_to", "noise", "clip")
_EVENTS = ("threshold", *rows_written("at an event"), "frozen_value", "frozen_best_gap")
_LATE = (*rows_written("in the tail"), *rows_written("last"))


@dataclass(frozen=True)
class Layout:
    lanes: int
    record: np.dtype[np.void]
    row_bytes: int  # kept, since a cluster's worker may have another processor

    def extended(self, rows: Iterable[tuple[str, str, int]]) -> "Layout":
        """With more rows, each given as (name, dtype, count)."""
        fields = [(name, self.record[name]) for name in self.record.names or ()]
        added = [(name, dtype, (count, self.lanes)) for name, dtype, count in rows]
        return replace(self, record=np.dtype([*fields, *added]))

    def offset(self, row: str) -> int:
        assert self.record.fields
        return self.record.fields[row][1]

    def staggered(self) -> "Layout":
        """Padded, so that the hot rows of neighbouring groups do not share cache sets."""
        rows, page = self.record.itemsize // self.row_bytes, _PAGE_BYTES // self.row_bytes
        spare = (_HOT_ROWS - rows) % page
        if spare >= 2 * _HOT_ROWS:  # neighbours are apart, but every fourth, say, may still clash
            spare = 2 * (math.gcd(rows, page) > _HOT_ROWS)
        padding = ("padding", "uint8", spare * self.row_bytes // self.lanes)
        return self.extended([padding] * (spare > 0))


def scalar_layout(names: Iterable[str]) -> Layout:
    """One float64 for each name: what all lanes share."""
    return Layout(1, np.dtype([]), 8).extended((name, "float64", 1) for name in names)


def evaluation_layout(kind: Kind, dim: int, dtype: str) -> Layout:
    """Just the rows for evaluating a function, as they stand together in any record."""
    empty = Layout(ROW_BYTES // np.dtype(dtype).itemsize, np.dtype([]), ROW_BYTES)
    return empty.extended((name, dtype, n) for name, n in evaluation_rows(kind, dim).items())


def common_layout(dim: int, dtype: str) -> Layout:
    return evaluation_layout("gradient", dim, dtype).extended(
        [
            *((name, dtype, 1) for name in (*_RUNNING, *_EVENTS, *_LATE)),
            # Long sums would stall in float32, and the noise key needs all 64 bits.
            *((name, "float64", 1) for name in (*rows_written("summed"), "path", "key")),
            *((name, dtype, dim) for name in ("previous", "anchor", "frozen_x")),
        ]
    )
