"""A summary column over two swept parameters."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from ..columns import columns_with
from ..record import FunctionInfo, OptimizerInfo, Record
from ..stats.labels import rows_of, standing
from ..stats.reading import spread
from ..stats.selection import pick_function, pick_optimizers
from ..stats.summary import Columns
from ..text.tables import without_fluke_costs
from . import styles
from .panels import Key, Panel, cells_a_side, draw_panels, shade
from .picture import Drawing
from .quantities import check_column, error_column, floats, quantity_name, quantity_scale
from .scales import Cells
from .settings import best_along, over_other_axes
from .sheet import ColourBar
from .target import AxesLike, Target, WidthLike, panel_limit, target

MOST_PANELS = 24
RATES = ("success_rate", "near_rate", "hit_rate")
COSTS = ("median_tail_gap", "p90_tail_gap", "median_gap", "median_distance", "median_steps", "ert")
VALUES = columns_with(present="value")
BEST_MARK: styles.Style = styles.POINT_MARK | {"markersize": 6, "clip_on": False}


def plot_heatmap(
    record: Record,
    *,
    function: str | None = None,
    optimizer: str | None = None,
    x: str | None = None,
    y: str | None = None,
    column: str | None = None,
    ax: AxesLike = None,
    width: WidthLike = None,
) -> Figure:
    """Draw a summary ``column`` over parameters ``x`` and ``y``, a panel for each optimizer.

    By default these are the median tail gap and the two longest axes. With further axes, a cell
    shows the best setting over them.
    """
    info = pick_function(record, function)
    return draw_heatmap(record, info, column, optimizer, (x, y), target(ax, width)).figure


def draw_heatmap(
    record: Record,
    function: FunctionInfo,
    column: str | None = None,
    optimizer: str | None = None,
    wanted: tuple[str | None, str | None] = (None, None),
    ax: Target = None,
) -> Drawing:
    column = column or error_column(function)
    levels = VALUES if function.ranked else ("median_value",)
    held_out = columns_with(present="validation") * function.validated
    choices = levels if function.minimum is None else (*COSTS, *RATES)
    check_column(function, column, (*choices, *held_out, "diverged_rate"))
    optimizers = _mappable(record, function, optimizer, wanted, panel_limit(ax, MOST_PANELS))
    side = cells_a_side(len(optimizers))
    maps = [_read(record, function, each, wanted, column, side) for each in optimizers]
    values = np.concatenate([cells[column].ravel() for _, _, cells, _ in maps])
    name = quantity_name(function, column)
    colours = styles.GOOD_TO_BAD.reversed() if column in RATES else styles.GOOD_TO_BAD
    bar = ColourBar(quantity_scale(function, column, values, colour=True), colours, name)
    key, panels = Key(), []
    empty = (
        "too few successes" if column in columns_with(of_successes=True) else "outside the domain"
    )
    most = "diverged" if function.start_count == 1 else "half or more diverged"
    for each, (x, y, cells, best) in zip(optimizers, maps, strict=True):
        pixels, blank = shade(bar, cells[column]), ~np.isfinite(cells[column])
        # A rate or a step count is worth showing for as long as any run earns it.
        diverged = (cells["diverged_rate"] >= 0.5) & (blank | (cells[column] == 0))
        key.paint(pixels, blank & ~diverged, styles.UNFINISHED_COLOUR, empty)
        key.paint(pixels, diverged, styles.DIVERGED_COLOUR, most)
        marks = [(x.values[[best[0]]], y.values[[best[1]]], BEST_MARK)] if best else []
        label = over_other_axes(each, (x.name, y.name))
        others = tuple(name for name in each.swept if name in cells)
        panels.append(Panel(label, x, y, pixels, cells, marks=marks, parameters=others, best=best))
    legend: list[Artist] = key.swatches()
    if any(panel.marks for panel in panels):
        orders = [standing(rows_of(record, function.name, each.name)) for each in optimizers]
        tied = any((order == order.min()).sum() > 1 for order in orders)
        legend.append(styles.sample_line(BEST_MARK, "best setting" + " (first of a tie)" * tied))
    shown = bar if np.isfinite(values).any() else None
    return draw_panels(ax, panels, f"{function.name}: {name}, by setting", legend, shown, 0.85)


def _mappable(
    record: Record,
    function: FunctionInfo,
    optimizer: str | None,
    wanted: tuple[str | None, str | None],
    limit: int,
) -> list[OptimizerInfo]:
    """The optimizers that sweep two such parameters; the best of them if there are too many."""
    named = [name for name in wanted if name]
    if len(set(named)) < len(named):
        raise ValueError("x= and y= must be different parameters")
    found = [
        each
        for each in pick_optimizers(record, optimizer)
        if len(each.groups) >= 2
        and len({each.group_of(name) for name in named if name in each.swept}) == len(named)
    ]
    if not found:
        among = f", including {' and '.join(named)}" * bool(named)
        among += ", that are not paired" * any(each.paired for each in record.optimizers.values())
        raise ValueError(f"a heatmap needs an optimizer with two swept parameters{among}")
    if len(found) > limit:
        bests = [standing(rows_of(record, function.name, each.name)).min() for each in found]
        found = [found[index] for index in sorted(np.argsort(bests, kind="stable")[:limit])]
    return found


def _read(
    record: Record,
    function: FunctionInfo,
    optimizer: OptimizerInfo,
    wanted: tuple[str | None, str | None],
    column: str,
    side: int,
) -> tuple[Cells, Cells, Columns, tuple[int, int] | None]:
    """A panel's sides, its cells by column, and the cell of its best setting if it has one."""
    swept = optimizer.swept
    free = [
        max(group, key=lambda name: len(np.unique(swept[name].values)))
        for group in optimizer.groups
        if not set(group) & set(wanted)
    ]
    free.sort(key=lambda name: -len(swept[name].values))
    spare = iter(name for name in swept if name in free[: wanted.count(None)])
    names = [name or next(spare) for name in wanted]
    rows = rows_of(record, function.name, optimizer.name)
    best = rows.iloc[standing(rows).argmin()]
    sides, picks, marked = [], [], []
    for name in names:
        order = np.argsort(swept[name].values, kind="stable")
        whole = Cells.of(name, swept[name].values[order], swept[name].log)
        picks.append(spread(len(whole.values), side))
        # A thinned side keeps the best setting, in place of the one that stood for its block.
        same = [swept[other].values[order] == best[other] for other in optimizer.group_of(name)]
        index = int(np.all(same, axis=0).argmax())
        marked.append((2 * index + 1) * len(picks[-1]) // (2 * len(whole.values)))
        picks[-1][marked[-1]] = index
        sides.append(whole.sampled(picks[-1]))
    settings = best_along(rows, optimizer, names)[np.ix_(*picks)].T
    shown = [name for name in swept if name not in names]
    shown += [column, error_column(function), "diverged_rate"]
    shown += ["success_rate"] * (function.minimum is not None)
    counted = without_fluke_costs(rows)
    cells = {name: floats(counted, name)[settings] for name in shown}
    recommended = function.ranked and best["diverged_rate"] < 1
    return sides[0], sides[1], cells, (marked[0], marked[1]) if recommended else None
