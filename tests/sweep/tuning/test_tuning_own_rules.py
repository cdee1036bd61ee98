"""A user's rule is tuned as a built-in is, and the lines for PyTorch take the same path."""

import numpy as np
import pytest

import sweep
from sweep.kernels import OPTIMIZERS, Parameter
from sweep.study.settings import at_settings
from sweep.tuning.export import torch_lines
from sweep.tuning.inference import with_ranges
from sweep.tuning.preparation import prepare_tuning


def retyped(x, g, k, m, v, *, lr=0.001, b1=0.9, b2=0.999, eps=1e-8):
    m = b1 * m + (1 - b1) * g
    v = b2 * v + (1 - b2) * g * g
    return x - lr * (m / (1 - b1**k)) / (np.sqrt(v / (1 - b2**k)) + eps), m, v


def test_adam_retyped_does_as_well_as_adam():
    tuning = sweep.tune(func="rosenbrock", opt=[retyped, "adam"], budget=3e7, grid=16)
    best = tuning.best.set_index("optimizer")
    assert best["success_rate"].min() > 0.9 * best["success_rate"].max() > 0.4
    assert "Statistically tied" in tuning.verdict()
    assert "For retyped, tuning searched lr, b1, b2 and held eps=1e-08." in tuning.verdict()
    assert "searched lr, beta1, beta2 and held eps=1e-08, weight_decay=0." in tuning.verdict()


@pytest.mark.parametrize("rule", OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_plain_defaults_lead_to_the_parameters_that_a_built_in_searches(rule):
    plain = {name: Parameter(item.default) for name, item in rule.parameters.items()}
    searched = {name for name, item in with_ranges(plain, rule.redundant).items() if item.search}
    assert searched - {*rule.redundant} == {
        name for name, item in rule.parameters.items() if item.search
    } - {*rule.redundant}
    assert with_ranges(rule.parameters, rule.redundant) == rule.parameters


@pytest.mark.parametrize(
    ("name", "parameter", "search", "scale"),
    [
        ("momentum", Parameter(0), (0, 0.999), "complement"),
        ("decay_rate", Parameter(0.99), (0, 0.9999), "complement"),
        ("rho", Parameter(0.05), (5e-4, 5), "log"),
        ("rho", Parameter(0.1, "[0.01, 1]"), (0.01, 1), "log"),
        ("power", Parameter(-0.5), (-2, -0.125), "linear"),
        ("period", Parameter(5), None, "log"),
        ("nesterov", Parameter(True), None, "log"),
        ("delta", Parameter(1e-8), None, "log"),
        ("beta1", Parameter(0.9, search=(0.9, 0.9)), (0.9, 0.9), "log"),
    ],
)
def test_ranges_follow_names_and_defaults(name, parameter, search, scale):
    found = with_ranges({name: parameter, "lr": Parameter(0.1)})
    assert (found[name].search, found[name].scale) == (search, scale)
    assert found["lr"].search == (1e-5, 100)


@pytest.mark.parametrize(
    "study",
    [
        {"opt": "sgd", "schedule": "cosine", "clip": 1e-4, "lr": 100},
        {"opt": "adam", "schedule": "exp", "warmup": 5, "clip": 5, "lr": 0.1},
        {"opt": "sgdm", "schedule": "inv-sqrt", "lr": 0.01},
    ],
)
def test_torch_lines_run_and_take_our_path(study):
    torch = pytest.importorskip("torch")
    study = {"func": "booth", "start": (-8, 8), "steps": 30, **study}
    ours = sweep.run(**study).runs.iloc[0]
    rule, point = OPTIMIZERS[study["opt"]], torch.tensor([-8.0, 8.0], dtype=torch.float64)
    request = prepare_tuning(None, study | {"lr": "1e-3:1"})
    values = {name: float(ours[name]) for name in request.study.parameters}
    winner = at_settings(request.study.optimizers[0], values)
    scope = {"params": iter([point.requires_grad_()])}
    exec("\n".join(torch_lines(rule, winner, request.study)), scope)
    for _ in range(30):
        scope["optimizer"].zero_grad()
        x, y = point
        ((x + 2 * y - 7) ** 2 + (2 * x + y - 5) ** 2).backward()
        scope["optimizer"].step()
        scope["scheduler"].step()
    np.testing.assert_allclose(point.tolist(), [ours["end_x"], ours["end_y"]], rtol=1e-12)
