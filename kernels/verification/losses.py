"""Check that a compiled loss is what the user's code computes on NumPy arrays."""

import functools

import numpy as np

from ..arrays import initialisation
from ..stages.objective import Objective
from ..trace.symbols import rows
from ..training.loss import Formula, Loss
from .compare import Floats, verify_values


def stand_in(objective: Objective) -> Objective:
    """A quick function of the same arrays. A rule is checked on it, with no pass over any data."""
    x, centre = rows("x", objective.dim), np.sin(np.arange(objective.dim))
    bowl = np.sum((1.5 + centre) * (x - centre) ** 2) / 4
    value = bowl + np.sqrt(1 + np.sum(x * centre) ** 2 / objective.dim)
    return Objective(value.node, objective.dim, objective.shapes)


def verify_loss(formula: Formula, objective: Objective, points: Floats) -> None:
    """At some starts, and beside them, since at a start of zeros most terms vanish."""
    points = np.vstack([points, points + initialisation(formula.shapes, None, 0, 0)])
    name, reach = formula.function.name, ((-0.5, 0.5),) * objective.dim
    verify_values(name, functools.partial(formula.reference, objective), objective, points, reach)
    held_out = objective.data and objective.data.validation
    if held_out and isinstance(objective, Loss) and objective.validation:
        # NumPy alone notices a label that is out of range. Compiled, it would give NaN.
        with np.errstate(all="ignore"):
            formula.mean_over(objective.validation, held_out, points[0])
