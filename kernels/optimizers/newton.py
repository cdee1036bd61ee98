"""Newton's method, safeguarded."""

import numpy as np

from ..definitions import State, Value
from ..registry import optimizer
from .line_search import FIRST_TRIAL, NUMBER, backtrack, held, inside


def _definite(matrix: Value) -> Value:
    """Compiled, a Cholesky factor that does not exist ends in NaN."""
    return np.linalg.cholesky(matrix)[-1, -1] > 0


def _shift(hessian: Value, bound: Value) -> Value:
    """0 if the Hessian is positive definite, else twice the least bound / 4^n that makes it so."""
    identity, shift = np.eye(len(hessian)), bound
    for factor in (4.0**-4, 4.0**-2, 4.0**-1):  # bisection, for n from 0 to 7
        shift = np.where(_definite(hessian + factor * shift * identity), factor * shift, shift)
    return np.where(_definite(hessian), 0, 2 * shift)


@optimizer(max_dim=128)
def newton(
    x: Value,
    g: Value,
    k: Value,
    t: Value = State(1.0),
    failed: Value = NUMBER,
    *,
    f: Value,
    lr: Value = FIRST_TRIAL,
) -> Value:
    """Newton's method, made to descend. A step costs D + 2 evaluations.

        x <- x - lr t (H + shift I)^-1 g,  with t backtracking from 1

    The shift is 0 where the Hessian H is positive definite, and elsewhere makes it so. If a search
    fails, the next follows -g. Nocedal and Wright, Numerical Optimization, chapter 3.
    """
    hessian = f.hessian()
    hessian = np.where(np.isfinite(hessian), hessian, 0)
    if f.bounds is not None:
        free = np.where(held(f, x, g), 0.0, 1.0)
        g, hessian = free * g, np.outer(free, free) * hessian + np.eye(len(x)) * (1 - free)
    # Above every eigenvalue's size, and above 0 where f is linear.
    bound = np.max(np.sum(np.abs(hessian), axis=1) + np.abs(g))
    d = np.linalg.solve(hessian + _shift(hessian, bound) * np.eye(len(x)), g)
    d = np.where((failed == 0) & np.isfinite(np.sum(d)), d, g * np.where(bound == 0, 0, 1 / bound))
    point = inside(f, x - lr * t * d)
    accepted, shorter = backtrack(f.value, f(point), g @ (point - x), t)
    # Like every other rule, it diverges where there is no gradient.
    x = np.where(accepted | ~np.isfinite(np.sum(g)), point, x)
    failed = ~accepted & ((failed != 0) != (shorter == 0))
    return x, np.where(accepted | (shorter == 0), 1, shorter), failed
