"""The share of the starts that ends at each minimum: by setting, or against a parameter."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from ..record import FunctionInfo, Record
from ..stats.basins import ELSEWHERE, ESCAPED, UNLISTED, Labels, basin_counts, basin_name
from ..stats.copies import independent_runs
from ..stats.labels import rows_of
from ..stats.selection import Settings, pick_function, pick_rows
from ..stats.summary import share_interval
from . import styles
from .comparison import name_rows, row_layout, row_limit, setting_labels
from .lettering import fit
from .picture import Drawing
from .quantities import floats, need_minimum
from .scales import RATE
from .settings import along, over_other_axes, set_parameter_axis, sweeping
from .sheet import BOTTOM, column_count, grid, label_axes, open_sheet
from .sweeps import draw_band
from .target import AxesLike, Target, WidthLike, panel_limit, target

MOST_PANELS = 6
MOST_VALUES = 33  # every one costs a pass over its runs
SHARE = "share of starts"


@dataclass(frozen=True)
class _End:
    """A place where runs end, and how many of each setting's runs do."""

    name: str
    colour: Any
    counts: Labels


def plot_basin_fractions(
    record: Record,
    *,
    function: str | None = None,
    optimizer: str | None = None,
    setting: Settings = None,
    parameter: str | None = None,
    ax: AxesLike = None,
    width: WidthLike = None,
) -> Figure:
    """Draw a stacked bar for each setting or, given a swept ``parameter``, curves against it."""
    info = pick_function(record, function)
    if parameter is None:
        return draw_fraction_bars(record, info, optimizer, setting, target(ax, width)).figure
    if setting is not None:
        raise ValueError("pass setting= or parameter=, not both")
    return draw_fraction_curves(record, info, parameter, optimizer, target(ax, width)).figure


def _ends(record: Record, function: FunctionInfo, rows: pd.DataFrame) -> list[_End]:
    """The ends that some run has. Minima beyond the palette are pooled, by kind."""
    need_minimum(function, "basins")
    counts = basin_counts(record, function, rows)
    reached = np.flatnonzero(counts[:, :UNLISTED].any(axis=0))
    named = reached if len(reached) <= len(styles.MINIMUM_COLOURS) else reached[:4]
    colours = styles.minimum_colours(len(function.minima))
    ends = [_End(basin_name(function, i), colours[i], counts[:, i]) for i in named]
    rest = reached[len(named) :]
    for kind, colour, pooled in (
        ("equally good", "#44479a", rest[rest < function.global_count]),
        ("local", "#b8a07e", rest[rest >= function.global_count]),
    ):
        ends.append(_End(f"{len(pooled)} more, {kind}", colour, counts[:, pooled].sum(axis=1)))
    for label, colour in (
        (UNLISTED, styles.OTHER_COLOUR),
        (ELSEWHERE, styles.OSCILLATING_COLOUR),
        (ESCAPED, styles.DIVERGED_COLOUR),
    ):
        ends.append(_End(basin_name(function, label), colour, counts[:, label]))
    return [end for end in ends if end.counts.any()]


def draw_fraction_bars(
    record: Record,
    function: FunctionInfo,
    optimizer: str | None = None,
    setting: Settings = None,
    ax: Target = None,
) -> Drawing:
    rows = pick_rows(record, function, optimizer, setting, row_limit(ax))
    ends, runs = _ends(record, function, rows), function.start_count
    worth = independent_runs(function, rows)
    labels, layout = row_layout(ax, setting_labels(record, rows), 1, 5.0)
    legend: list[Artist] = [styles.swatch(end.colour, end.name) for end in ends]
    sheet = open_sheet(ax, layout, f"{function.name}: basin fractions", legend)
    (axes,) = sheet.axes
    left, places = np.zeros(len(rows)), np.arange(len(rows))
    for index, end in enumerate(ends):
        right, some = left + end.counts / runs, end.counts > 0
        x = np.stack([left, right, right, left], axis=1)
        y = places[:, None] + np.array([-0.4, -0.4, 0.4, 0.4])
        bars = PolyCollection(list(np.dstack([x, y])), facecolors=[end.colour], label=end.name)
        axes.add_collection(bars)
        low, high = (left + bound for bound in share_interval(end.counts, runs, worth))
        # Staggered, so that the whiskers of thin neighbours stay apart.
        level = places + 0.18 * (index % 3 - 1)
        ink = "#999999" if end.name == basin_name(function, ESCAPED) else "black"
        axes.hlines(level[some], low[some], high[some], colors=ink, linewidth=0.8, zorder=3)
        left = right
    RATE.apply(axes.xaxis)
    axes.set_xlim(0, 1)
    name_rows(axes, labels)
    label_axes(axes, SHARE, title="lines: 95% intervals")
    return Drawing(sheet.figure)


def draw_fraction_curves(
    record: Record,
    function: FunctionInfo,
    parameter: str,
    optimizer: str | None = None,
    ax: Target = None,
) -> Drawing:
    parameter, optimizers = sweeping(record, optimizer, parameter)
    optimizers = optimizers[: panel_limit(ax, MOST_PANELS)]
    rows = pd.concat(
        along(rows_of(record, function.name, each.name), each, parameter, MOST_VALUES).sort_values(
            "setting"
        )
        for each in optimizers
    )
    ends, runs = _ends(record, function, rows), function.start_count
    lines = [{"color": end.colour, "marker": "o", "markersize": 2.5} for end in ends]
    legend = [styles.sample_line(line, end.name) for line, end in zip(lines, ends, strict=True)]
    columns = column_count(len(optimizers))
    size = (5.0, 3.0) if columns == 1 else (2.7, 2.0)
    layout = grid(ax, len(optimizers), columns, size, gap=(0.7, BOTTOM), headroom=0.22)
    sheet = open_sheet(ax, layout, f"{function.name}: basin fractions by {parameter}", legend)
    values = floats(rows, parameter)
    for axes, each in zip(sheet.axes, optimizers, strict=True):
        own = np.flatnonzero(rows["optimizer"] == each.name)
        own = own[np.argsort(values[own])]
        worth = independent_runs(function, rows.iloc[own])
        set_parameter_axis(axes, [each], parameter)
        RATE.apply(axes.yaxis)
        for end, line in zip(ends, lines, strict=True):
            axes.plot(values[own], end.counts[own] / runs, label=end.name, **line)
            draw_band(
                axes, values[own], share_interval(end.counts[own], runs, worth), RATE, end.colour
            )
        title = fit(over_other_axes(each, [parameter]), size[0])
        label_axes(axes, parameter, SHARE, title, ruled=True)
    return Drawing(sheet.figure)
