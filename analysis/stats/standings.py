"""Who leads: the best summary rows of each optimizer."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..record import Record
from .labels import rows_of, setting_label, standing


def best_positions(rows: pd.DataFrame, order: NDArray[Any], count: int = 1) -> NDArray[np.intp]:
    """Where each optimizer's ``count`` lowest by ``order`` are in one function's rows, best first.

    Between equals, the setting that diverges less comes first, and then the earlier one.
    """
    diverged = rows["diverged_rate"].to_numpy()
    firsts = np.flatnonzero(rows["setting"].to_numpy() == 0)
    found = [np.empty(0, np.intp)]
    for first, stop in zip(firsts, [*firsts[1:], len(rows)], strict=False):
        block = order[first:stop]
        last = min(count, len(block)) - 1
        # Selecting before sorting keeps a million settings quick.
        close = first + np.flatnonzero(block <= np.partition(block, last)[last])
        found.append(close[np.lexsort((diverged[close], order[close]))[:count]])
    positions = np.concatenate(found)
    return positions[np.lexsort((diverged[positions], order[positions]))]


def leaders(record: Record, function: str, count: int = 1) -> pd.DataFrame:
    """Each optimizer's ``count`` best rows that are fit to recommend, in rank order."""
    rows = rows_of(record, function)
    if not record.functions[function].ranked:
        return rows.iloc[:0]
    positions = best_positions(rows, standing(rows), count)
    best = rows.iloc[positions].set_axis(positions)  # so that sort_index restores summary order
    return best[best["diverged_rate"] < 1]


def recommended(record: Record) -> pd.DataFrame:
    """The top summary row of each function and optimizer, best first within a function.

    Functions that are not ranked and settings whose runs all diverged are left out.
    """
    return pd.concat([leaders(record, name) for name in record.functions], ignore_index=True)


def label_of(record: Record, row: Any) -> str:
    """The name of the setting in a summary row."""
    return setting_label(record.optimizers[row["optimizer"]], row)


def plain_rows(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """A few rows as dictionaries, several times quicker than ``to_dict`` on a wide table."""
    names = rows.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in rows.to_numpy(object).tolist()]


def labels_of(record: Record, rows: pd.DataFrame) -> list[str]:
    return [label_of(record, row) for row in plain_rows(rows)]
