"""Distance over Gradients."""

import numpy as np

from ..definitions import Parameter, State, Value
from ..registry import optimizer
from .parameters import WEIGHT_DECAY, epsilon, step_size


@optimizer()
def dog(
    x: Value,
    g: Value,
    k: Value,
    x0: Value = State(lambda x, g: x),
    size: Value = State(lambda x, g: 1 + np.linalg.norm(x)),
    farthest: Value = State(0.0),
    total: Value = State(0.0),
    *,
    lr: Value = step_size(1.0, 1e-2, 1e2),
    d0: Value = Parameter(1e-6, "(0, inf)"),
    eps: Value = epsilon(1e-8),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Gradient descent whose step size is the distance travelled over the gradients met.

        r <- max(r, |x - x0|),  from r = d0 (1 + |x0|)
        total <- total + |g|^2
        x <- x - lr r g / sqrt(total + eps)

    Ivgi et al. 2023, arXiv:2302.12022. Follows ``optax.contrib.dog``.
    """
    g = g + weight_decay * x
    # r^2, so that one root serves both.
    farthest = np.maximum(np.where(k == 1, (d0 * size) ** 2, farthest), (x - x0) @ (x - x0))
    total = total + g @ g
    x = x - lr * np.sqrt(farthest / (total + eps)) * g
    return x, x0, size, farthest, total
