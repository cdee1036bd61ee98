"""Convergence curves: the median gap over the starts, with bands, against steps or evaluations."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..record import Floats, FunctionInfo, Record
from ..stats.curves import curves
from ..stats.labels import rows_of, standing
from ..stats.selection import Settings, pick_function
from ..text.tables import format_rate
from .comparison import NARROW_ROWS, setting_labels
from .lettering import fold
from .picture import Drawing
from .quantities import quantity_name, quantity_scale
from .scales import Scale
from .sheet import grid, label_axes, open_sheet
from .styles import sample_line, setting_styles
from .sweeps import MOST_BANDS, draw_band
from .target import AxesLike, Target, WidthLike, is_narrow, target

_BANDS = {"25–75%": ("q25", "q75"), "10–90%": ("q10", "q90")}  # noqa: RUF001
_MOST_WITH_BOTH_BANDS = 3
_HIGHEST_RISE = 100  # over the start: runs on their way to diverging must not flatten the rest


def plot_curves(
    record: Record,
    *,
    function: str | None = None,
    optimizer: str | None = None,
    setting: Settings = None,
    sample: int | None = None,
    against: str | None = None,
    log_x: bool = True,
    ax: AxesLike = None,
    width: WidthLike = None,
) -> Figure:
    """Draw ``curves``, ``against`` "step" or "evaluations" (the default if they differ)."""
    if against not in (None, "step", "evaluations"):
        raise ValueError(f'against= takes "step" or "evaluations", not {against!r}')
    info, place = pick_function(record, function), target(ax, width)
    table = curves(record, info.name, optimizer, setting, sample)
    return draw_curves(record, info, table, against, log_x, place).figure


def draw_curves(
    record: Record,
    function: FunctionInfo,
    table: pd.DataFrame | None = None,
    against: str | None = None,
    log_x: bool = True,
    ax: Target = None,
) -> Drawing:
    table = curves(record, function.name) if table is None else table
    against = against or ("step" if table["step"].equals(table["evaluations"]) else "evaluations")
    groups = list(table.groupby(["optimizer", "setting"], observed=True, sort=False))
    rows = pd.concat(rows_of(record, function.name, name).iloc[[at]] for (name, at), _ in groups)
    title = f"{function.name}: convergence"
    if is_narrow(ax) and len(groups) > NARROW_ROWS:
        title += f" of the best {NARROW_ROWS} of {len(groups)}"
        best = np.sort(np.argsort(standing(rows), kind="stable")[:NARROW_ROWS])
        groups, rows = [groups[at] for at in best], rows.iloc[best]
        table = pd.concat(curve for _, curve in groups)
    runs = int(table["runs"].iloc[0])
    count = (runs > 1) * ((len(groups) <= MOST_BANDS) + (len(groups) <= _MOST_WITH_BOTH_BANDS))
    bands = dict(list(_BANDS.items())[:count])
    styles = [
        style | {"label": label + f" ({format_rate(lost)} diverge)" * (lost > 0)}
        for style, label, lost in zip(
            setting_styles(record, rows),
            setting_labels(record, rows),
            rows["diverged_rate"],
            strict=True,
        )
    ]
    size = (6.0, 3.3)
    width = grid(ax, 1, 1, size).panels[0][2]
    note = fold(_note(function, runs, list(bands)), width + 0.3)
    layout = grid(ax, 1, 1, size, headroom=0.2 + 0.14 * note.count("\n"), least=(1.6, 1.9))
    legend = [sample_line(style, style["label"]) for style in styles]
    sheet = open_sheet(ax, layout, title, legend)
    (axes,) = sheet.axes
    columns = ["median", *(end for ends in bands.values() for end in ends)]
    scale = _height_scale(function, table[columns].to_numpy(), table["step"].to_numpy() == 0)
    scale.apply(axes.yaxis)
    last = max(table[against].max(), 1)
    log_x = log_x and last >= 20
    Scale(int(log_x), last, log_x).apply(axes.xaxis)
    for (_, curve), style in zip(groups, styles, strict=True):
        curve = curve[curve[against] > 0] if log_x else curve
        x = curve[against].to_numpy()
        axes.plot(x, scale.clip(curve["median"]), zorder=3, **style)
        for ends in bands.values():
            draw_band(axes, x, [curve[end] for end in ends], scale, style["color"])
    name = quantity_name(function, "value" if function.minimum is None else "gap")
    label_axes(axes, against, name, note, ruled=True)
    return Drawing(sheet.figure)


def _note(function: FunctionInfo, runs: int, bands: list[str]) -> str:
    if function.start_count == 1:
        return "one run"
    sampled = f"a sample of {runs:,} of " * (runs < function.start_count)
    shading = f"; band{'s' * (len(bands) > 1)}: {', '.join(bands)}" * bool(bands)
    return f"median of {sampled}{function.starts_text}{shading}"


def _height_scale(function: FunctionInfo, heights: Floats, at_start: np.ndarray) -> Scale:
    finite, starts = heights[np.isfinite(heights)], heights[at_start]
    top = starts[np.isfinite(starts)].max(initial=-np.inf)
    # A loss is read on a log scale, like a gap.
    log = function.minimum is not None or (function.ranked and bool((finite > 0).all()))
    ceiling = top * _HIGHEST_RISE if log else 2 * top - finite.min(initial=top)
    shown = np.where(np.isfinite(heights), np.minimum(heights, ceiling), heights)
    shown = shown if ceiling > top else heights
    scale = quantity_scale(function, "gap" if log else "value", shown)
    return replace(scale, over=bool((finite > scale.high).any()))
