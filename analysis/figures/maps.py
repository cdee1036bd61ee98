"""Basin maps and distance maps: each start coloured by what became of its run."""

from matplotlib.figure import Figure

from ..record import FunctionInfo, Record
from ..stats.selection import Settings, pick_function
from .colouring import colour_basins, colour_errors, error_name
from .picture import Drawing
from .quantities import check_column, need_minimum
from .starts import MOST_PANELS, read_maps
from .target import AxesLike, Target, WidthLike, target

ERROR_COLUMNS = ("distance", "gap", "tail_gap", "best_gap", "value")


def plot_basins(
    record: Record,
    *,
    function: str | None = None,
    optimizer: str | None = None,
    setting: Settings = None,
    ax: AxesLike = None,
    width: WidthLike = None,
) -> Figure:
    """Colour each start by the minimum that its run reached, shaded by the steps it took."""
    return draw_basins(
        record, pick_function(record, function), optimizer, setting, target(ax, width)
    ).figure


def plot_distances(
    record: Record,
    *,
    function: str | None = None,
    optimizer: str | None = None,
    setting: Settings = None,
    column: str | None = None,
    ax: AxesLike = None,
    width: WidthLike = None,
) -> Figure:
    """Colour each start by its run's final distance (its value, if there is no minimum).

    ``column`` may instead be ``gap``, ``tail_gap``, ``best_gap`` or ``value``.
    """
    info = pick_function(record, function)
    return draw_distances(record, info, column, optimizer, setting, target(ax, width)).figure


def draw_basins(
    record: Record,
    function: FunctionInfo,
    optimizer: str | None = None,
    setting: Settings = None,
    ax: Target = None,
    most: int = MOST_PANELS,
) -> Drawing:
    need_minimum(function, "basins")
    columns = ("basin", "settled", "distance")
    maps = read_maps(record, function, optimizer, setting, ax, columns, most)
    return maps.draw(ax, "where each start ends", colour_basins(function, maps.runs))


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
    subject = f"{error_name(function, column)}, by start"
    return maps.draw(ax, subject, colour_errors(function, maps.runs, column))
