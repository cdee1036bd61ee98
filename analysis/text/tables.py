"""Tables for people: what they hold, and the one place where numbers become text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..columns import SUMMARY_COLUMNS, columns_with
from ..record import FunctionInfo, Record
from ..stats.labels import rows_of, standing, step_costs
from ..stats.standings import best_positions, labels_of
from ..stats.summary import FLUKE_RATE

ROW_LIMIT = 40
WIDE_ROW_LIMIT = 200
BEST_FEW = 5
NAMED = 3  # longer lists end in "and N more"

HEADINGS = {name: column.heading for name, column in SUMMARY_COLUMNS.items() if column.heading}
_WIDE_ONLY, _COSTS = columns_with(wide_only=True), columns_with(of_successes=True)
_WITHOUT_MINIMUM = ("diverged_rate", "median_value")
_BY_VALUE = ("diverged_rate", "median_tail_value", "p90_tail_value")
_RATES = (*(name for name in HEADINGS if name.endswith("_rate")), "success_low", "success_high")


@dataclass(frozen=True)
class Table:
    """True values under readable headings. Columns named in ``rates`` read as percentages."""

    title: str
    frame: pd.DataFrame
    note: str = ""
    rates: tuple[str, ...] = ()
    # What people read in place of the frame's values. It may lack the last columns.
    texts: pd.DataFrame | None = None
    bold: NDArray[np.bool_] | None = None  # by row and column


def format_number(value: float, digits: int = 3) -> str:
    """A number to read: nothing for NaN, ``inf`` for infinity, and ``0`` only for zero."""
    if math.isnan(value):
        return ""
    if value == 0:
        return "0"
    if 10**digits - 0.5 <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def listed(items: Sequence[str]) -> str:
    if len(items) > NAMED + 1:
        items = [*items[:NAMED], f"{len(items) - NAMED} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]


def format_rate(rate: float) -> str:
    """A share as a percentage. Only none reads ``0%``, and only all reads ``100%``."""
    if math.isnan(rate):
        return ""
    if rate in (0, 1):
        return f"{rate:.0%}"
    if rate < 0.001:
        return "<0.1%"
    return ">99.9%" if rate > 0.999 else f"{rate:.1%}"


def format_cell(value: Any, rate: bool = False, digits: int = 3) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return "" if pd.isna(value) is True else str(value)
    if rate:
        return format_rate(float(value))
    if isinstance(value, Integral):
        return f"{int(value):,}"
    return format_number(float(value), digits)


def digits_apart(values: Any, digits: int = 3) -> int:
    """Enough digits to tell the lowest values apart, though they share a large constant."""
    levels = np.unique(values)
    levels = levels[np.isfinite(levels)]
    if len(levels) < 2:
        return digits
    shared = math.log10(abs(levels[0]) / (levels[1] - levels[0]) + 1)
    return min(max(digits, 2 + int(shared)), 13)


def formatted(table: Table, digits: int = 3) -> pd.DataFrame:
    """The table's cells as text."""
    if table.texts is not None:
        return table.texts
    values = [heading for name, heading in HEADINGS.items() if name.endswith("_value")]
    styles = [
        (heading in table.rates, digits_apart(column, digits) if heading in values else digits)
        for heading, column in table.frame.items()
    ]
    cells = [
        [format_cell(value, *style) for value, style in zip(row, styles, strict=True)]
        for row in table.frame.to_numpy(object).tolist()
    ]
    return pd.DataFrame(cells, columns=table.frame.columns, dtype=object)


def numeric_columns(frame: pd.DataFrame) -> list[bool]:
    """Which columns hold numbers, and so are aligned right and sorted by value."""
    return [dtype.kind in "iuf" for dtype in frame.dtypes]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def target_name(function: FunctionInfo) -> str:
    """What gaps and distances are measured from."""
    return "best found minimum" if function.best_found else "minimum"


def without_fluke_costs(rows: pd.DataFrame) -> pd.DataFrame:
    """Summary rows with no steps or ERT where successes are so few that they would mislead."""
    flukes = rows["success_low"] < FLUKE_RATE
    return rows.assign(**{name: rows[name].mask(flukes) for name in _COSTS if name in rows})


def ranked_table(record: Record, function: str, *, wide: bool = False) -> Table:
    """A function's settings, best first. It fits a terminal unless it is ``wide``."""
    info, rows = record.functions[function], rows_of(record, function)
    limit = WIDE_ROW_LIMIT if wide else ROW_LIMIT
    each = len(rows)
    if each > limit:
        swept = sum(bool(optimizer.swept) for optimizer in record.optimizers.values())
        share = (limit - len(record.optimizers) + swept) // max(swept, 1)
        each = max(1, min(share, BEST_FEW * limit // ROW_LIMIT))
    shown = rows.iloc[best_positions(rows, standing(rows), each)]

    columns: dict[str, Any] = {"Setting": labels_of(record, shown)}
    if not info.ranked:
        names = list(_WITHOUT_MINIMUM)
        note = "Median value is the function's value at the last step. Nothing is ranked."
    elif info.minimum is None:
        columns = {"Rank": shown["rank"].to_numpy(int)} | columns
        names = list(_BY_VALUE)
        note = (
            "Ranked by p90 value. Tail value: the median of the function's mean over the last 5% "
            "of steps; 90% of runs are at or below the p90 value. Diverged runs count as inf."
        )
        if info.validated:
            names = [*names[:-1], *columns_with(present="validation")]
            note = (
                "Ranked by p90 validation: 90% of runs end at or below that validation loss. "
                "Validation: its median. Tail value: the median training loss over the last 5% of "
                "steps. Diverged runs count as inf."
            )
    else:
        columns = {"Rank": shown["rank"].to_numpy(int)} | columns
        names = [name for name in HEADINGS if not name.endswith("_value")]
        names = [name for name in names if wide or name not in _WIDE_ONLY]
        costly = bool((step_costs(shown) > 1).any())
        names = [name for name in names if costly or name != "median_evaluations"]
        solved = bool((shown["success_low"] >= FLUKE_RATE).any())
        shown = without_fluke_costs(shown)
        note = _key(info, solved, costly)
    for name in names:
        if name in shown and shown[name].notna().any():
            columns[HEADINGS[name]] = shown[name].to_numpy(float)
    if len(shown) < len(rows):
        left_out = counted(len(rows) - len(shown), "other setting")
        note = f"Only each optimizer's best {each}: the summary also has {left_out}. {note}"
    title = (
        f"{function}: {counted(len(rows), 'setting')}, {info.starts_text}, "
        f"{counted(record.steps, 'step')}"
    )
    return Table(title, pd.DataFrame(columns), note, tuple(HEADINGS[name] for name in _RATES))


def _key(function: FunctionInfo, solved: bool, costly: bool) -> str:
    order = "Ranked by p90 gap, since no setting solves the function."
    if solved and costly:
        order = (
            "Ranked by success, then evaluations: the median that successful runs take to settle. "
            "All get the same steps, so a step of several evaluations has more to succeed with."
        )
    elif solved:
        order = "Ranked by success, then steps: the median step at which successful runs settle."
    return (
        f"{order} Tail gap: the median height above the {target_name(function)} over the last 5% "
        "of steps; 90% of runs are within the p90 gap. Distance: the median at the last step. "
        "Diverged runs count as inf."
    )
