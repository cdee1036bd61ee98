"""Every built-in function: its formula against functions.json, and what is declared about it."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import minimum_filter
from scipy.optimize import minimize

from sweep.kernels import FUNCTIONS, evaluate
from sweep.kernels.functions import CLASSIC
from tests.kernels.engine import objective

REFERENCES = json.loads((Path(__file__).parent / "functions.json").read_text())
# Other tests register functions of their own.
BUILT_IN = {
    name: function
    for name, function in FUNCTIONS.items()
    if function.formula.__module__.startswith("sweep.kernels.functions") and not function.trains
}
SHAPES = [
    (name, dim)
    for name, function in BUILT_IN.items()
    for dim in ((1, 2, 3, 10, 1000) if function.vector else (2,))
    if dim >= function.min_dim
]
KINKED = ("bukin", "ackley")  # at the optimum


traced = functools.cache(objective)


def values(name, points, **constants):
    """The function at each row of ``points``."""
    return evaluate(traced(name, np.shape(points)[1], **constants), points)[0]


def gradients(name, points):
    return evaluate(traced(name, np.shape(points)[1]), points)[1]


def declared(name, field, dim):
    value = getattr(BUILT_IN[name], field)
    return value(dim) if callable(value) else value


def bounds(name, dim):
    return np.broadcast_to(BUILT_IN[name].box, (dim, 2)).T


def inside(name, points):
    low, high = bounds(name, np.shape(points)[-1])
    return np.all((low <= points) & (points <= high))


def grid(name, size):
    axes = np.linspace(*bounds(name, 2), size).T
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)


def differences(name, point, h):
    """Fourth-order central differences, in the first and last few coordinates."""
    dim = len(point)
    index = [i for i in range(dim) if i < 5 or i >= dim - 5]
    steps = h * np.eye(dim)[index]
    near, far = (values(name, point + n * steps) - values(name, point - n * steps) for n in (1, 2))
    return index, (8 * near - far) / (12 * h)


def test_the_catalogue_is_complete_with_the_classics_first():
    assert len(BUILT_IN) >= 24
    assert tuple(BUILT_IN)[:6] == CLASSIC
    assert {case["function"] for case in REFERENCES} == set(BUILT_IN)
    assert all(function.source and function.formula.__doc__ for function in BUILT_IN.values())


@pytest.mark.parametrize("case", REFERENCES, ids=lambda case: f"{case['function']}-{case['dim']}")
def test_value_matches_the_reference(case):
    point = np.resize(case["pattern"], case["dim"])
    assert_allclose(values(case["function"], [point]), case["value"], rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "point", "expected"),
    [
        ("beale", (1.0, 1.0), 14.203125),
        ("goldstein-price", (1.0, -1.0), 7100),
        ("goldstein-price", (-0.6, -0.4), 30),
        ("goldstein-price", (1.8, 0.2), 84),
        ("goldstein-price", (1.2, 0.8), 840),
        ("bukin", (-10.0, 0.0), 100),
    ],
)
def test_worked_values(name, point, expected):
    assert_allclose(values(name, [point]), expected, rtol=1e-13)


@pytest.mark.parametrize(("name", "dim"), SHAPES)
def test_gradient_matches_finite_differences(name, dim):
    start = np.resize(declared(name, "start", dim), dim)
    for point in start + np.random.default_rng(0).uniform(-0.3, 0.3, (3, dim)):
        index, expected = differences(name, point, 1e-4)
        rounding = 1e-10 * abs(values(name, [point])[0])
        assert_allclose(gradients(name, [point])[0, index], expected, rtol=1e-7, atol=rounding)


@pytest.mark.parametrize(
    ("name", "point", "expected"),
    [
        ("bukin", (-5.0, 1.25), (5.01, 50)),
        ("bukin", (-10.0, 1.0), (0, 0)),
        ("ackley", (0.0, 0.0), (0, 0)),
        ("ackley", (0.0,) * 10, (0,) * 10),
    ],
)
def test_worked_gradients(name, point, expected):
    assert_allclose(gradients(name, [point]), [expected], rtol=1e-14)


def test_quadratic_has_the_chosen_condition_number():
    assert_allclose(2 * values("quadratic", np.eye(4), condition=1e3), [1, 10, 100, 1000])


@pytest.mark.parametrize(("name", "dim"), SHAPES)
def test_minimisers_are_in_the_box_and_attain_the_minimum(name, dim):
    optimum = np.array(declared(name, "optimum", dim))
    assert optimum.shape[1] == dim
    assert len(np.unique(optimum, axis=0)) == len(optimum)
    assert inside(name, optimum)
    # Schwefel's terms cancel at 419, where one ulp is 6e-14.
    rounding = dim * (6e-14 if name == "schwefel" else 1e-24)
    minimum = declared(name, "minimum", dim)
    assert_allclose(values(name, optimum), minimum, rtol=max(dim, 8) * 2e-16, atol=rounding)


@pytest.mark.parametrize(("name", "dim"), SHAPES)
def test_default_start_is_in_the_box_and_on_a_slope(name, dim):
    start = np.resize(declared(name, "start", dim), dim)
    assert inside(name, start)
    assert np.abs(differences(name, start, 1e-4)[1]).max() > 1e-3


@pytest.mark.parametrize(("name", "dim"), SHAPES)
def test_nothing_near_a_listed_minimum_is_lower(name, dim):
    directions = np.random.default_rng(0).normal(size=(8, dim))
    local_minima = declared(name, "local_minima", dim) or []
    for point in np.array([*declared(name, "optimum", dim), *local_minima]):
        nearby = point + 1e-4 * np.vstack([directions, -directions])
        assert values(name, nearby).min() > values(name, [point])[0]
        if name not in KINKED and dim <= 10:
            assert_allclose(differences(name, point, 1e-4)[1], 0, atol=1e-7)


@pytest.mark.parametrize("name", BUILT_IN)
def test_nothing_on_a_dense_grid_is_below_the_minimum(name):
    points = grid(name, 101 if BUILT_IN[name].vector else 501)
    assert values(name, points).min() >= declared(name, "minimum", 2) - 1e-12


@pytest.mark.parametrize("name", BUILT_IN)
def test_boxed_says_whether_there_are_lower_values_outside(name):
    low, high = bounds(name, 2)
    wider = (low + high) / 2 + 3 * (grid(name, 41) - (low + high) / 2)
    lower = values(name, wider).min() < declared(name, "minimum", 2) - 1e-12
    assert lower == BUILT_IN[name].boxed


@pytest.mark.parametrize(
    "name",
    # A descent cannot follow Bukin's cusp.
    [n for n in BUILT_IN if declared(n, "local_minima", 2) is not None and n != "bukin"],
)
def test_descents_find_exactly_the_listed_minima(name):
    listed = np.array([*declared(name, "optimum", 2), *declared(name, "local_minima", 2)])
    points, (low, high) = grid(name, 60), bounds(name, 2)
    heights = values(name, points).reshape(60, 60)
    found = set()
    for start in points[(heights == minimum_filter(heights, 3)).ravel()]:
        end = minimize(lambda point: values(name, [point])[0], start, jac="3-point").x
        if np.all((low < end) & (end < high)):
            distances = np.linalg.norm(listed - end, axis=1)
            assert distances.min() < 1e-3, end
            found.add(distances.argmin())
    assert len(found) == len(listed)


@pytest.mark.parametrize("dim", [1, 2, 49, 1000])
def test_ackley_is_zero_at_the_origin_and_never_rounds_below(dim):
    heights = values("ackley", np.outer([0, *np.logspace(-20, -12, 9)], np.ones(dim)))
    assert heights[0] == 0
    assert heights.min() >= 0
