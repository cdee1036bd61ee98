"""Adan."""

import numpy as np

from ..definitions import State, Value
from ..registry import optimizer
from .parameters import WEIGHT_DECAY, epsilon, memory, step_size


@optimizer()
def adan(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value,
    n: Value,
    previous: Value = State(lambda x, g: g),
    *,
    lr: Value = step_size(0.1),
    beta1: Value = memory(0.98),
    beta2: Value = memory(0.92),
    beta3: Value = memory(0.99, 0.99999),
    eps: Value = epsilon(1e-8),
    eps_root: Value = epsilon(1e-8),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Adam with Nesterov momentum, estimated from the change in the gradient.

        m <- beta1 m + (1 - beta1) g
        v <- beta2 v + (1 - beta2) (g - previous g)
        n <- beta3 n + (1 - beta3) (g + (1 - beta2) (g - previous g))^2
        u = (m_hat + (1 - beta2) v_hat) / (sqrt(n_hat + eps_root) + eps)
        x <- x - lr (u + weight_decay x)

    Xie et al. 2022, arXiv:2208.06677. Follows ``optax.adan``.
    """
    change = g - previous
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * change
    n = beta3 * n + (1 - beta3) * (g + (1 - beta2) * change) ** 2
    blend = m / (1 - beta1**k) + (1 - beta2) / (1 - beta2**k) * v
    u = blend / (np.sqrt(n / (1 - beta3**k) + eps_root) + eps)
    return x - lr * (u + weight_decay * x), m, v, n, g
