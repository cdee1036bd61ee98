"""Limited-memory BFGS."""

import numpy as np

from ..definitions import State, Value
from ..registry import optimizer
from .line_search import FIRST_TRIAL, NUMBER, try_step

_PAIRS = 10
_HISTORY = State(lambda x, g: np.zeros((_PAIRS, len(x))))


def _pushed(history: Value, newest: Value, when: Value) -> Value:
    return np.where(when, np.concatenate([[newest], history[:-1]]), history)


@optimizer(max_dim=10_000)
def lbfgs(
    x: Value,
    g: Value,
    k: Value,
    value: Value = NUMBER,
    gradient: Value = 0.0,
    t: Value = NUMBER,
    d: Value = 0.0,
    moves: Value = _HISTORY,
    changes: Value = _HISTORY,
    rho: Value = State(np.zeros(_PAIRS)),
    *,
    f: Value,
    lr: Value = FIRST_TRIAL,
) -> Value:
    """BFGS from the last ten moves s and changes y in the gradient, with no matrix.

        q = g;  newest first:  a_i = s_i.q / s_i.y_i,  q <- q - a_i y_i
        q <- (s.y / y.y) q;  oldest first:  q <- q + (a_i - y_i.q / s_i.y_i) s_i
        x <- x - t q,  with t backtracking from lr

    Nocedal and Wright, Numerical Optimization, algorithms 7.4 and 7.5. The directions are those of
    ``optax.scale_by_lbfgs``, but a pair is kept only where s.y > 0.
    """
    trial = try_step(f, x, value, gradient, d, t)
    g, s, y, learns = trial.gradient, trial.s, trial.y, trial.curved
    moves, changes = _pushed(moves, s, learns), _pushed(changes, y, learns)
    rho = np.where(trial.fresh, 0, _pushed(rho, 1 / (s @ y), learns))
    q, a = g, []
    for i in range(_PAIRS):
        a.append(rho[i] * (moves[i] @ q))
        q = q - a[i] * changes[i]
    q = (s @ y) / (y @ y) * q
    for i in reversed(range(_PAIRS)):
        q = q + (a[i] - rho[i] * (changes[i] @ q)) * moves[i]
    d = np.where(trial.fresh, -trial.unit * g, np.where(learns & np.isfinite(np.sum(q)), -q, d))
    return trial.x, trial.value, g, trial.next_size(t, lr), d, moves, changes, rho
