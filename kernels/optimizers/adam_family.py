"""Descendants of Adam."""

import numpy as np

from ..definitions import Parameter, Value
from ..registry import optimizer
from .parameters import WEIGHT_DECAY, epsilon, memory, step_size


@optimizer(
    torch="torch.optim.AdamW(params, lr={lr}, betas=({beta1}, {beta2}), eps={eps}, "
    "weight_decay={weight_decay})"
)
def adamw(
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
    """Adam with weight decay applied to the point, not the gradient.

        m, v as in Adam
        x <- (1 - lr weight_decay) x - lr m_hat / (sqrt(v_hat) + eps)

    Loshchilov and Hutter 2019, arXiv:1711.05101.
    Follows ``torch.optim.AdamW``.
    """
    x = (1 - lr * weight_decay) * x
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g**2
    x = x - lr / (1 - beta1**k) * m / (np.sqrt(v / (1 - beta2**k)) + eps)
    return x, m, v


@optimizer(
    torch="torch.optim.Adam(params, lr={lr}, betas=({beta1}, {beta2}), eps={eps}, "
    "weight_decay={weight_decay}, amsgrad=True)"
)
def amsgrad(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value,
    v_max: Value,
    *,
    lr: Value = step_size(0.1),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.999, 0.99999),
    eps: Value = epsilon(1e-8),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Adam that divides by the largest average of squares so far.

        g, m, v as in Adam
        v_max <- max(v_max, v)
        x <- x - lr m_hat / (sqrt(v_max / (1 - beta2^k)) + eps)

    Reddi et al., On the Convergence of Adam and Beyond.
    Follows ``torch.optim.Adam`` with ``amsgrad=True``.
    """
    g = g + weight_decay * x
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g**2
    v_max = np.maximum(v_max, v)
    x = x - lr / (1 - beta1**k) * m / (np.sqrt(v_max / (1 - beta2**k)) + eps)
    return x, m, v, v_max


@optimizer(
    torch="torch.optim.Adamax(params, lr={lr}, betas=({beta1}, {beta2}), eps={eps}, "
    "weight_decay={weight_decay})"
)
def adamax(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    u: Value,
    *,
    lr: Value = step_size(0.1),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.999, 0.99999),
    eps: Value = epsilon(1e-8),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Adam with a fading maximum of the gradient's size in place of the root.

        g, m as in Adam
        u <- max(beta2 u, |g| + eps)
        x <- x - lr m_hat / u

    Kingma and Ba 2014, arXiv:1412.6980.
    Follows ``torch.optim.Adamax``.
    """
    g = g + weight_decay * x
    m = beta1 * m + (1 - beta1) * g
    u = np.maximum(beta2 * u, np.abs(g) + eps)
    x = x - lr / (1 - beta1**k) * m / u
    return x, m, u


@optimizer(
    torch="torch.optim.NAdam(params, lr={lr}, betas=({beta1}, {beta2}), eps={eps}, "
    "weight_decay={weight_decay}, momentum_decay={momentum_decay})"
)
def nadam(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value,
    product: Value = 1.0,
    *,
    lr: Value = step_size(0.1),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.999, 0.99999),
    eps: Value = epsilon(1e-8),
    weight_decay: Value = WEIGHT_DECAY,
    momentum_decay: Value = Parameter(0.004, "[0, inf)"),
) -> Value:
    """Adam with Nesterov momentum that rises from beta1/2 towards beta1.

        g, m, v as in Adam
        mu_k = beta1 (1 - 0.96^(k momentum_decay) / 2),  P_k = mu_1 ... mu_k
        x <- x - lr ((1 - mu_k) g / (1 - P_k) + mu_(k+1) m / (1 - P_(k+1))) / (sqrt(v_hat) + eps)

    Dozat 2016, Incorporating Nesterov Momentum into Adam.
    Follows ``torch.optim.NAdam``.
    """
    g = g + weight_decay * x
    mu = beta1 * (1 - 0.5 * (0.96**momentum_decay) ** k)
    mu_next = beta1 * (1 - 0.5 * (0.96**momentum_decay) ** (k + 1))
    # The floor leaves 1 - product as it is, and keeps out slow subnormal numbers.
    product = np.maximum(product * mu, 1e-30)
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g**2
    # (1 - mu) g / bias + mu_next m / bias_next, over a common denominator to divide only once.
    bias, bias_next = 1 - product, 1 - product * mu_next
    blend = (1 - mu) * bias_next * g + mu_next * bias * m
    x = x - lr * blend / (bias * bias_next * (np.sqrt(v / (1 - beta2**k)) + eps))
    return x, m, v, product


