"""How the starts divide among the minima, and how tangled the boundaries are.

Every run gets a label: the index of the minimum it ended at, or one of three negative labels.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..record import FunctionInfo, Record
from .copies import independent_runs
from .labels import setting_label
from .reading import CONVERGED, DIVERGED, stream_runs
from .selection import Settings, pick_function, pick_rows
from .summary import share_interval

Labels = NDArray[np.integer[Any]]

ELSEWHERE = -1  # at no minimum
ESCAPED = -2  # diverged
UNLISTED = -3  # converged, but away from the listed minima, as in a valley of them
ENTROPY_BOX = 5  # cells a side: the 25 starts a box of Daza et al.
SMALLEST_SIDE = 16  # a smaller map has too few scales to fit an exponent to


def basin_entropy(labels: Labels, box: int = ENTROPY_BOX) -> tuple[float, float]:
    """Basin entropy and boundary basin entropy of a map, in nats (Daza et al. 2016).

    Both average the Gibbs entropy of the labels in boxes of ``box`` by ``box`` cells: the first
    over all whole boxes, the second over those with several labels (NaN if there are none).
    """
    rows, columns = labels.shape[0] // box, labels.shape[1] // box
    total, mixed_count = 0.0, 0
    for row in range(rows):
        band = labels[row * box : (row + 1) * box, : columns * box]
        boxes = band.T.reshape(columns, box * box)
        mixed = np.sort(boxes[(boxes != boxes[:, :1]).any(axis=1)], axis=1)
        begins = np.ones(mixed.shape, bool)
        begins[:, 1:] = mixed[:, 1:] != mixed[:, :-1]
        shares = np.diff(np.flatnonzero(begins), append=mixed.size) / box**2
        total -= float((shares * np.log(shares)).sum())
        mixed_count += len(mixed)
    return (
        total / (rows * columns) if rows * columns else np.nan,
        total / mixed_count if mixed_count else np.nan,
    )


def uncertainty_exponent(labels: Labels) -> float:
    """The power of the distance at which the share of start pairs with different labels grows.

    It is 1 for a smooth boundary and 0 for noise; the boundary's dimension is 2 minus it.
    NaN when the map has no boundary or is under 16 cells a side.
    """
    side = min(labels.shape)
    if side < SMALLEST_SIDE:
        return np.nan
    # Wider separations approach the size of a basin, where the share stops growing.
    separations = 2 ** np.arange(int(np.log2(max(4, side // 32))) + 1)
    shares = [
        sum(np.count_nonzero(view[k:] != view[:-k]) / view[k:].size for view in (labels, labels.T))
        for k in separations
    ]
    if min(shares) == 0:
        return np.nan
    return float(np.clip(np.polyfit(np.log(separations), np.log(shares), 1)[0], 0, 1))


def _label_pieces(
    record: Record, function: FunctionInfo, rows: pd.DataFrame
) -> Iterator[tuple[int, int, Labels]]:
    for position, start, runs in stream_runs(record, function, rows, ("status", "basin")):
        labels = np.nan_to_num(runs["basin"], nan=ELSEWHERE).astype(np.int32)
        labels[(runs["status"] == CONVERGED) & (labels == ELSEWHERE)] = UNLISTED
        labels[runs["status"] == DIVERGED] = ESCAPED
        yield position, start, labels


def _count(function: FunctionInfo, labels: Labels) -> Labels:
    """Counts that a label indexes: the negative labels are last."""
    return np.roll(np.bincount(labels - UNLISTED, minlength=len(function.minima) + 3), UNLISTED)


def basin_counts(record: Record, function: FunctionInfo, rows: pd.DataFrame) -> Labels:
    """``counts[row, label]``: how many runs of each summary row have each label."""
    counts = np.zeros((len(rows), len(function.minima) + 3), np.int64)
    for position, _, labels in _label_pieces(record, function, rows):
        counts[position] += _count(function, labels)
    return counts


def basin_name(function: FunctionInfo, label: int) -> str:
    """What a label stands for, as in ``optimum (1, 3)``."""
    if label == UNLISTED:
        return f"{optimum_word(function)} (unlisted)"
    if label < 0:
        return "diverged" if label == ESCAPED else "at no minimum"
    point = function.minima[label]
    # A searched minimum at 1e-9 is at 0 to any reader.
    point = np.where(abs(point) < 1e-6 * np.ptp(function.domain, axis=1)[: len(point)], 0, point)
    place = ", ".join([f"{value:.3g}" for value in point[:3]] + ["…"] * (len(point) > 3))
    return f"{optimum_word(function) if label < function.global_count else 'local'} ({place})"


def optimum_word(function: FunctionInfo) -> str:
    return "best found" if function.best_found else "optimum"


def _keys(record: Record, row: Any) -> dict[str, Any]:
    keys = {name: row[name] for name in ("function", "optimizer", "setting")}
    return keys | {"label": setting_label(record.optimizers[row["optimizer"]], row)}


def basin_fractions(
    record: Record,
    function: str | None = None,
    *,
    optimizer: str | None = None,
    setting: Settings = None,
    limit: int = 24,
) -> pd.DataFrame:
    """A row for each featured setting and each place its runs ended, with 95% Wilson intervals."""
    info = pick_function(record, function)
    rows = pick_rows(record, info, optimizer, setting, limit)
    table = []
    for row, counts in zip(rows.to_dict("records"), basin_counts(record, info, rows), strict=True):
        for label in (*range(len(info.minima)), UNLISTED, ELSEWHERE, ESCAPED):
            if count := counts[label]:
                low, high = share_interval(count, info.start_count, independent_runs(info, row))
                place = {"basin": label if label >= 0 else np.nan, "end": basin_name(info, label)}
                share = {"fraction": count / info.start_count, "low": low, "high": high}
                table.append(_keys(record, row) | place | {"runs": count} | share)
    return pd.DataFrame(table)


def basin_table(
    record: Record,
    function: str | None = None,
    *,
    optimizer: str | None = None,
    setting: Settings = None,
    limit: int = 24,
) -> pd.DataFrame:
    """A row for each featured setting of a function, or of every function.

    ``basins`` counts the listed minima reached. The four fractions add up to 1. The entropies
    and the exponent need a grid of starts, and are NaN without one.
    """
    table = []
    for name in record.functions if function is None else [function]:
        info = pick_function(record, name)
        rows = pick_rows(record, info, optimizer, setting, limit)
        measures = _measure_settings(record, info, rows)
        for row, measured in zip(rows.to_dict("records"), measures, strict=True):
            table.append(_keys(record, row) | measured)
    return pd.DataFrame(table)


def _measure_settings(
    record: Record, function: FunctionInfo, rows: pd.DataFrame
) -> Iterator[dict[str, float]]:
    """Holds one map of labels at a time, and none unless the starts are a grid."""
    lattice, runs = function.lattice, function.start_count
    shape = (len(lattice.y), len(lattice.x)) if lattice and lattice.cells else (0, 0)
    grid = np.empty(shape, np.min_scalar_type(UNLISTED - len(function.minima)))
    counts = np.zeros(len(function.minima) + 3, np.int64)
    for position, start, labels in _label_pieces(record, function, rows):
        counts += _count(function, labels)
        cells = grid.reshape(-1)[start : start + len(labels)]  # the map is of the first repeat
        cells[:] = labels[: len(cells)]
        if start + len(labels) < runs:
            continue
        at_global = counts[: function.global_count].sum() + counts[UNLISTED]
        low, high = share_interval(at_global, runs, independent_runs(function, rows.iloc[position]))
        entropy, boundary_entropy = basin_entropy(grid)
        yield {
            "basins": int(np.count_nonzero(counts[:UNLISTED])),
            "global_fraction": at_global / runs,
            "global_low": low,
            "global_high": high,
            "local_fraction": counts[function.global_count : UNLISTED].sum() / runs,
            "elsewhere_fraction": counts[ELSEWHERE] / runs,
            "diverged_fraction": counts[ESCAPED] / runs,
            "entropy": entropy,
            "boundary_entropy": boundary_entropy,
            "uncertainty_exponent": uncertainty_exponent(grid),
        }
        counts[:] = 0
