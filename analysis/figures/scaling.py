"""The outcome against a constant, a dimension or a batch size that a study lists."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ..record import FunctionInfo, Record
from ..stats.labels import rows_of, safe_stem, standing
from ..stats.selection import plain_name
from ..text.tables import without_fluke_costs
from .picture import Drawing, Picture
from .quantities import SUCCESS, Measure, floats, measure_scale, measures, quantity_name
from .scales import HUGE, Scale
from .sheet import grid, label_axes, open_sheet
from .styles import Style, optimizer_styles, sample_line
from .sweeps import MOST_BANDS, draw_band
from .target import AxesLike, Target, WidthLike, panel_limit, target

_MOST_PICTURES, _MOST_TICKS = 12, 6
_WORDS = {"dim": "dimension", "batch": "batch size"}
# By title and listed key: functions that differ in that key alone, as it rises.
Series = dict[tuple[str, str], list[FunctionInfo]]


def plot_scaling(
    record: Record,
    *,
    function: str | None = None,
    against: str | None = None,
    ax: AxesLike = None,
    width: WidthLike = None,
) -> Figure:
    """Draw each optimizer's best setting against a listed value, such as ``"condition"``.

    With two lists, ``function`` also gives the value that is held: ``"quadratic dim=10"``.
    """
    series = _series(record)
    if not series:
        raise ValueError('the study lists no values of a function; add some, as in dim="2,10"')
    found = [
        (title, key)
        for (title, key), functions in series.items()
        if plain_name(against or key) == plain_name(key)
        and plain_name(function or title) in map(plain_name, (title, functions[0].family or ""))
    ]
    if len(found) != 1:
        choices = "; ".join(f"function={title!r}, against={key!r}" for title, key in series)
        raise ValueError(f"choose one of: {choices}")
    return _draw(record, *found[0], series[found[0]], target(ax, width)).figure


def scaling_pictures(record: Record) -> list[Picture]:
    pictures = []
    for (title, key), functions in list(_series(record).items())[:_MOST_PICTURES]:
        words = _WORDS.get(key, key)
        caption = (
            f"Each optimizer's best setting at each {words}, which need not be the same one. "
            "∞ means that half or more of the runs diverged or left the domain."
        )
        draw = partial(_draw, record, title, key, functions)
        stem = f"scaling-{safe_stem(f'{title}-{key}')}"
        pictures.append(
            Picture(stem, None, f"{title}: the effect of {words}", caption, draw, kind="scaling")
        )
    return pictures


def _series(record: Record) -> Series:
    series: Series = {}
    for info in record.functions.values():
        for key in info.listed:
            held = (f"{name}={value:.12g}" for name, value in info.listed.items() if name != key)
            series.setdefault((" ".join([info.family or "", *held]), key), []).append(info)
    return {
        (title, key): sorted(functions, key=lambda info: info.listed[key])
        for (title, key), functions in series.items()
        if len(functions) > 1
    }


def _best_rows(record: Record, functions: Sequence[FunctionInfo], optimizer: str) -> pd.DataFrame:
    blocks = (rows_of(record, info.name, optimizer) for info in functions)
    return without_fluke_costs(pd.concat(rows.iloc[[standing(rows).argmin()]] for rows in blocks))


def _draw(
    record: Record, title: str, key: str, functions: Sequence[FunctionInfo], ax: Target = None
) -> Drawing:
    best = {name: _best_rows(record, functions, name) for name in record.optimizers}
    shown, words = pd.concat(best.values()), _WORDS.get(key, key)
    # Every function has values, though only some may have gaps.
    judged = min(functions, key=lambda info: (info.minimum is not None, info.isolated))
    if judged.minimum is None and any(info.minimum is not None for info in functions):
        panels = [Measure("diverged_rate")]
    else:
        panels = measures(judged, shown, 2)
    if SUCCESS in panels:
        costly = (
            (shown["evaluations_per_step"] != 1).any() if "evaluations_per_step" in shown else 0
        )
        panels.insert(1, Measure("median_evaluations" if costly else "median_steps"))
    panels = panels[: panel_limit(ax, 3)]
    styles = optimizer_styles(record)
    lines = {name: styles[name] | {"marker": "o", "markersize": 3.5} for name in best}
    legend: list[Artist] = [sample_line(style, name) for name, style in lines.items()]
    layout = grid(ax, len(panels), len(panels), (3.0, 2.6), headroom=0.2)
    sheet = open_sheet(ax, layout, f"{title}: the effect of {words}", legend)
    x = np.array([info.listed[key] for info in functions])
    banded = len(best) <= MOST_BANDS and judged.start_count > 1
    for axes, measure in zip(sheet.axes, panels, strict=True):
        scale = measure_scale(judged, measure, shown, shown if banded else shown.iloc[:0])
        Scale.of(x, bool(0 < x[0] <= x[-1] / 8), floor=1 / HUGE).apply(axes.xaxis)
        if len(x) <= _MOST_TICKS and axes.get_xscale() == "log" and (x[1:] >= 2 * x[:-1]).all():
            axes.set_xticks(x, [f"{value:.6g}" for value in x])
            axes.xaxis.set_minor_locator(NullLocator())
        scale.apply(axes.yaxis)
        for name, rows in best.items():
            style: Style = lines[name] | {"label": name, "zorder": 3}
            axes.plot(x, scale.clip(floats(rows, measure.column)), **style)
            if banded and measure.band:
                ends = [floats(rows, end) for end in measure.band]
                draw_band(axes, x, ends, scale, style["color"])
        note = f"band: {measure.band_name}" if banded and measure.band else ""
        label_axes(axes, words, quantity_name(judged, measure.column), note, ruled=True)
    return Drawing(sheet.figure)
