"""AdEMAMix."""

import numpy as np

from ..definitions import Parameter, Value
from ..registry import optimizer
from .parameters import WEIGHT_DECAY, epsilon, memory, step_size


@optimizer()
def ademamix(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    slow: Value,
    v: Value,
    *,
    lr: Value = step_size(0.1),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.999, 0.99999),
    beta3: Value = memory(0.9999, 0.99999),
    alpha: Value = Parameter(5.0, "[0, inf)", search=(0.1, 20.0)),
    eps: Value = epsilon(1e-8),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Adam with a second, much slower average of the gradient.

        m, v as in Adam
        slow <- beta3 slow + (1 - beta3) g
        x <- x - lr ((m_hat + alpha slow) / (sqrt(v_hat) + eps) + weight_decay x)

    Pagliardini et al. 2024, arXiv:2409.03137. Follows ``optax.contrib.ademamix``.
    """
    m = beta1 * m + (1 - beta1) * g
    slow = beta3 * slow + (1 - beta3) * g
    v = beta2 * v + (1 - beta2) * g**2
    u = (m / (1 - beta1**k) + alpha * slow) / (np.sqrt(v / (1 - beta2**k)) + eps)
    return x - lr * (u + weight_decay * x), m, slow, v
