"""A backtracking line search that tries one point at each step.

Runs advance together, so an inner loop would make all wait for the slowest. Instead a rule keeps
its search in state, and x moves only when a trial is accepted. A step size t of 0 starts afresh:
the trial is x itself. Every run begins so, and returns there when a search fails, which is how it
recovers from a noisy gradient or from the domain's edge.

Nocedal and Wright, Numerical Optimization, chapter 3.
"""

from typing import NamedTuple

import numpy as np

from ..definitions import State, Value
from .parameters import step_size

NUMBER = State(0.0)
FIRST_TRIAL = step_size(1.0, 1e-1, 1e1)  # as a multiple of the method's own step
GROWTH = 4.0  # of a step that met no upward curvature
_SUFFICIENT = 1e-4  # Armijo's share of the decrease that the slope promises
_SHRINKING = (0.1, 0.5)
_TINY, _HUGE = 1e-30, 1e30  # float32 holds both


def backtrack(value: Value, tried: Value, slope: Value, t: Value) -> tuple[Value, Value]:
    """Whether a move from ``value`` to ``tried`` meets Armijo's condition, and t if it does not.

    ``slope`` is the gradient times the move. The shorter step goes to the minimum of the parabola
    through those three numbers. It is 0 once rounding would hide the decrease.
    """
    enough = (tried - value < _SUFFICIENT * np.minimum(slope, 0)) & np.isfinite(tried)
    share = 0.5 * slope / (slope - (tried - value))
    share = np.where(share > _SHRINKING[0], np.minimum(share, _SHRINKING[1]), _SHRINKING[0])
    return enough, np.where(value + slope >= value, 0, share * t)


def inside(f: Value, point: Value) -> Value:
    return point if f.bounds is None else np.clip(point, *f.bounds)


def held(f: Value, x: Value, gradient: Value) -> Value:
    """The coordinates that rest against the domain's edge. A search goes on in the others."""
    low, high = f.bounds
    return ((x <= low) & (gradient >= 0)) | ((x >= high) & (gradient <= 0))


class Trial(NamedTuple):
    """Where a run stands after a trial, accepted or not."""

    x: Value
    value: Value
    gradient: Value
    s: Value  # the move that was tried
    y: Value  # the change in the gradient over it
    accepted: Value
    fresh: Value  # the trial was x itself
    shorter: Value  # the next t, if it was not accepted

    @property
    def curved(self) -> Value:
        """Whether s and y tell of upward curvature, so that a method may learn from them."""
        sy, yy = self.s @ self.y, self.y @ self.y
        return self.accepted & (sy > _TINY) & (sy < _HUGE * yy) & np.isfinite(sy + yy)

    @property
    def unit(self) -> Value:
        """The multiple of the gradient that moves its steepest coordinate by 1."""
        return 1 / np.maximum(np.max(np.abs(self.gradient)), _TINY)

    def next_size(self, t: Value, first: Value) -> Value:
        """``first`` for a new search, longer where f is not convex, shorter after a failure."""
        longer = np.where(self.accepted, np.minimum(GROWTH * t, _HUGE), self.shorter)
        return np.where(self.fresh | self.curved, np.minimum(first, _HUGE), longer)


def try_step(
    f: Value, x: Value, value: Value, gradient: Value, direction: Value, t: Value
) -> Trial:
    """Evaluate x + t direction, given the value and the gradient at x."""
    if f.bounds is not None:
        direction = np.where(held(f, x, gradient), 0, direction)
    point = inside(f, x + t * direction)
    tried, new = f(point), f.gradient(point)
    s, y, fresh = point - x, new - gradient, t == 0
    if f.bounds is not None:
        stuck = held(f, point, new)
        new, y = np.where(stuck, 0, new), np.where(stuck, 0, y)
    enough, shorter = backtrack(value, tried, gradient @ s, t)
    accepted = fresh | (enough & np.isfinite(np.sum(new)))
    pairs = ((point, x), (tried, value), (new, gradient))
    x, value, kept = (np.where(accepted, *pair) for pair in pairs)
    return Trial(x, value, kept, s, y, accepted, fresh, shorter)
