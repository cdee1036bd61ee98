"""Cautious optimizers."""

import numpy as np

from ..definitions import Parameter, Value
from ..registry import optimizer
from .parameters import epsilon, memory, step_size


@optimizer()
def cautious_adamw(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value,
    *,
    lr: Value = step_size(0.1),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.999, 0.99999),
    eps: Value = epsilon(1e-8),
    weight_decay: Value = Parameter(0.01, "[0, inf)"),
) -> Value:
    """AdamW that moves only the coordinates in which momentum and gradient agree.

        m, v as in Adam,  mask = [m g > 0],  u = m_hat / (sqrt(v_hat) + eps)
        x <- (1 - lr weight_decay) x - lr u mask / max(mean(mask), 0.001)

    Liang et al. 2024, arXiv:2411.16085. Follows timm's ``AdamWLegacy`` with ``caution=True``.
    """
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g**2
    mask = np.where(m * g > 0, 1.0, 0.0)
    divisor = np.maximum(np.mean(mask), 1e-3) * (np.sqrt(v / (1 - beta2**k)) + eps)
    x = (1 - lr * weight_decay) * x - lr / (1 - beta1**k) * mask * m / divisor
    return x, m, v
