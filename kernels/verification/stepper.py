"""A rule as NumPy runs it, to compare its compiled form with."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..cpu.points import hessian_products
from ..definitions import Optimizer, State
from ..stages.objective import Objective
from ..training.per_array import for_arrays
from .compare import Floats, Setting, Stepper, ValueAndGradient


@dataclass(frozen=True)
class _Function:
    """What a rule gets as ``f``."""

    _evaluate: ValueAndGradient
    _objective: Objective
    _x: Floats
    value: float
    minimum: float
    bounds: None = None  # the comparison is made without projection

    def __call__(self, point: Floats) -> float:
        return self._evaluate(np.array(point, float))[0]

    def gradient(self, point: Floats) -> Floats:
        return self._evaluate(np.array(point, float))[1]

    def hvp(self, direction: Floats) -> Floats:
        return hessian_products(self._objective, [self._x], [direction])[0].copy()

    def hessian(self) -> Floats:
        dim = len(self._x)
        return hessian_products(self._objective, np.tile(self._x, (dim, 1)), np.eye(dim)).copy()


def _initial(start: float | State, x: Floats, g: Floats) -> Floats:
    if not isinstance(start, State):
        return np.full(x.shape, start)
    return np.array(
        start.value(x.copy(), g.copy()) if callable(start.value) else start.value, float
    )


def numpy_stepper(optimizer: Optimizer, objective: Objective, minimum: float | None) -> Stepper:
    if optimizer.per_array:
        optimizer = for_arrays(optimizer, objective.shapes or (("x", (objective.dim,)),))

    def run(start: Floats, setting: Setting, steps: int, function: ValueAndGradient) -> Floats:
        given: dict[str, Any] = {name: np.float64(value) for name, value in setting.items()}
        first = function(start)[1]
        now = [start, *(_initial(each, start, first) for each in optimizer.state.values())]
        points = [start]
        for k in range(1, steps + 1):
            value, g = function(now[0])
            f = _Function(function, objective, now[0], value, np.float64(minimum))
            asked = {name: {"f": f, "steps": np.float64(steps)}[name] for name in optimizer.asks}
            x, *state = (item.copy()[()] for item in now)
            new = optimizer.rule(x, g, np.float64(k), *state, **given, **asked)
            pairs = zip(now, new if isinstance(new, tuple) else (new,), strict=True)
            now = [np.full(old.shape, item, float) for old, item in pairs]
            points.append(now[0])
        return np.array(points)

    return run
