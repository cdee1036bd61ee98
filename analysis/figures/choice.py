"""Which figures a study gets, by its shape."""

from collections.abc import Callable, Iterator
from functools import partial

from ..record import FunctionInfo, Record
from ..stats.basins import optimum_word
from ..stats.comparison import is_ranked
from ..stats.labels import rows_of, safe_stem
from ..stats.pooling import problems_of
from .comparison import draw_ranking, draw_runtimes
from .curves import draw_sweep
from .fractions import draw_fraction_bars, draw_fraction_curves
from .heatmap import draw_heatmap
from .leaderboard import leaderboard_picture
from .maps import draw_basins, draw_distances
from .paths import draw_paths
from .picture import Drawing, Picture
from .quantities import error_column, quantity_name, solves, success_rule
from .starts import MOST_PANELS

# A figure's kind (the end of its stem), title, caption and how to draw it.
_Choice = tuple[str, str, str, Callable[[], Drawing]]

FEWEST_STARTS = 8  # fewer scattered starts make no map, and no fractions worth drawing
MOST_SWEEPS = 4
MANY_FUNCTIONS = 8  # beyond this, each function gets only its leading figures
LEADING_FIGURES = 4


def choose_pictures(record: Record, named: bool = False) -> list[Picture]:
    """The figures that suit a study, in reading order. ``named`` stems begin with the function."""
    problems = [*filter(is_ranked, problems_of(record))]
    pictures = [leaderboard_picture(problems)] * (len(problems) > 1)
    for function in record.functions.values():
        choices = list(_choices(record, function))
        if len(record.functions) > MANY_FUNCTIONS:
            choices = choices[:LEADING_FIGURES]
        # A function's stem never holds two hyphens in a row, so no two pictures share a name.
        prefix = f"{safe_stem(function.name)}--" * (named or len(record.functions) > 1)
        for kind, title, caption, draw_it in choices:
            pictures.append(Picture(prefix + kind, function.name, title, caption, draw_it))
    return pictures


def _choices(record: Record, function: FunctionInfo) -> Iterator[_Choice]:
    rows = rows_of(record, function.name)
    solved = bool(solves(rows).any())
    has_runs = record.read_runs is not None
    many_starts = has_runs and function.start_count >= FEWEST_STARTS
    mapped = has_runs and (
        function.distinct_starts > 1
        if function.lattice
        else function.distinct_starts >= FEWEST_STARTS and len(function.variables) <= 2
    )
    if record.paths is not None and (record.paths["function"] == function.name).any():
        caption = (
            "Each path runs from a square to a dot. A cross marks where a diverging path leaves "
            "the view."
        )
        yield "paths", "Paths", caption, lambda: draw_paths(record, function)[0]
    if mapped:
        yield from _start_maps(record, function, len(rows))
    swept = list(_swept_figures(record, function, solved))
    yield from swept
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
    return f" Success is {success_rule(function)} throughout the tail."


def _start_maps(record: Record, function: FunctionInfo, settings: int) -> Iterator[_Choice]:
    note = ""
    if settings > MOST_PANELS:
        note = f" The panels show a selection of the {settings:,} settings, including the best."
    if function.origins is not None and len(function.origins) < function.start_count:
        note += " The map is of each start's first repeat."
    if function.minimum is None:
        caption = "The value at which the run from each start ends." + note
        yield "values", "Final values", caption, partial(draw_distances, record, function)
        return
    caption = (
        "What became of the run from each start. Strong colours have converged, and the darker "
        "they are the longer it took. Pale colours (pink, if there is one minimum) are at a "
        "minimum without having converged, greys are at none, and black diverged."
    )
    yield "basins", "Basins", caption + note, partial(draw_basins, record, function)
    if function.isolated:
        caption = f"How far from the {optimum_word(function)} the run from each start ends.{note}"
        yield "distances", "Final distances", caption, partial(draw_distances, record, function)
    if function.success == "gap":
        caption = f"The final {quantity_name(function, 'gap')}, by which success is judged."
        yield "gaps", "Final gaps", caption + note, partial(draw_distances, record, function, "gap")


def _curve_parameters(record: Record) -> list[str]:
    """The swept parameters that a heatmap does not already show in full."""
    sweeps = [each.swept for each in record.optimizers.values() if len(each.swept) != 2]
    return list(dict.fromkeys(name for swept in sweeps for name in swept))[:MOST_SWEEPS]


def _swept_figures(record: Record, function: FunctionInfo, solved: bool) -> Iterator[_Choice]:
    axes = max(len(each.swept) for each in record.optimizers.values())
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
        yield f"sweep-{safe_stem(parameter)}", title, caption + _success_note(function), draw
