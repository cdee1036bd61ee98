"""Polyak's step size."""

import numpy as np

from ..definitions import Value
from ..registry import optimizer
from .parameters import step_size

_FLAT = 2.0**-52  # a squared gradient up to this counts as 0


@optimizer()
def polyak(
    x: Value,
    g: Value,
    k: Value,
    *,
    f: Value,
    lr: Value = step_size(1.0, 1e-6, 1e4),
) -> Value:
    """Gradient descent that steps to where the tangent meets the known minimum.

        x <- x - min((f(x) - f*) / |g|^2, lr) g

    Loizou et al. 2021, arXiv:2002.10542. Follows ``optax.polyak_sgd``, whose
    ``max_learning_rate`` is ``lr``.
    """
    return x - np.where(g @ g <= _FLAT, 0, np.minimum((f.value - f.minimum) / (g @ g), lr)) * g
