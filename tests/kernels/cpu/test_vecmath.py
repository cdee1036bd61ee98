"""The compiled elementary functions, against mpmath on ordinary arguments and C on the rest."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from sweep.kernels import define_optimizer
from sweep.kernels.cpu.driver import Steps
from sweep.kernels.cpu.groups import Groups
from sweep.kernels.cpu.layout import common_layout
from sweep.kernels.cpu.source import kernel_source
from sweep.kernels.stages.stage import stage
from sweep.kernels.trace.symbols import rows
from tests.kernels.engine import paths, program

DTYPES = ("float64", "float32")
RANDOM = np.random.default_rng(0)
SPECIAL = [0.0, 3e-308, 1e-37, 0.5, 1.0, 2.0, 3.0, 89.0, 709.9, 710.4, 745.5, 1e10, 1e308, np.inf]
SPECIAL = np.array([*SPECIAL, *np.negative(SPECIAL), np.nan])


def between(low, high):
    return RANDOM.uniform(low, high, 600)


def magnitudes(low, high):
    return 10 ** between(low, high)


QUARTER_TURNS = np.rint(magnitudes(0, 8.8)) * (np.pi / 2)
ANGLES = [between(-7, 7), magnitudes(-20, 12), QUARTER_TURNS, QUARTER_TURNS + np.pi / 4]
ARGUMENTS = {
    "sin": ANGLES,
    "cos": ANGLES,
    "exp": [
        between(-1, 1),
        between(-745, 709.7),
        between(-745, -705),
        between(-104, 88.7),
        -magnitudes(-20, 2),
    ],
    "log": [between(0.5, 2), magnitudes(-307, 308), 1 + magnitudes(-16, 0), between(0.7, 0.72)],
    "tanh": [between(-20, 20), between(0.5, 1), magnitudes(-20, 3)],
}
UNIT = [between(-1, 1), magnitudes(-20, 0), 1 - magnitudes(-16, 0), magnitudes(-16, 0) - 1]
WIDE = [between(-1, 1), between(-45, 45), between(-90, 90), between(700, 711), magnitudes(-20, 1)]
LOOSER = {
    "tan": ANGLES,
    **dict.fromkeys(("asin", "acos"), UNIT),
    **dict.fromkeys(("expm1", "sinh", "cosh"), WIDE),
    "atan": [between(-3, 3), magnitudes(-20, 20)],
    "log1p": [*UNIT[:2], between(0, 3), magnitudes(-7, 0) - 1, magnitudes(0, 308)],
}


def compiled(call, *arguments, dtype="float64"):
    layout = common_layout(2, dtype)
    groups = Groups(layout, len(arguments[0]))
    result = call(*rows("x", len(arguments)))
    kernel = kernel_source([stage("test", {"value": result})], layout)
    points = np.transpose([arguments[0], arguments[-1]])
    groups.perform(groups.given("x", points), Steps([kernel], 0, 0))
    return groups["value"][0]


def rounded(values, dtype):
    with np.errstate(over="ignore"):
        values = np.asarray(values).astype(dtype).astype(float)
    return np.where(abs(values) < np.finfo(dtype).smallest_normal, np.copysign(0, values), values)


def worst_ulps(results, exact, *arguments):
    errors, number = [], np.finfo(results.dtype)
    with mpmath.workprec(120):
        for result, *point in zip(results.tolist(), *arguments, strict=True):
            truth = exact(*map(mpmath.mpf, point))
            if 4 * float(number.smallest_normal) < abs(truth) < float(number.max) / 4:
                spacing = float(np.spacing(results.dtype.type(abs(truth))))
                errors.append(float(abs(truth - result) / spacing))
    assert len(errors) > 100
    return np.max(errors)


def assert_as_numpy(call, *arguments, dtype):
    arguments = [rounded(argument, dtype) for argument in arguments]
    with np.errstate(all="ignore"):
        expected = rounded(call(*arguments), dtype)
    results, number = compiled(call, *arguments, dtype=dtype), np.finfo(dtype)
    assert_allclose(results, expected, rtol=4 * number.eps, atol=0)
    assert_array_equal(np.signbit(results[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ARGUMENTS | LOOSER)
def test_within_a_few_ulp(name, dtype):
    x = rounded(np.concatenate((ARGUMENTS | LOOSER)[name]), dtype)
    worst = worst_ulps(compiled(getattr(np, name), x, dtype=dtype), getattr(mpmath, name), x)
    assert worst <= (2 if name in ARGUMENTS else 4)


@pytest.mark.parametrize("dtype", DTYPES)
def test_angles_in_every_quadrant(dtype):
    y, x = (rounded([*between(-3, 3), *magnitudes(-9, 9)], dtype) for _ in "yx")
    assert worst_ulps(compiled(np.arctan2, y, x, dtype=dtype), mpmath.atan2, y, x) <= 4
    assert_as_numpy(np.arctan2, *np.reshape(np.meshgrid(SPECIAL, SPECIAL), (2, -1)), dtype=dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_subnormal_numbers_are_zero_in_a_kernel_and_only_there(dtype):
    least = np.finfo(dtype).smallest_normal
    x, y = [least, least / 4, least], [0.25, 1e10, 1.0]
    assert compiled(np.multiply, x, y, dtype=dtype).tolist() == [0, 0, least]
    assert least / 4 * 4 == least


@pytest.mark.parametrize("dtype", DTYPES)
def test_powers_within_four_ulp(dtype):
    bases = np.concatenate([between(0, 3), magnitudes(-30, 30), between(0.7, 1.42)])
    x = rounded(np.tile(bases, 2), dtype)
    limit = np.log(np.finfo(dtype).max)
    extreme = RANDOM.uniform(-limit, limit, len(bases)) / np.log(bases)
    y = rounded([*RANDOM.uniform(-5, 5, len(bases)), *extreme], dtype)
    assert worst_ulps(compiled(np.power, x, y, dtype=dtype), mpmath.power, x, y) <= 4


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("exponent", [3, 4, 7, 1000, -2, -4, -33])
def test_whole_powers(exponent, dtype):
    def power(x):
        return x**exponent

    number = np.finfo(dtype)
    # Out to where the rounding error that is carried along would be subnormal.
    reach = -number.minexp - number.nmant - 8
    x = 2 ** (np.concatenate([between(-reach, reach), between(-3, 3)]) / exponent)
    x = rounded([*x, *-x], dtype)
    assert worst_ulps(compiled(power, x, dtype=dtype), power, x) <= 4
    assert_as_numpy(power, SPECIAL, dtype=dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", [*ARGUMENTS, *LOOSER, "sign"])
def test_special_arguments(name, dtype):
    assert_as_numpy(getattr(np, name), SPECIAL, dtype=dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_special_powers(dtype):
    assert_as_numpy(np.power, *np.reshape(np.meshgrid(SPECIAL, SPECIAL), (2, -1)), dtype=dtype)


@pytest.mark.parametrize("call", [np.sin, np.cos, np.log, np.power])
def test_a_lane_does_not_depend_on_its_neighbours(call):
    x = magnitudes(-3, 2)
    mixed = np.stack([np.resize(SPECIAL, len(x)), x], axis=1).ravel()
    assert_array_equal(compiled(call, *[mixed] * call.nin)[1::2], compiled(call, *[x] * call.nin))


@pytest.mark.parametrize("dim", [2, 7])
def test_noise_is_standard_normal_and_uncorrelated(dim):
    keeps_gradient = define_optimizer(lambda x, g, k: g, name="copy")
    noisy = program(keeps_gradient, lambda x: 0 * x[0], dim, noise=True)
    starts = np.outer(np.arange(500), np.ones(dim))
    draws = paths(noisy, starts, {"noise": 2.0}, 100)[:, 1:] / 2
    bound = 4 / np.sqrt(draws.size / 2)
    assert stats.kstest(draws.ravel(), "norm").pvalue > 1e-3
    assert abs(draws.mean()) < bound
    assert abs(np.mean(draws**2) - 1) < bound * 2**0.5
    assert abs(np.mean(draws**4) - 3) < bound * 96**0.5
    for axis in range(3):
        along = np.moveaxis(draws, axis, 0)
        for shaped in (along, along**2):
            assert abs(np.corrcoef(shaped[1:].ravel(), shaped[:-1].ravel())[0, 1]) < bound
