"""Nonlinear conjugate gradients."""

import numpy as np

from ..definitions import Value
from ..registry import optimizer
from .line_search import FIRST_TRIAL, NUMBER, held, try_step

_LEVEL = 0.1  # a line is finished when its slope has fallen to this share


@optimizer()
def cg(
    x: Value,
    g: Value,
    k: Value,
    value: Value = NUMBER,
    gradient: Value = 0.0,
    t: Value = NUMBER,
    d: Value = 0.0,
    origin: Value = 0.0,
    *,
    f: Value,
    lr: Value = FIRST_TRIAL,
) -> Value:
    """Conjugate gradients: each direction is the gradient plus a share of the last direction.

        beta = max(0, g.(g - g0) / g0.g0),  where g0 is the gradient at the last line's origin
        d <- -g + beta d
        x <- x + t d

    This is Polak and Ribiere's beta, kept from going negative. Secant steps follow each line
    until |g.d| <= 0.1 |g0.d|. Nocedal and Wright, Numerical Optimization, chapter 5.
    """
    trial = try_step(f, x, value, gradient, d, t)
    g, s, y = trial.gradient, trial.s, trial.y
    if f.bounds is not None:
        stuck = held(f, trial.x, g)
        d, origin = np.where(stuck, 0, d), np.where(stuck, 0, origin)
    finished = trial.curved & (np.abs(g @ s) <= _LEVEL * np.abs(origin @ s))
    beta = np.maximum(0, g @ (g - origin) / (origin @ origin))
    conjugate = beta * d - g
    descends = (g @ conjugate < 0) & np.isfinite(conjugate @ conjugate)
    turned = np.where(descends & ~trial.fresh, conjugate, -g)
    turns = trial.fresh | finished
    d, origin = np.where(turns, turned, d), np.where(turns, g, origin)
    # To the minimum along d, were the curvature that of the last move.
    secant = -(g @ d) / (d @ d) * ((s @ s) / (s @ y))
    first = np.where(trial.fresh, trial.unit, np.where(np.isfinite(secant), secant, 0))
    return trial.x, trial.value, g, trial.next_size(t, np.where(turns, lr, 1) * first), d, origin
