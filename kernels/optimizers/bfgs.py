"""BFGS."""

import numpy as np

from ..definitions import State, Value
from ..registry import optimizer
from .line_search import FIRST_TRIAL, NUMBER, try_step


@optimizer(max_dim=500)
def bfgs(
    x: Value,
    g: Value,
    k: Value,
    value: Value = NUMBER,
    gradient: Value = 0.0,
    t: Value = NUMBER,
    d: Value = 0.0,
    inverse: Value = State(lambda x, g: np.zeros((len(x), len(x)))),
    learnt: Value = NUMBER,
    *,
    f: Value,
    lr: Value = FIRST_TRIAL,
) -> Value:
    """Quasi-Newton steps, from a dense estimate H of the inverse Hessian.

        H <- (I - s y' / s.y) H (I - y s' / s.y) + s s' / s.y,  from H = (s.y / y.y) I
        x <- x - t H g,  with t backtracking from lr

    s is the last move and y the change in g. H learns only where s.y > 0. Nocedal and Wright,
    Numerical Optimization, chapter 6.
    """
    trial = try_step(f, x, value, gradient, d, t)
    g, s, y, identity = trial.gradient, trial.s, trial.y, np.eye(len(x))
    old = np.where(learnt, inverse, (s @ y) / (y @ y) * identity)
    u, hy = s * (1 / (s @ y)), old @ y
    w = 0.5 * (s + (y @ hy) * u) - hy
    new = old + (np.outer(u, w) + np.outer(w, u))
    step = -(new @ g)
    learns = trial.curved & np.isfinite(np.sum(step))
    inverse = np.where(learns, new, inverse)
    d = np.where(trial.fresh, -trial.unit * g, np.where(learns, step, d))
    learnt = learns | ((learnt != 0) & ~trial.fresh)
    return trial.x, trial.value, g, trial.next_size(t, lr), d, inverse, learnt
