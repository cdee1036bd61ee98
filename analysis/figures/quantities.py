"""What the columns are called in a figure, and the scale that suits each."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..columns import SUMMARY_COLUMNS, columns_with
from ..record import FunctionInfo
from ..stats.basins import optimum_word
from ..stats.summary import FLUKE_RATE
from .scales import NEGLIGIBLE, RATE, Scale

_NAMES = {"settled": "steps to converge"}
_NAMES |= {name: column.words for name, column in SUMMARY_COLUMNS.items() if column.words}

_LOSS_RISE = 3


def quantity_name(function: FunctionInfo, column: str) -> str:
    name = _NAMES.get(column, column.replace("_", " "))
    name = name.replace("value", "training loss") if function.training else name
    if column.endswith("distance") or (column.endswith("gap") and function.best_found):
        return f"{name} to {optimum_word(function)}"
    return name


def quantity_scale(
    function: FunctionInfo, column: str, values: ArrayLike, colour: bool = False
) -> Scale:
    """A colour scale has few levels to spend, so it gives none to outliers or to tiny errors."""
    if column.endswith("_rate"):
        return RATE
    trim = 0.005 if colour else 0.0
    if column.endswith(("value", "loss")):
        if function.training:
            return _loss_scale(values, trim)
        linear = Scale.of(values, log=False, trim=trim)
        decades = 0 < 100 * linear.low < linear.high  # as of a loss
        # A value may diverge downwards.
        return replace(Scale.of(values, log=decades, trim=trim), infinity="div.")
    if column in ("settled", *columns_with(of_successes=True)):
        scale = Scale.of(values, log=True, floor=1.0, trim=trim)
        # A few steps in thousands are no difference, and must not span the whole scale.
        return replace(scale, low=min(scale.low, max(1.0, scale.high / 2)))
    floor = NEGLIGIBLE
    if colour:
        floor = max(floor, function.tol * (1e-4 if column.endswith("distance") else 1e-10))
    return Scale.of(values, log=True, floor=floor, trim=trim)


def _loss_scale(values: ArrayLike, trim: float) -> Scale:
    """Runs that are blowing up would leave no room for the differences that matter."""
    losses = np.asarray(values, float)
    finite = losses[np.isfinite(losses)]
    if not len(finite) or finite.min() <= 0:
        return replace(Scale.of(losses, log=False, trim=trim), infinity="div.")
    ceiling = _LOSS_RISE * np.median(finite)
    shown = np.where(np.isfinite(losses), np.minimum(losses, ceiling), losses)
    scale = Scale.of(shown, log=bool(finite.max() > _LOSS_RISE * finite.min()), trim=trim)
    return replace(scale, infinity="div.", over=bool(finite.max() > ceiling))


def error_column(function: FunctionInfo) -> str:
    """The summary column that says how far short a setting falls."""
    return f"median_{function.tail}" if function.ranked else "median_value"


def solves(rows: pd.DataFrame) -> Any:
    """Which summary rows succeed more often than by a fluke."""
    return rows["success_low"].to_numpy() >= FLUKE_RATE


def success_criterion(function: FunctionInfo) -> str:
    return f"{quantity_name(function, function.success)} within {function.tol:.3g}"


def check_column(function: FunctionInfo, column: str, choices: tuple[str, ...]) -> None:
    if column not in choices:
        raise ValueError(f"cannot draw {column!r} for {function.name}; use {', '.join(choices)}")


def need_minimum(function: FunctionInfo, what: str) -> None:
    if function.minimum is None:
        raise ValueError(f"{function.name} has no known minimum, so it has no {what}")


def floats(rows: pd.DataFrame, column: str) -> Any:
    """A summary column. A missing value is one that diverged."""
    values = rows[column].to_numpy(float)
    return np.where(np.isnan(values), np.inf, values) if column == "median_value" else values


@dataclass(frozen=True)
class Measure:
    """A summary column, and the two that bound the band or the whisker around it."""

    column: str
    band: tuple[str, ...] = ()
    band_name: str = ""


SUCCESS = Measure("success_rate", ("success_low", "success_high"), "95% interval")
TAIL_GAP = Measure(
    "median_tail_gap", ("median_tail_gap", "p90_tail_gap"), "up to the 90th percentile"
)
TAIL_VALUE = Measure(
    "median_tail_value", ("median_tail_value", "p90_tail_value"), TAIL_GAP.band_name
)
VALIDATION_LOSS = Measure(
    "median_validation_loss", ("median_validation_loss", "p90_validation_loss"), TAIL_GAP.band_name
)


def measures(function: FunctionInfo, rows: pd.DataFrame, room: int) -> list[Measure]:
    """What to draw of these settings in ``room`` panels."""
    if function.tail == "validation_loss":
        return [VALIDATION_LOSS, TAIL_VALUE][:room]
    if function.minimum is None:
        return [
            TAIL_VALUE if function.ranked else Measure("median_value"),
            Measure("diverged_rate"),
        ][:room]
    if solves(rows).any():
        return [SUCCESS, TAIL_GAP][:room]
    return [TAIL_GAP, Measure("median_distance")][: min(room, 1 + function.isolated)]


def measure_scale(
    function: FunctionInfo, measure: Measure, rows: pd.DataFrame, banded: pd.DataFrame
) -> Scale:
    """A scale that holds the values of ``rows`` and the bands of ``banded``."""
    values = [floats(rows, measure.column), *(floats(banded, end) for end in measure.band)]
    return quantity_scale(function, measure.column, np.concatenate(values))
