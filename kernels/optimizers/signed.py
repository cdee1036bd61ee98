"""Rules that use only the sign of the gradient, or of its average."""

import numpy as np

from ..definitions import Parameter, Value
from ..registry import optimizer
from .parameters import memory, step_size


@optimizer(
    torch="torch.optim.Rprop(params, lr={lr}, etas=({eta_minus}, {eta_plus}), "
    "step_sizes=({step_min}, {step_max}))",
    scheduled="x",  # lr is only the first step
)
def rprop(
    x: Value,
    g: Value,
    k: Value,
    previous: Value,
    step: Value,
    *,
    lr: Value = step_size(0.01, 1e-5, 5e1),
    eta_minus: Value = Parameter(0.5, "(0, 1)", search=(0.05, 0.95), scale="linear"),
    eta_plus: Value = Parameter(1.2, "(1, inf)", search=(1.01, 3.0)),
    step_min: Value = Parameter(1e-6, "[0, inf)"),
    step_max: Value = Parameter(50.0, "(0, inf)"),
) -> Value:
    """A step for each coordinate that grows while the gradient keeps its sign.

        step <- eta_plus step if g kept its sign, eta_minus step if it changed
        step <- clip(step, step_min, step_max)
        x <- x - step sign(g),  with g taken as 0 where it changed sign

    Riedmiller and Braun 1993, A direct adaptive method for faster backpropagation learning.
    Follows ``torch.optim.Rprop``: ``lr`` is only the first step.
    """
    agreement = g * previous
    factor = np.where(agreement > 0, eta_plus, np.where(agreement < 0, eta_minus, 1))
    step = np.clip(np.where(k == 1, lr, step) * factor, step_min, step_max)
    g = np.where(agreement < 0, 0, g)
    x = x - step * np.sign(g)
    return x, g, step


@optimizer()
def lion(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    *,
    lr: Value = step_size(0.01, 1e-6, 1e1),
    beta1: Value = memory(0.9),
    beta2: Value = memory(0.99, 0.9999),
    weight_decay: Value = Parameter(1e-3, "[0, inf)"),
) -> Value:
    """Steps of one size, along the sign of a blend of gradient and momentum.

        x <- x - lr (sign(beta1 m + (1 - beta1) g) + weight_decay x)
        m <- beta2 m + (1 - beta2) g

    Chen et al. 2023, arXiv:2302.06675.
    Follows ``optax.lion``.
    """
    x = x - lr * (np.sign(beta1 * m + (1 - beta1) * g) + weight_decay * x)
    m = beta2 * m + (1 - beta2) * g
    return x, m
