"""Sharpness-aware minimization."""

import numpy as np

from ..definitions import Parameter, Value
from ..registry import optimizer
from .parameters import step_size


@optimizer()
def sam(
    x: Value,
    g: Value,
    k: Value,
    *,
    f: Value,
    lr: Value = step_size(0.01, 1e-8, 1e1),
    rho: Value = Parameter(0.05, "[0, inf)", search=(1e-4, 1e1)),
) -> Value:
    """Gradient descent with the gradient from a short way uphill. Two evaluations a step.

        x <- x - lr grad f(x + rho g / |g|)

    Foret et al. 2021, arXiv:2010.01412. Follows ``optax.contrib.sam`` around ``optax.sgd``.
    """
    norm = np.linalg.norm(g)
    return x - lr * f.gradient(x + np.where(norm > 0, rho / norm, 0) * g)
