"""Arranges an optimizer's settings along its swept axes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ..record import OptimizerInfo, Record
from ..stats.labels import standing
from ..stats.selection import pick_optimizers, plain_name
from .scales import HUGE, Scale


def best_along(
    rows: pd.DataFrame, optimizer: OptimizerInfo, parameters: Sequence[str]
) -> NDArray[np.intp]:
    """For each combination of ``parameters``, rising, the best setting over the other axes.

    No two of them may be paired with each other.
    """
    groups = optimizer.groups
    shape = [len(optimizer.swept[group[0]].values) for group in groups]
    settings = np.arange(len(rows)).reshape(shape)
    kept = [groups.index(optimizer.group_of(name)) for name in parameters]
    settings = np.moveaxis(settings, kept, range(len(kept)))
    settings = settings.reshape(*settings.shape[: len(kept)], -1)
    best = standing(rows)[settings].argmin(axis=-1, keepdims=True)
    orders = [np.argsort(optimizer.swept[name].values, kind="stable") for name in parameters]
    return np.take_along_axis(settings, best, axis=-1)[..., 0][np.ix_(*orders)]


def along(rows: pd.DataFrame, optimizer: OptimizerInfo, parameter: str, most: int) -> pd.DataFrame:
    """Rows by rising ``parameter``. A long axis is thinned, but keeps its ends and its best."""
    settings = best_along(rows, optimizer, [parameter])
    if len(optimizer.group_of(parameter)) > 1:  # a value may recur, beside another of its pair
        values = rows[parameter].to_numpy()[settings]
        order = np.lexsort((standing(rows)[settings], values))
        settings = settings[order[np.unique(values[order], return_index=True)[1]]]
    if len(settings) > most:
        evenly = np.linspace(0, len(settings) - 1, most - 1).round().astype(int)
        settings = settings[np.union1d(evenly, [standing(rows)[settings].argmin()])]
    return rows.iloc[settings]


def sweeping(
    record: Record, optimizer: str | None, parameter: str | None
) -> tuple[str, list[OptimizerInfo]]:
    """The parameter (by default the first that is swept) and the optimizers that sweep it."""
    optimizers = pick_optimizers(record, optimizer)
    names = list(dict.fromkeys(name for candidate in optimizers for name in candidate.swept))
    if not names:
        raise ValueError(f"{optimizer or 'the study'} has no swept parameter to draw against")
    found = [name for name in names if not parameter or plain_name(name) == plain_name(parameter)]
    if not found:
        raise ValueError(f"{parameter!r} is not swept; choose from {', '.join(names)}")
    return found[0], [candidate for candidate in optimizers if found[0] in candidate.swept]


def set_parameter_axis(axes: Axes, optimizers: Sequence[OptimizerInfo], parameter: str) -> None:
    swept = [optimizer.swept[parameter] for optimizer in optimizers]
    values = np.concatenate([axis.values for axis in swept])
    log = any(axis.log for axis in swept) and bool(values.min() > 0)
    Scale.of(values, log, floor=1 / HUGE).apply(axes.xaxis)


def over_other_axes(optimizer: OptimizerInfo, parameters: Sequence[str]) -> str:
    """An optimizer's name, with the swept axes that a figure does not show."""
    moving = [name for parameter in parameters for name in optimizer.group_of(parameter)]
    hidden = {
        "paired": [name for name in moving if name not in parameters],
        "best": [name for name in optimizer.swept if name not in moving],
    }
    notes = [f"{how} {', '.join(names)}" for how, names in hidden.items() if names]
    return optimizer.name + f" ({'; '.join(notes)})" * bool(notes)
