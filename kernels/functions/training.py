"""Problems with seeded synthetic data, whose sizes are constants.

Data and minimisers are rounded, so that a library's last bits do not make another study of them.
"""

from typing import Any

import numpy as np

from ..arrays import read_shapes
from ..data import MAX_ROWS, check_numbers
from ..definitions import Parameter, Value
from ..errors import InputError
from ..registry import function

Facts = dict[str, Any]

_ROWS = Parameter(1000, f"[1, {MAX_ROWS}]")
_SEED = Parameter(0, "[0, 1e15]")
_PENALTY = Parameter(1e-3, "[1e-9, inf)")
_SOLVED_FEATURES = "[1, 2000]"  # the exact minimum takes their cube
_DATA_DECIMALS, _OPTIMUM_DECIMALS = 6, 11
_NEWTON_STEPS = 100


def _count(default: int, least: int = 1) -> Parameter:
    return Parameter(default, f"[{least}, inf)")


def _whole(**sizes: float) -> list[int]:
    for name, size in sizes.items():
        if size % 1:
            raise InputError(f"--{name.replace('_', '-')} must be a whole number, not {size:g}.")
    return [int(size) for size in sizes.values()]


def _inputs(rows: int, features: int, seed: int) -> tuple[Value, np.random.Generator]:
    check_numbers(rows * (features + 1))
    generator = np.random.default_rng(seed)
    return generator.standard_normal((rows, features)), generator


def _least_squares_data(
    *,
    rows: Value = _ROWS,
    features: Value = Parameter(20, _SOLVED_FEATURES),
    condition: Value = Parameter(100.0, "[1, inf)"),
    data_seed: Value = _SEED,
) -> Facts:
    rows, features, seed = _whole(rows=rows, features=features, data_seed=data_seed)
    X, generator = _inputs(rows, features, seed)
    X *= np.geomspace(1, condition**-0.5, features).astype(np.float32)
    y = X @ generator.standard_normal(features) + 0.1 * generator.standard_normal(rows)
    y = y.round(_DATA_DECIMALS)
    facts = {"shapes": {"w": features}, "data": (X, y)}
    if rows < features:  # then a whole plane of weights fits exactly
        return facts | {"minimum": 0.0}
    scales = np.sqrt(np.einsum("ij,ij->j", X, X))
    gram, best = X.T @ X / np.outer(scales, scales), np.zeros(features)
    for _ in range(3):  # refinement wins back what the normal equations lose
        best += np.linalg.solve(gram, (y - X @ best) @ X / scales) / scales
    return facts | {"optimum": [best.round(_OPTIMUM_DECIMALS)]}


@function(shapes=["w"], facts=_least_squares_data)
def least_squares(w: Value, X: Value, y: Value) -> Value:
    """Linear regression with noise, whose features' variances span a condition number."""
    return 0.5 * np.mean((X @ w - y) ** 2)


def _logistic_data(
    *,
    rows: Value = _ROWS,
    features: Value = Parameter(20, _SOLVED_FEATURES),
    penalty: Value = _PENALTY,
    data_seed: Value = _SEED,
) -> Facts:
    rows, features, seed = _whole(rows=rows, features=features, data_seed=data_seed)
    X, generator = _inputs(rows, features, seed)
    logits = X @ generator.normal(0, 2 / np.sqrt(features), features)
    y = np.where(logits > generator.logistic(size=rows), 1.0, -1.0)
    best = _logistic_minimiser(X, y, penalty).round(_OPTIMUM_DECIMALS)
    return {"shapes": {"w": features}, "data": (X, y), "optimum": [best]}


