"""Arrays of any rank and ordinary Python, against NumPy itself and against finite differences.

A kernel takes a while to compile, so each holds a group of cases, one on each slice of its point.
"""

import math
from math import cos

import numpy as np
import pytest
import scipy.optimize
import scipy.special
from numpy.testing import assert_allclose

from sweep.kernels import evaluate
from sweep.kernels.cpu.points import hessian_products
from sweep.kernels.cpu.program import evaluation_kernel
from tests.kernels.engine import objective

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(11, 6)), RANDOM.normal(size=(6, 6)) + 4 * np.eye(6)
CENTRES, LABELS = RANDOM.normal(size=(9, 2)), RANDOM.integers(3, size=11)
W = np.arange(1.0, 7.0)


def shift(v):
    v -= 1


def through_a_helper(x):
    z = 2.0 * x
    shift(z)
    return np.sum(z**2)


def through_a_view(x):
    r = 1.0 * x
    t = r[1:]
    t -= 1
    m = r.reshape(2, 3)
    m.T[0] *= x[:2]
    r[::-1] += r
    return np.sum(W * r**2)


def filled(x):
    m = np.zeros((6, 6))
    for i in range(5):
        m[i, i + 1] = x[i] * x[i + 1]
    m[5] = x
    np.fill_diagonal(m, 2.0)
    copy = m[[0, 1]]
    copy[0] = 7
    return x @ m @ W


def masked(x):
    y = x.copy()
    y[y > 0.5] = 0.25
    low = x < 0.3
    y[low] = np.sin(x[low])
    y[np.argmax(x)] = x[0]
    return y @ W + np.sum(x[x > 0.4] ** 2) + x[np.argmin(x)] ** 2


def branching(x):
    total = 0
    for v in x:
        if v > 0.6:
            total += v**2
        elif v <= 0.6:
            total -= math.sin(v)
    return total


def guarded(x):
    if x[1] < -1 or not x[2] > -1:
        raise ValueError("outside")
    return x[0] if 0.2 < x[1] < 0.7 and x[2] > 0.3 else float(x[3]) * x[4]


class Base:
    def term(self, v):
        return math.exp(v) + cos(v)


class Model(Base):
    def __init__(self):
        self.calls, self.weights = 0, W.copy()

    def term(self, v):
        self.calls += 1
        return max(super().term(v), 2.5)

    def __call__(self, x):
        return sum(w * self.term(v) for w, v in zip(self.weights[:2], x, strict=False))


def cross_entropy(x):
    logits = A[:, :2] @ x.reshape(2, 3)
    return np.mean(scipy.special.logsumexp(logits, axis=1) - logits[np.arange(11), LABELS])


GROUPS = {
    "broadcasting": [
        lambda x: np.sum(np.exp(-np.sum((x[:2] - CENTRES) ** 2, axis=1))),
        lambda x: np.sum(np.sin(x[:, None] - 2 * x[None, :]) * B),
        lambda x: np.max(A * x, axis=1) @ np.min(A * x, axis=-1) + np.max(A * x),
        lambda x: np.prod(np.atleast_2d(x) + B / 9, axis=0, keepdims=True).sum(),
        lambda x: np.var(A * x, axis=0) @ W + np.linalg.norm(x.reshape(3, 2), axis=1)[1],
    ],
    "products": [
        lambda x: np.sum(np.log1p(np.exp(A @ x))) + x @ B @ x,
        lambda x: np.sum(np.tanh(np.tanh(A @ np.outer(x, W / 9)) @ B @ x)),
        lambda x: np.einsum("ij,j,ik,k", A, x, A, x**2) + np.trace(np.outer(x, x) @ B),
        lambda x: np.sum((x.reshape(2, 1, 3) @ x.reshape(3, 2)) ** 2) + np.einsum("ii", B * x),
        lambda x: np.tensordot(A * x, A, (0, 0))[2, 3] * np.inner(A, x)[1],
    ],
    "systems": [
        lambda x: np.linalg.solve(B + np.outer(x, x), x) @ W,
        lambda x: np.linalg.solve([[0.0, x[0]], [x[1], 1.0]], x[2:].reshape(2, 2)).sum(),
        lambda x: np.linalg.det(x[:4].reshape(2, 2)) + np.linalg.inv(B * (1 + x))[0, 1],
        lambda x: W @ np.linalg.cholesky(np.outer(x, x + W / 99) + 2 * np.eye(len(x))) @ x,
        lambda x: np.sum(np.cumsum(x) ** 2) + np.sum(np.cumsum(A * x, axis=0)[::2] ** 2),
        lambda x: np.sort(x) @ W + np.median(x) + np.cumprod(x)[-2],
    ],
    "rearranging": [
        lambda x: np.roll(x, 2) @ np.concatenate([x[3:] ** 2, [1.0], x[:2]]),
        lambda x: np.sum(np.vstack([A * x, x**2]).T[::2, 3:] ** 2) + np.pad(x, 1)[1:7] @ W,
        lambda x: np.sum((np.diag(x) + np.triu(np.outer(x, x))).ravel() * B.ravel()),
        lambda x: np.tile(x, 2)[3:9] @ np.repeat(x, 2)[:6] + x[[0, 0, 5, 2, 2, 1]] @ W,
        lambda x: np.polyval([1, 2, 3], x[0]) + np.cross(x[:3], x[3:])[1] + np.r_[x, 1.0][2],
    ],
    "writing": [through_a_helper, through_a_view, filled, masked],
    "python": [
        lambda x: min(x[0], x[1], 0.5) * max(x) + math.sqrt(float(x[2])) + int(9 * x[3]),
        lambda x: np.sum(np.asarray(x, dtype=float) ** 2) + np.max([x[0], x[1]]) + round(x[2], 1),
        lambda x: np.exp(np.array([x[0], 0.0])).sum() + np.linalg.norm(x[1]) + sorted(x)[1],
        lambda x: np.select([x < 0.3, x < 0.6], [x, x**2], 1.0) @ ((x > 0.2) + (x > 0.5)),
        lambda x: scipy.special.expit(x) @ scipy.special.softmax(x) + scipy.optimize.rosen(x),
        lambda x: np.interp(x, [0.2, 0.5, 0.8], [0, 2, 1]) @ np.linspace(x[0], x[1], 6),
        lambda x: math.erf(x[0]) + scipy.special.ndtr(x) @ W,
        cross_entropy,
        Model(),
    ],
    "branches": [branching],
    "guards": [guarded],
}


