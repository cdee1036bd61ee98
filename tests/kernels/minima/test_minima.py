"""The search for minima, on functions whose minima are known in closed form."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sweep.kernels import FUNCTIONS, find_minima
from tests.kernels.engine import objective


def search(formula, low=None, high=None, dim=2):
    traced = objective(formula, dim)
    box = FUNCTIONS[formula].box if low is None else (low, high)
    return find_minima(traced, tuple(map(tuple, np.broadcast_to(box, (traced.dim, 2)))))


def test_tied_minima_come_in_the_order_of_their_coordinates():
    found = search("x^2 + 10*sin(y)^2", -4, 4)
    assert_allclose(found.points, [(0, -math.pi), (0, 0), (0, math.pi)], atol=1e-12)
    assert (found.global_count, found.isolated) == (3, True)
    assert found == search("x^2 + 10*sin(y)^2", -4, 4)


def test_local_minima_follow_the_global_one():
    found = search("goldstein-price")
    assert_allclose(found.values, [3, 30, 84, 840], rtol=1e-12)
    assert_allclose(found.points, [(0, -1), (-0.6, -0.4), (1.8, 0.2), (1.2, 0.8)], atol=1e-11)
    assert found.global_count == 1


def test_rastrigin_has_a_minimum_near_each_lattice_point():
    found = search("rastrigin")
    assert len(found.points) == len(np.unique(np.rint(found.points) + 0.0, axis=0)) == 121
    assert np.diff(found.values).min() > -1e-12


@pytest.mark.parametrize("name", ["ackley", "easom", "schwefel", "branin", "six-hump-camel"])
def test_declared_optima_are_found(name):
    found, function = search(name), FUNCTIONS[name]
    optimum = function.optimum(2) if callable(function.optimum) else function.optimum
    assert_allclose(found.points[: found.global_count], sorted(map(tuple, optimum)), atol=1e-9)
    assert found.values[0] == pytest.approx(function.minimum, abs=1e-12)
    assert len(found.points) <= 256


def test_plateau_points_are_not_minima():
    assert np.abs(np.array(search("easom").points) - math.pi).max() < 6
    assert search("floor(x)", -3, 3).points == ()


@pytest.mark.parametrize("width", [5, 1e6])
def test_himmelblau_has_four_however_wide_the_domain(width):
    found = search("himmelblau", -width, width)
    assert len(found.points) == found.global_count == 4
    assert max(found.values) < 1e-24


@pytest.mark.parametrize("formula", ["(x*y - 1)^2", "(x - y)^2", "x^2 - 2*x*y + y^2"])
def test_a_valley_is_sampled_along_its_length(formula):
    found = search(formula, -3, 3)
    assert not found.isolated
    assert found.global_count == len(found.points) > 20
    assert np.abs(found.values).max() < 1e-13
    assert np.ptp(found.points, axis=0).min() > 5


@pytest.mark.parametrize(
    ("formula", "lowest"),
    [
        ("x^2 - y^2", -9),
        ("x + y", -6),
        ("exp(x)", math.exp(-3)),
        ("-x^2", -9),
        ("x^3 + y^2", -27),
        ("log(x^2 + y^2)", -math.inf),
    ],
)
def test_slopes_saddles_and_poles_are_not_minima(formula, lowest):
    found = search(formula, -3, 3)
    assert (found.points, found.global_count) == ((), 0)
    assert found.lowest[1] == pytest.approx(lowest)


def test_a_lower_boundary_leaves_only_local_minima():
    found = search("x^3 - 3*x + y^2", -3, 3)
    assert (found.points, found.values, found.global_count) == (((1, 0),), (-2,), 0)
    assert_allclose([*found.lowest[0], found.lowest[1]], [-3, 0, -18], atol=1e-7)


def test_a_function_that_is_nowhere_defined_has_no_lowest_point():
    assert search("sqrt(x)", -2, -1).lowest is None


@pytest.mark.parametrize(
    ("formula", "low", "high", "point"),
    [
        ("x^2 + y^2", 0, 1, (0, 0)),
        ("abs(x - pi/4) + abs(y)", -3, 2, (math.pi / 4, 0)),
        ("max(abs(x - 1/3), abs(x + y))", -3, 2, (1 / 3, -1 / 3)),
        ("x*log(x) + y^2", -3, 3, (1 / math.e, 0)),
        ("x^4 + y^2", -3, 2, (0, 0)),
        ("1e9 + (x - 1/3)^2 + y^2", -3, 3, (1 / 3, 0)),
        ("1e200 * ((x - 1/3)^2 + 1e-8 * y^2)", -3, 2, (1 / 3, 0)),
        ("(x - 1e-7/3)^2", -1e-6, 1e-6, (1e-7 / 3,)),
        ("(x - 1e5/3)^2", -1e6, 1e6, (1e5 / 3,)),
        ("(x - 1e9 - 0.25)^2", 1e9 - 1, 1e9 + 1, (1e9 + 0.25,)),
    ],
)
def test_one_awkward_minimum(formula, low, high, point):
    found = search(formula, low, high)
    assert (found.global_count, found.isolated) == (1, True)
    assert_allclose(found.points, [point], rtol=0, atol=1e-13 * (high - low))


@pytest.mark.parametrize(("name", "dim", "at"), [("rosenbrock", 10, 1), ("rastrigin", 1000, 0)])
def test_many_dimensions(name, dim, at):
    found = search(name, dim=dim)
    assert found.global_count == 1
    assert len(found.points) <= 8
    assert_allclose(found.points[0], at, atol=1e-9)


def test_an_optimum_off_the_diagonal_in_many_dimensions():
    shift = np.linspace(-3, 2, 30)
    found = search(lambda x: FUNCTIONS["rastrigin"].formula(x - shift), -5, 5, dim=30)
    assert_allclose(found.points[0], shift, atol=1e-9)


@pytest.mark.parametrize("dim", [1, 2, 6])
def test_a_pit_too_narrow_for_the_first_lattice(dim):
    def rippled(x):
        s = (x - 0.9) ** 2
        return 1 + np.sum(s + 8 * np.sin(7 * s) ** 2 + 6 * np.sin(14 * s) ** 2)

    found = search(rippled, -500, 500, dim=dim)
    assert found.global_count == 1 and found.values[0] == pytest.approx(1, abs=1e-12)
    assert_allclose(found.points[0], 0.9, atol=1e-6)
