"""Every built-in optimizer, against the paths in optimizers.json and against worked values."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sweep.kernels import OPTIMIZERS
from sweep.kernels.optimizers import DEFAULT_OPTIMIZERS
from tests.kernels.engine import defaults, paths, program

REFERENCES = json.loads((Path(__file__).parent / "optimizers.json").read_text())
CASES = {(case["optimizer"], case["case"]): case for case in REFERENCES["cases"]}
# Other tests register rules of their own.
BUILT_IN = {
    name: optimizer
    for name, optimizer in OPTIMIZERS.items()
    if optimizer.rule.__module__.startswith("sweep.kernels.optimizers")
}


def path(name, setting, function="himmelblau", start=REFERENCES["start"], steps=60):
    """The points of one run, a row for each step from 0."""
    optimizer = OPTIMIZERS[name]
    compiled = program(optimizer, function, len(start))
    return paths(compiled, [start], defaults(optimizer) | setting, steps)[0]


def test_the_catalogue_has_the_defaults_first_and_a_reference_for_each():
    assert tuple(BUILT_IN)[:5] == DEFAULT_OPTIMIZERS
    assert {name for name, _ in CASES} == set(BUILT_IN)


@pytest.mark.parametrize(("name", "label"), CASES)
def test_path_matches_the_reference(name, label):
    case = CASES[name, label]
    place = {key: case[key] for key in ("function", "start") if key in case}
    points = path(name, case["setting"], **place)[REFERENCES["steps"][: len(case["points"])]]
    assert_allclose(points, case["points"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", BUILT_IN)
def test_torch_line_is_the_one_that_made_the_reference(name):
    case, template = CASES[name, "unusual"], BUILT_IN[name].torch
    assert (template and template.format(**case["setting"])) == case.get("torch")


@pytest.mark.parametrize(
    ("name", "parameter"), [(name, key) for name in BUILT_IN for key in BUILT_IN[name].parameters]
)
def test_each_parameter_changes_the_path(name, parameter):
    if name == "muon" and parameter in ("beta", "weight_decay"):
        pytest.skip("it acts on matrices alone")
    setting = CASES[name, "unusual"]["setting"]
    changed = setting | {parameter: 0.6 * setting[parameter] or 0.1}
    assert np.abs(path(name, changed) - path(name, setting)).max() > 1e-8


@pytest.mark.parametrize(
    ("name", "setting", "expected", "tolerance"),
    [
        ("adam", {"eps": 1.0}, [0.933333], 1e-6),
        ("adam", {}, [0.9000000005, 0.8004122287, 0.7015862729], 1e-10),
        ("sgdm", {"momentum": 0.9}, [0.8, 0.46, 0.062], 1e-15),
        ("dmadam", {}, [0.70000000075, 0.36112600049832344, 0.06652492750289424], 1e-15),
        ("dmadam-fixed", {}, [0.8727527631, 0.7024813128, 0.5313979537], 1e-10),
    ],
)
def test_first_steps_on_a_parabola(name, setting, expected, tolerance):
    points = path(name, {"lr": 0.1} | setting, "sphere", (1.0, 1.0), len(expected))
    assert_allclose(points[1:, 0], expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", [name for name in BUILT_IN if BUILT_IN[name].redundant])
def test_redundant_parameters_act_only_through_their_product(name):
    first, second = BUILT_IN[name].redundant
    assert_allclose(path(name, {first: 0.1, second: 3.0}), path(name, {first: 0.6, second: 0.5}))


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_zero_gradient_moves_nothing(name):
    assert not path(name, {}, "sphere", (0.0, 0.0), steps=10).any()


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_docstring_gives_equations_and_a_source(name):
    assert re.search(r"\n +x <- .*(Follows|Nocedal)", BUILT_IN[name].rule.__doc__, re.S)


@pytest.mark.parametrize("beta2", [0.0, 1 / 3, 0.5, 0.6])
def test_radam_with_a_short_memory_never_adapts(beta2):
    # rho_inf is 1, 2, 3 and 4: the poles and the negative range of the rectifier.
    points = path("radam", {"lr": 0.004, "beta1": 0.0, "beta2": beta2})
    assert_allclose(points, path("sgd", {"lr": 0.004}), rtol=1e-13)


def test_nadam_keeps_its_running_product_out_of_the_subnormal_range():
    nadam = BUILT_IN["nadam"]
    *_, product = nadam.rule(1.0, 1.0, 1000, 0.0, 0.0, 1e-38, **defaults(nadam))
    assert product >= np.finfo(np.float32).smallest_normal


@pytest.mark.parametrize("name", BUILT_IN)
def test_parameters_share_one_vocabulary(name):
    parameters = BUILT_IN[name].parameters
    assert next(iter(parameters)) == "lr"
    assert parameters["lr"].search
    for key, parameter in parameters.items():
        if parameter.search:
            assert parameter.search[0] <= parameter.default <= parameter.search[1]
        if key in ("lr", "eta0", "eps"):
            assert not parameter.allows(0.0)
        if key in ("momentum", "beta1", "beta2"):
            assert not parameter.allows(1.0)
            assert parameter.search[0] == 0 and parameter.search[1] >= 0.999
        if key in ("eps", "weight_decay"):
            assert parameter.search is None
