"""Rules that treat a matrix of weights as a matrix."""

import numpy as np

from ..definitions import Value
from ..registry import optimizer
from .parameters import WEIGHT_DECAY, epsilon, memory, step_size

_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_ADAM_BETAS = (0.9, 0.999)


def _orthogonalised(matrix: Value, eps: Value) -> Value:
    """Newton and Schulz's iteration, which takes the singular values to about 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T, eps).T
    a, b, c = _QUINTIC
    matrix = matrix * (1 / (np.linalg.norm(matrix) + eps))
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * (gram @ gram)) @ matrix
    return matrix


def _ahead(m: Value, g: Value, k: Value, beta: Value) -> Value:
    """Nesterov's momentum, with both of its terms corrected for bias."""
    return beta * (m / (1 - beta ** (k + 1))) + (1 - beta) * (g / (1 - beta**k))


@optimizer(per_array=True)
def muon(
    x: Value,
    g: Value,
    k: Value,
    m: Value,
    v: Value,
    *,
    lr: Value = step_size(0.02, high=10),
    beta: Value = memory(0.95),
    eps: Value = epsilon(1e-8),
    weight_decay: Value = WEIGHT_DECAY,
) -> Value:
    """Orthogonalised momentum for each matrix, and Nesterov's Adam for any other array.

        m <- beta m + (1 - beta) g
        u = the Nesterov average of m and g, orthogonalised by Newton-Schulz steps
        x <- x - lr (sqrt(max(1, outputs / inputs)) u + weight_decay x)

    Jordan et al. 2024. Follows ``optax.contrib.muon``: a matrix is taken as (inputs, outputs), and
    ``beta`` and ``weight_decay`` act on matrices alone.
    """
    if np.ndim(x) != 2:
        beta1, beta2 = _ADAM_BETAS
        m = beta1 * m + (1 - beta1) * g
        v = beta2 * v + (1 - beta2) * g**2
        return x - lr * _ahead(m, g, k, beta1) / (np.sqrt(v / (1 - beta2**k)) + eps), m, v
    m = beta * m + (1 - beta) * g
    widening = max(1, x.shape[1] / x.shape[0]) ** 0.5
    return (
        x - lr * (widening * _orthogonalised(_ahead(m, g, k, beta), eps) + weight_decay * x),
        m,
        v,
    )
