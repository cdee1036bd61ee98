"""The colour of each run on a map, with the legend that explains it.

Each function takes the runs of several panels, which share one scale and one legend.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap, to_rgb
from numpy.typing import NDArray

from ..record import Floats, FunctionInfo
from ..stats.basins import UNLISTED, basin_name
from ..stats.reading import CONVERGED, DIVERGED, MOVING, OSCILLATING, STALLED, STATUSES
from ..stats.summary import FLUKE_RATE, Columns
from . import styles
from .panels import Key, Pixels, shade, to_pixels
from .quantities import quantity_name, quantity_scale
from .scales import Scale
from .sheet import ColourBar

LEVELS = 48
DARKEST = 0.55  # what is left of a minimum's colour for the slowest run
PALE = 0.6  # how much white marks a run that is at a minimum but has not converged
NEAR_COLOUR = "#f2709c"  # the same, where minima are not told apart
DEPTHS = ListedColormap(styles.GOOD_TO_BAD(np.linspace(0.25, 1, 192)))  # yellow is for converged
BORDER_SHADE, MOST_BORDER = 0.72, 0.35  # past this share of a map, borders would be all of it
STATUS_COLOURS = {
    CONVERGED: "#1f9e89",
    STALLED: styles.STALLED_COLOUR,
    OSCILLATING: styles.OSCILLATING_COLOUR,
    MOVING: styles.UNFINISHED_COLOUR,
    DIVERGED: styles.DIVERGED_COLOUR,
}
UNFINISHED = {STALLED: "stalled elsewhere", OSCILLATING: "oscillating", MOVING: "still moving"}


@dataclass(frozen=True)
class Colouring:
    pixels: list[Pixels]  # for each panel, shaped like its runs
    legend: Sequence[Any]  # of patches
    bar: ColourBar | None
    by_minimum: bool = False  # each minimum has a hue of its own


def colour_basins(
    function: FunctionInfo, panels: Sequence[Columns], by_minimum: bool = True
) -> Colouring:
    """By the minimum reached, shaded by the steps taken; or by the steps alone."""
    steps = np.concatenate([runs["settled"][runs["status"] == CONVERGED] for runs in panels])
    several = by_minimum and len(function.minima) > 1
    several = several and not all(np.isnan(runs["basin"]).all() for runs in panels)
    if several and len(reached := _reached(panels)) > len(styles.MINIMUM_COLOURS):
        return _colour_by_depth(function, panels, reached)
    shares = [np.mean(runs["status"] == CONVERGED) for runs in panels]
    flukes = by_minimum and max(shares) < FLUKE_RATE  # whose steps deserve no colour bar
    # The last colour is for runs that converge away from every listed minimum, as in a valley.
    hues = np.vstack([styles.minimum_colours(len(function.minima)), to_rgb(styles.OTHER_COLOUR)])
    shades = _shades(hues)
    bar = ColourBar(
        quantity_scale(function, "settled", steps, colour=True),
        ListedColormap(shades[0, :LEVELS] / 255) if several else styles.GOOD_TO_BAD,
        quantity_name(function, "settled"),
    )
    key, colours = Key(), []
    for runs in panels:
        if several:
            pixels = _colour_by_minimum(runs, shades, None if flukes else bar.scale)
        else:
            pixels = shade(bar, runs["settled"])
            converged = runs["status"] == CONVERGED
            key.paint(pixels, converged & flukes, STATUS_COLOURS[CONVERGED], "converged")
            near = ~np.isnan(runs["basin"]) & ~converged
            key.paint(pixels, near, NEAR_COLOUR, "near, not converged")
        _paint_unfinished(key, pixels, runs)
        colours.append(pixels)
    legend = [*(_minimum_swatches(function, panels, hues) if several else ()), *key.swatches()]
    return Colouring(colours, legend, bar if len(steps) and not flukes else None, several)


def _paint_unfinished(key: Key, pixels: Pixels, runs: Columns) -> None:
    away = np.isnan(runs["basin"])
    for status, label in UNFINISHED.items():
        key.paint(pixels, away & (runs["status"] == status), STATUS_COLOURS[status], label)
    key.paint(pixels, runs["status"] == DIVERGED, styles.DIVERGED_COLOUR, "diverged")


def _reached(panels: Sequence[Columns]) -> NDArray[np.intp]:
    basins = np.concatenate([runs["basin"][runs["status"] != DIVERGED] for runs in panels])
    return np.flatnonzero(np.bincount(np.fmax(basins, -1).astype(np.intp) + 1)[1:])


def _colour_by_depth(
    function: FunctionInfo, panels: Sequence[Columns], reached: NDArray[np.intp]
) -> Colouring:
    """Too many minima for a colour each: the colour is the minimum's gap, and borders part them."""
    gaps = function.minima_values - (function.minimum or 0.0)
    local = gaps[reached[reached >= function.global_count]]
    scale = Scale.of(local, log=len(local) > 0 and bool(local.max() > 100 * local.min() > 0))
    bar = ColourBar(scale, DEPTHS, "gap of the local minimum")
    by_basin, key, colours = shade(bar, gaps), Key(), []
    for runs in panels:
        basins, converged = np.fmax(runs["basin"], -1).astype(np.intp), runs["status"] == CONVERGED
        pixels = by_basin[basins]
        near = (basins >= 0) & (basins < function.global_count) & ~converged
        key.paint(pixels, converged, styles.GOOD_TO_BAD(0.0), "converged")
        key.paint(pixels, near, NEAR_COLOUR, "near, not converged")
        _paint_unfinished(key, pixels, runs)
        if basins.ndim == 2:
            border = np.diff(basins, axis=0, prepend=basins[:1]) != 0
            border |= np.diff(basins, axis=1, prepend=basins[:, :1]) != 0
            border &= (basins >= 0) & ~converged if len(local) else basins >= 0
            if border.mean() < MOST_BORDER:
                pixels[border, :3] = pixels[border, :3] * BORDER_SHADE
        colours.append(pixels)
    return Colouring(colours, key.swatches(), bar if len(local) else None)


