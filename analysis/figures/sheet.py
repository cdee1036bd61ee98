"""Lays out a figure: title, panels, colour bar and legend.

Positions are worked out in inches beforehand, because matplotlib's layout engines draw a figure
several times over. A caller's own Axes take the place of all this.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize
from matplotlib.figure import Figure

from .lettering import LARGE, NORMAL, SMALL, fit, fold, literal, width_of
from .picture import render
from .scales import Scale, set_ticks
from .target import Target, Width, given_axes

Rectangle = tuple[float, float, float, float]  # left, bottom, width, height in inches

DPI, PRINT_DPI = 120, 300
LEFT, BOTTOM = 0.78, 0.5  # room for ticks and an axis label
BAR_ROOM, BAR_BELOW, BAR_WIDTH = 1.05, 0.55, 0.13
TITLE_ROOM, LEGEND_LINE, EDGE = 0.38, 0.175, 0.2
LEGEND_HANDLE = 0.6  # an entry's sample and the space around it
LEAST_WIDTH = 5.6


class Page(Figure):
    """A Figure that a notebook shows even though pyplot does not know it."""

    def _repr_png_(self) -> bytes:
        return render(self)


@dataclass(frozen=True)
class ColourBar:
    scale: Scale
    colours: Colormap
    label: str


@dataclass(frozen=True)
class Layout:
    """Panels, placed from the lower left corner of the room above the legend."""

    panels: Sequence[Rectangle]
    headroom: float = 0.0  # for the titles of the top panels
    bar_beside: int | None = None  # the panel that the colour bar stands by; None for all


@dataclass(frozen=True)
class Sheet:
    figure: Figure
    axes: list[Axes]


def column_count(panels: int) -> int:
    """A wide grid with few empty places."""
    if panels <= 4:
        return 2 if panels == 4 else panels
    least = ceil(panels**0.5)
    return min((least + 1, least), key=lambda columns: (-panels % columns, columns))


def grid(
    ax: Target,
    count: int,
    columns: int,
    size: tuple[float, float],
    gap: tuple[float, float] = (LEFT + 0.1, BOTTOM),
    left: float = LEFT,
    headroom: float = 0.0,
    least: tuple[float, float] = (1.6, 1.6),
    bar: bool = False,
) -> Layout:
    """Panels of one size in reading order, each with ``headroom`` for a title.

    At a given width they are scaled to fill it, in as many columns as keep them ``least`` wide.
    """
    if isinstance(ax, Width):
        room = panel_room(ax, left, bar) + gap[0]
        columns = max(1, min(columns, int(room / (least[0] + gap[0]))))
        across = room / columns - gap[0]
        size = across, max(size[1] * across / size[0], min(size[1], least[1]))
    rows = ceil(count / columns)
    across, down = size[0] + gap[0], size[1] + gap[1] + headroom
    places = (divmod(index, columns) for index in range(count))
    panels = [(left + x * across, BOTTOM + (rows - 1 - y) * down, *size) for y, x in places]
    return Layout(panels, headroom)


def panel_room(width: Width, left: float, bar: bool = False) -> float:
    """What is left for panels. A narrow figure has its colour bar below them."""
    return width.inches - left - (BAR_ROOM if bar and not width.narrow else EDGE)


def open_sheet(
    ax: Target,
    layout: Layout,
    title: str,
    legend: Sequence[Artist] = (),
    bar: ColourBar | None = None,
) -> Sheet:
    """Empty panels with everything around them: in a new figure, or on the caller's Axes."""
    axes = given_axes(ax)
    if axes is None:
        return _new_sheet(ax if isinstance(ax, Width) else None, layout, title, legend, bar)
    count = len(layout.panels)
    if len(axes) < count:
        raise ValueError(f"this figure has {count} panels, but ax= holds {len(axes)} Axes")
    for spare in axes[count:]:
        spare.set_axis_off()
    if legend:
        labels = [fit(str(each.get_label()), 2.5) for each in legend]
        _add_legend(axes[count - 1], legend, labels, fontsize=SMALL - 1, loc="best")
    if bar:
        beside = axes[:count] if layout.bar_beside is None else axes[layout.bar_beside]
        _add_bar(axes[0].figure, bar, ax=beside)
    figure = axes[0].get_figure(root=True)
    assert figure is not None
    return Sheet(figure, axes[:count])


