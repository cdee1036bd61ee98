"""Paths over a function's contours, beside their gap and distance against the step."""

from dataclasses import dataclass, replace

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..record import Box, Contours, Floats, FunctionInfo, Record
from ..stats.basins import optimum_word
from ..stats.selection import Settings, pick_function
from . import styles
from .picture import Drawing
from .quantities import quantity_name, quantity_scale
from .scales import Cells, Scale
from .sheet import BOTTOM, LEFT, ColourBar, Layout, label_axes, open_sheet, panel_room
from .starts import minimum_marks
from .target import AxesLike, Target, Width, WidthLike, panel_limit, target
from .tracks import Track, read_tracks, visible_points

LEVELS = 14
# Pale throughout, so that every optimizer's line shows on it.
TERRAIN = LinearSegmentedColormap.from_list("terrain", ["#ffffff", "#c6d0da"], LEVELS)
MAP_SIZE, CURVE_WIDTH, LOW_CURVE = 4.0, 3.3, 1.05  # inches
START_MARK: styles.Style = styles.POINT_MARK | {"marker": "s"}


@dataclass(frozen=True)
class Stroke:
    """A drawn line, the mark at its end, and the step of each of its points."""

    line: Line2D
    end: Line2D
    steps: Floats


def plot_paths(
    record: Record,
    *,
    function: str | None = None,
    optimizer: str | None = None,
    setting: Settings = None,
    ax: AxesLike = None,
    width: WidthLike = None,
) -> Figure:
    """Draw the recorded paths. Up to three Axes take the map, the gap and the distance."""
    return draw_paths(
        record, pick_function(record, function), optimizer, setting, target(ax, width)
    )[0].figure


def draw_paths(
    record: Record,
    function: FunctionInfo,
    optimizer: str | None = None,
    setting: Settings = None,
    ax: Target = None,
) -> tuple[Drawing, list[Stroke]]:
    contours, flat = record.contours.get(function.name), len(function.variables) == 1
    plane = contours.plane if contours else (0, 1)
    names = function.variables[plane[0]], "value" if flat else function.variables[plane[1]]
    tracks = read_tracks(record, function, names, optimizer, setting)
    view = _view(function, contours, plane, tracks)
    marks = _marks(function, plane, view)
    curves = ["value"] if function.minimum is None else ["gap", "distance"][: 1 + function.isolated]
    curves = curves[: panel_limit(ax, 3) - 1]
    bar = None if flat or contours is None else terrain_bar(function, contours)

    lines = {track.style["label"]: track.style for track in tracks}
    lines |= {"start": START_MARK} | {style["label"]: style for _, _, style in marks}
    if any(track.diverged for track in tracks):
        lines["leaves, diverging"] = styles.EXIT_MARK | {"color": "#555555"}
    legend: list[Artist] = [styles.sample_line(style, label) for label, style in lines.items()]
    layout = _layout(ax, len(curves), bar is not None)
    sheet = open_sheet(ax, layout, f"{function.name}: paths", legend, bar)

    axes = sheet.axes[0]
    if contours and bar:
        heights = np.ma.masked_invalid(bar.scale.share(terrain_heights(function, contours)))
        levels = np.linspace(-1e-9, 1 + 1e-9, LEVELS + 1)
        filled = axes.contourf(contours.x, contours.y, heights, levels, cmap=TERRAIN)
        filled.set(edgecolor="#98a4b0", linewidth=0.25, antialiased=True)
    elif contours:
        axes.plot(contours.x, contours.values[0], color="#b4c0cc", linewidth=3)
    strokes = [_stroke(axes, track, visible_points(track, view)) for track in tracks]
    axes.plot(*np.array([track.points[0] for track in tracks]).T, **START_MARK)
    for x, y, style in marks:
        axes.plot(x, y, **style)
    axes.set(xlim=view[0], ylim=view[1])
    note = "paths projected on a slice" * (len(function.variables) > 2)
    label_axes(axes, names[0], names[1], note)
    for axes, column in zip(sheet.axes[1:], curves, strict=True):
        strokes += _draw_curves(axes, function, tracks, column, record.steps)
    return Drawing(sheet.figure), strokes


