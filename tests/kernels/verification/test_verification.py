"""What runs is what was written: a study gives NumPy's numbers or is refused."""

import itertools
import math
import re

import numpy as np
import pytest

import sweep
from sweep import kernels

BOX = ((-5.0, 5.0),) * 2
DATA = np.random.default_rng(0).uniform(1e9, 2e9, 200)


def shift(v):
    v -= 1


def through_a_helper(x):
    z = 2.0 * x
    shift(z)
    return np.sum(z**2)


def through_a_view(x):
    r = 1.0 * x
    shift(r[1:])
    return np.sum(r**2)


def right_or_refused(column, expected, **study):
    try:
        runs = sweep.run(**{"opt": "sgd", "steps": 1} | study).runs
    except ValueError as error:
        assert re.search(r"\(.+, .+\).* is \S+ in Python and \S+ compiled", str(error))
    else:
        assert runs[column].tolist() == pytest.approx([expected])


@pytest.mark.parametrize(("func", "value"), [(through_a_helper, 50), (through_a_view, 13)])
def test_arrays_changed_in_place(func, value):
    right_or_refused("value", value, func=func, start=(3, 3), lr=1e-12)


@pytest.mark.parametrize("dot", [np.matmul, np.dot, np.inner])
def test_normalised_descent(dot):
    def normalised(x, g, k, *, lr=1.0):
        return x - lr * g / np.sqrt(dot(g, g))

    right_or_refused("end_x", 2.4, func="sphere", opt=normalised, start=(3, 4))


def is_array(x):
    """Lets a test's code mean one thing to NumPy and another to the compiler."""
    return "traced" not in repr(x)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_small_fault_in_part_of_the_domain_is_refused(offset):
    def two_faced(x, y):
        return offset + x**2 + y**2 + np.where(x > 0, 1e-3 if is_array(x) else 0.0, 0.0)

    with pytest.raises(ValueError, match=r"two-faced .* at \(.*\) it is .* in Python and"):
        sweep.run(func=two_faced, opt="sgd", grid=2)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_fault_at_a_later_step_and_one_end_of_an_axis_is_refused(dtype):
    def two_faced(x, g, k, *, lr=0.01, pull=0.0):
        return x - lr * g * np.where((k > 7) & (pull > 0.9), 1.1 if is_array(x) else 1.0, 1.0)

    study = {"func": "sphere", "opt": two_faced, "grid": 2, "steps": 1, "dtype": dtype}
    assert len(sweep.run(**study, pull=[0, 0.5]).runs) == 8
    with pytest.raises(ValueError, match=r"pull = 1, coordinate . after step 8 is"):
        sweep.run(**study, pull=[0, 1, 0.5])


def test_code_that_numpy_cannot_run_is_refused():
    with pytest.raises(ValueError, match=r"fails on NumPy arrays.*KeyError"):
        sweep.run(func=lambda x, y: {False: x * y}[is_array(x)], opt="sgd", grid=2)


def test_where_python_fails_and_the_kernel_gives_nan_nothing_is_refused():
    result = sweep.run(func=lambda x, y: math.sqrt(x) ** 4 + y**2, opt="sgd", start=(1, 1), steps=1)
    assert result.runs["end_y"].item() < 1


def test_a_wrong_gradient_is_refused(monkeypatch):
    function = kernels.parse_formula("x^2+y^2")
    objective = kernels.trace_function(function, 2, {})
    for factor in (1.1, np.nan):
        monkeypatch.setattr(
            "sweep.kernels.verification.compare.evaluate",
            lambda _, points, factor=factor: (np.sum(points**2, axis=1), 2 * factor * points),
        )
        with pytest.raises(ValueError, match="compiled gradient gives"):
            kernels.verify_function(function, {}, objective, BOX, BOX)


HARD = [
    lambda x: np.sum(DATA + x[0] ** 2) - np.sum(DATA) + x[1] ** 2,
    lambda x: np.sum(1e4 * DATA + np.sin(x[0])) - 1e4 * np.sum(DATA),
    lambda x: (np.cos(x[0] * 1e-6) - 1) * 1e12 + (np.exp(x[1] * 1e-9) - 1) * 1e9,
    lambda x: np.sign(np.sin(x[0]) ** 2 + np.cos(x[0]) ** 2 - 1) + np.floor(1e3 * x[1]),
    lambda x: np.sin(1e15 * np.exp(x[0])) + 1e-9 * np.sin(1e9 * x[1]),
    lambda x: (x[0] ** 2 + 1e17) - 1e17 + x[1] ** 2,
    lambda x: np.exp(300 * x[0]) * np.log(x[1]),
    lambda x: np.round(x[0], 9) + x[1] + np.sum(x.astype(np.float32) ** 2),
]


def test_right_but_ill_conditioned_functions_pass():
    def packed(x):
        terms = (np.where(np.floor(x[2]) == n, hard(x), 0.0) for n, hard in enumerate(HARD))
        return sum(terms)

    function = kernels.define_function(packed)
    objective, differed = kernels.trace_function(function, 3, {}), set()
    for n, reach in itertools.product(range(len(HARD)), (1e-6, 0.3, 1, 2, 5, 40, 1e4)):
        box = ((-reach, reach), (-reach, 2 * reach), (n + 0.4, n + 0.6))
        kernels.verify_function(function, {}, objective, box, box)
        points = np.random.default_rng(0).uniform(*np.transpose(box), (8, 3))
        with np.errstate(all="ignore"):
            expected = [packed(x) for x in points]
        values = kernels.evaluate(objective, points)[0]
        differed |= set() if np.allclose(values, expected, 1e-7, 0, equal_nan=True) else {n}
    assert len(differed) >= 3  # a fixed tolerance would have refused them


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_right_but_chaotic_rules_pass(dtype):
    def wild(x, g, k, m, *, lr=0.1, beta=0.9):
        m = beta * m + (1 - beta) * np.sin(1e9 * x / 3)
        jump = np.sign(x / 49 * 49 - x) + np.floor(k * beta / beta)
        return x - lr * (g + m / (1 - beta**k) + np.cos(g / 7 * 1e12) + jump), m

    study = {"func": "sphere", "opt": wild, "grid": 2, "steps": 3, "dtype": dtype}
    for lr, beta in ((1e-9, 1 - 1e-6), (0.5, 0.1), (1e30, 0.9)):
        assert len(sweep.run(**study, lr=[0.01, lr], beta=[0.3, beta]).runs) == 16


def test_a_sigmoid_that_overflows_does_not_diverge():
    runs = sweep.run(func="1/(1+exp(-200*x)) + x^2", opt="sgd", grid=64, steps=20).runs
    assert runs["diverged_at"].isna().all()