def _shades(hues: Floats) -> Pixels:
    """``shades[minimum, level]``: darkening levels for converged runs, and last the pale one."""
    darkening = hues[:, None] * np.linspace(1, DARKEST, LEVELS)[:, None]
    return to_pixels(np.concatenate([darkening, PALE + (1 - PALE) * hues[:, None]], axis=1))


def _colour_by_minimum(runs: Columns, shades: Pixels, scale: Scale | None) -> Pixels:
    share = scale.share(runs["settled"]) if scale else np.zeros(runs["settled"].shape)
    level = np.minimum(share * LEVELS, LEVELS - 1)
    level[runs["status"] != CONVERGED] = LEVELS
    shade_number = np.fmax(runs["basin"], -1) * (LEVELS + 1) + level
    return shades.reshape(-1, 4).take(shade_number.astype(np.intp), axis=0)


def _minimum_swatches(function: FunctionInfo, panels: Sequence[Columns], hues: Floats) -> list[Any]:
    """Name the minima that were reached, as they look on the map."""
    statuses = np.concatenate([runs["status"].ravel() for runs in panels])
    basins = np.concatenate([runs["basin"].ravel() for runs in panels])
    places = np.fmax(basins, -1).astype(np.intp) + 1  # 0 is no minimum
    solved = set(np.flatnonzero(np.bincount(places[statuses == CONVERGED])) - 1)

    def look(index: int) -> Floats:
        return hues[index] if index in solved else styles.paler(hues[index], PALE)

    legend = [styles.swatch(look(index), basin_name(function, index)) for index in _reached(panels)]
    if -1 in solved:
        legend.append(styles.swatch(hues[-1], basin_name(function, UNLISTED)))
    near = basins[(basins < function.global_count) & ~np.isin(statuses, (CONVERGED, DIVERGED))]
    if len(near):
        legend.append(styles.swatch(styles.paler(hues[int(near[0])], PALE), "pale: not converged"))
    return legend


def error_name(function: FunctionInfo, column: str) -> str:
    return ("" if "_" in column else "final ") + quantity_name(function, column)


def colour_errors(function: FunctionInfo, panels: Sequence[Columns], column: str) -> Colouring:
    """By a gap, a distance or a value."""
    values = np.concatenate([runs[column][runs["status"] != DIVERGED] for runs in panels])
    scale = quantity_scale(function, column, values, colour=True)
    bar = ColourBar(scale, styles.GOOD_TO_BAD, error_name(function, column))
    key, colours = Key(), []
    for runs in panels:
        pixels, diverged = shade(bar, runs[column]), runs["status"] == DIVERGED
        outside = ~np.isfinite(runs[column]) & ~diverged
        key.paint(pixels, outside, styles.STALLED_COLOUR, "outside the domain")
        key.paint(pixels, diverged, styles.DIVERGED_COLOUR, "diverged")
        colours.append(pixels)
    return Colouring(colours, key.swatches(), bar if np.isfinite(values).any() else None)


def colour_statuses(panels: Sequence[Columns]) -> Colouring:
    key, colours = Key(), []
    for runs in panels:
        colours.append(np.empty((*runs["status"].shape, 4), np.uint8))
        for status, colour in STATUS_COLOURS.items():
            key.paint(colours[-1], runs["status"] == status, colour, STATUSES[status])
    return Colouring(colours, key.swatches(), None)


def outcome_shares(
    function: FunctionInfo, runs: Columns, by_minimum: bool
) -> list[tuple[str, float, Any]]:
    """The status, share and colour of each outcome. Converged runs may be split by minimum."""
    shares, total = [], runs["status"].size
    for status, colour in STATUS_COLOURS.items():
        chosen = runs["status"] == status
        parts: Any = [(np.count_nonzero(chosen), colour)]
        if by_minimum and status == CONVERGED:
            counts = np.bincount(np.fmax(runs["basin"][chosen], -1).astype(np.intp) + 1)
            hues = [styles.OTHER_COLOUR, *styles.minimum_colours(len(function.minima))]
            parts = zip(counts, hues, strict=False)
        shares += [(STATUSES[status], count / total, look) for count, look in parts if count]
    return shares
