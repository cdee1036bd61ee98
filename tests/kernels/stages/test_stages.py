"""Random stages against NumPy: every value is computed from the rows as they were before."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sweep.kernels.cpu.driver import Steps
from sweep.kernels.cpu.groups import Groups
from sweep.kernels.cpu.layout import evaluation_layout
from sweep.kernels.cpu.source import kernel_source
from sweep.kernels.stages.stage import Stage, stage, stores_of
from sweep.kernels.trace.gradient import gradient
from sweep.kernels.trace.symbols import rows

NAMES = ("x", "g", "other")
OPERATIONS = (
    lambda a, b: a - 0.3 * b,
    lambda a, b: a * b,
    lambda a, b: np.where(a > b, a, 0.5 * b),
    lambda a, b: a[::-1] + b,
    lambda a, b: np.roll(a, 1) - b,
    lambda a, b: a / (1 + np.linalg.norm(b)),
    lambda a, b: a - np.max(b) * b[0],
    lambda a, b: a * np.linspace(1, 2, len(a)) + b[-1],
    lambda a, b: np.outer(a, b) @ a / len(a),
    lambda a, b: np.concatenate([a[1:], b[:1]]),
)


def expression(random, values, depth=2):
    if not depth:
        return values[random.choice(NAMES)]
    operation = OPERATIONS[random.integers(len(OPERATIONS))]
    return operation(*(expression(random, values, random.integers(depth)) for _ in "ab"))


def new_values(seed, values):
    random = np.random.default_rng(seed)
    return {name: expression(random, values) for name in NAMES}


def performed(stages, start, dim):
    layout = evaluation_layout("gradient", dim, "float64").extended([("other", "float64", dim)])
    groups = Groups(layout, 1)
    given = [groups.given(name, [values]) for name, values in start.items()]
    groups.perform(*given, Steps([kernel_source(stages, layout)], 1, 1))
    return {name: groups[name][:, 0] for name in NAMES}


@pytest.mark.parametrize("dim", [1, 2, 4, 5, 8])
def test_random_stages(dim):
    start = expected = dict(
        zip(NAMES, np.random.default_rng(dim).uniform(-1, 1, (3, dim)), strict=True)
    )
    seeds, symbols = range(10 * dim, 10 * dim + 4), {name: rows(name, dim) for name in NAMES}
    for seed in seeds:
        expected = new_values(seed, expected)
    found = performed([stage("random", new_values(seed, symbols)) for seed in seeds], start, dim)
    for name in NAMES:
        assert_allclose(found[name], expected[name], rtol=1e-11, atol=1e-14)


def test_a_gradient_is_by_x_alone():
    terms = gradient(np.sum(rows("other", 8) * rows("x", 8) ** 2).node)
    start = {"x": np.arange(8.0), "other": np.full(8, 3.0)}
    found = performed([Stage("gradient", tuple(stores_of("g", terms)))], start, 8)
    assert found["g"].tolist() == (6 * start["x"]).tolist()
