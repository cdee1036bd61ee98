"""Prodigy."""

import numpy as np

from ..definitions import Parameter, State, Value
from ..registry import optimizer
from .parameters import WEIGHT_DECAY, epsilon, memory, step_size


@optimizer()
def prodigy(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value,
    s: Value,
    x0: Value = State(lambda x, g: x),
    r: Value = State(0.0),
    d: Value = State(0.0),
    *,
    lr: Value = step_size(1.0, 1e-3, 1e2),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.999, 0.99999),
    eps: Value = epsilon(1e-8),
    d0: Value = Parameter(1e-6, "(0, inf)"),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Adam that sets its own step size d, an estimate of the distance to the minimiser.

        rate = lr d sqrt(1 - beta2^k) / (1 - beta1^k),  from d = d0
        m <- beta1 m + (1 - beta1) d g
        v <- beta2 v + (1 - beta2) (d g)^2
        r <- sqrt(beta2) r + rate d g.(x0 - x)
        s <- sqrt(beta2) s + rate d g
        d <- max(d, r / |s|_1)
        x <- x - rate (m / (sqrt(v) + d eps) + weight_decay x)

    Mishchenko and Defazio 2023, arXiv:2306.06101. Follows ``optax.contrib.prodigy``.
    """
    d = np.maximum(d, d0)
    rate = d * (lr * (np.sqrt(1 - beta2**k) / (1 - beta1**k)))
    g = d * g
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g**2
    r = np.sqrt(beta2) * r + rate * (g @ (x0 - x))
    s = np.sqrt(beta2) * s + rate * g
    size = np.sum(np.abs(s))
    d = np.where(size > 0, np.maximum(d, r / size), d)
    x = x - rate * (m / (np.sqrt(v) + d * eps) + weight_decay * x)
    return x, m, v, s, x0, r, d