def _new_sheet(
    given: Width | None, layout: Layout, title: str, legend: Sequence[Artist], bar: ColourBar | None
) -> Sheet:
    right = max(left + width for left, _, width, _ in layout.panels)
    top = max(bottom + height for _, bottom, _, height in layout.panels)
    bar_below = bool(bar and given and given.narrow)
    used = right + (BAR_ROOM if bar and layout.bar_beside is None else EDGE + 0.1)
    width, dpi = (given.inches, PRINT_DPI) if given else (max(used, LEAST_WIDTH), DPI)
    entry = min(max((width_of(str(each.get_label())) for each in legend), default=0.0), 3.2)
    entry = min(entry, (width if given or len(legend) <= 6 else width / 2) - LEGEND_HANDLE - 0.2)
    columns = max(1, int((width - 0.19) / (entry + LEGEND_HANDLE)))
    labels = [(fold if columns == 1 else fit)(str(each.get_label()), entry) for each in legend]
    lines = ceil(len(legend) / columns)
    folded = 0.75 * sum(label.count("\n") for label in labels)
    foot = (lines + folded) * LEGEND_LINE + 0.12 * bool(lines) + BAR_BELOW * bar_below
    size = NORMAL if given else LARGE
    title = (fold if given else fit)(title, width - EDGE, size)
    head = layout.headroom + (0.28 + 0.16 * title.count("\n") if given else TITLE_ROOM)
    # Whole pixels, so that a share of the figure is the same share of the saved image.
    width, height = (ceil(inches * dpi - 1e-6) / dpi for inches in (width, foot + top + head))
    figure = Page((width, height), dpi, facecolor="white", layout="none")  # type: ignore[arg-type]
    FigureCanvasAgg(figure)

    def add_axes(left: float, bottom: float, across: float, up: float) -> Axes:
        left += 0 if given else (width - used) / 2
        return figure.add_axes(
            (left / width, (foot + bottom) / height, across / width, up / height)
        )

    axes = [add_axes(*panel) for panel in layout.panels]
    figure.suptitle(title, y=1 - 0.1 / height, **literal(size))
    if legend:
        place = {"loc": "lower center", "borderaxespad": 0.3, "frameon": False}
        _add_legend(
            figure, legend, labels, fontsize=SMALL, ncols=ceil(len(legend) / lines), **place
        )
    if bar and bar_below:
        below = add_axes(0.4, -BAR_WIDTH - 0.02, width - 0.8, BAR_WIDTH - 0.03)
        _add_bar(figure, bar, cax=below, orientation="horizontal")
    elif bar:
        bottom = min(panel[1] for panel in layout.panels)
        if layout.bar_beside is not None:
            left, bottom, across, up = layout.panels[layout.bar_beside]
            right, top = left + across, bottom + up
        length = min(top - bottom, 3.6)
        bottom = (bottom + top - length) / 2
        _add_bar(figure, bar, cax=add_axes(right + 0.14, bottom, BAR_WIDTH, length))
    return Sheet(figure, axes)


def _add_legend(owner: Any, handles: Sequence[Artist], labels: list[str], **options: Any) -> None:
    # The labels go in afterwards, since a legend may drop one that starts with an underscore.
    legend = owner.legend(
        handles, [""] * len(labels), handlelength=2.6, columnspacing=1.4, **options
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False, usetex=False)


def _add_bar(figure: Any, bar: ColourBar, **place: Any) -> None:
    extend = ("neither", "min", "max", "both")[bar.scale.under + 2 * bar.scale.over]
    drawn = figure.colorbar(ScalarMappable(Normalize(0, 1), bar.colours), extend=extend, **place)
    across = drawn.orientation == "horizontal"
    values, labels = bar.scale.ticks(5 if across else 7)
    set_ticks(drawn.ax.xaxis if across else drawn.ax.yaxis, bar.scale.share(values), labels)
    drawn.ax.tick_params(labelsize=SMALL, length=2.5)
    inches = max(drawn.ax.bbox.size) / figure.dpi
    drawn.set_label(fold(bar.label, inches + 0.7, NORMAL), **literal())


def label_axes(axes: Axes, x: str = "", y: str = "", title: str = "", ruled: bool = False) -> None:
    axes.tick_params(labelsize=SMALL, length=2.5, pad=2)
    for axis, name, inches in ((axes.xaxis, x, axes.bbox.width), (axes.yaxis, y, axes.bbox.height)):
        if name:
            room = inches / axes.figure.dpi + (0.4 if axis is axes.xaxis else 0.5)
            size = NORMAL if width_of(name, NORMAL) <= room else SMALL - 1
            axis.set_label_text(fit(name, room, size), **literal(size))
    # A title at a given height spares matplotlib a search for one.
    axes.set_title(title, y=1.0, pad=3.5, **literal(SMALL))
    if ruled:
        axes.grid(color="#e4e4e4", linewidth=0.6)
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
