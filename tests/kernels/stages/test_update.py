"""Moving terms out of a rule's loop changes no bit, whichever parameters are swept."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sweep.kernels import OPTIMIZERS, SCHEDULES, Budget, define_optimizer, outcomes_of
from tests.kernels.engine import defaults, paths, program

BUILT_IN = [o for o in OPTIMIZERS.values() if o.rule.__module__.startswith("sweep.kernels")]
STEPS, RUNS = 30, 37
SHAPES = [("float64", 2), ("float32", 7), ("float32", 2), ("float64", 7)]


def masks(x, g, k, m, *, lr=0.1, switch=7.5):
    m = np.where((k > switch) & (g > 0) | (k == 1), g, 0.5 * m)
    return x - np.where(lr > 0.09, lr, 0.3 * lr) * m * (k % 2 == 0) - (switch < 7) * 0.01, m


def powers(x, g, k, *, lr=0.1, beta=0.9):
    rate = lr**0.5 * (1 - beta ** (k + 1)) * (lr * beta) ** (k - 1) + 0.5**k + lr ** (k / 9)
    return x - rate * g / (3 + beta ** (1 + k) + (lr > beta / 9.5) ** k)


def bare(x, g, k):
    return x - g / (k + 2)


def fixed_state(x, g, k, a=2.0, b=0.0, c=0.0, d=1.0, *, lr=0.1):
    return x - lr * g / (a + b + c + d), 1.0, k, lr, g > 0


def swapped_state(x, g, k, a=1.0, b=2.0, *, lr=0.1):
    return x - lr * g * a, b, a


def late_growth(x, g, k, *, lr=0.1):
    return x - lr * g * np.minimum(1, np.float64(1e12) ** (k - 29))  # the power starts at 0


RULES = (masks, powers, bare, fixed_state, swapped_state, late_growth)
ODD = [define_optimizer(rule) for rule in RULES]


def starts(dim):
    return np.random.default_rng(0).uniform(-3, 3, (RUNS, dim))


def assert_same_bits(optimizer, dtype, dim, choices, extra=(), **modifiers):
    setting = {name: value or 0.01 for name, value in defaults(optimizer).items()} | dict(extra)

    def ends(swept, parameters):
        compiled = program(optimizer, "sphere", dim, dtype, swept, **modifiers)
        return outcomes_of(compiled, Budget(STEPS, 0.01, warmup=5), starts(dim), parameters)["end"]

    alone, odd = ends((), setting), np.arange(RUNS) % 2
    assert np.isfinite(alone).all()
    for swept in choices:
        changed = {name: 0.8 * setting[name] for name in swept}
        mixed = {name: np.where(odd, changed[name], setting[name]) for name in swept}
        expected = np.where(odd, ends((), setting | changed), alone)
        assert_array_equal(ends(swept, setting | mixed), expected, err_msg=str(swept))


@pytest.mark.parametrize("number", range(len(BUILT_IN)), ids=[o.name for o in BUILT_IN])
def test_built_ins(number):
    # Shapes take turns, since each choice is a kernel to compile.
    optimizer, (dtype, dim) = BUILT_IN[number], SHAPES[number % 4]
    if optimizer.name in ("lbfgs", "newton"):  # their many loops are slow to compile
        dim = 2
    names = tuple(optimizer.parameters)
    assert_same_bits(optimizer, dtype, dim, {names, names[1::2] or names})


@pytest.mark.parametrize(("dtype", "dim"), SHAPES[:2])
@pytest.mark.parametrize("optimizer", ODD[:2] + ODD[3:4], ids=lambda o: o.name)
def test_odd_rules(optimizer, dtype, dim):
    assert_same_bits(optimizer, dtype, dim, [(name,) for name in optimizer.parameters])


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_schedules(schedule):
    choices = [("lr",), ("decay",)] if schedule == "exp" else [("lr",)]
    extra = {"decay": 0.01}
    assert_same_bits(OPTIMIZERS["sgd"], *SHAPES[1], choices, extra, schedule=schedule, warmup=True)


@pytest.mark.parametrize("dim", [2, 7])
@pytest.mark.parametrize("optimizer", ODD, ids=lambda o: o.name)
def test_odd_rules_do_what_numpy_does(optimizer, dim):
    x, state, setting = starts(dim), optimizer.state.values(), defaults(optimizer)
    found = paths(program(optimizer, dim=dim), x, setting, STEPS)
    for k in range(1, STEPS + 1):
        moved = optimizer.rule(x, 2 * x, k, *state, **setting)
        x, *state = moved if optimizer.state else [moved]
        assert_allclose(found[:, k], x, rtol=1e-10, atol=1e-14)


@pytest.mark.parametrize("swept", [(), ("period",)])
def test_whole_quotients_are_exact_although_49_times_its_reciprocal_is_not_1(swept):
    def counting(x, g, k, *, period=49):
        return x + (k % period == 0) + 10 * (k // period) + 100 * (k / period >= 1)

    compiled = program(define_optimizer(counting), swept=swept)
    found = paths(compiled, [[0, 0]], {"period": np.array([49.0]) if swept else 49}, 49)
    assert found[0, -2:, 0].tolist() == [0, 111]


@pytest.mark.parametrize("name", ["adam", "adamw"])
def test_dropping_a_weight_decay_of_zero_changes_nothing(name):
    optimizer = OPTIMIZERS[name]
    setting = defaults(optimizer) | {"weight_decay": 0.0}
    kept, dropped = (
        paths(program(optimizer, zero=zero), starts(2), setting, STEPS)
        for zero in ((), ("weight_decay",))
    )
    assert_array_equal(kept, dropped)
