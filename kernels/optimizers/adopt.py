"""ADOPT."""

import numpy as np

from ..definitions import State, Value
from ..registry import optimizer
from .parameters import epsilon, memory, step_size


@optimizer()
def adopt(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value = State(lambda x, g: g**2),
    *,
    lr: Value = step_size(0.1),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.9999, 0.99999),
    eps: Value = epsilon(1e-6),
) -> Value:
    """Adam that divides by the earlier gradients' size, and only then applies momentum.

        m <- beta1 m + (1 - beta1) clip(g / max(sqrt(v), eps), (k - 1)^(1/4))
        v <- beta2 v + (1 - beta2) g^2,  from the first g^2
        x <- x - lr m

    Taniguchi et al. 2024, arXiv:2411.02853. Follows ``optax.contrib.adopt``.
    """
    limit = np.sqrt(np.sqrt(k - 1))
    m = beta1 * m + (1 - beta1) * np.clip(g / np.maximum(np.sqrt(v), eps), -limit, limit)
    v = beta2 * v + (1 - beta2) * g**2
    return x - lr * m, m, v
