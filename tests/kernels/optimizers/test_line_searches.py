"""What a line search promises: to solve, to descend, and then to stay put."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import rosen

import sweep
from sweep.kernels import FUNCTIONS, OPTIMIZERS, InputError
from tests.kernels.engine import paths, program
from tests.kernels.optimizers.line_searches import METHODS

STARTS = np.random.default_rng(0).uniform(-5, 5, (64, 2))


def himmelblau(points):
    return FUNCTIONS["himmelblau"].formula(*np.moveaxis(points, -1, 0))


def run(name, function, starts=STARTS, steps=300, dtype="float64", given=(), **modifiers):
    compiled = program(OPTIMIZERS[name], function, len(starts[0]), dtype, **modifiers)
    return paths(compiled, starts, {"lr": 1.0, **dict(given)}, steps)


def test_they_solve_rosenbrock_from_its_whole_box():
    summary = sweep.run(func="rosenbrock", opt=list(METHODS), grid=16, quiet=True).summary
    summary = summary.set_index("optimizer")
    assert summary["success_rate"].min() >= 0.95
    assert summary["median_gap"].max() < 1e-20
    assert summary.loc["bfgs", "median_steps"] < 120


@pytest.mark.parametrize("name", METHODS)
def test_it_descends_to_a_minimum_among_saddles_and_stays_there(name):
    points = run(name, "himmelblau")
    values = himmelblau(points)
    assert (np.diff(values) <= 1e-25).all()
    assert values[:, -1].max() < 1e-25
    assert_array_equal(points[:, 200], points[:, -1])


@pytest.mark.parametrize("name", METHODS)
def test_it_backs_away_from_where_the_function_is_undefined(name):
    points = run(name, "x - log(x) + 9*y - log(y)", np.abs(STARTS) * 10)
    assert_allclose(points[:, -1], np.tile([1, 1 / 9], (64, 1)), rtol=1e-6)


@pytest.mark.parametrize("name", METHODS)
def test_it_slides_along_the_edge_of_the_domain(name):
    points = run(name, "(x - 900)^2 + (y - 1)^2 + x*y/5", project=True)
    assert_allclose(points[:, -1], np.tile([5, 0.5], (64, 1)), atol=1e-3)


@pytest.mark.parametrize("name", METHODS)
def test_it_recovers_from_noisy_gradients_in_float32(name):
    points = run(name, "himmelblau", steps=1000, dtype="float32", given={"noise": 1.0}, noise=True)
    assert np.isfinite(points).all()
    assert himmelblau(points[:, -1]).max() < 1e-3


@pytest.mark.parametrize("dim", [2, 5])
def test_newton_takes_one_step_on_a_quadratic(dim):
    # Positive definite, but far from diagonally dominant.
    root = np.random.default_rng(1).normal(size=(dim, dim))
    starts = np.random.default_rng(2).uniform(-5, 5, (8, dim))
    points = run("newton", lambda x: np.sum((root @ (x - 1)) ** 2), starts, 1)
    assert_allclose(points[:, 1], 1, rtol=1e-9)


@pytest.mark.parametrize("name", METHODS)
def test_it_reaches_a_minimum_in_five_dimensions(name):
    ends = run(name, "rosenbrock", np.random.default_rng(3).uniform(-2, 2, (16, 5)), 4000)[:, -1]
    values = rosen(ends.T)
    assert (np.minimum(values, abs(values - 3.930839434)) < 1e-8).all()


@pytest.mark.parametrize(("name", "dim"), [("newton", 129), ("bfgs", 501)])
def test_a_dense_matrix_has_a_limit(name, dim):
    with pytest.raises(InputError, match=f"{name} takes up to {dim - 1} dimensions, not {dim}"):
        sweep.run(func="sphere", dim=dim, opt=name, random=1)
