"""What tuning gained, and how much each parameter matters."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..record import Record
from ..stats.labels import safe_stem
from ..stats.tuned import STILL, TUNED, Tuned, deciding, interval_of, is_rate
from ..text.tuning import column_words, ranked_ranges
from .comparison import name_rows, row_layout
from .lettering import fit
from .picture import Drawing, Picture
from .quantities import quantity_scale
from .scales import RATE, Scale, number, set_ticks, tick_values
from .sheet import LEFT, grid, label_axes, open_sheet
from .styles import Style, optimizer_styles, sample_line, swatch
from .target import AxesLike, Target, Width, WidthLike, is_narrow, panel_limit, target

MOST_PANELS = 20
_GREY, _GOOD = "#666666", "#d9f0d3"
_DOT: Style = {"linestyle": "", "marker": "o", "markersize": 5, "zorder": 4}
_HOLLOW: Style = _DOT | {"markerfacecolor": "white", "zorder": 3}
_RING: Style = _HOLLOW | {"markersize": 7}  # shows around a dot in the same place
_LEVEL: Style = {"color": _GREY, "linestyle": ":", "linewidth": 1.1}


def tuning_pictures(tuned: Tuned, record: Record) -> list[Picture]:
    if tuned.recommended.empty:
        return []
    stem, searched = safe_stem(tuned.function), len(ranked_ranges(tuned))
    cut = f" Only the best optimizers fit: {MOST_PANELS} of {searched} panels."
    gains = Picture(
        f"{stem}-gains",
        tuned.function,
        "What tuning gains",
        "Each optimizer's winner and its default, on the same fresh starts.",
        partial(draw_gains, tuned, record),
    )
    profiles = Picture(
        f"{stem}-sensitivity",
        tuned.function,
        "Sensitivity",
        "One parameter moves while the others keep their best values."
        + cut * (searched > MOST_PANELS),
        partial(draw_sensitivity, tuned, record),
    )
    return [gains, profiles] if searched else [gains]


def plot_gains(
    tuned: Tuned, record: Record, *, ax: AxesLike = None, width: WidthLike = None
) -> Figure:
    return draw_gains(tuned, record, target(ax, width)).figure


def plot_sensitivity(
    tuned: Tuned, record: Record, *, ax: AxesLike = None, width: WidthLike = None
) -> Figure:
    return draw_sensitivity(tuned, record, target(ax, width)).figure


def _values(rows: Any, column: str) -> Any:
    """With no success there are no steps, which is drawn as infinitely many."""
    return np.nan_to_num(rows[column].to_numpy(float), nan=np.inf, posinf=np.inf)


def _scale(tuned: Tuned, record: Record, column: str, values: Any) -> Scale:
    info = record.functions[tuned.function]
    return RATE if is_rate(column) else quantity_scale(info, column, values)


def draw_gains(tuned: Tuned, record: Record, ax: Target = None) -> Drawing:
    winners, still = tuned.of_kind(TUNED), tuned.of_kind(STILL)
    defaults = tuned.defaults.loc[winners["optimizer"]]
    info = record.functions[tuned.function]
    distance = ["median_distance"] * info.isolated
    columns = list(dict.fromkeys([*tuned.columns, f"median_{info.tail}", *distance]))
    columns = columns[: min(3, panel_limit(ax, 3))]
    labels, layout = row_layout(ax, list(winners["optimizer"]), len(columns), 2.3)
    legend = [
        sample_line(_DOT | {"color": _GREY, "linestyle": "-"}, "tuned, with its 95% interval"),
        sample_line(_HOLLOW | {"color": _GREY}, "default"),
        sample_line(_LEVEL, "not moving"),
    ]
    sheet = open_sheet(ax, layout, f"{tuned.function}: what tuning gains", legend)
    styles = optimizer_styles(record)
    for axes, column in zip(sheet.axes, columns, strict=True):
        series = [_values(winners, name) for name in (column, *interval_of(column))]
        series.append(_values(defaults, column))
        level = _values(still, column)
        scale = _scale(tuned, record, column, np.concatenate([*series, level]))
        scale.apply(axes.xaxis, most=4)
        axes.axvline(scale.clip(level)[0], **_LEVEL)
        for place, name in enumerate(winners["optimizer"]):
            best, low, high, default = (scale.clip(values[place]) for values in series)
            colour = styles[name]["color"]
            axes.plot([low, high], [place, place], color=colour, linewidth=1.4)
            axes.plot([best], [place], color=colour, **_DOT)
            axes.plot([default], [place], color=colour, **_RING)
        name_rows(axes, labels, sheet.axes[0])
        label_axes(axes, column_words(column), ruled=True)
    return Drawing(sheet.figure)


def _warp(scale: str, values: Any) -> Any:
    if scale == "linear":
        return np.asarray(values)
    return np.log10(values) if scale == "log" else -np.log10(1 - np.asarray(values))


def _parameter_axis(axes: Axes, searched: Any, tight: bool) -> None:
    low, high, scale = searched.low, searched.high, searched.scale
    ticks = tick_values(low, high, scale == "log", 4)
    if scale == "complement":
        ticks = 1 - tick_values(1 - high, 1 - low, True, 4)
    first, last = _warp(scale, [low, high])
    if tight:  # no room for a label like 0.999999
        ticks = np.array([tick for tick in ticks if len(number(tick)) <= 6] or ticks[:1])
    set_ticks(axes.xaxis, _warp(scale, ticks), map(number, ticks))
    axes.set_xlim(first - 0.03 * (last - first), last + 0.03 * (last - first))


def draw_sensitivity(tuned: Tuned, record: Record, ax: Target = None) -> Drawing:
    """Where a winner all but always succeeds, expected running time shows its speed as well."""
    ranges = ranked_ranges(tuned).head(panel_limit(ax, MOST_PANELS))
    if ranges.empty:
        raise ValueError(f"no searched optimizer is recommended on {tuned.function}")
    winners = tuned.of_kind(TUNED).set_index("optimizer")
    shown = {}
    for name in ranges["optimizer"]:
        first = deciding(winners.loc[name], tuned.by)[0]
        sure = winners.loc[name, "success_rate"] >= 0.99 and not tuned.by
        shown[name] = "ert" if sure else first
    layout = grid(
        ax,
        len(ranges),
        min(len(ranges), 4 if len(ranges) > 9 else 3),
        (2.1, 1.0 if is_narrow(ax) else 1.5),
        (LEFT, 0.5),
        headroom=0.2,
        least=(1.3, 1.0),
    )
    legend = [sample_line(_DOT | {"color": _GREY}, "best"), swatch(_GOOD, "about as well")]
    sheet = open_sheet(ax, layout, f"{tuned.function}: sensitivity of each winner", legend)
    styles, profiles = optimizer_styles(record), tuned.profiles
    for axes, searched in zip(sheet.axes, ranges.itertuples(), strict=True):
        name, column = searched.optimizer, shown[searched.optimizer]
        own = profiles[
            (profiles["optimizer"] == name) & (profiles["parameter"] == searched.parameter)
        ]
        alike = profiles[profiles["optimizer"].map(shown.get) == column]
        scale = _scale(tuned, record, column, _values(alike, column))
        scale.apply(axes.yaxis, most=4)
        x, y = _warp(searched.scale, own["value"].to_numpy()), scale.clip(_values(own, column))
        good = _warp(searched.scale, [searched.good_low, searched.good_high])
        axes.axvspan(*good, color=_GOOD, zorder=0)
        axes.plot(x, y, **styles[name])
        best = own["value"].to_numpy() == searched.best
        axes.plot(x[best], y[best], color=styles[name]["color"], **_DOT)
        _parameter_axis(axes, searched, isinstance(ax, Width))
        quantity = "ERT, in evaluations" if column == "ert" else column_words(column)
        label_axes(axes, searched.parameter, quantity, fit(name, 2.1), ruled=True)
    return Drawing(sheet.figure)
