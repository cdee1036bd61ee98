"""A function's values at given points, by the same arithmetic as in a run."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..stages.objective import Kind, Objective
from ..stages.target import Target
from ..training.loss import Loss
from ..training.watching import VALIDATION, watcher_of
from .driver import Steps
from .feeding import fed, slots_of
from .groups import Groups
from .layout import Layout, common_layout, evaluation_layout
from .program import evaluation_kernel
from .source import Source, kernel_source


def _rows(
    objective: Objective, kernel: Source, layout: Layout, names: tuple[str, ...], **given: ArrayLike
) -> list[NDArray[np.float64]]:
    kernel = fed(kernel, slots_of(objective.data))
    arrays = {name: np.asarray(values, float) for name, values in given.items()}
    groups = Groups(layout, len(arrays["x"]), passing=True)
    copies, taken = zip(*map(groups.taken, names), strict=True)
    groups.perform(*map(groups.given, arrays, arrays.values()), Steps([kernel], 0, 0), *copies)
    return [rows.astype(float, copy=False) for rows in taken]


@functools.lru_cache(maxsize=256)
def _evaluating(objective: Objective, kind: Kind) -> tuple[Source, Layout]:
    layout = evaluation_layout(kind, objective.dim, "float64")
    return evaluation_kernel(objective, kind, "float64"), layout


def evaluate(objective: Objective, points: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """Values (n,) and gradients (n, dim) at points (n, dim)."""
    kernel = _evaluating(objective.without_data, "gradient")
    values, gradients = _rows(objective, *kernel, ("value", "g"), x=points)
    return values[0], gradients.T


def hessian_products(objective: Objective, points: ArrayLike, vectors: ArrayLike) -> NDArray[Any]:
    """The Hessian at each point, times that point's vector."""
    kernel = _evaluating(objective.without_data, "hvp")
    return _rows(objective, *kernel, ("hvp",), x=points, direction=vectors)[0].T


def validation_losses(loss: Objective, dtype: str, points: ArrayLike) -> dict[str, NDArray[Any]]:
    assert isinstance(loss, Loss) and loss.validation
    layout = evaluation_layout("value", loss.dim, dtype)
    kernel = evaluation_kernel(loss.validation, "value", dtype)
    (values,) = _rows(loss, kernel, layout, ("value",), x=points)[0]
    return {VALIDATION: np.where(np.isnan(values), np.inf, values)}


@functools.lru_cache(maxsize=256)
def _measuring(objective: Objective, target: Target, dtype: str) -> tuple[Source, Layout]:
    layout = common_layout(objective.dim, dtype)
    stages = [*objective.stages("value"), watcher_of(objective, target, dtype).position()]
    return kernel_source(stages, layout), layout


def measure(
    objective: Objective, target: Target, dtype: str, points: ArrayLike
) -> dict[str, NDArray[np.float64]]:
    names = ("value", "gap", "distance")
    rows = _rows(objective, *_measuring(objective.without_data, target, dtype), names, x=points)
    return {name: row[0] for name, row in zip(names, rows, strict=True)}
