"""Tracing leaves nothing behind, and what cannot be compiled gets a message naming the line."""

import gc
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.integrate
import scipy.special

from sweep.kernels import InputError, State, define_optimizer, trace_rule
from tests.kernels.engine import objective

RANDOM = np.random.default_rng(0)
HISTORY, WORK, CALLS = [], np.zeros(3), 0


def halving(x):
    r = np.sum(x**2)
    while r > 1:
        r = r / 2
    return r


def each_coordinate(x):
    return sum(v if v > 0 else v * v for v in x)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (halving, r"test_tracing.py, line \d+\): a while on a value.*for loop"),
        (lambda x: 1 if x > 0 else 2, r"line \d+\): an if cannot choose by 3 values.*np.where"),
        (lambda x: np.linalg.eigvals(np.outer(x, x))[0], "np.linalg.eigvals cannot be compiled"),
        (lambda x: scipy.special.j0(x[0]), r"line \d+\): j0 cannot be compiled"),
        (lambda x: scipy.integrate.quad(np.sin, 0, x[0])[0], r"line \d+\).*scipy.integrate"),
        (lambda x: math.gamma(x[0]), "turned into a plain number"),
        (lambda x: len(x[x > 0]), r"length of x\[mask\].*np.where"),
        (lambda x: sum(range(int(x[0]))), r"range\(\)"),
        (lambda x: np.sum(x, axis=0, wrong=1), "wrong"),
        (lambda x: x[:, 0], "too many indices"),
        (lambda x, y: x + y + RANDOM.normal(), "--noise"),
        (lambda x: x**2, "returns 3 values, not one.*np.sum"),
        (lambda x, y: (x, y), "returns 2 values"),
        (lambda x, y: None, "real number"),
        (lambda x, y: x + 1j, "real number"),
        (lambda x: x[3], "IndexError"),
        (lambda x: np.sum(x + np.ones(2)), "cannot be broadcast"),
        (lambda x: np.ones((5, 2)) @ x, r"\(5, 2\) and \(3,\) cannot be multiplied"),
        (lambda x, y: sum(x * n for n in range(3000)), "past the limit"),
        (lambda x, y: sum((x + n) ** y for n in range(100)), "past the limit"),
        (lambda x, y: sum((x + n) ** -999 for n in range(400)), "past the limit"),
        (lambda x: np.linalg.solve(x[0] * np.eye(200), np.ones(200))[0], "limit of 128"),
    ],
)
def test_function_messages(formula, message):
    with pytest.raises(InputError, match=message):
        objective(formula, 3)


def test_the_limit_on_paths():
    assert objective(each_coordinate, 6) == objective(
        lambda x: sum(np.where(v > 0, v, v * v) for v in x), 6
    )
    with pytest.raises(InputError, match=r"line \d+\).*more than 1,024 paths.*np.where"):
        objective(each_coordinate, 300)


@pytest.mark.parametrize(
    ("rule", "dim", "message"),
    [
        (lambda x, g, k, m: x - g, 2, "returns 1 of its 2 values.*return x, m"),
        (lambda x, g, k, m=State(0.0): (x, g), 2, r"m in the shape \(2,\), not \(\).*State"),
        (lambda x, g, k: np.outer(x, g), 2, r"x in the shape \(2, 2\)"),
        (lambda x, g, k, *, f: x - f(x[0]), 2, "f takes a vector"),
        (lambda x, g, k, *, f: x - f.hessian() @ g, 200, "up to 128 dimensions.*f.hvp"),
        (lambda x, g, k, *, f: x - sum(f(x + n) for n in range(50)), 2, "the limit is 32"),
        (lambda x, g, k, h=State(lambda x, g: np.outer(x, x)): (x, h), 600, "state holds 360,000"),
    ],
)
def test_rule_messages(rule, dim, message):
    with pytest.raises(InputError, match=message):
        trace_rule(define_optimizer(rule, name="mine"), dim)


def test_writing_to_state_in_place_changes_every_name_for_it():
    def rule(x, g, k, m):
        same, before = m, m.copy()
        m += g
        x -= same - before
        return x, m

    plain = define_optimizer(lambda x, g, k, m: (x - (m + g - m), m + g))
    assert trace_rule(define_optimizer(rule), 7) == trace_rule(plain, 7)


def test_an_unpacked_vector_is_the_same_as_scalars():
    def unpacked(v):
        x, y = v
        return x * np.sin(y)

    assert objective(unpacked, 2) == objective("x * sin(y)")


def test_the_users_module_is_left_as_it_was_also_for_other_threads():
    def untidy(x):
        global CALLS
        CALLS += 1
        HISTORY.append(x)
        WORK[:] = x
        return max(WORK[0], 0.0) + (math.sin(x[1]) if x[2] > 0 else float(x[2]))

    real_math = math
    with ThreadPoolExecutor(4) as pool:
        traced = set(pool.map(lambda _: objective(untidy, 3), range(12)))
    assert len(traced) == 1
    assert (HISTORY, WORK.tolist(), CALLS, math) == ([], [0, 0, 0], 0, real_math)


def test_an_object_that_cleans_up_after_itself_is_not_copied(tmp_path):
    class Scratch:
        def __init__(self):
            self.file = tmp_path / "scratch"
            self.file.touch()

        def __del__(self):
            self.file.unlink()

    scratch = Scratch()
    objective(lambda x, y: x * y * scratch.file.exists())
    gc.collect()
    assert scratch.file.exists()