@optimizer(
    torch="torch.optim.RAdam(params, lr={lr}, betas=({beta1}, {beta2}), eps={eps}, "
    "weight_decay={weight_decay})"
)
def radam(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value,
    *,
    lr: Value = step_size(0.03, 1e-7, 1e2),  # the first steps are not normalised
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.999, 0.99999),
    eps: Value = epsilon(1e-8),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Adam that takes plain momentum steps until its variance estimate can be trusted.

        g, m, v as in Adam
        rho_inf = 2 / (1 - beta2) - 1,  rho = rho_inf - 2 k beta2^k / (1 - beta2^k)
        r^2 = (rho - 4) (rho - 2) rho_inf / ((rho_inf - 4) (rho_inf - 2) rho)
        x <- x - lr m_hat r sqrt(1 - beta2^k) / (sqrt(v) + eps)  if rho > 5,  else x - lr m_hat

    Liu et al. 2020, arXiv:1908.03265.
    Follows ``torch.optim.RAdam``.
    """
    g = g + weight_decay * x
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g**2
    rho_inf = 2 / (1 - beta2) - 1
    rho = rho_inf - 2 * k * beta2**k / (1 - beta2**k)
    trusted = rho > 5
    # Both are above 5 wherever r is used; the floors keep it finite elsewhere.
    rho, rho_inf = np.maximum(rho, 5), np.maximum(rho_inf, 5)
    r = np.sqrt((rho - 4) * (rho - 2) * rho_inf / ((rho_inf - 4) * (rho_inf - 2) * rho))
    scale = np.where(trusted, r * np.sqrt(1 - beta2**k), 1)
    x = x - lr / (1 - beta1**k) * scale * m / np.where(trusted, np.sqrt(v) + eps, 1)
    return x, m, v


@optimizer()
def adabelief(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    s: Value,
    *,
    lr: Value = step_size(0.1),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.999, 0.99999),
    eps: Value = epsilon(1e-16),
    eps_root: Value = epsilon(1e-16),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Adam that divides by the spread of the gradient about its average.

        m <- beta1 m + (1 - beta1) g
        s <- beta2 s + (1 - beta2) (g - m)^2 + eps_root
        x <- (1 - lr weight_decay) x - lr m_hat / (sqrt(s_hat) + eps)

    Zhuang et al. 2020, arXiv:2010.07468.
    Follows ``optax.adabelief``.
    """
    m = beta1 * m + (1 - beta1) * g
    s = beta2 * s + (1 - beta2) * (g - m) ** 2 + eps_root
    x = (1 - lr * weight_decay) * x
    x = x - lr / (1 - beta1**k) * m / (np.sqrt(s / (1 - beta2**k)) + eps)
    return x, m, s


@optimizer()
def yogi(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value = 1e-6,
    *,
    lr: Value = step_size(0.1),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.999, 0.99999),
    eps: Value = epsilon(1e-3),
) -> Value:
    """Adam whose average of squares changes by addition, so that it forgets slowly.

        m <- beta1 m + (1 - beta1) g
        v <- v - (1 - beta2) sign(v - g^2) g^2,  from v = 1e-6
        x <- x - lr m_hat / (sqrt(v_hat) + eps)

    Zaheer et al. 2018, Adaptive Methods for Nonconvex Optimization.
    Follows ``optax.yogi``.
    """
    m = beta1 * m + (1 - beta1) * g
    v = v - (1 - beta2) * np.sign(v - g**2) * g**2
    x = x - lr / (1 - beta1**k) * m / (np.sqrt(v / (1 - beta2**k)) + eps)
    return x, m, v