def _logistic_minimiser(X: Value, y: Value, penalty: float) -> Value:
    """Newton's method, with each step halved until it does not go uphill."""
    w, parts = np.zeros(X.shape[1]), -(-X.size // 2**20)
    for _ in range(_NEWTON_STEPS):
        wrong = np.exp(-np.logaddexp(0.0, y * (X @ w)))
        gradient = penalty * w - (y * wrong) @ X / len(y)
        pairs = zip(*(np.array_split(a, parts) for a in (X, wrong * (1 - wrong))), strict=True)
        hessian = sum(part.T * weights @ part for part, weights in pairs) / len(y)
        step = np.linalg.solve(hessian + penalty * np.eye(len(w)), gradient)
        if abs(step).max() < 1e-13 * max(1.0, abs(w).max()):
            break
        highest = logistic(w, X, y, penalty=penalty) * (1 + 1e-12)
        while logistic(w - step, X, y, penalty=penalty) > highest:
            step /= 2
        w -= step
    return w


@function(shapes=["w"], facts=_logistic_data)
def logistic(w: Value, X: Value, y: Value, *, penalty: Value = _PENALTY) -> Value:
    """Logistic regression on labels of 1 and -1, with a penalty on the squared weights."""
    margins = y * (X @ w)
    return np.mean(np.logaddexp(0.0, -margins)) + 0.5 * penalty * (w @ w)


def _factorisation_data(
    *,
    rows: Value = _ROWS,
    side: Value = _count(40),
    factors: Value = _count(5),
    data_seed: Value = _SEED,
) -> Facts:
    rows, side, factors, seed = _whole(rows=rows, side=side, factors=factors, data_seed=data_seed)
    shapes = dict(read_shapes(dict.fromkeys("uv", (side, factors))))
    if rows > side**2:
        raise InputError(f"--rows: a matrix of side {side} has only {side**2:,} entries.")
    generator = np.random.default_rng(seed)
    # On a grid of 1/1024 the products and their sums are exact, so the minimum is exactly 0.
    u, v = np.rint(1024 * generator.normal(0, factors**-0.25, (2, side, factors))) / 1024
    i, j = np.divmod(generator.choice(side**2, rows, replace=False), side)
    return {"shapes": shapes, "data": (i, j, np.sum(u[i] * v[j], axis=1)), "minimum": 0.0}


@function(shapes=["u", "v"], facts=_factorisation_data)
def matrix_factorisation(u: Value, v: Value, i: Value, j: Value, entries: Value) -> Value:
    """Fit u @ v.T to some entries of a matrix of low rank, one entry a row."""
    return 0.5 * np.mean((np.sum(u[i] * v[j], axis=1) - entries) ** 2)


def _mlp_data(
    *,
    rows: Value = Parameter(512, _ROWS.valid),
    features: Value = _count(8),
    hidden: Value = _count(16),
    classes: Value = _count(3, least=2),
    data_seed: Value = _SEED,
) -> Facts:
    sizes = _whole(rows=rows, features=features, hidden=hidden, classes=classes)
    (rows, features, hidden, classes), (seed,) = sizes, _whole(data_seed=data_seed)
    layers = {"w1": (hidden, features), "b1": hidden, "w2": (classes, hidden), "b2": classes}
    shapes = dict(read_shapes(layers))
    X, generator = _inputs(rows + -(-rows // 2), features, seed)
    teacher = np.tanh(X @ generator.normal(0, 2 / np.sqrt(features), (features, 8)))
    choices = generator.normal(0, 2, (8, classes))
    y = np.concatenate(
        [
            np.argmax(part @ choices + generator.gumbel(size=(len(part), classes)), axis=1)
            for part in np.array_split(teacher, -(-len(X) * classes // 2**20))
        ]
    )
    return {"shapes": shapes, "data": (X[:rows], y[:rows]), "validation": (X[rows:], y[rows:])}


@function(shapes=["w1", "b1", "w2", "b2"], facts=_mlp_data)
def mlp(w1: Value, b1: Value, w2: Value, b2: Value, X: Value, y: Value) -> Value:
    """A classifier with one tanh layer, on another network's noisy labels, with validation."""
    logits = np.tanh(X @ w1.T + b1) @ w2.T + b2
    return np.mean(np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(y)), y])
