"""Each column of ``runs`` and ``summary``, worked out again from its definition."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import sweep

STEPS, TAIL, TOL = 150, 8, 0.01
STUDY = {
    "func": "goldstein-price",
    "opt": {
        "sgd": {"lr": [1e-7, 1e-5, 0.01]},
        "adam": {"lr": 0.1, "beta1": 0.5},
        "dmadam": {"eta0": [0.5, 30]},
        "sgdm": {"lr": 1e-4, "momentum": 0.5},
    },
    "grid": 7,
    "steps": STEPS,
}
MINIMA = np.array([(0, -1), (-0.6, -0.4), (1.8, 0.2), (1.2, 0.8)])


def goldstein_price(x, y):
    first = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2)
    second = 18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2
    return first * (30 + (2 * x - 3 * y) ** 2 * second)


def row_from(points, success, tol):
    with np.errstate(all="ignore"):
        values = goldstein_price(*points.T)
        gaps, distances = values - 3, np.linalg.norm(points - MINIMA[0], axis=1)
    within = (distances if success == "distance" else gaps) <= tol
    row = dict(zip(["start_x", "start_y", "end_x", "end_y"], points[[0, -1]].ravel(), strict=True))
    row["best_gap"] = gaps[np.isfinite(gaps)].min()
    row["first_hit"] = within.argmax() if within.any() else np.nan
    worst = ["gap", "distance", "tail_gap", "tail_max_gap", "tail_max_distance"]
    if not np.isfinite(values[-1]):
        lost = {"status": "diverged", "diverged_at": np.isfinite(values).argmin()}
        return row | dict.fromkeys(worst, np.inf) | lost
    tail = [gaps[-TAIL:].mean(), gaps[-TAIL:].max(), distances[-TAIL:].max()]
    row |= dict(zip(worst, [gaps[-1], distances[-1], *tail], strict=True))
    apart = np.linalg.norm(MINIMA - points[-1], axis=1)
    if apart.min() <= 0.01 * math.hypot(4, 4):
        row["basin"] = apart.argmin()
    moves = np.diff(points[-TAIL - 1 :], axis=0)
    length, net = np.linalg.norm(moves, axis=1).sum(), np.linalg.norm(moves.sum(axis=0))
    if within[-TAIL:].all():
        return row | {"status": "converged", "settled": max([-1, *np.flatnonzero(~within)]) + 1}
    if length < 1e-5 * 4:
        return row | {"status": "stalled"}
    return row | {"status": "oscillating" if net < length / 10 else "moving"}


def quantile(values, share):
    ordered, place = sorted(values), (len(values) - 1) * share
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    return high if math.isinf(high) else low + (high - low) * (place % 1)


def summary_from(runs, success, tol):
    settled = runs["settled"][runs["status"] == "converged"]
    interval = binomtest(len(settled), len(runs)).proportion_ci(method="wilson")
    spent = settled.sum() + STEPS * (len(runs) - len(settled))
    return {
        "runs": len(runs),
        "success_rate": len(settled) / len(runs),
        "success_low": interval.low,
        "success_high": interval.high,
        "near_rate": (runs[f"tail_max_{success}"] <= 10 * tol).mean(),
        "hit_rate": runs["first_hit"].notna().mean(),
        "diverged_rate": (runs["status"] == "diverged").mean(),
        "median_steps": np.median(settled) if len(settled) else np.nan,
        "ert": spent / len(settled) if len(settled) else np.inf,
        "median_gap": quantile(runs["gap"], 0.5),
        "median_tail_gap": quantile(runs["tail_gap"], 0.5),
        "p90_tail_gap": quantile(runs["tail_gap"], 0.9),
        "median_distance": quantile(runs["distance"], 0.5),
    }


def groups(table, *keys):
    return [group for _, group in table.groupby(["optimizer", "setting", *keys], observed=True)]


def assert_columns(actual, rows, atol=0.0):
    for name, expected in pd.DataFrame(rows).items():
        if name == "status":
            assert actual[name].tolist() == expected.tolist()
        else:
            np.testing.assert_allclose(actual[name], expected, 1e-9, atol, err_msg=name)


@pytest.mark.parametrize(("success", "tol"), [("distance", TOL), ("gap", 1e-3)])
def test_runs_follow_from_paths_and_the_summary_from_runs(success, tol):
    result, paths = (call(**STUDY, success=success) for call in (sweep.run, sweep.trace))
    rows = [row_from(path[["x", "y"]].to_numpy(), success, tol) for path in groups(paths, "start")]
    assert set(result.runs["status"]) == set(sweep.kernels.STATUSES)
    assert_columns(result.runs, rows, atol=1e-10)
    finite = result.runs.query("status != 'diverged'")
    np.testing.assert_allclose(finite["value"], goldstein_price(finite["end_x"], finite["end_y"]))
    assert_columns(result.summary, [summary_from(r, success, tol) for r in groups(result.runs)])


def test_a_setting_computed_in_pieces_has_the_statistics_of_the_whole():
    result = sweep.run(**STUDY | {"opt": "sgd", "lr": 2e-5, "grid": 300})
    assert 0 < result.summary["diverged_rate"][0] < 1
    assert_columns(result.summary, [summary_from(result.runs, "distance", TOL)])


def test_keys_and_parameters_come_in_a_fixed_order():
    axes = {"lr": [0.2, 0.1], "momentum": [0.5, 0]}
    runs = sweep.run(func="booth,sphere", opt="sgdm,sgd", grid=(2, 1), steps=1, **axes).runs
    settings = [("sgdm", n, lr, m) for n, (lr, m) in enumerate([(0.2, 0.5), (0.2, 0), (0.1, 0.5)])]
    settings += [("sgdm", 3, 0.1, 0), ("sgd", 0, 0.2, -1), ("sgd", 1, 0.1, -1)]
    expected = [
        [f, *setting, n] for f in ("booth", "sphere") for setting in settings for n in (0, 1)
    ]
    keys = runs[["function", "optimizer", "setting", "lr", "momentum", "start"]]
    assert keys.fillna({"momentum": -1}).to_numpy().tolist() == expected


def one_run(**options):
    return sweep.run(**{"func": "sphere", "opt": "sgd", "start": (1, 0)} | options).runs.iloc[0]


@pytest.mark.parametrize(("steps", "status"), [(7, "converged"), (6, "moving")])
def test_halving_hits_at_the_step_that_the_closed_form_gives(steps, status):
    assert one_run(lr=0.25, steps=steps)["status"] == status


@pytest.mark.parametrize(("steps", "status"), [(20, "converged"), (21, "stalled")])
def test_the_tail_is_a_twentieth_rounded_up(steps, status):
    run = one_run(lr=0.25, steps=steps, tol=2.0**-steps)
    assert (run["status"], run["first_hit"]) == (status, steps)


def test_a_run_that_hits_and_leaves_is_no_success():
    run = one_run(lr=1.01, start=(0.001, 0), steps=200)
    assert (run["first_hit"], run["best_gap"], run["status"]) == (0, 1e-6, "oscillating")
    assert np.isnan(run["settled"])


@pytest.mark.parametrize("steps", [200, 2000])
def test_a_diverged_row_is_frozen_at_its_first_infinite_value(steps):
    run = one_run(lr=8.5, steps=steps)  # x is (-16)^k, so its square overflows at k = 128
    assert [*run[["status", "diverged_at", "end_x", "best_gap"]]] == ["diverged", 128, 2.0**512, 1]


@pytest.mark.parametrize(("steps", "status"), [(10, "moving"), (11, "diverged")])
def test_ending_over_100_widths_away_is_divergence(steps, status):
    run = one_run(lr=1.5, steps=steps)  # x is (-2)^k, and the line is at 5.12 + 1024
    assert run["status"] == status
    np.testing.assert_equal(run["diverged_at"], steps if status == "diverged" else np.nan)


def test_overflowed_state_is_divergence_at_a_finite_point():
    run = one_run(func="1e200*x^2", opt="adam", start=1, optimum=0)
    assert [*run[["status", "diverged_at", "end_x", "gap"]]] == ["diverged", 1, 1, np.inf]


def test_a_start_where_the_function_is_undefined_diverges_at_step_0():
    run = one_run(func="x - log(x)", start=-1)
    assert [*run[["status", "diverged_at", "end_x"]]] == ["diverged", 0, -1]


@pytest.mark.parametrize("success", ["gap", "distance"])
def test_outside_its_box_a_boxed_function_gives_no_success_and_no_negative_gap(success):
    starts = [(420, 420), (713, 713)]
    result = sweep.run(func="schwefel", opt="sgd", lr=1, start=starts, success=success)
    inside, outside = (row for _, row in result.runs.iterrows())
    assert inside["status"] == "converged" and outside["value"] < -500
    assert [*outside[["status", "gap", "tail_gap", "best_gap"]]] == ["stalled", *[np.inf] * 3]
    assert [*result.summary.loc[0, ["near_rate", "hit_rate"]]] == [0.5, 0.5]


def test_without_an_optimum_the_target_is_the_best_found():
    result = sweep.run(func="(x-1)^2 + (y+2)^2 + 7", opt="sgd", lr=0.25, start=(2, -2), steps=5)
    run = result.runs.iloc[0]
    assert [run["gap"], run["distance"]] == pytest.approx([4.0**-5, 2.0**-5])
    assert run["status"] == "converged"  # by gap: the distance is past 0.01
    assert "best found" in result.verdict()


def test_a_valley_is_judged_by_gap():
    runs = sweep.run(func="(x*y - 1)^2", opt="sgd", grid=4).runs
    assert set(runs["status"]) == {"converged"} and runs["basin"].isna().all()
    assert runs["distance"].isna().all()  # to a few sampled points of it, a distance would mislead
    with pytest.raises(ValueError, match=r"valley.*--success gap"):
        sweep.run(func="(x*y - 1)^2", success="distance")


def test_with_no_minimum_there_are_values_and_no_ranks():
    result = sweep.run(func="x^2 - y^2", opt="sgd", lr=0.25, start=(4, 1), steps=2)
    assert result.summary["median_value"].tolist() == [1 - 1.5**4]
    assert result.summary[["rank", "median_gap"]].isna().all(axis=None)
    assert result.best.empty and "No minimum" in result.verdict()


def test_an_optimum_is_used_unless_the_search_beats_it():
    wells = "(x^2 - 1)^2 + y^2"
    assert one_run(func=wells, optimum=[(-1, 0), (1, 0)], start=(2, 1))["basin"] == 1
    with pytest.raises(ValueError, match=r"--optimum.* is 1 at \(0, 0\), but 0 at"):
        one_run(func=wells, optimum=(0, 0))


def test_the_default_tolerance_grows_with_the_dimension():
    def status(offset):
        return one_run(dim=8, start=[offset] + [0] * 7, lr=1e-12, steps=1)["status"]

    assert (status(0.0199), status(0.0201)) == ("converged", "stalled")
