"""Settings side by side: their ranking and their runtimes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..record import Floats, FunctionInfo, Record
from ..stats.labels import rows_of, setting_label, standing, step_costs
from ..stats.reading import stream_runs
from ..stats.selection import Settings, pick_function, pick_rows
from . import styles
from .lettering import fit, fold, width_of
from .picture import Drawing
from .quantities import (
    floats,
    measure_scale,
    measures,
    need_minimum,
    quantity_name,
    success_criterion,
)
from .scales import RATE, Scale, set_ticks
from .sheet import BOTTOM, Layout, grid, label_axes, open_sheet
from .target import AxesLike, Target, Width, WidthLike, is_narrow, panel_limit, target

MOST_ROWS, NARROW_ROWS = 24, 12
MOST_CURVES = 8  # unless there are more optimizers than this
CURVE_POINTS = 500
ROW_HEIGHT = 0.23  # inches


def setting_labels(record: Record, rows: pd.DataFrame) -> list[str]:
    return [
        setting_label(record.optimizers[row["optimizer"]], row) for row in rows.to_dict("records")
    ]


def row_layout(
    ax: Target, labels: list[str], panels: int, width: float, bar: bool = False
) -> tuple[list[str], Layout]:
    """Panels with a row for each label, and the labels cut to fit their margin."""
    if isinstance(ax, Width):
        labels = [fold(label, min(2.6, 0.37 * ax.inches)) for label in labels]
    else:
        labels = [fit(label, 2.6) for label in labels]
    lines = [label.split("\n") for label in labels]
    height = max(0.9, len(labels) * (ROW_HEIGHT if max(map(len, lines)) == 1 else 0.29))
    left = 0.2 + max(width_of(line) for label in lines for line in label)
    if isinstance(ax, Width):
        width = max(width, ax.inches)  # so that they only shrink, and keep their height
    shape = ax, panels, panels, (width, height), (0.45, BOTTOM), left
    return labels, grid(*shape, headroom=0.2, least=(1.3, height), bar=bar)


def row_limit(ax: Target) -> int:
    return NARROW_ROWS if is_narrow(ax) else MOST_ROWS


def name_rows(axes: Axes, labels: list[str], first: Axes | None = None) -> None:
    """A panel to the right of the ``first`` shares that one's labels."""
    if first is not None and axes.bbox.x0 > first.bbox.x0:
        labels = [""] * len(labels)
    set_ticks(axes.yaxis, range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def plot_ranking(
    record: Record,
    *,
    function: str | None = None,
    optimizer: str | None = None,
    setting: Settings = None,
    ax: AxesLike = None,
    width: WidthLike = None,
) -> Figure:
    """Draw the success rate and the tail gap of the featured settings, best first."""
    return draw_ranking(
        record, pick_function(record, function), optimizer, setting, target(ax, width)
    ).figure


def draw_ranking(
    record: Record,
    function: FunctionInfo,
    optimizer: str | None = None,
    setting: Settings = None,
    ax: Target = None,
) -> Drawing:
    rows = pick_rows(record, function, optimizer, setting, row_limit(ax))
    if function.ranked:
        rows = rows.iloc[np.argsort(standing(rows), kind="stable")]
    panels = measures(function, rows, panel_limit(ax, 2))
    labels, layout = row_layout(ax, setting_labels(record, rows), len(panels), 3.0)
    sheet = open_sheet(ax, layout, f"{function.name}: settings compared")
    lines = styles.optimizer_styles(record)
    colours, places = [lines[name]["color"] for name in rows["optimizer"]], np.arange(len(rows))
    for axes, measure in zip(sheet.axes, panels, strict=True):
        scale, note = measure_scale(function, measure, rows, rows), ""
        scale.apply(axes.xaxis, most=5)
        if measure.band and function.start_count > 1:
            low, high = (scale.clip(floats(rows, end)) for end in measure.band)
            axes.hlines(places, low, high, colors=colours, linewidth=1.2)
            note = f"line: {measure.band_name}"
        axes.scatter(scale.clip(floats(rows, measure.column)), places, s=20, c=colours, zorder=3)
        name_rows(axes, labels, sheet.axes[0])
        label_axes(axes, quantity_name(function, measure.column), title=note, ruled=True)
    return Drawing(sheet.figure)


def plot_runtimes(
    record: Record,
    *,
    function: str | None = None,
    optimizer: str | None = None,
    setting: Settings = None,
    ax: AxesLike = None,
    width: WidthLike = None,
) -> Figure:
    """Draw the share of all runs that have converged against the evaluations spent."""
    return draw_runtimes(
        record, pick_function(record, function), optimizer, setting, target(ax, width)
    ).figure


def draw_runtimes(
    record: Record,
    function: FunctionInfo,
    optimizer: str | None = None,
    setting: Settings = None,
    ax: Target = None,
) -> Drawing:
    need_minimum(function, "runtimes")
    limit = MOST_CURVES if optimizer else min(max(MOST_CURVES, len(record.optimizers)), MOST_ROWS)
    rows = pick_rows(record, function, optimizer, setting, limit)
    if not rows_of(record, function.name)["success_rate"].any():
        raise ValueError(f"no run converged on {function.name}, so there are no runtimes")
    costliest = step_costs(rows).max()
    unit = "steps" if costliest == 1 else "evaluations"
    steps = np.unique(np.geomspace(1, max(record.steps, 1) * costliest, CURVE_POINTS).round())
    shares = _solved_by(record, function, rows, steps)
    lines: list[styles.Style] = [
        style | {"label": label + " (none)" * (not share[-1])}
        for style, label, share in zip(
            styles.setting_styles(record, rows), setting_labels(record, rows), shares, strict=True
        )
    ]
    legend = [styles.sample_line(line, line["label"]) for line in lines]
    layout = grid(ax, 1, 1, (6.0, 3.1), headroom=0.2, least=(1.6, 1.9))
    sheet = open_sheet(ax, layout, f"{function.name}: runs solved within a budget", legend)
    (axes,) = sheet.axes
    # The curves begin just before the first success, not with decades of nothing.
    first = max(int(shares.any(axis=0).argmax()) - 1, 0)
    Scale.of([min(steps[first], steps[-1] / 10), steps[-1]], True, floor=1).apply(axes.xaxis, 8)
    RATE.apply(axes.yaxis)
    for share, line in zip(shares, lines, strict=True):
        axes.plot(steps, share, drawstyle="steps-post", **line)
    label_axes(axes, unit, "share of runs converged", success_criterion(function), ruled=True)
    return Drawing(sheet.figure)


def _solved_by(record: Record, function: FunctionInfo, rows: pd.DataFrame, steps: Floats) -> Floats:
    """``shares[row, k]``: the share of a setting's runs settled by ``steps[k]`` evaluations."""
    counts = np.zeros((len(rows), len(steps)))
    solving, costs = np.flatnonzero(rows["success_rate"]), step_costs(rows)
    for position, _, runs in stream_runs(record, function, rows.iloc[solving], ("settled",)):
        settled = runs["settled"][~np.isnan(runs["settled"])] * costs[solving[position]]
        counts[solving[position]] += np.bincount(steps.searchsorted(settled), minlength=len(steps))
    return counts.cumsum(axis=1) / function.start_count
