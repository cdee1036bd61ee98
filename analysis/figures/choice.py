"""Which figures a study gets, by its shape."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ..record import FunctionInfo, Record
from ..stats.basins import optimum_word
from ..stats.comparison import is_ranked
from ..stats.labels import rows_of, safe_stem
from ..stats.pooling import problems_of
from .comparison import draw_ranking, draw_runtimes
from .curves import draw_curves
from .fractions import draw_fraction_bars, draw_fraction_curves
from .heatmap import draw_heatmap
from .leaderboard import leaderboard_picture
from .maps import draw_basins, draw_distances
from .paths import draw_paths
from .picture import Drawing, Picture
from .quantities import error_column, quantity_name, solves, success_criterion
from .scaling import scaling_pictures
from .starts import MOST_PANELS
from .styles import MINIMUM_COLOURS
from .suite import profile_pictures, step_size_pictures
from .sweeps import draw_sweep

# A figure's kind (the end of its stem), title, caption and how to draw it.
_Choice = tuple[str, str, str, Callable[[], Drawing]]

FEWEST_STARTS = 8  # fewer scattered starts make no map, and no fractions worth drawing
MOST_SWEEPS = 4
MANY_FUNCTIONS = 8  # beyond this, each function gets only its first figure and its curves


def choose_pictures(record: Record, named: bool = False) -> list[Picture]:
    """The figures that suit a study, in reading order. ``named`` stems begin with the function."""
    problems = [*filter(is_ranked, problems_of(record))]
    pictures = [leaderboard_picture(problems)] * (len(problems) > 1) + profile_pictures(problems)
    pictures += scaling_pictures(record)
    step_sizes = step_size_pictures(record)
    pictures += step_sizes * (len(record.functions) > 1)
    for name in record.functions:
        # A function's stem never holds two hyphens in a row, so no two pictures share a name.
        prefix = f"{safe_stem(name)}--" * (named or len(record.functions) > 1)
        own = function_pictures(record, name)
        if len(record.functions) == 1:
            own[1:1] = step_sizes
        pictures += [replace(picture, stem=prefix + picture.stem) for picture in own]
    return pictures


def function_pictures(record: Record, function: str) -> list[Picture]:
    """One function's figures. The one that best answers the study's question is first."""
    pictures = [
        Picture(kind, function, title, caption, draw, kind != "ranking", record.reopen, kind)
        for kind, title, caption, draw in _choices(record, record.functions[function])
    ]
    if len(record.functions) <= MANY_FUNCTIONS:
        return pictures
    first = next((each for each in pictures if each.kind != "curves"), None)
    return [each for each in pictures if each is first or each.kind == "curves"]


def _choices(record: Record, function: FunctionInfo) -> Iterator[_Choice]:
    rows = rows_of(record, function.name)
    solved = bool(solves(rows).any())
    has_runs = record.read_runs is not None
    many_starts = has_runs and function.start_count >= FEWEST_STARTS
    mapped = has_runs and (
        function.distinct_starts > 1
        if function.lattice
        else function.distinct_starts >= FEWEST_STARTS and 0 < len(function.variables) <= 2
    )
    swept = list(_swept_figures(record, function, solved))
    maps = list(_start_maps(record, function, len(rows), solved)) if mapped else []
    paths = list(_paths(record, function))
    # From one start, the figure of the paths has the curves already.
    curves = [] if paths and function.start_count == 1 else list(_curves(record, function))
    yield from paths * (function.start_count <= FEWEST_STARTS)
    yield from swept
    yield from maps[:solved] + curves + maps[solved:]
    yield from paths * (function.start_count > FEWEST_STARTS)
    if not mapped and not swept:
        caption = "The settings side by side." + _success_note(function)
        yield "ranking", "Settings compared", caption, partial(draw_ranking, record, function)
    if has_runs and solved and function.start_count > 1:
        caption = "The share of all runs that have converged by a step." + _success_note(function)
        yield "runtimes", "Runtimes", caption, partial(draw_runtimes, record, function)
    if many_starts and function.isolated and len(function.minima) > 1:
        caption = "The share of the starts that ends at each minimum, with 95% Wilson intervals."
        yield "fractions", "Basin fractions", caption, partial(draw_fraction_bars, record, function)
        for parameter in _curve_parameters(record)[:1]:
            draw = partial(draw_fraction_curves, record, function, parameter)
            title = f"Basin fractions against {parameter}"
            yield f"fractions-{safe_stem(parameter)}", title, caption, draw


def _success_note(function: FunctionInfo) -> str:
    if function.minimum is None:
        return ""
    return f" Success is {success_criterion(function)} throughout the tail."


def _paths(record: Record, function: FunctionInfo) -> Iterator[_Choice]:
    if function.training and function.name not in record.contours:
        return  # two of a network's weights say nothing
    if record.paths is not None and (record.paths["function"] == function.name).any():
        caption = (
            "Each path runs from a square to a dot. A cross marks where a diverging path leaves "
            "the view."
        )
        yield "paths", "Paths", caption, lambda: draw_paths(record, function)[0]


def _curves(record: Record, function: FunctionInfo) -> Iterator[_Choice]:
    if record.read_curves is not None:
        name = quantity_name(function, "value" if function.minimum is None else "gap")
        caption = (
            f"The median {name} of each optimizer's best setting as its runs go on. A run that "
            "has diverged counts as infinite."
        )
        yield "curves", "Convergence", caption, partial(draw_curves, record, function)


def _start_maps(
    record: Record, function: FunctionInfo, settings: int, solved: bool
) -> Iterator[_Choice]:
    """Where nothing converges a basin map says little, so it comes last and is smaller."""

    def note(panels: int = MOST_PANELS) -> str:
        some = f" The panels show a selection of the {settings:,} settings, including the best."
        repeated = function.origins is not None and len(function.origins) < function.start_count
        return some * (settings > panels) + " The map is of each start's first repeat." * repeated

    if function.minimum is None:
        caption = "The value at which the run from each start ends." + note()
        yield "values", "Final values", caption, partial(draw_distances, record, function)
        return
    panels = MOST_PANELS if solved else min(MOST_PANELS, max(len(record.optimizers), 3))
    caption = (
        "What became of the run from each start. Strong colours have converged, and the darker "
        "they are the longer it took. Pale colours (pink, if there is one minimum) are at a "
        "minimum without having converged, greys are at none, and black diverged."
    )
    if len(function.minima) > len(MINIMUM_COLOURS):
        caption += " If over seven minima are reached, the colour is instead the minimum's gap."
    draw = partial(draw_basins, record, function, most=panels)
    basins: _Choice = "basins", "Basins", caption + note(panels), draw
    yield from [basins] * solved
    if function.success == "gap":
        caption = f"The final {quantity_name(function, 'gap')}, by which success is judged.{note()}"
        yield "gaps", "Final gaps", caption, partial(draw_distances, record, function, "gap")
    if function.isolated:
        caption = f"How far from the {optimum_word(function)} the run from each start ends.{note()}"
        yield "distances", "Final distances", caption, partial(draw_distances, record, function)
    yield from [basins] * (not solved)


def _curve_parameters(record: Record) -> list[str]:
    """The swept parameters that a heatmap does not already show in full."""
    sweeps = [each.swept for each in record.optimizers.values() if len(each.groups) != 2]
    return list(dict.fromkeys(name for swept in sweeps for name in swept))[:MOST_SWEEPS]


def _swept_figures(record: Record, function: FunctionInfo, solved: bool) -> Iterator[_Choice]:
    axes = max(len(each.groups) for each in record.optimizers.values())
    note = " Other swept parameters take their best values." * (axes > 2)
    if axes >= 2:
        columns = {"heatmap": error_column(function)}
        if solved and function.start_count > 1:
            columns["heatmap-success"] = "success_rate"
        elif solved:
            columns["heatmap-steps"] = "median_steps"
        for kind, column in columns.items():
            name = quantity_name(function, column)
            caption = f"The {name} of each setting; yellow is best.{note}"
            draw = partial(draw_heatmap, record, function, column)
            yield kind, f"{name.capitalize()} by setting", caption, draw
    for parameter in _curve_parameters(record):
        caption = (
            f"The outcome against {parameter}. Level lines are optimizers with nothing swept, and "
            f"∞ means that half or more of the runs diverged or left the domain.{note}"
        )
        draw = partial(draw_sweep, record, function, parameter)
        title = f"The effect of {parameter}"
        yield (
            f"sweep-{safe_stem(parameter)}",
            title,
            caption + _success_note(function) * solved,
            draw,
        )
