"""LAMB."""

import numpy as np

from ..definitions import Value
from ..registry import optimizer
from .parameters import WEIGHT_DECAY, epsilon, memory, step_size


@optimizer(per_array=True)
def lamb(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value,
    *,
    lr: Value = step_size(0.01, 1e-5, 1e1),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.999, 0.99999),
    eps: Value = epsilon(1e-6),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Adam's direction, with a step whose length is a fixed share of the point's.

        m, v as in Adam,  u = m_hat / (sqrt(v_hat) + eps) + weight_decay x
        x <- x - lr u |x| / |u|,  or x - lr u if either is 0

    You et al. 2020, arXiv:1904.00962. Follows ``optax.lamb``.
    """
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g**2
    u = m / (1 - beta1**k) / (np.sqrt(v / (1 - beta2**k)) + eps) + weight_decay * x
    # Two roots, because the ratio of the squares overflows as u fades.
    size, length = np.linalg.norm(x), np.linalg.norm(u)
    return x - lr * np.where((size == 0) | (length == 0), 1, size / length) * u, m, v
