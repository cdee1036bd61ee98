"""Basin maps and distance maps: each start coloured by what became of its run."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.figure import Figure

from ..record import Floats, FunctionInfo, Record
from ..stats.basins import UNLISTED, basin_name
from ..stats.reading import CONVERGED, DIVERGED, MOVING, OSCILLATING, STALLED
from ..stats.selection import Settings, pick_function
from ..stats.summary import Columns
from . import styles
from .panels import Key, Pixels, shade, to_pixels
from .picture import Drawing
from .quantities import check_column, need_minimum, quantity_name, quantity_scale
from .scales import Scale
from .sheet import ColourBar, Target
from .starts import StartMaps, read_maps

LEVELS = 48
DARKEST = 0.55  # what is left of a minimum's colour for the slowest run
PALE = 0.6  # how much white marks a run that is at a minimum but has not converged
NEAR_COLOUR = "#f2709c"  # the same, where there is only one minimum
UNFINISHED = (
    (STALLED, styles.STALLED_COLOUR, "stalled elsewhere"),
    (OSCILLATING, styles.OSCILLATING_COLOUR, "oscillating"),
    (MOVING, styles.UNFINISHED_COLOUR, "still moving"),
)
ERROR_COLUMNS = ("distance", "gap", "tail_gap", "best_gap", "value")


def plot_basins(
    record: Record,
    *,
    function: str | None = None,
    optimizer: str | None = None,
    setting: Settings = None,
    ax: Target = None,
) -> Figure:
    """Colour each start by the minimum that its run reached, shaded by the steps it took."""
    return draw_basins(record, pick_function(record, function), optimizer, setting, ax).figure


def plot_distances(
    record: Record,
    *,
    function: str | None = None,
    optimizer: str | None = None,
    setting: Settings = None,
    column: str | None = None,
    ax: Target = None,
) -> Figure:
    """Colour each start by its run's final distance (its value, if there is no minimum).

    ``column`` may instead be ``gap``, ``tail_gap``, ``best_gap`` or ``value``.
    """
    info = pick_function(record, function)
    return draw_distances(record, info, column, optimizer, setting, ax).figure


def draw_basins(
    record: Record,
    function: FunctionInfo,
    optimizer: str | None = None,
    setting: Settings = None,
    ax: Target = None,
) -> Drawing:
    need_minimum(function, "basins")
    maps = read_maps(record, function, optimizer, setting, ax, ("basin", "settled", "distance"))
    steps = maps.pooled("settled", CONVERGED)
    several = len(function.minima) > 1 and not all(
        np.isnan(runs["basin"]).all() for runs in maps.runs
    )
    # The last colour is for runs that converge away from every listed minimum, as in a valley.
    hues = np.vstack([styles.minimum_colours(len(function.minima)), to_rgb(styles.OTHER_COLOUR)])
    shades = _shades(hues)
    ramp = ListedColormap(shades[0, :LEVELS] / 255)
    bar = ColourBar(
        quantity_scale(function, "settled", steps, colour=True),
        ramp if several else styles.GOOD_TO_BAD,
        quantity_name(function, "settled"),
    )
    key, colours = Key(), []
    for runs in maps.runs:
        away = np.isnan(runs["basin"])
        if several:
            pixels = _colour_by_minimum(runs, shades, bar.scale)
        else:
            pixels = shade(bar, runs["settled"])
            near = ~away & (runs["status"] != CONVERGED)
            key.paint(pixels, near, NEAR_COLOUR, "near, not converged")
        for status, colour, label in UNFINISHED:
            key.paint(pixels, away & (runs["status"] == status), colour, label)
        key.paint(pixels, runs["status"] == DIVERGED, styles.DIVERGED_COLOUR, "diverged")
        colours.append(pixels)
    legend = [*(_minimum_swatches(maps, hues) if several else ()), *key.swatches()]
    return maps.draw(ax, "where each start ends", colours, legend, bar if len(steps) else None)


def _shades(hues: Floats) -> Pixels:
    """``shades[minimum, level]``: darkening levels for converged runs, and last the pale one."""
    darkening = hues[:, None] * np.linspace(1, DARKEST, LEVELS)[:, None]
    return to_pixels(np.concatenate([darkening, PALE + (1 - PALE) * hues[:, None]], axis=1))


def _colour_by_minimum(runs: Columns, shades: Pixels, scale: Scale) -> Pixels:
    level = np.minimum(scale.share(runs["settled"]) * LEVELS, LEVELS - 1)
    level[runs["status"] != CONVERGED] = LEVELS
    return shades[np.nan_to_num(runs["basin"], nan=-1).astype(np.int32), level.astype(np.int8)]


def _minimum_swatches(maps: StartMaps, hues: Floats) -> list[Artist]:
    """Name the minima that were reached, as they look on the map; if many, only the first few."""
    function = maps.function
    basins, statuses = maps.pooled("basin"), maps.pooled("status")
    reached = np.unique(basins[~np.isnan(basins)]).astype(int)
    solved = set(np.unique(np.nan_to_num(basins[statuses == CONVERGED], nan=-1)).astype(int))
    named = reached if len(reached) <= len(styles.MINIMUM_COLOURS) else reached[:3]

    def look(index: int) -> Floats:
        return hues[index] if index in solved else styles.paler(hues[index], PALE)

    legend: list[Artist] = [styles.swatch(look(i), basin_name(function, i)) for i in named]
    if len(named) < len(reached):
        label = f"{len(reached) - len(named)} more, a colour each"
        legend.append(styles.swatch(look(reached[len(named)]), label))
    if -1 in solved:
        legend.append(styles.swatch(hues[-1], basin_name(function, UNLISTED)))
    near = basins[(basins < function.global_count) & (statuses != CONVERGED)]
    if len(near):
        legend.append(styles.swatch(styles.paler(hues[int(near[0])], PALE), "pale: not converged"))
    return legend


def draw_distances(
    record: Record,
    function: FunctionInfo,
    column: str | None = None,
    optimizer: str | None = None,
    setting: Settings = None,
    ax: Target = None,
) -> Drawing:
    choices = ("value",) if function.minimum is None else ERROR_COLUMNS[not function.isolated :]
    column = column or choices[0]
    check_column(function, column, choices)
    maps = read_maps(record, function, optimizer, setting, ax, (column,))
    values = maps.pooled(column)
    scale = quantity_scale(function, column, values, colour=True)
    name = ("" if "_" in column else "final ") + quantity_name(function, column)
    bar, key, colours = ColourBar(scale, styles.GOOD_TO_BAD, name), Key(), []
    for runs in maps.runs:
        pixels, diverged = shade(bar, runs[column]), runs["status"] == DIVERGED
        outside = ~np.isfinite(runs[column]) & ~diverged
        key.paint(pixels, outside, styles.STALLED_COLOUR, "outside the domain")
        key.paint(pixels, diverged, styles.DIVERGED_COLOUR, "diverged")
        colours.append(pixels)
    shown = bar if np.isfinite(values).any() else None
    return maps.draw(ax, f"{name}, by start", colours, key.swatches(), shown)
