"""Close relatives of DMAdam and SGDM."""

import numpy as np

from ..definitions import Value
from ..registry import optimizer
from .parameters import WEIGHT_DECAY, epsilon, memory, step_size


@optimizer(redundant=("lr", "eta0"), scheduled="eta0")
def dmadam_fixed(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value,
    *,
    lr: Value = step_size(0.1),
    eta0: Value = step_size(0.9, 1e-4, 1e3),
    beta2: Value = memory(0.999, 0.99999),
    eps: Value = epsilon(1e-8),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """DMAdam with a constant step and a constant, bias-corrected average of squares.

        g <- g + weight_decay x
        m <- m / sqrt(k + 1) + lr g
        v <- beta2 v + (1 - beta2) g^2 + eps
        x <- x - eta0 m / (sqrt(v / (1 - beta2^(k + 1))) + eps)

    Follows the public implementation, github.com/Wenhan-Jiang/DMAdam, whose ``ct`` is ``eta0``.
    Lambda is that of ``dmadam``; the code at commit 7913142 has lr sqrt(k) there.
    """
    g = g + weight_decay * x
    lambda_ = lr * np.sqrt(k + 1)
    m = (m + lambda_ * g) / np.sqrt(k + 1)
    v = beta2 * v + (1 - beta2) * g**2 + eps
    x = x - eta0 * m / (np.sqrt(v / (1 - beta2 ** (k + 1))) + eps)
    return x, m, v


@optimizer(
    # torch refuses nesterov=True at momentum 0, which a search can choose.
    torch="torch.optim.SGD(params, lr={lr}, momentum={momentum}, weight_decay={weight_decay}, "
    "nesterov={momentum} > 0)"
)
def nesterov(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    *,
    lr: Value = step_size(0.01, 1e-8, 1e1),
    momentum: Value = memory(0.9),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Gradient descent with momentum that looks one step ahead.

        g <- g + weight_decay x
        m <- momentum m + g
        x <- x - lr (g + momentum m)

    Sutskever et al. 2013, On the importance of initialization and momentum in deep learning.
    Follows ``torch.optim.SGD`` with ``nesterov=True``.
    """
    g = g + weight_decay * x
    m = momentum * m + g
    x = x - lr * (g + momentum * m)
    return x, m
