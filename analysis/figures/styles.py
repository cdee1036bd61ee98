"""Colours and line styles. One meaning has one look in every figure."""

import colorsys
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import ListedColormap, to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..record import Floats, Record
from ..stats.labels import standing
from ..stats.selection import plain_name

Style = dict[str, Any]

# Yellow is good. Viridis loses its darkest fifth, which could be taken for the diverged colour.
GOOD_TO_BAD = ListedColormap(colormaps["viridis"](np.linspace(1, 0.2, 256)))
DIVERGED_COLOUR = "#000000"
STALLED_COLOUR = "#808080"
OSCILLATING_COLOUR = "#c6c6c6"
UNFINISHED_COLOUR = "#ebebeb"
OTHER_COLOUR = "#9467bd"
# The palette of Okabe and Ito, which stays distinct to colour-blind readers.
MINIMUM_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2")

_MARK: Style = {"linestyle": "", "color": "white", "markeredgecolor": "black", "zorder": 5}
OPTIMUM_MARK: Style = _MARK | {"marker": "*", "markersize": 9, "markeredgewidth": 0.6}
POINT_MARK: Style = _MARK | {"marker": "o", "markersize": 4.5, "markeredgewidth": 0.8}
EXIT_MARK: Style = {"linestyle": "", "marker": "X", "markersize": 6, "clip_on": False, "zorder": 6}

_DASH_DOT_DOT = (0, (4, 1.2, 1, 1.2, 1, 1.2))
_LONG_DASH = (0, (7, 2))
_LINES: dict[str, tuple[str, Any]] = {
    "sgd": ("#d62728", ":"),
    "adagrad": ("#ff8c00", ":"),
    "sgdm": ("#2ca02c", "--"),
    "adam": ("#1f5fd0", "--"),
    "dmadam": ("#000000", "-"),
    "dmadamfixed": ("#777777", "-."),
    "nesterov": ("#117733", "-."),
    "rmsprop": ("#aa4499", ":"),
    "adadelta": ("#8c564b", ":"),
    "adamw": ("#17becf", "-"),
    "amsgrad": ("#332288", "-."),
    "adamax": ("#999933", "--"),
    "nadam": ("#e377c2", "-"),
    "radam": ("#882255", "--"),
    "rprop": ("#c9a400", "-"),
    "adabelief": ("#44aa99", ":"),
    "yogi": ("#9467bd", "-"),
    "lion": ("#d55e00", "-."),
}
# For all other optimizers. None of these dashes is used above.
_OTHER_COLOURS = (
    *("#e7298a", "#008080", "#7b3fe4", "#a6611a", "#66a61e", "#3a9ad9", "#b2182b", "#e6ab02"),
    *("#1a237e", "#555555"),
)
_OTHER_DASHES = (_DASH_DOT_DOT, _LONG_DASH, (0, (2, 1)), (0, (1, 3)), (0, (6, 1, 2, 1)))
_SETTING_MARKERS = "os^vDP<>"


def optimizer_styles(record: Record) -> dict[str, Style]:
    return styles_by_name(record.optimizers)


def styles_by_name(optimizers: Iterable[str]) -> dict[str, Style]:
    """Line keywords by optimizer, no two alike. Others than ``_LINES`` start from their name."""
    styles: dict[str, Style] = {}
    fixed, uses, count = dict(_LINES), Counter[str](), len(_OTHER_COLOURS)
    for name in sorted(optimizers):
        line = fixed.pop(plain_name(name), None)
        if line is None:
            first = zlib.crc32(name.encode(errors="replace")) % count
            colour = min(_OTHER_COLOURS[first:] + _OTHER_COLOURS[:first], key=uses.__getitem__)
            lap, dashes = divmod(uses[colour], len(_OTHER_DASHES))
            uses[colour] += 1
            shade = to_hex(tuple(paler(colour, 0.6 * lap / (lap + 1)))) if lap else colour
            line = shade, _OTHER_DASHES[dashes]
        styles[name] = {"color": line[0], "linestyle": line[1], "linewidth": 1.4}
    return styles


def setting_styles(record: Record, rows: pd.DataFrame) -> list[Style]:
    """Line keywords by summary row. An optimizer's lesser settings are paler, with markers."""
    styles = optimizer_styles(record)
    names, order = rows["optimizer"].to_numpy(), standing(rows)
    lines = [styles[name] for name in names]
    for name in set(names):
        places = np.flatnonzero(names == name)
        lesser = np.delete(places, order[places].argmin())
        for index, place in enumerate(lesser):
            lines[place] = styles[name] | {
                "color": tuple(paler(styles[name]["color"], 0.2 + 0.5 * (index + 1) / len(places))),
                "linewidth": 1.0,
                "marker": _SETTING_MARKERS[index % len(_SETTING_MARKERS)],
                "markersize": 3.5,
                "markevery": (0.02 * (index + 1), 0.15),
            }
    return lines


def paler(colour: Any, amount: float) -> Floats:
    return amount + (1 - amount) * np.array(to_rgb(colour))


def minimum_colours(count: int) -> Floats:
    """RGB by minimum. Past the palette, hues step by the golden ratio so that neighbours differ."""
    return np.array(
        [
            to_rgb(MINIMUM_COLOURS[index])
            if index < len(MINIMUM_COLOURS)
            else colorsys.hsv_to_rgb(index * 0.618034 % 1, 0.75, 0.95 - 0.15 * (index % 3))
            for index in range(count)
        ]
    ).reshape(count, 3)


def swatch(colour: Any, label: str) -> Patch:
    return Patch(facecolor=colour, edgecolor="#555555", linewidth=0.4, label=label)


def sample_line(style: Style, label: str) -> Line2D:
    line = Line2D([], [], **style)
    line.set_label(label)
    return line