def _layout(ax: Target, curves: int, has_bar: bool) -> Layout:
    """The map beside its curves, or in a narrow figure above them."""
    gap, side, across = 1.85 if has_bar else 1.0, MAP_SIZE, CURVE_WIDTH
    if isinstance(ax, Width):
        room = panel_room(ax, LEFT)
        if ax.narrow:
            lows = BOTTOM + (LOW_CURVE + BOTTOM) * np.arange(curves + 1)
            below = [(LEFT, low, room, LOW_CURVE) for low in lows[-2::-1]]
            return Layout([(LEFT, lows[-1], room, room), *below], headroom=0.2)
        side = (room - gap) * MAP_SIZE / (MAP_SIZE + CURVE_WIDTH)
        across = room - gap - side
    height = (side + BOTTOM) / max(curves, 1) - BOTTOM
    lows = BOTTOM + (height + BOTTOM) * np.arange(curves)
    beside = [(LEFT + side + gap, low, across, height) for low in lows[::-1]]
    return Layout([(LEFT, BOTTOM, side, side), *beside], headroom=0.2, bar_beside=0)


def _view(
    function: FunctionInfo, contours: Contours | None, plane: tuple[int, int], tracks: list[Track]
) -> Box:
    """The region of the contours; without them, the box and all that stays finite."""
    kept = np.vstack([track.points[: 1 if track.diverged else None] for track in tracks])
    flat, view = len(function.variables) == 1, []
    for side in range(2):
        if flat and side:
            known = contours.values[0] if contours else function.minima_values
            scale = Scale.of(
                np.concatenate([_below_walls(known, kept[:, 1]), kept[:, 1]]), log=False
            )
            view.append((scale.at(-0.05), scale.at(1.05)))
            continue
        if contours:
            reach = (contours.x, contours.y)[side]
        else:
            reach = np.concatenate([function.box[plane[side]], kept[:, side]])
        scale = Scale.of(reach, log=False)
        view.append((scale.low, scale.high))
    return tuple(view)


def _below_walls(curve: Floats, visited: Floats) -> Floats:
    """A 1-D function's values, without those so far above the paths as to flatten them."""
    lowest = curve[np.isfinite(curve)].min(initial=np.inf)
    highest = visited[np.isfinite(visited)].max(initial=-np.inf)
    return curve[curve <= 2 * highest - lowest] if highest > lowest else curve


def _marks(
    function: FunctionInfo, plane: tuple[int, int], view: Box
) -> list[tuple[Floats, Floats, styles.Style]]:
    if len(function.variables) > 1:
        x, y = (Cells("", np.empty(0), "linear", edges) for edges in view)
        return minimum_marks(function, plane, (x, y))
    if not function.global_count:
        return []
    best = slice(function.global_count)
    style = styles.OPTIMUM_MARK | {"label": optimum_word(function)}
    return [(function.minima[best, 0], function.minima_values[best], style)]


def terrain_heights(function: FunctionInfo, contours: Contours) -> Floats:
    return contours.values - (function.minimum or 0.0)


def terrain_bar(function: FunctionInfo, contours: Contours) -> ColourBar:
    """The gap on a log scale; with no minimum to measure from, the value on a linear one."""
    bounded = function.minimum is not None
    scale = Scale.of(terrain_heights(function, contours), log=bounded, trim=0.001)
    return ColourBar(scale, TERRAIN, quantity_name(function, "gap" if bounded else "value"))


def _stroke(axes: Axes, track: Track, points: Floats) -> Stroke:
    (line,) = axes.plot(*points.T, zorder=3, **track.style)
    mark = styles.EXIT_MARK if track.diverged else {"marker": "o", "markersize": 3.5, "zorder": 4}
    (end,) = axes.plot(*points[-1:].T, color=track.style["color"], **mark)
    return Stroke(line, end, track.columns["step"][: len(points)])


def _draw_curves(
    axes: Axes, function: FunctionInfo, tracks: list[Track], column: str, steps: int
) -> list[Stroke]:
    # A diverging run would stretch the scale over hundreds of decades, so only its start counts.
    counted = [track.columns[column][: 1 if track.diverged else None] for track in tracks]
    scale = quantity_scale(function, column, np.concatenate(counted))
    if scale.log and any(track.diverged for track in tracks):
        scale = replace(scale, infinite=True)
    Scale(0, max(steps, 1), log=False).apply(axes.xaxis)
    scale.apply(axes.yaxis)
    strokes = []
    for track in tracks:
        values = track.columns[column].copy()
        if track.diverged:
            within = np.flatnonzero((values <= scale.high) & (scale.log | (values >= scale.low)))
            values = values[: within[-1] + 2 if len(within) else 1]
            # Gaps and distances leave for infinity; a value leaves by the top or the bottom.
            leaving = scale.low if values[-1] < scale.low else scale.high
            values[-1] = np.inf if scale.log else leaving
        points = np.column_stack([track.columns["step"][: len(values)], scale.clip(values)])
        strokes.append(_stroke(axes, track, points))
    label_axes(axes, "step", quantity_name(function, column), ruled=True)
    return strokes
