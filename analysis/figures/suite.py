"""Optimizers over a suite: their performance profile, and the step sizes that work."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from ..record import FunctionInfo, Record
from ..stats.pooling import Problem, problems_of
from ..stats.selection import pick_function
from ..stats.suite import profile_of, step_size_ranges, sweeping_step_size, working_step_sizes
from ..text.tables import counted
from . import styles
from .comparison import NARROW_ROWS, name_rows, row_layout
from .picture import Drawing, Picture
from .scales import HUGE, RATE, Scale
from .sheet import ColourBar, grid, label_axes, open_sheet
from .target import AxesLike, Target, WidthLike, is_narrow, target

WORKING = LinearSegmentedColormap.from_list("working", [styles.UNFINISHED_COLOUR, "#0b4f9c"])
FEWEST_STEP_SIZES = 4  # for the report to draw their range


def plot_profile(record: Record, *, ax: AxesLike = None, width: WidthLike = None) -> Figure:
    """Draw the share of functions that each optimizer solves within a factor of the quickest."""
    return _draw_profile(profile_of(problems_of(record)), target(ax, width)).figure


def profile_pictures(problems: Sequence[Problem]) -> list[Picture]:
    """A profile, if the same optimizers met several functions on the same terms."""
    profile = profile_of(problems)
    ran = profile["optimizer"].value_counts()
    alike = all(each.study_terms == problems[0].study_terms for each in problems)
    distinct = len({each.function for each in problems}) == len(problems)
    if not (alike and distinct and len(ran) > 1 and ran.min() == profile["function"].nunique() > 1):
        return []
    caption = (
        "The share of the functions that an optimizer's best setting solves within a factor of the "
        "least expected running time on each. Higher is better: the left end is how often it is "
        "quickest, and the right end how many it solves at all."
    )
    picture = Picture(
        "profile", None, "Performance profile", caption, partial(_draw_profile, profile)
    )
    return [picture] * bool(np.isfinite(profile["ratio"]).any())


def _draw_profile(profile: pd.DataFrame, ax: Target = None) -> Drawing:
    solved = profile["ratio"][np.isfinite(profile["ratio"].astype(float))]
    if solved.empty:
        raise ValueError("no optimizer solves any function of the study, so there is no profile")
    count, last = profile["function"].nunique(), max(2.0, 1.3 * solved.max())
    lines = styles.styles_by_name(profile["optimizer"].unique())
    ratios = {name: np.sort(own) for name, own in profile.groupby("optimizer", sort=False)["ratio"]}
    # The legend is in the order of the areas under the curves.
    order = sorted(ratios, key=lambda name: np.log(ratios[name].clip(max=2 * last)).sum())
    title = f"Performance profile over {counted(count, 'function')}"
    if is_narrow(ax) and len(order) > NARROW_ROWS:
        title += f": the best {NARROW_ROWS} of {len(order)}"
        order = order[:NARROW_ROWS]
    legend = [styles.sample_line(lines[name], name) for name in order]
    layout = grid(ax, 1, 1, (6.0, 3.3), headroom=0.05, least=(1.6, 1.9))
    sheet = open_sheet(ax, layout, title, legend)
    (axes,) = sheet.axes
    Scale(1.0, last, log=True).apply(axes.xaxis, 8)
    RATE.apply(axes.yaxis)
    for name in reversed(order):
        x = np.unique([1.0, *ratios[name][np.isfinite(ratios[name])], last])
        share = ratios[name].searchsorted(x, "right") / count
        axes.plot(x, share, drawstyle="steps-post", label=name, **lines[name])
    label_axes(axes, "ERT, as a multiple of the least", "share of functions", ruled=True)
    return Drawing(sheet.figure)


def plot_step_sizes(
    record: Record, *, function: str | None = None, ax: AxesLike = None, width: WidthLike = None
) -> Figure:
    """Draw the step sizes that work for each optimizer, on one function or over all of them."""
    chosen = record.functions.values() if function is None else [pick_function(record, function)]
    return _draw_step_sizes(record, [*chosen], target(ax, width)).figure


def step_size_pictures(record: Record) -> list[Picture]:
    """One figure for the study, if there are ranges to compare."""
    functions = [info for info in record.functions.values() if info.ranked]
    sizes = [len(each.swept[each.step_size].values) for each in sweeping_step_size(record)]
    if not functions or sum(size >= FEWEST_STEP_SIZES for size in sizes) < 2:
        return []
    caption = (
        "A step size works if it has half the success rate of the function's best setting, of any "
        "optimizer. Where nothing succeeds it must end within ten times the lowest gap, or with no "
        "minimum make 95% of the best fall in value. In brackets is the widest unbroken range, in "
        "powers of ten; ≥ means that it reaches the end of the values tried."
    )
    own = functions[0].name if len(record.functions) == 1 else None
    draw = partial(_draw_step_sizes, record, functions)
    return [Picture("step-sizes", own, "Step sizes that work", caption, draw, kind="step-sizes")]


def _draw_step_sizes(record: Record, functions: list[FunctionInfo], ax: Target = None) -> Drawing:
    functions = [info for info in functions if info.ranked]
    if not functions:
        raise ValueError("no function is ranked, so no step size can be said to work")
    if not sweeping_step_size(record):
        raise ValueError('no optimizer sweeps its step size; add one, as in lr="1e-4:1:log9"')
    works = [working_step_sizes(record, info) for info in functions]
    ranges = pd.concat(step_size_ranges(record, info.name) for info in functions)
    widths = ranges.groupby("optimizer", sort=False).agg(
        {"decades": "mean", "at_edge": "any", "low": "count"}
    )
    widths = widths.sort_values(["decades", "low"], ascending=False, kind="stable")
    labels = [
        f"{name} ({'≥' * at_edge}{decades:.1f})" if found else f"{name} (none)"
        for name, decades, at_edge, found in widths.itertuples()
    ]
    several = len(functions) > 1
    bar = ColourBar(RATE, WORKING, "share of functions") if several else None
    legend: list[Artist] = [
        styles.swatch(WORKING(1.0), "works"),
        styles.swatch(WORKING(0.0), "does not"),
    ]
    labels, layout = row_layout(ax, labels, 1, 5.0, bar=several)
    subject = counted(len(functions), "function") if several else functions[0].name
    sheet = open_sheet(ax, layout, f"{subject}: step sizes that work", legend * (not several), bar)
    (axes,) = sheet.axes
    reach = []
    for place, name in enumerate(widths.index):
        shares = pd.concat([each[name] for each in works], axis=1).mean(axis=1)
        # Neighbours that agree become one cell, so that a long sweep stays quick to draw.
        firsts = np.flatnonzero(np.diff(shares, prepend=-1))
        edges = _cell_edges(shares.index.to_numpy())[[*firsts, -1]]
        x = np.stack([edges[:-1], edges[1:], edges[1:], edges[:-1]], axis=1)
        y = np.broadcast_to(place + np.array([-0.38, -0.38, 0.38, 0.38]), x.shape)
        colours = WORKING(shares.to_numpy()[firsts])
        axes.add_collection(PolyCollection(list(np.dstack([x, y])), color=colours, linewidth=0.2))
        reach += [edges[0], edges[-1]]
    Scale.of(reach, log=True, floor=1 / HUGE).apply(axes.xaxis, 8)
    name_rows(axes, labels)
    note = f"({'mean ' * several}decades that work)"
    label_axes(axes, "step size: " + ", ".join(ranges["parameter"].unique()), title=note)
    return Drawing(sheet.figure)


def _cell_edges(sizes: np.ndarray) -> np.ndarray:
    """Halfway between neighbours on a log scale, and as far again beyond the ends."""
    logs = np.log(sizes)
    half = np.diff(logs) / 2 if len(logs) > 1 else np.array([0.1])
    return np.exp([logs[0] - half[0], *(logs[:-1] + half), logs[-1] + half[-1]])
