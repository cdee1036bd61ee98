"""Lookahead."""

import numpy as np

from ..definitions import Parameter, State, Value
from ..registry import optimizer
from .parameters import epsilon, memory, step_size


@optimizer()
def lookahead(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value,
    slow: Value = State(lambda x, g: x),
    count: Value = State(0.0),
    *,
    lr: Value = step_size(0.1),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.999, 0.99999),
    eps: Value = epsilon(1e-8),
    alpha: Value = Parameter(0.5, "(0, 1]", search=(0.05, 1.0), scale="linear"),
    period: Value = Parameter(5, "[1, inf)"),
) -> Value:
    """Adam that is drawn back, every few steps, towards where it last set out from.

        x <- a step of Adam
        slow <- slow + alpha (x - slow),  x <- slow,  every ``period`` steps

    Zhang et al. 2019, arXiv:1907.08610. Follows ``optax.lookahead`` around ``optax.adam``, and
    x is its fast point.
    """
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g**2
    x = x - lr / (1 - beta1**k) * m / (np.sqrt(v / (1 - beta2**k)) + eps)
    due = count + 1 >= period
    slow = np.where(due, slow + alpha * (x - slow), slow)
    return np.where(due, slow, x), m, v, slow, np.where(due, 0, count + 1)
