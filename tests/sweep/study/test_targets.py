"""Runs are judged against something true, whatever the function's size, offset or box."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sweep

SMALL = {"opt": "sgd", "lr": [0.001, 0.1], "random": 32, "steps": 100}
# A pit too narrow for the search, and a start from which Adam falls into it.
PIT = "0.01*(x^2+y^2) - exp(-1e6*((x-1.234)^2+(y-2.2)^2))"
BY_THE_PIT = {"func": PIT, "opt": "adam", "lr": [1e-4, 0.1], "start": [(-3, 1), (1.2345, 2.2)]}
BY_THE_PIT["schedule"] = "cosine"
DEPTH = 0.01 * (1.234**2 + 2.2**2) - 1


def target_of(result):
    (info,) = result.record.functions.values()
    return info


@pytest.mark.parametrize("optimum", [{"optimum": "0,0"}, {}])
def test_zooming_leaves_runs_that_come_to_rest_alone(optimum):
    result = sweep.run(func="x^2+y^2", box="3:3.01", **optimum, **SMALL)
    assert result.summary["success_rate"].tolist() == [0, 1]
    assert not result.summary["diverged_rate"].any()


def test_a_bounded_function_with_no_target_is_ranked_by_its_tail_value(tmp_path):
    study = SMALL | {"func": ["exp(-x)+y^2", "sphere"], "out": tmp_path / "out", "no_plots": True}
    result = sweep.run(**study)
    runs, summary = result.runs[:64], result.summary[:2]
    x, y, lr = (runs[name].to_numpy() for name in ("start_x", "start_y", "lr"))
    values = []
    for _ in range(100):
        x, y = x + lr * np.exp(-x), y - lr * 2 * y
        values.append(np.exp(-x) + y**2)
    tail = np.mean(values[-5:], axis=0)
    np.testing.assert_allclose(runs["tail_value"], tail)
    np.testing.assert_allclose(summary["p90_tail_value"], np.quantile(tail.reshape(2, -1), 0.9, 1))
    assert summary["rank"].tolist() == [2, 1] and result.best["lr"].tolist() == [0.1, 0.1]
    assert summary[["success_rate", "success_low", "median_tail_gap"]].isna().all(axis=None)
    assert result.summary["success_rate"][2:].tolist() == [0, 1]
    pd.testing.assert_frame_equal(sweep.run(**study).summary, result.summary)


def test_tuning_by_tail_value():
    small = {"func": "exp(-x)+y^2", "opt": "sgd", "steps": 100, "budget": 5e5, "random": 32}
    rows = sweep.tune(**small).summary.set_index("kind")["p90_tail_value"]
    assert rows["tuned"] < rows["default"] < rows["not moving"]
    with pytest.raises(ValueError, match="no target, so it has no ert"):
        sweep.tune(**small, by="ert")


CENTRES = np.random.default_rng(0).normal(size=25)


def denoising(x):
    return np.sum((x - CENTRES) ** 2) + np.sum(abs(np.diff(x)))


def stairs(x):
    return np.sum(np.floor(abs(x)))


@pytest.mark.parametrize(("func", "dim"), [(denoising, 25), (stairs, 2), ("max(0,1-x-y)", 2)])
def test_kinks_and_plateaus_are_ranked(func, dim):
    result = sweep.run(func=func, dim=dim, **SMALL)
    assert result.summary["rank"].notna().all() and len(result.best) == 1


@pytest.mark.parametrize("func", ["x + y^2", "log(x^2+y^2)", "floor(x) + y^2"])
def test_a_function_that_falls_without_limit_gets_no_recommendation(func):
    result = sweep.run(func=func, box="-1:1", **SMALL)
    assert result.best.empty
    assert "falls without limit" in result.verdict() and "--project" in result.verdict()


def test_a_given_minimum_stands_unless_something_is_lower():
    def separable(x):
        return np.log(1 + np.exp(-x[0] - x[1]))

    result = sweep.run(func=sweep.function(dim=2, minimum=0)(separable), **SMALL)
    np.testing.assert_array_equal(result.runs["gap"], result.runs["value"])
    with pytest.raises(ValueError, match=r"given as 0\.1, but the value at \(5, 5\)"):
        sweep.run(func=sweep.function(dim=2, minimum=0.1)(separable), **SMALL)

    def slope(x):
        return x[0] + x[1] ** 2

    with pytest.raises(ValueError, match="given as -10, but the function falls without limit"):
        sweep.run(func=sweep.function(dim=2, minimum=-10)(slope), **SMALL)


@pytest.mark.parametrize(
    ("func", "optimum"),
    [("x^2+y^2+1e9", "3,3"), ("1e-8*(x^2+y^2)", "3,3"), ("1e-6*((x^2-1)^2+0.2*x+y^2)", "0.974,0")],
)
def test_a_wrong_optimum_is_refused_at_any_scale_and_offset(func, optimum):
    with pytest.raises(ValueError, match=r"--optimum: .* but"):
        sweep.run(func=func, optimum=optimum, **SMALL)


@pytest.mark.parametrize(
    "study",
    [{"func": "1e-8*(x^2+y^2)"}, {"func": "x^2+y^2", "optimum": "0,0", "domain": "-0.01:0.01"}],
)
def test_standing_still_succeeds_from_under_a_hundredth_of_the_domain(study):
    result = sweep.run(**study, opt="sgd", lr=1e-12, steps=1, grid=64)
    assert result.summary["success_rate"].item() < 0.01


def test_differences_that_float32_cannot_hold_are_refused():
    with pytest.raises(ValueError, match="Use --dtype float64"):
        sweep.run(func="x^2+y^2+1e6", dtype="float32", **SMALL)


@pytest.mark.parametrize("seed", range(2))
def test_the_order_survives_a_tiny_scale_and_a_large_constant(seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.uniform(0.5, 2, 3).round(2)
    func = [f"{a}*(x-{b})^2 + (y+{c}*x)^2", f"exp(-{a}*x) + {b}*(y-{c})^2"][seed]
    scale, constant = 10.0 ** -rng.integers(6, 12), 10.0 ** rng.integers(6, 9)
    steps = np.array([0.001, 0.01, 0.05, 3])

    def ranks(func, lr):
        return sweep.run(**SMALL | {"func": func, "lr": lr, "seed": seed}).summary["rank"].tolist()

    assert ranks(func, steps) == [3, 2, 1, 4]
    assert ranks(f"{scale}*({func})", steps / scale) == [3, 2, 1, 4]
    assert ranks(f"{func} + {constant}", steps) == [3, 2, 1, 4]


@pytest.mark.parametrize("summary_only", [False, True])
def test_a_beaten_target_moves_and_the_command_keeps_its_folder(summary_only, monkeypatch):
    study = BY_THE_PIT | {"out": "pit", "no_plots": True, "summary_only": summary_only}
    assert target_of(sweep.run(**BY_THE_PIT | {"start": (-3, 1)})).minimum == pytest.approx(0)
    result = sweep.run(**study)
    assert target_of(sweep.load("pit")).minimum == pytest.approx(DEPTH)
    assert result.summary["success_rate"].tolist() == [0.5, 0]
    if not summary_only:  # this run never goes near the pit, but its gap is from there
        assert sweep.load("pit").trace(2)["gap"].iloc[-1] == result.runs["gap"][2]
        assert result.runs["gap"][2] == pytest.approx(-DEPTH)
    monkeypatch.setattr("sweep.results.running.moved", None)
    monkeypatch.setattr("sweep.results.running.wants_luck", lambda _: False)
    monkeypatch.setattr("sweep.execution.execute.Execution.compute", None)
    pd.testing.assert_frame_equal(sweep.run(**study).summary, result.summary)


def test_a_run_that_only_passes_through_a_lower_point_moves_the_target():
    result = sweep.run(**BY_THE_PIT | {"lr": 0.1})
    assert result.runs["value"].min() >= 0 and target_of(result).minimum == pytest.approx(DEPTH)


def test_a_beaten_optimum_is_refused_and_leaves_the_folder_free():
    study = BY_THE_PIT | {"out": "pit", "no_plots": True}
    with pytest.raises(ValueError, match=r"a run found -0\.936\d* at \(1\.23\d*, 2\.\d*\)"):
        sweep.run(**study, optimum="0,0")
    assert target_of(sweep.run(**study)).minimum == pytest.approx(DEPTH)


def test_a_tuning_moves_the_target_and_its_study_file_keeps_it():
    small = BY_THE_PIT | {"lr": "1e-5:1e-1", "steps": 100, "budget": 5e5}
    tuning = sweep.tune(**small, out="tuned", no_plots=True)
    again = sweep.run(Path("tuned/best.toml"))
    assert target_of(again).minimum == pytest.approx(DEPTH)
    assert again.summary["success_rate"].item() == tuning.best["success_rate"].item() == 0.5
