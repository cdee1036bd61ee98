"""Maps over the starts: the runs to show, and where each one goes in a panel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..record import Floats, FunctionInfo, Record
from ..stats.basins import basin_name, optimum_word
from ..stats.labels import setting_label
from ..stats.reading import STATUSES, sample_runs, spread
from ..stats.selection import Settings, pick_rows
from ..stats.summary import Columns
from .colouring import Colouring
from .panels import Panel, cells_a_side, draw_panels
from .picture import Drawing
from .scales import Cells
from .styles import OPTIMUM_MARK, POINT_MARK, Style, sample_line
from .target import Target, panel_limit

MOST_PANELS = 24
MOST_POINTS = 2048  # scattered starts in a panel
MOST_MARKS = 12  # more would hide the map


@dataclass(frozen=True)
class StartMaps:
    """A sample of the runs of some settings, all from the same starts."""

    record: Record
    function: FunctionInfo
    rows: pd.DataFrame
    runs: list[Columns]
    sides: tuple[Cells, Cells]

    @property
    def plane(self) -> tuple[int, int]:
        return _plane(self.function)

    def draw(self, ax: Target, subject: str, colouring: Colouring) -> Drawing:
        function, (x, y) = self.function, self.sides
        marks = minimum_marks(function, self.plane, self.sides)
        basins = [basin_name(function, index) for index in range(len(function.minima))]
        panels = [
            Panel(
                setting_label(self.record.optimizers[row["optimizer"]], row),
                x,
                y,
                pixels,
                runs,
                self._points(runs),
                marks,
                {"status": STATUSES, "basin": basins},
            )
            for row, runs, pixels in zip(
                self.rows.to_dict("records"), self.runs, colouring.pixels, strict=True
            )
        ]
        keys = [sample_line(style, style["label"]) for _, _, style in marks]
        aspect = 1.0
        if x.spacing == y.spacing == "linear":
            aspect = float(np.clip(np.ptp(y.edges) / np.ptp(x.edges), 0.6, 1.25))
        title = f"{function.name}: {subject}"
        return draw_panels(ax, panels, title, [*colouring.legend, *keys], colouring.bar, aspect)

    def _points(self, runs: Columns) -> tuple[Floats, Floats] | None:
        if self.function.lattice is not None:
            return None
        across, up = (runs[column] for column in _point_columns(self.function))
        # An end that is off the panel is drawn on its edge.
        return across, np.clip(np.nan_to_num(up, nan=np.inf), *self.sides[1].edges)


def read_maps(
    record: Record,
    function: FunctionInfo,
    optimizer: str | None,
    setting: Settings,
    ax: Target,
    columns: Sequence[str],
    most: int = MOST_PANELS,
) -> StartMaps:
    rows = pick_rows(record, function, optimizer, setting, panel_limit(ax, most))
    names = [function.variables[index] for index in _plane(function)]
    columns = list(dict.fromkeys(["status", *columns]))
    lattice = function.lattice
    if lattice is None:
        columns += _point_columns(function)
        first_repeat = function.start_count if function.origins is None else len(function.origins)
        starts = spread(first_repeat, MOST_POINTS)
        runs = sample_runs(record, function, rows, columns, starts)
        return StartMaps(record, function, rows, runs, _scatter_sides(function, runs[0]))
    sides, picks = [], []
    for index, values in enumerate((lattice.x, lattice.y)):
        name, order = f"start {names[index]}", np.argsort(values, kind="stable")
        whole = Cells.of(name, values[order])
        if lattice.cells:
            whole = Cells(name, whole.values, "linear", lattice.cells[index])
        shown = spread(len(order), cells_a_side(len(rows)))
        sides.append(whole.sampled(shown))
        picks.append(order[shown])
    starts = picks[1][:, None] * len(lattice.x) + picks[0]
    runs = sample_runs(record, function, rows, columns, starts)
    return StartMaps(record, function, rows, runs, (sides[0], sides[1]))


def _plane(function: FunctionInfo) -> tuple[int, int]:
    if function.lattice is not None:
        return function.lattice.plane
    return 0, min(1, len(function.variables) - 1)


def _point_columns(function: FunctionInfo) -> list[str]:
    """The first two start coordinates; in one dimension, the start and the end."""
    first, second = (function.variables[index] for index in _plane(function))
    return [f"start_{first}", f"end_{first}" if first == second else f"start_{second}"]


def _scatter_sides(function: FunctionInfo, runs: Columns) -> tuple[Cells, Cells]:
    sides = []
    for column, index in zip(_point_columns(function), _plane(function), strict=True):
        reach = runs[column] if column.startswith("start") else function.domain[index]
        extent = np.concatenate([function.box[index], reach])
        margin = 0.03 * np.ptp(extent)
        edges = extent.min() - margin, extent.max() + margin
        sides.append(Cells(column.replace("_", " ", 1), np.empty(0), "linear", edges))
    return sides[0], sides[1]


def minimum_marks(
    function: FunctionInfo, plane: tuple[int, int], sides: tuple[Cells, Cells]
) -> list[tuple[Floats, Floats, Style]]:
    """The minima that are in view, each kind with its labelled style."""
    x, y = (function.minima.reshape(-1, len(function.variables))[:, index] for index in plane)
    seen = np.isfinite(sides[0].place(x)) & np.isfinite(sides[1].place(y))
    is_global = np.arange(len(x)) < function.global_count
    best, local = np.flatnonzero(seen & is_global), np.flatnonzero(seen & ~is_global)
    beyond_plane = len(function.variables) > 2
    marks = []
    if len(best):
        best = best[spread(len(best), MOST_MARKS)]
        label = optimum_word(function) + " (projected)" * beyond_plane
        marks.append((x[best], y[best], OPTIMUM_MARK | {"label": label}))
    if 0 < len(local) <= MOST_MARKS and not beyond_plane:
        marks.append((x[local], y[local], POINT_MARK | {"label": "local minimum"}))
    return marks
