"""Schedules, warm-up, noise, clipping and projection, against NumPy."""

import numpy as np
import pytest
from scipy import stats

import sweep

STEPS = 30
K = np.arange(1, STEPS + 1)


def momentum_path(start, factors=(1,) * STEPS, clip=np.inf, reach=np.inf):
    points, m = [np.array(start, float)], 0
    for factor in factors:
        g = 2 * points[-1]
        m = 0.9 * m + g * min(1, clip / np.linalg.norm(g))
        points.append(np.clip(points[-1] - factor * 0.3 * m, -reach, reach))
    return points


def traced(start, **options):
    study = {"func": "sphere", "dim": len(start), "opt": "sgdm", "lr": 0.3, "steps": STEPS}
    return sweep.trace(**study, start=start, **options).filter(regex=r"^(x\d*|y)$")


@pytest.mark.parametrize(
    ("options", "factors"),
    [
        ({"schedule": "inv-sqrt"}, K**-0.5),
        ({"schedule": "cosine"}, (1 + np.cos(np.pi * (K - 1) / STEPS)) / 2),
        ({"schedule": "exp"}, 1e-3 ** ((K - 1) / STEPS)),
        ({"schedule": "exp", "decay": 0.2}, 0.2 ** ((K - 1) / STEPS)),
        ({"warmup": 8}, np.minimum(K / 8, 1)),
        ({"schedule": "inv-sqrt", "warmup": 8}, np.minimum(K / 8, 1) * K**-0.5),
    ],
)
def test_schedules(options, factors):
    np.testing.assert_allclose(
        traced((3, -4), **options), momentum_path((3, -4), factors), 0, 1e-12
    )


@pytest.mark.parametrize("start", [(3, -4), tuple(range(-3, 4))])
def test_clipping_and_projection(start):
    np.testing.assert_allclose(traced(start, clip=2), momentum_path(start, clip=2), 0, 1e-12)
    projected = traced(start, project=True, domain=(-0.5, 0.5))
    np.testing.assert_allclose(projected, momentum_path(start, reach=0.5), 0, 1e-12)


def test_a_gradient_whose_square_overflows_is_clipped_to_the_limit():
    study = {"func": "1e200*x^2", "optimum": 0, "opt": "sgd", "lr": 0.1, "start": 1, "steps": 1}
    assert sweep.trace(**study, clip=2)["x"][1] == pytest.approx(0.8)


def test_noise_is_gaussian_independent_seeded_and_shared_by_settings():
    def draws(seed):
        # At this step size each point is minus half the noise of its step.
        study = {"func": "sphere", "opt": "sgd", "lr": 0.5, "start": [(1, 2), (2, 1)], "seed": seed}
        points = sweep.trace(**study, noise=[2, 6]).query("step > 0")[["x", "y"]].to_numpy()
        return points.reshape(2, 2, -1, 2).transpose(0, 1, 3, 2).reshape(2, 4, -1)

    unit, tripled = draws(0)
    np.testing.assert_allclose(tripled, 3 * unit, atol=1e-12)
    assert stats.kstest(unit.ravel(), "norm").pvalue > 0.01
    streams = np.vstack([unit, np.roll(unit, 1, axis=1), draws(1)[0]])
    assert abs(np.corrcoef(streams) - np.eye(12)).max() < 0.08


def test_float32_rounds_every_point_and_stays_near_float64():
    single = traced((3, -4), dtype="float32").to_numpy()
    assert (single == single.astype(np.float32)).all()
    np.testing.assert_allclose(single, momentum_path((3, -4)), atol=1e-5)
