"""Rules that scale the gradient by a running average of its square, with no bias correction."""

import numpy as np

from ..definitions import Value
from ..registry import optimizer
from .parameters import WEIGHT_DECAY, epsilon, memory, step_size


@optimizer(
    torch="torch.optim.RMSprop(params, lr={lr}, alpha={beta2}, eps={eps}, momentum={momentum}, "
    "weight_decay={weight_decay})"
)
def rmsprop(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value,
    *,
    lr: Value = step_size(0.01),
    beta2: Value = memory(0.99, 0.99999),
    momentum: Value = memory(0.0),
    eps: Value = epsilon(1e-8),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Divides by the root of a running average of squared gradients.

        g <- g + weight_decay x
        v <- beta2 v + (1 - beta2) g^2
        m <- momentum m + g / (sqrt(v) + eps)
        x <- x - lr m

    Hinton 2012, lecture slides, Overview of mini-batch gradient descent.
    Follows ``torch.optim.RMSprop``, not centred, whose ``alpha`` is ``beta2``.
    """
    g = g + weight_decay * x
    v = beta2 * v + (1 - beta2) * g**2
    m = momentum * m + g / (np.sqrt(v) + eps)
    x = x - lr * m
    return x, m, v


@optimizer(
    torch="torch.optim.Adadelta(params, lr={lr}, rho={beta2}, eps={eps}, "
    "weight_decay={weight_decay})"
)
def adadelta(
    x: Value,
    g: Value,
    k: Value,
    v: Value,
    u: Value,
    *,
    lr: Value = step_size(1.0, 1e-3, 1e4),
    beta2: Value = memory(0.9, 0.99999),
    eps: Value = epsilon(1e-6),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Scales the gradient by the ratio of recent steps to recent gradients.

        g <- g + weight_decay x
        v <- beta2 v + (1 - beta2) g^2
        delta = g sqrt((u + eps) / (v + eps))
        u <- beta2 u + (1 - beta2) delta^2
        x <- x - lr delta

    Zeiler 2012, arXiv:1212.5701.
    Follows ``torch.optim.Adadelta``, whose ``rho`` is ``beta2``.
    """
    g = g + weight_decay * x
    v = beta2 * v + (1 - beta2) * g**2
    delta = np.sqrt((u + eps) / (v + eps)) * g
    u = beta2 * u + (1 - beta2) * delta**2
    x = x - lr * delta
    return x, v, u