def together(cases):
    return lambda x: sum(case(x[6 * n : 6 * n + 6]) for n, case in enumerate(cases))


def differences(function, point):
    steps = 1e-6 * np.eye(len(point))
    return [(function(point + h) - function(point - h)) / 2e-6 for h in steps]


@pytest.mark.parametrize("group", GROUPS)
def test_values_and_gradients_are_numpys(group):
    formula, dim = together(GROUPS[group]), 6 * len(GROUPS[group])
    points = np.random.default_rng(1).uniform(0.1, 0.9, (6, dim))
    values, gradients = evaluate(objective(formula, dim), points)
    assert_allclose(values, [formula(point) for point in points], rtol=1e-11)
    assert_allclose(gradients, [differences(formula, p) for p in points], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("case", [GROUPS["products"][1], GROUPS["systems"][0], cross_entropy])
def test_hessian_products_are_the_gradients_differences(case):
    traced, (point, vector) = objective(case, 6), np.random.default_rng(2).uniform(0.1, 0.9, (2, 6))
    ahead, behind = evaluate(traced, [point + 1e-6 * vector, point - 1e-6 * vector])[1]
    found = hessian_products(traced, [point], [vector])[0]
    assert_allclose(found, (ahead - behind) / 2e-6, rtol=1e-6, atol=1e-7)


def test_the_cases_that_once_gave_other_numbers():
    def slice_written(x):
        r = 1.0 * x
        t = r[1:]
        t -= 1
        return np.sum(r**2)

    assert evaluate(objective(through_a_helper, 2), [[3, 3]])[0] == 50
    assert evaluate(objective(slice_written, 2), [[3, 3]])[0] == 13


def test_a_function_is_undefined_where_it_raises():
    assert np.isnan(evaluate(objective(guarded, 6), [[0, -2, 0, 0, 0, 0]])[0])


def test_source_does_not_grow_with_the_arrays_and_holds_none_of_their_numbers():
    def source(rows, columns, seed):
        data = np.random.default_rng(seed).normal(size=(rows, columns))
        traced = objective(lambda w: np.mean(np.logaddexp(0, data @ w)), columns)
        return evaluation_kernel(traced, "gradient", "float64")

    small, other, large = source(200, 20, 0), source(200, 20, 1), source(20_000, 500, 0)
    assert small.text == other.text and small.arithmetic != other.arithmetic
    assert small.text.count("\n") == large.text.count("\n")


def test_source_grows_only_in_step_with_a_python_loop():
    def diffused(u, steps):
        for _ in range(steps):
            u = np.roll(u, 1) * u + np.sin(u)
        return u @ u

    short, long = (
        evaluation_kernel(objective(lambda x, n=n: diffused(x, n), 9), "gradient", "float64").text
        for n in (10, 40)
    )
    assert long.count("\n") < 4.2 * short.count("\n")
