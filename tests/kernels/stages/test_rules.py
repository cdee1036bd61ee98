"""Rules that see the whole point, keep state of any shape and call the function."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import rosen, rosen_der, rosen_hess

from sweep.kernels import (
    Budget,
    Modifiers,
    State,
    Target,
    build_program,
    define_optimizer,
    outcomes_of,
    trace_rule,
)
from tests.kernels.engine import defaults, objective, paths, program

STEPS = 6


class Rosenbrock:
    """``f``, from SciPy."""

    minimum, gradient = 0.0, staticmethod(rosen_der)

    def __init__(self, x):
        self.x, self.value = x.copy(), rosen(x)

    def __call__(self, point):
        return rosen(point)

    def hvp(self, vector):
        return rosen_hess(self.x) @ vector

    def hessian(self):
        return rosen_hess(self.x)


def whole_point(
    x,
    g,
    k,
    first=State(lambda x, g: x + g / 1e3),
    total=State(1.0),
    outer=State(lambda x, g: np.eye(len(x))),
    past=State(lambda x, g: np.zeros((3, len(x)))),
    *,
    steps,
    lr=0.05,
):
    total = total + g @ g
    outer = 0.9 * outer.T + np.outer(g, x) / total
    past[int(k) % 3] = g / np.sqrt(g @ g)
    if k < steps / 2 and lr > 0.01:
        x -= lr * past.mean(axis=0)
    return x - lr * outer @ (x - first)[::-1] * np.linspace(1, 2, len(x)), first, total, outer, past


def probing(x, g, k, *, f, lr=1e-3):
    direction = np.linalg.solve(f.hessian() + 3e3 * np.eye(len(x)), g)
    ahead = x - direction
    slope = f.gradient(ahead) + f.hvp(direction) / 9
    if f(ahead) - f.minimum < 0.9 * f.value:
        return ahead - lr * slope / 9 + direction / (1 + f(x + slope / 1e3))
    return x - lr * g / 9


def by_numpy(optimizer, x, lr):
    state = [
        s.value(x, rosen_der(x)) if callable(s.value) else s.value for s in optimizer.state.values()
    ]
    for k in range(1, STEPS + 1):
        asked = {name: {"f": Rosenbrock(x), "steps": STEPS}[name] for name in optimizer.asks}
        moved = optimizer.rule(x.copy(), rosen_der(x), k, *state, lr=lr, **asked)
        x, *state = moved if state else [moved]
    return x


@pytest.mark.parametrize("dim", [2, 7])
@pytest.mark.parametrize("rule", [whole_point, probing])
def test_a_rule_does_what_numpy_does(rule, dim):
    optimizer, starts = define_optimizer(rule), np.random.default_rng(0).uniform(-1, 1, (9, dim))
    rates = defaults(optimizer)["lr"] * np.geomspace(0.1, 1, len(starts))
    compiled = program(optimizer, "rosenbrock", dim, swept=["lr"])
    ends = outcomes_of(compiled, Budget(STEPS, 0.01), starts, {"lr": rates})["end"].T
    assert_allclose(ends, [*map(by_numpy, [optimizer] * 9, starts, rates)], rtol=1e-10)


def looking_ahead(x, g, k, *, f, lr=0.1):
    return x - lr * f.gradient(2 * x)


@pytest.mark.parametrize(
    ("rule", "evaluations"),
    [
        (lambda x, g, k: x - g, 1),
        (lambda x, g, k, *, f: x - f.value * f.gradient(x), 1),
        (looking_ahead, 1),
        (lambda x, g, k, *, f: x - f(x - g) * f.gradient(x - g), 2),
        (lambda x, g, k, *, f: [f(x + 1), x - g][1], 1),
        (lambda x, g, k, *, f: x - (f.gradient(x + 1) if k > 3 else f.gradient(x - 1)), 1),
        (probing, 1 + 7 + 1 + 2),
    ],
)
def test_what_a_step_costs(rule, evaluations):
    assert trace_rule(define_optimizer(rule), 7).evaluations == evaluations


def test_further_evaluations_are_projected_and_meet_the_steps_noise_and_clipping():
    def gradient(rule, start, **given):
        modifiers = dict.fromkeys(given, True) | {"project": True}
        found = paths(program(define_optimizer(rule), **modifiers), [start], {"lr": 0.1} | given, 1)
        return (found[0, 0] - found[0, 1]) / 0.1

    assert_allclose(gradient(looking_ahead, (1, 4)), (4, 10))
    assert_allclose(gradient(looking_ahead, (1.5, 2), clip=1.0), (0.6, 0.8))
    noise = gradient(lambda x, g, k, *, lr=0.1: x - lr * g, (1, 1), noise=1.0) - 2
    assert noise.all()
    assert_allclose(gradient(looking_ahead, (1, 1), noise=1.0) - 4, noise)


def test_a_schedule_scales_the_step_size_however_descent_is_written():
    def summed(x, g, k, total, first=State(lambda x, g: x), *, lr=0.1):
        return first - (total + lr * g), total + lr * g, first

    def other_name(x, g, k, *, unused=1.0, lr=0.1):
        return x - lr * g

    expected = np.cumprod(1 - 0.2 / np.sqrt(np.arange(1, STEPS + 1)))
    for optimizer in (
        define_optimizer(summed),
        define_optimizer(other_name, scheduled="lr"),
        define_optimizer(lambda x, g, k: x - 0.1 * g),
    ):
        compiled = program(optimizer, schedule="inv-sqrt")
        assert_allclose(paths(compiled, [[1, 1]], defaults(optimizer), STEPS)[0, 1:, 0], expected)


def test_one_fused_kernel_gives_the_same_bits():
    target = Target(((-5.0, 5.0),) * 2, 0.0, ((1.0, 1.0),), 1, "distance", "everywhere")
    parts = objective("rosenbrock", 2), target, define_optimizer(probing), Modifiers(), "float64"
    starts = np.random.default_rng(0).uniform(-1, 1, (64, 2))
    staged, fused = (
        outcomes_of(build_program(*parts, fused=fused), Budget(50, 0.01), starts, {"lr": 1e-3})
        for fused in (False, True)
    )
    assert_array_equal(staged["end"], fused["end"])
