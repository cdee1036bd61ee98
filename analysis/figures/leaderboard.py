"""Every optimizer's best setting on every function."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..record import Record
from ..stats.comparison import board_of, is_ranked
from ..stats.pooling import Problem, problems_of
from . import styles
from .lettering import SMALL, fit, literal, width_of
from .panels import Key, shade
from .picture import Drawing, Picture
from .scales import RATE, number, set_ticks
from .sheet import ColourBar, Layout, label_axes, open_sheet, panel_room
from .target import AxesLike, Target, Width, WidthLike, target

CELL_WIDTH, CELL_HEIGHT, NUMBERED_WIDTH = 0.62, 0.27, 0.38  # inches
NO_TARGET_COLOUR = "#f3e3d3"
FIRST_MARK: styles.Style = {
    "marker": "*",
    "markersize": 8,
    "linestyle": "none",
    "markerfacecolor": "black",
    "markeredgecolor": "white",
    "markeredgewidth": 0.4,
}
TIE_MARK = FIRST_MARK | {"marker": "o", "markersize": 4.5, "markerfacecolor": "white"}
TIE_MARK |= {"markeredgecolor": "black", "markeredgewidth": 0.8}


def plot_leaderboard(record: Record, *, ax: AxesLike = None, width: WidthLike = None) -> Figure:
    """Draw the success rate of each optimizer's best setting on each function with a minimum.

    Where that setting does not solve the function, the cell gives its median tail gap. A star marks
    an outright first place, and rings mark a tie for it.
    """
    return _draw(problems_of(record), None, target(ax, width)).figure


def leaderboard_picture(problems: Sequence[Problem], board: pd.DataFrame | None = None) -> Picture:
    """``board`` spares the paired tests where they have been made already."""
    caption = (
        "The success rate of each optimizer's best setting. Where that setting does not solve the "
        "function, the cell gives its median tail gap."
    )
    draw = partial(_draw, problems, board)
    return Picture("leaderboard", None, "Leaderboard", caption, draw, in_report=False)


def _draw(problems: Sequence[Problem], board: pd.DataFrame | None, ax: Target = None) -> Drawing:
    problems = [*filter(is_ranked, problems)]
    if not problems:
        raise ValueError("no function of the study has a minimum, so there is nothing to rank")
    optimizers = [*dict.fromkeys(name for each in problems for name in each.record.optimizers)]
    board = board_of(problems) if board is None else board
    title, room = "Each optimizer's best setting on each function", None
    rows = [_row_label(each) for each in problems]
    if isinstance(ax, Width):
        rows = [fit(row, 0.3 * ax.inches) for row in rows]
    margin = 0.15 + max(map(width_of, rows))
    if isinstance(ax, Width):
        room = panel_room(ax, margin, bar=True)
        if (most := int(room / NUMBERED_WIDTH)) < len(optimizers):
            best = board.groupby("optimizer", sort=False)["place"].mean().nsmallest(most)
            title = f"The {most} of {len(optimizers)} optimizers with the best mean place"
            optimizers = [*best.index]
    shape = len(problems), len(optimizers)
    places = pd.MultiIndex.from_product([[each.title for each in problems], optimizers])
    cells = board.set_index(["function", "optimizer"]).reindex(places)
    rate, gap, diverging, place, tied, solving = (
        cells[column].to_numpy(float, na_value=np.nan).reshape(shape)
        for column in (
            "success_rate",
            "median_tail_gap",
            "diverged_rate",
            "place",
            "tied",
            "solves",
        )
    )
    by_value = np.isnan(rate) & ~np.isnan(diverging)  # ranked with no target, so with no rate
    if by_value.any():
        gap = np.where(by_value, cells["median_tail_value"].to_numpy(float).reshape(shape), gap)
    ran, solved = ~np.isnan(place), solving == 1
    diverged = ran & ~solved & ~(diverging < 0.5)
    bar = ColourBar(RATE, styles.GOOD_TO_BAD.reversed(), "success rate")
    pixels, key = shade(bar, rate), Key()
    unsolved = ran & ~solved & ~diverged & ~by_value
    key.paint(pixels, unsolved, styles.UNFINISHED_COLOUR, "unsolved: median tail gap")
    key.paint(pixels, by_value & ~diverged, NO_TARGET_COLOUR, "no target: median tail value")
    key.paint(pixels, diverged, styles.DIVERGED_COLOUR, "half or more diverged")
    key.paint(pixels, ~ran, "white", "not run")
    outright = (place == 1) & (tied == 0) & ~np.isnan(diverging) & (ran.sum(axis=1) > 1)[:, None]
    marks = [(outright, FIRST_MARK, "first"), (tied == 1, TIE_MARK, "tied for first")]
    marks = [mark for mark in marks if mark[0].any()]
    legend = [*key.swatches(), *(styles.sample_line(style, label) for _, style, label in marks)]

    columns = [fit(name, 1.3) for name in optimizers]
    width = room or max(CELL_WIDTH * shape[1], min(3.6, 1.2 * shape[1]))
    widest = max(map(width_of, columns))
    slanted = widest > width / shape[1] - 0.05
    left = margin if room else max(margin, 0.75 * widest * slanted)
    bottom = 0.3 + (1 if room else 0.7) * widest * slanted
    height = max(1.1, CELL_HEIGHT * shape[0])
    layout = Layout([(left, bottom, width, height)], headroom=0.05)
    sheet = open_sheet(ax, layout, title, legend, bar if solved.any() else None)
    (axes,) = sheet.axes
    axes.imshow(pixels, aspect="auto", origin="upper", interpolation="none")
    for row, column in np.argwhere(ran & ~diverged):
        text = _percent(rate[row, column]) if solved[row, column] else number(gap[row, column], 2)
        if by_value[row, column]:  # values may differ only in later digits
            text = number(gap[row, column], 4)
        ink = "white" if solved[row, column] and rate[row, column] < 0.5 else "black"
        axes.text(column, row, text, color=ink, ha="center", va="center", **literal(SMALL - 1))
    for where, style, _ in marks:
        down, across = np.nonzero(where)
        inset = 0.5 - 0.07 * shape[1] / width  # at the cell's right, clear of its number
        corner = 0.3 * (width / shape[1] < CELL_WIDTH - 0.01)
        size = {"markersize": style["markersize"] * (0.7 if corner else 1)}
        axes.plot(across + inset, down - corner, scalex=False, scaley=False, **style | size)
    rules = {"colors": "white", "linewidth": 1.0}
    axes.hlines(np.arange(1, shape[0]) - 0.5, -0.5, shape[1] - 0.5, **rules)  # type: ignore[arg-type]
    axes.vlines(np.arange(1, shape[1]) - 0.5, -0.5, shape[0] - 0.5, **rules)  # type: ignore[arg-type]
    set_ticks(axes.xaxis, range(shape[1]), columns)
    set_ticks(axes.yaxis, range(shape[0]), rows)
    if slanted:
        for label in axes.get_xticklabels():
            label.set(rotation=90 if room else 45, ha="right", rotation_mode="anchor")
            label.set(va="center" if room else "top")
    label_axes(axes)
    return Drawing(sheet.figure)


def _row_label(problem: Problem) -> str:
    info = problem.record.functions[problem.function]
    found = " (best found)" * (info.best_found and info.minimum is not None)
    difference = f" ({fit(problem.difference, 2.6)})" * bool(problem.difference)
    return fit(problem.function, 2.0) + difference + found


def _percent(rate: float) -> str:
    """Only a perfect record reads 100%."""
    return ">99%" if 0.99 < rate < 1 else f"{rate:.0%}"
