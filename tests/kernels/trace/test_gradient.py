"""Traced values against NumPy itself, and derived gradients against finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sweep.kernels import evaluate
from tests.kernels.engine import objective

MATRIX = np.random.default_rng(0).normal(size=(7, 7))
WEIGHTS = np.arange(1.0, 8.0)
UNARY = (
    *("negative", "absolute", "sqrt", "sign", "floor", "ceil", "rint", "sin", "cos", "tan", "exp"),
    *("log", "tanh", "sinh", "cosh", "arcsin", "arccos", "arctan", "log1p", "expm1", "square"),
    *("reciprocal", "exp2", "log2", "log10", "fabs", "cbrt", "positive", "isnan", "isfinite"),
)
BINARY = (
    *("add", "subtract", "multiply", "divide", "power", "minimum", "maximum", "arctan2", "hypot"),
    *("logaddexp", "remainder", "floor_divide", "float_power", "heaviside", "greater", "less"),
)


def in_place(v):
    total = 0
    for element in v:
        total += element**2
        total *= 0.5
    return total


VECTOR_CODE = {
    "strides": lambda x: np.sum(x[::2][:3] * x[1::2][:3]) + np.sum(np.sin(x[::-1]) * x),
    "overlap": lambda x: np.sum((x[1:] - x[:-1] ** 2) ** 2) * np.sum(x[-2::-1] * x[1:]) + x[0],
    "nested": lambda x: np.sum((x - np.mean(x)) ** 2 / np.sum(np.exp(x - np.max(x)))),
    "extremes": lambda x: np.max(x**2) * np.min(x) + np.amax(x[1:]) + np.prod(x + x[0]),
    "constant term": lambda x: np.sum(np.ones(7) * x[0]) * np.sum(np.ones_like(x)),
    "matrix": lambda x: x @ MATRIX @ x + np.sum((MATRIX[:3] @ x) ** 2) + WEIGHTS.dot(x),
    "lists": lambda x: np.sum(np.dot(MATRIX[:2].tolist(), x) * np.inner(x, MATRIX[2:4])),
    "norms": lambda x: sum(np.linalg.norm(x, n, axis=-1) for n in (None, 0, 1, 3, np.inf, -np.inf)),
    "methods": lambda x: x.sum() * x.mean() + x.dot(x.T) + x.clip(min=0.5).prod() + x.std(ddof=1),
    "arrays": lambda x: np.linalg.norm(np.asarray(x)) + np.sin(np.array([x[0], x[1]])).sum(),
    "builtins": lambda x: sum(abs(v) for v in x) / len(x) + in_place(x) * x.shape[0],
    "batch style": lambda x: np.sum(x[..., 1:] ** 2, axis=-1) * x[..., 0] * np.shape(x)[-1],
    "joins": lambda x: (
        np.sum(np.maximum(np.stack([x[0], x[1]]), 0.5))
        + np.append(x[1:], 2.0) @ np.hstack([x[0], x[:-1]])
        + np.concatenate([x[:2], [1.0]]) @ x[[0, 3, 5]]
    ),
    "orders": lambda x: np.cumsum(x) @ np.roll(x, 2) + np.sum(np.diff(np.flip(x), 2) ** 2),
    "masks": lambda x: (
        (x > 0.5).astype(float) @ x
        + np.where(np.all(x > 0.2) | ~np.any(x > 0.7), x[0], -x[1])
        + np.round(x[2], 1) * np.power(x[3], 3)
    ),
}


def assert_as_numpy(formula, dim):
    points = np.random.default_rng(1).uniform(0.1, 0.9, (20, dim))
    values, gradients = evaluate(objective(formula, dim), points)
    assert_allclose(values, [formula(point) for point in points], rtol=1e-12)
    steps = 1e-6 * np.eye(dim)
    differences = [[(formula(p + h) - formula(p - h)) / 2e-6 for h in steps] for p in points]
    assert_allclose(gradients, differences, rtol=1e-6, atol=1e-6)


def test_each_operation_of_one_argument():
    # Each has a coordinate of its own, so the gradient tells them apart.
    assert_as_numpy(
        lambda x: sum(1.5 * getattr(np, name)(x[n]) for n, name in enumerate(UNARY)), len(UNARY)
    )


def test_each_operation_of_two_arguments():
    assert_as_numpy(
        lambda x: sum(1.5 * getattr(np, f)(*x[2 * n : 2 * n + 2]) for n, f in enumerate(BINARY)),
        2 * len(BINARY),
    )


@pytest.mark.parametrize("name", VECTOR_CODE)
def test_vector_code(name):
    assert_as_numpy(VECTOR_CODE[name], 7)


def test_long_strided_loops():
    assert_as_numpy(lambda x: np.sum(x[::3] * x[:0:-3] ** 2) * np.prod(x[1::2]), 18)


@pytest.mark.parametrize("dim", [3, 7])
def test_a_product_with_zeros(dim):
    points = np.tile(np.arange(2.0, dim + 2), (3, 1))
    points[1:, 0] = points[2, 1] = 0
    expected = [[np.delete(point, n).prod() for n in range(dim)] for point in points]
    assert_array_equal(evaluate(objective(lambda x: np.prod(x), dim), points)[1], expected)


@pytest.mark.parametrize("dim", [2, 7])
def test_the_branch_not_taken_contributes_nothing(dim):
    traced = objective(lambda x: np.sum(np.where(x > 0, np.sqrt(x) * np.log(x), -x)), dim)
    point = np.resize([-4.0, 1.0, 0.0], dim)
    assert_array_equal(evaluate(traced, [point])[1], [np.resize([-1, 1, -1], dim)])


@pytest.mark.parametrize(
    ("formula", "point", "expected"),
    [
        ("abs(x) + sqrt(abs(y))", (0, 0), (0, 0)),
        ("hypot(x, y)", (0, 0), (0, 0)),
        ("max(x, y)", (1, 1), (0.5, 0.5)),
        ("abs(x)^0.3 + y^1.5", (0, 0), (0, 0)),
        ("x^y", (0, 1), (1, 0)),
        ("x^y", (0, 2), (0, 0)),
        ("sqrt(x) + y", (-1, 0), (np.nan, 1)),
        (lambda x: np.max(x), (1, 3, 3, 0, 3, 3), (0, 0.25, 0.25, 0, 0.25, 0.25)),
    ],
)
def test_kinks(formula, point, expected):
    assert_array_equal(evaluate(objective(formula, len(point)), [point])[1], [expected])
