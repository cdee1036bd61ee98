"""Success and tail gap against one swept parameter."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..record import FunctionInfo, Record
from ..stats.labels import rows_of, setting_label
from ..stats.selection import pick_function
from .picture import Drawing
from .quantities import floats, measure_scale, measures, quantity_name
from .scales import Scale
from .settings import along, over_other_axes, set_parameter_axis, sweeping
from .sheet import grid, label_axes, open_sheet
from .styles import Style, optimizer_styles, sample_line
from .target import AxesLike, Target, WidthLike, panel_limit, target

MOST_POINTS = 600
MOST_MARKERS = 40
MOST_BANDS = 6  # more overlap into mud


def plot_sweep(
    record: Record,
    *,
    function: str | None = None,
    optimizer: str | None = None,
    parameter: str | None = None,
    ax: AxesLike = None,
    width: WidthLike = None,
) -> Figure:
    """Draw success and tail gap against a swept parameter, with baselines as level lines.

    Where nothing succeeds, the panels are tail gap and distance. One Axes gets the first.
    """
    return draw_sweep(
        record, pick_function(record, function), parameter, optimizer, target(ax, width)
    ).figure


def draw_sweep(
    record: Record,
    function: FunctionInfo,
    parameter: str | None = None,
    optimizer: str | None = None,
    ax: Target = None,
) -> Drawing:
    parameter, optimizers = sweeping(record, optimizer, parameter)
    styles = optimizer_styles(record)
    curves: list[tuple[pd.DataFrame, Style]] = []
    for each in optimizers:
        rows = along(rows_of(record, function.name, each.name), each, parameter, MOST_POINTS)
        marker = {"marker": "o" if len(rows) <= MOST_MARKERS else "", "markersize": 3}
        label = over_other_axes(each, [parameter])
        curves.append((rows, styles[each.name] | marker | {"label": label}))
    levels: list[tuple[pd.DataFrame, Style]] = []
    for each in record.optimizers.values():
        if not each.swept:
            rows = rows_of(record, function.name, each.name)
            label = setting_label(each, rows.iloc[0])
            levels.append((rows, styles[each.name] | {"linewidth": 1.1, "label": label}))
    shown = pd.concat([rows for rows, _ in curves + levels])
    panels = measures(function, shown, panel_limit(ax, 2))
    legend: list[Artist] = [sample_line(style, style["label"]) for _, style in curves + levels]
    layout = grid(ax, len(panels), len(panels), (3.6, 2.7), headroom=0.2)
    sheet = open_sheet(ax, layout, f"{function.name}: the effect of {parameter}", legend)
    banded = len(curves) <= MOST_BANDS and function.start_count > 1
    for axes, measure in zip(sheet.axes, panels, strict=True):
        ranged = pd.concat([rows for rows, _ in curves]) if banded else shown.iloc[:0]
        scale = measure_scale(function, measure, shown, ranged)
        set_parameter_axis(axes, optimizers, parameter)
        scale.apply(axes.yaxis)
        for rows, style in levels:
            axes.axhline(scale.clip(floats(rows, measure.column))[0], **style)
        for rows, style in curves:
            x = floats(rows, parameter)
            axes.plot(x, scale.clip(floats(rows, measure.column)), zorder=3, **style)
            if banded and measure.band:
                draw_band(
                    axes, x, [floats(rows, end) for end in measure.band], scale, style["color"]
                )
        note = f"band: {measure.band_name}" if banded and measure.band else ""
        label_axes(axes, parameter, quantity_name(function, measure.column), note, ruled=True)
    return Drawing(sheet.figure)


def draw_band(axes: Axes, x: np.ndarray, ends: Any, scale: Scale, colour: Any) -> None:
    low, high = (scale.clip(end) for end in ends)
    axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
