"""Compiled code against NumPy: operations at their extremes, and random functions and rules."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sweep.kernels import define_optimizer, evaluate, numpy_stepper
from tests.kernels.engine import objective, paths, program

SIZES = [0.0, 1e-300, 1e-170, 0.1, 0.3, 1, 2, 8, 27, 1e3, 2.0**53, 1e17, 1e170, 1.7e308]
EXTREMES = [sign * size for size in (*SIZES, np.inf) for sign in (1, -1)] + [np.nan]
EXACT = (np.floor_divide, np.remainder, np.fmod)
CLOSE = (np.hypot, np.logaddexp, np.heaviside, np.cbrt, np.log2, np.log10, np.exp2)


def chosen_from(formulas):
    """Many formulas in one kernel: the last coordinate picks one."""

    def packed(x):
        value = 0.0
        for number, formula in enumerate(formulas):
            value = np.where(x[-1] == number, formula(x[:-1]), value)
        return value

    return packed


def each_of(formulas, points):
    traced = objective(chosen_from(formulas), points.shape[1] + 1)
    for number, formula in enumerate(formulas):
        values, gradients = evaluate(traced, np.c_[points, np.full(len(points), number)])
        yield formula, values, gradients[:, :-1]


def test_operations_at_their_extremes():
    random = np.random.default_rng(0)
    units = random.normal(size=3000) * 10.0 ** random.integers(-20, 20, 3000)
    near_multiples = np.c_[units * np.rint(10 ** random.uniform(0, 18, 3000)), units]
    points = np.r_[list(itertools.product(EXTREMES, repeat=2)), near_multiples]
    points = np.r_[points, points * [-1, 1]]
    calls = (*EXACT, *CLOSE)
    formulas = [lambda x, call=call: call(*x[: call.nin]) for call in calls]
    for call, (formula, values, _) in zip(calls, each_of(formulas, points), strict=True):
        with np.errstate(all="ignore"):
            expected = formula(points.T)
        if call in EXACT:
            assert_array_equal(values, expected, err_msg=call.__name__)
            zero = expected == 0
            assert_array_equal(np.signbit(values[zero]), np.signbit(expected[zero]))
        else:
            cancels = 3e-16 if call is np.logaddexp else np.finfo(float).smallest_normal
            assert_allclose(values, expected, rtol=1e-15, atol=cancels, err_msg=call.__name__)


def test_whole_results_are_whole():
    traced = objective(lambda x: np.log10(x[0]) + np.log2(x[1]) + np.cbrt(x[2]), 3)
    n = np.arange(23.0)
    assert_array_equal(evaluate(traced, np.c_[10**n, 2 ** (3 * n), n**3])[0], 5 * n)


def test_float32_division_with_remainder():
    rule = define_optimizer(
        lambda x, g, k: x // 0.1 + 100 * (x % 0.1) + np.hypot(x * 1e25, 1) / 1e25
    )
    starts = np.float32([[2, -2], [0.7, 1e9], [-0.3, 0.5]])
    ends = paths(program(rule, dtype="float32"), starts, {}, 1)[:, 1]
    assert_allclose(ends, rule.rule(starts, 0, 1), rtol=3e-7)


def test_truth_values_add_as_in_numpy():
    formulas = [
        lambda x: 1.0 * ((x[0] > 0) + (x[0] > 1)),
        lambda x: np.sum((x > 0) + (x > 1) + np.array([True, False, False, False, False])),
        lambda x: np.sum((x > 0) * (x < 3) + np.maximum(x > 1, x < -1)),
        lambda x: sum([x[0] > 0, x[0] > 1]) + np.sum(1 * (x > 0) + (x > 1)),
    ]
    points = np.random.default_rng(0).uniform(-2, 4, (20, 5))
    for formula, values, _ in each_of(formulas, points):
        assert_array_equal(values, [formula(x) for x in points])


def test_a_term_that_has_levelled_off_has_no_slope():
    terms = [
        lambda z: 1 / (1 + np.exp(z)),
        lambda z: z / (1 + np.exp(z) * np.exp(2 * z)) ** 2,
        lambda z: (1 + 2.0**z) ** -1.5,
        lambda z: (1 + np.exp(z)) ** -z,
        lambda z: np.log1p(np.exp(-z)) + np.logaddexp(0, -z),
        lambda z: np.tanh(np.exp(z)) + np.arctan(np.sinh(z)),
        lambda z: np.exp(-np.exp(z)),
        lambda z: 1 / np.cosh(z) ** 2,
        lambda z: 1 / (1 + z**200) + np.exp(-((z**4) ** 50)),
        lambda z: np.exp(-1 / (z - 2000) ** 2),
        lambda z: 1 / np.log(1 + np.exp(z)),
    ]
    formulas = [lambda x, term=term: np.sum(term(x) + x**2) for term in terms]
    formulas.append(lambda x: 1 / np.sum(np.exp(x)) + 1 / np.prod(np.exp(x / 9)) + x @ x)
    for _, values, gradients in each_of(formulas, np.full((1, 5), 2000.0)):
        assert np.isfinite(values[0]) and gradients.tolist() == [[4000] * 5]


ONE = (
    *(np.sin, np.tanh, np.abs, np.negative, np.square, np.cbrt, np.floor, np.sign),
    *(lambda a: np.exp(-(a**2)), lambda a: np.log(1 + a**2), lambda a: np.clip(a, -1, 0.7)),
    *(lambda a: a % 0.7, lambda a: a // 0.3),
)
TWO = (
    *(np.add, np.subtract, np.multiply, np.maximum, np.minimum, np.hypot, np.logaddexp),
    *(lambda a, b: a / (1 + b**2), lambda a, b: np.where(a > 0.1, a, b)),
    lambda a, b: a * ((a > 0.2) + (b > 0.3)),
)
ACROSS = (
    *(lambda a: a[::-1], lambda a: np.roll(a, 2), lambda a: a - np.mean(a)),
    *(lambda a: a * a[1], lambda a: a / (1 + a @ a), lambda a: a + np.max(a[1:])),
)


def expression(random, depth, leaves, unary):
    """A random function of a list of ``leaves`` values."""
    if depth == 0:
        leaf, factor = random.integers(leaves), random.normal()
        return lambda values: factor * values[leaf]
    count = random.integers(1, 3)
    calls = unary if count == 1 else TWO
    call = calls[random.integers(len(calls))]
    args = [expression(random, depth - 1, leaves, unary) for _ in range(count)]
    return lambda values: call(*(arg(values) for arg in args))


@pytest.mark.parametrize(("dim", "count"), [(3, 5), (6, 10)])
def test_random_functions(dim, count):
    random = np.random.default_rng(dim)
    trees = [expression(random, 3, 1, ONE + ACROSS[2 * (dim > 4) :]) for _ in range(count)]
    formulas = [lambda x, tree=tree: np.sum(tree([x])) for tree in trees]
    points, steps = random.uniform(-2, 2, (12, dim)), 1e-7 * np.eye(dim)
    for formula, values, gradients in each_of(formulas, points):
        assert_allclose(values, [formula(x) for x in points], rtol=1e-12, atol=1e-13)
        slopes = [[(formula(x + h) - formula(x - h)) / 2e-7 for h in steps] for x in points]
        assert_allclose(gradients, slopes, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(("dim", "swept"), [(2, ()), (6, ("lr", "beta"))])
def test_random_rules(dim, swept):
    random = np.random.default_rng(dim)
    trees = [expression(random, 2, 7, ONE) for _ in range(12)]

    def rule(x, g, k, m, v=0.5, *, lr=0.1, beta=0.9, kind=0):
        leaves, move = [x, g, k, m, v, beta, beta**k], 0.0
        for number, tree in enumerate(trees):
            move = np.where(kind == number, tree(leaves), move)
        return x - lr * (move + m), beta * m + np.tanh(move), v + g**2 / k

    optimizer = define_optimizer(rule)
    compiled = program(optimizer, "sphere", dim, swept=swept)
    stepper = numpy_stepper(optimizer, objective("sphere", dim), 0.0)
    for kind in range(len(trees)):
        start = random.uniform(-2, 2, dim)
        setting = {"lr": random.uniform(0, 0.1), "beta": random.uniform(), "kind": kind}
        expected = stepper(start, setting, 5, lambda x: (x @ x, 2 * x))
        assert_allclose(paths(compiled, [start], setting, 5)[0], expected, rtol=1e-9)
