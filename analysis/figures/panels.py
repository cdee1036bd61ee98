"""A sheet of coloured maps: the part that basin, distance and hyperparameter maps share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..record import Floats
from .lettering import fold, width_of
from .picture import Drawing, HoverMap
from .raster import CellImage
from .scales import Cells, set_ticks
from .sheet import BOTTOM, ColourBar, column_count, grid, label_axes, open_sheet
from .styles import Style, swatch
from .target import Target, given_axes

Pixels = NDArray[np.uint8]  # RGBA along the last axis

PANEL_WIDTHS = {1: 4.4, 2: 3.2, 3: 2.45, 4: 1.95, 5: 1.7}  # inches, by the number of columns
NARROWEST_PANEL = 1.5


@dataclass(frozen=True)
class Panel:
    label: str
    x: Cells
    y: Cells
    colours: Pixels  # [row, column] with the lowest y first, or one for each of the points
    outcomes: Mapping[str, NDArray[Any]]  # shaped like the colours, for hovering
    points: tuple[Floats, Floats] | None = None  # scattered starts, in place of cells
    marks: Sequence[tuple[Floats, Floats, Style]] = field(default_factory=tuple)
    words: Mapping[str, Sequence[str]] = field(default_factory=dict)  # for outcomes that are codes
    parameters: tuple[str, ...] = ()  # outcomes that name a setting
    best: tuple[int, int] | None = None  # the column and row of the best setting


def cells_a_side(panels: int) -> int:
    """The most cells worth reading along a side: more than a panel has pixels."""
    return min(1024, int(1150 / panels**0.5))


def to_pixels(rgb: Floats) -> Pixels:
    pixels = np.full((*rgb.shape[:-1], 4), 255, np.uint8)
    pixels[..., :3] = np.rint(rgb * 255)
    return pixels


def shade(bar: ColourBar, values: Floats) -> Pixels:
    return bar.colours(np.nan_to_num(bar.scale.share(values)), bytes=True)


class Key:
    """Paints the cells that a colour bar cannot describe, and lists the colours it used."""

    def __init__(self) -> None:
        self._used: dict[str, Any] = {}

    def paint(self, pixels: Pixels, where: NDArray[np.bool_], colour: Any, label: str) -> None:
        self._used.setdefault(label, None)
        if where.any():
            pixels[where] = to_pixels(np.array(to_rgb(colour)))
            self._used[label] = colour

    def swatches(self) -> list[Artist]:
        return [swatch(colour, label) for label, colour in self._used.items() if colour is not None]


def draw_panels(
    ax: Target,
    panels: Sequence[Panel],
    title: str,
    legend: Sequence[Artist],
    bar: ColourBar | None,
    aspect: float = 1.0,
) -> Drawing:
    """Draw the panels, ``aspect`` times as high as wide. Shared axes get outer ticks only."""
    columns = column_count(len(panels))
    width = PANEL_WIDTHS.get(columns, NARROWEST_PANEL)
    most = 7 if columns == 1 else 5 if columns < 4 else 4
    shared = all(_same(p.x, panels[0].x) and _same(p.y, panels[0].y) for p in panels[1:])
    labels = [label for panel in panels for label in panel.y.ticks(most)[1]]
    left = 0.42 + max(map(width_of, labels), default=0.0)
    gap = (0.2, 0.04) if shared else (left + 0.1, BOTTOM)
    shape = ax, len(panels), columns, (width, width * aspect), gap, left
    arrange = partial(grid, *shape, least=(0.9, 0.0), bar=bar is not None)
    places = arrange().panels
    columns, width = len({place[0] for place in places}), places[0][2]
    most = min(most, 4) if width < 2 else most
    titles = [fold(panel.label, width + 0.08) for panel in panels]
    layout = arrange(headroom=0.35 if any("\n" in text for text in titles) else 0.21)
    sheet = open_sheet(ax, layout, title, legend, bar)
    hover = []
    for index, (axes, panel) in enumerate(zip(sheet.axes, panels, strict=True)):
        every = given_axes(ax) is not None or not shared
        lowest, first = every or index + columns >= len(panels), every or index % columns == 0
        image = _paint(axes, panel, width)
        _tick(axes.xaxis, panel.x if lowest else None, most, width, first)
        _tick(axes.yaxis, panel.y if first else None, most)
        axes.set(xlim=panel.x.edges, ylim=panel.y.edges)
        label_axes(axes, panel.x.name * lowest, panel.y.name * first, titles[index])
        if image is not None:
            hover.append(_hover_map(image, panel, sheet.figure))
    return Drawing(sheet.figure, tuple(hover))


def _same(one: Cells, other: Cells) -> bool:
    return one.name == other.name and np.array_equal(one.values, other.values)


def _paint(axes: Axes, panel: Panel, inches: float) -> CellImage | None:
    image = None
    if panel.points is None:
        extent = (*panel.x.edges, *panel.y.edges)
        image = CellImage(axes, extent=extent, origin="lower", interpolation="none")
        image.set_data(panel.colours)
        image.set_clip_path(axes.patch)
        image.marked = panel.best
        axes.add_image(image)
        axes.set_aspect("auto")
    else:
        area = np.clip(0.5 * (72 * inches) ** 2 / len(panel.colours), 3, 30)
        # The palest colours need a rim to be seen on white.
        rims = {"edgecolors": "#999999", "linewidths": 0.3 * (len(panel.colours) < 500)}
        axes.scatter(*panel.points, s=area, c=panel.colours / 255, **rims)  # type: ignore[arg-type]
    for x, y, style in panel.marks:
        axes.plot(panel.x.place(x), panel.y.place(y), **style)
    return image


def _tick(
    axis: Axis, cells: Cells | None, most: int, inches: float | None = None, first: bool = False
) -> None:
    """``inches`` is the length of a horizontal axis, along which labels must not collide.

    Only the ``first`` panel of a row has room for a label to hang far over its left edge.
    """
    if cells is None:
        axis.set_ticks([])
        return
    places, labels = cells.ticks(most)
    if inches is not None and len(places):
        at = (places - cells.edges[0]) / (cells.edges[1] - cells.edges[0]) * inches
        kept, free = [], -0.4 if first else -0.09
        for index, label in enumerate(labels):
            half = width_of(label) / 2
            if at[index] - half >= free and at[index] + half <= inches + 0.09:
                kept.append(index)
                free = at[index] + half + 0.06
        places, labels = places[kept], [labels[index] for index in kept]
    set_ticks(axis, places, labels)


def _hover_map(image: CellImage, panel: Panel, figure: Figure) -> HoverMap:
    (left, across), (bottom, up) = image.pixels(0), image.pixels(1)
    columns, rows = np.unique(across), np.unique(up)
    outcomes = {name: cells[np.ix_(rows, columns)] for name, cells in panel.outcomes.items()}
    for name in outcomes.keys() & panel.words.keys():
        codes = np.nan_to_num(outcomes[name], nan=-1).astype(int)
        outcomes[name] = np.array([*panel.words[name], None], object)[codes]
    width, height = map(float, figure.bbox.size)
    best = None
    if panel.best is not None:
        best = int(columns.searchsorted(panel.best[0])), int(rows.searchsorted(panel.best[1]))
    return HoverMap(
        (left / width, 1 - (bottom + len(up)) / height, len(across) / width, len(up) / height),
        panel.label,
        panel.x.name,
        panel.y.name,
        panel.x.values[columns],
        panel.y.values[rows],
        outcomes,
        (len(across), len(up)),
        panel.parameters,
        best,
    )
