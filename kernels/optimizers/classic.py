"""The five optimizers of the DMAdam reference experiment."""

import numpy as np

from ..definitions import Value
from ..registry import optimizer
from .parameters import WEIGHT_DECAY, epsilon, memory, step_size


@optimizer(torch="torch.optim.SGD(params, lr={lr}, weight_decay={weight_decay})")
def sgd(
    x: Value,
    g: Value,
    k: Value,
    *,
    lr: Value = step_size(0.01, 1e-8, 1e1),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Plain gradient descent.

        g <- g + weight_decay x
        x <- x - lr g

    Follows ``torch.optim.SGD``.
    """
    g = g + weight_decay * x
    return x - lr * g


@optimizer(torch="torch.optim.Adagrad(params, lr={lr}, eps={eps}, weight_decay={weight_decay})")
def adagrad(
    x: Value,
    g: Value,
    k: Value,
    v: Value,
    *,
    lr: Value = step_size(0.1, 1e-4, 1e3),
    eps: Value = epsilon(1e-10),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Divides by the root of the sum of all squared gradients.

        g <- g + weight_decay x
        v <- v + g^2
        x <- x - lr g / (sqrt(v) + eps)

    Duchi et al. 2011, JMLR 12.
    Follows ``torch.optim.Adagrad``.
    """
    g = g + weight_decay * x
    v = v + g**2
    x = x - lr * g / (np.sqrt(v) + eps)
    return x, v


@optimizer(
    torch="torch.optim.SGD(params, lr={lr}, momentum={momentum}, weight_decay={weight_decay})"
)
def sgdm(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    *,
    lr: Value = step_size(0.01, 1e-8, 1e1),
    momentum: Value = memory(0.9),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Gradient descent with heavy-ball momentum.

        g <- g + weight_decay x
        m <- momentum m + g
        x <- x - lr m

    Sutskever et al. 2013, On the importance of initialization and momentum in deep learning.
    Follows ``torch.optim.SGD``.
    """
    g = g + weight_decay * x
    m = momentum * m + g
    x = x - lr * m
    return x, m


@optimizer(
    torch="torch.optim.Adam(params, lr={lr}, betas=({beta1}, {beta2}), eps={eps}, "
    "weight_decay={weight_decay})"
)
def adam(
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
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Bias-corrected averages of the gradient and of its square.

        g <- g + weight_decay x
        m <- beta1 m + (1 - beta1) g
        v <- beta2 v + (1 - beta2) g^2
        x <- x - lr m_hat / (sqrt(v_hat) + eps)

    Kingma and Ba 2014, arXiv:1412.6980.
    Follows ``torch.optim.Adam``.
    """
    g = g + weight_decay * x
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g**2
    x = x - lr / (1 - beta1**k) * m / (np.sqrt(v / (1 - beta2**k)) + eps)
    return x, m, v


@optimizer(redundant=("lr", "eta0"), scheduled="eta0")
def dmadam(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value,
    *,
    lr: Value = step_size(0.1),
    eta0: Value = step_size(3.0, 1e-3, 1e3),
    eps: Value = epsilon(1e-8),
) -> Value:
    """Adam-like, with a step that shrinks as 1/sqrt(k) and no bias correction.

        m <- m / sqrt(k + 1) + lr g
        v <- v + (g^2 - v) / sqrt(k) + eps
        x <- x - eta0 m / sqrt(k (v + eps))

    Follows the DMAdam reference experiment, with its alpha read as ``lr``.
    """
    eta = eta0 / np.sqrt(k)
    beta = 1 - 1 / np.sqrt(k)
    lambda_ = lr * np.sqrt(k + 1)
    m = (m + lambda_ * g) / np.sqrt(k + 1)
    v = beta * v + (1 - beta) * (g**2 + eps / (1 - beta))
    x = x - eta * m / np.sqrt(v + eps)
    return x, m, v
