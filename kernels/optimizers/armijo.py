"""Steepest descent with a line search."""

import numpy as np

from ..definitions import Value
from ..registry import optimizer
from .line_search import FIRST_TRIAL, NUMBER, try_step


@optimizer()
def armijo(
    x: Value,
    g: Value,
    k: Value,
    value: Value = NUMBER,
    gradient: Value = 0.0,
    t: Value = NUMBER,
    *,
    f: Value,
    lr: Value = FIRST_TRIAL,
) -> Value:
    """Gradient descent that backtracks until the value falls enough.

        x <- x - t g,  once f(x - t g) < f(x) - 0.0001 t |g|^2

    Each search starts from Barzilai and Borwein's t = lr s.y / y.y, where s is the last move and
    y the change in g. Nocedal and Wright, Numerical Optimization, chapter 3.
    """
    trial = try_step(f, x, value, gradient, -gradient, t)
    s, y = trial.s, trial.y
    first = lr * np.where(trial.fresh, trial.unit, (s @ y) / (y @ y))
    return trial.x, trial.value, trial.gradient, trial.next_size(t, first)
