"""Schedule-Free methods: averaging takes the place of a decaying step size."""

import numpy as np

from ..definitions import State, Value
from ..registry import optimizer
from .parameters import WEIGHT_DECAY, epsilon, memory, step_size


def _averaged(x: Value, z: Value, lr: Value, peak: Value, total: Value) -> Value:
    """Add z to the average x, weighted by the square of the largest step size so far."""
    peak = np.maximum(peak, lr)
    total = total + peak**2
    return x + np.where(total > 0, peak**2 / total, 0) * (z - x), z, peak, total


@optimizer()
def schedule_free_sgd(
    x: Value,
    g: Value,
    k: Value,
    z: Value = State(lambda x, g: x),
    peak: Value = State(0.0),
    total: Value = State(0.0),
    *,
    f: Value,
    lr: Value = step_size(0.01, 1e-8, 1e2),
    beta1: Value = memory(0.9),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Gradient descent whose answer is an average, with gradients taken near that average.

        y = beta1 x + (1 - beta1) z
        z <- z - lr (grad f(y) + weight_decay y)
        x <- (1 - c) x + c z,  where c = 1 / k at a constant lr

    Defazio et al. 2024, arXiv:2405.15682. Follows ``optax.contrib.schedule_free_sgd``.
    """
    y = beta1 * x + (1 - beta1) * z
    z = z - lr * (f.gradient(y) + weight_decay * y)
    return _averaged(x, z, lr, peak, total)


@optimizer()
def schedule_free_adamw(
    x: Value,
    g: Value,
    k: Value,
    z: Value = State(lambda x, g: x),
    peak: Value = State(0.0),
    total: Value = State(0.0),
    v: Value = 0.0,
    *,
    f: Value,
    lr: Value = step_size(1.0, 1e-4, 1e3),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.999, 0.99999),
    eps: Value = epsilon(1e-8),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """AdamW with an average of points in place of momentum and a schedule.

        y = beta1 x + (1 - beta1) z,  g = grad f(y)
        v <- beta2 v + (1 - beta2) g^2
        z <- z - lr (g / (sqrt(v / (1 - beta2^k)) + eps) + weight_decay y)
        x <- (1 - c) x + c z,  where c = 1 / k at a constant lr

    Defazio et al. 2024, arXiv:2405.15682. Follows ``optax.contrib.schedule_free_adamw``.
    """
    y = beta1 * x + (1 - beta1) * z
    g = f.gradient(y)
    v = beta2 * v + (1 - beta2) * g**2
    z = z - lr * (g / (np.sqrt(v / (1 - beta2**k)) + eps) + weight_decay * y)
    return *_averaged(x, z, lr, peak, total), v
