"""Reads runs as arrays, a piece at a time, so that no large map is ever held as a table."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..record import FunctionInfo, Record
from .summary import Columns

# The same as the kernels', which analysis does not import. A test keeps them so.
STATUSES = ("diverged", "converged", "stalled", "oscillating", "moving")
DIVERGED, CONVERGED, STALLED, OSCILLATING, MOVING = range(len(STATUSES))


def _as_array(column: pd.Series) -> NDArray[Any]:
    if column.name != "status":
        return column.to_numpy(float)
    statuses = column.astype("category").array
    codes = np.array([STATUSES.index(name) for name in statuses.categories], np.int8)
    return codes[statuses.codes]


def stream_runs(
    record: Record, function: FunctionInfo, rows: pd.DataFrame, columns: Sequence[str]
) -> Iterator[tuple[int, int, Columns]]:
    """Yield (position in ``rows``, first start, arrays) for consecutive runs of one setting.

    ``rows`` are summary rows in summary order. A status arrives as its index in ``STATUSES``.
    """
    if record.read_runs is None:
        raise ValueError("this needs the runs, but the result kept only its summary")
    done = 0
    for optimizer in rows["optimizer"].unique():
        settings = rows["setting"][rows["optimizer"] == optimizer].tolist()
        for piece in record.read_runs(function.name, optimizer, settings, columns):
            arrays = {name: _as_array(piece[name]) for name in columns}
            used = 0
            while used < len(piece):
                position, start = divmod(done, function.start_count)
                count = min(len(piece) - used, function.start_count - start)
                yield position, start, {k: v[used : used + count] for k, v in arrays.items()}
                used += count
                done += count


def sample_runs(
    record: Record,
    function: FunctionInfo,
    rows: pd.DataFrame,
    columns: Sequence[str],
    starts: NDArray[np.intp],
) -> list[Columns]:
    """For each row, the runs from ``starts``, in arrays of that shape."""
    order = np.argsort(starts, axis=None)
    wanted = starts.ravel()[order]
    samples: list[Columns] = [{} for _ in range(len(rows))]
    for position, start, arrays in stream_runs(record, function, rows, columns):
        for name, values in arrays.items():
            first, stop = np.searchsorted(wanted, [start, start + len(values)])
            if name not in samples[position]:
                samples[position][name] = np.empty(starts.shape, values.dtype)
            samples[position][name].put(order[first:stop], values[wanted[first:stop] - start])
    return samples


def spread(count: int, most: int) -> NDArray[np.intp]:
    """Indices of all of ``count`` items, or of the middle ones of ``most`` equal blocks."""
    blocks = min(count, most)
    return ((np.arange(blocks) + 0.5) * count / blocks).astype(np.intp)
