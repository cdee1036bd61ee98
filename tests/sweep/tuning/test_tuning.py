"""What the search finds, and what is said about it."""

import math

import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.analysis import good_range
from sweep.study.jobs import Job
from sweep.tuning.budget import LEAST_RUNS, allocate
from sweep.tuning.preparation import prepare_tuning
from sweep.tuning.search import best_first, promising_first

SMALL = {"steps": 200, "budget": 200 * LEAST_RUNS, "random": 256}


def searched(**options):
    (space,) = prepare_tuning(None, {"func": "booth", **options}).spaces
    return {d.name: (d.low, d.high, d.scale) for d in space.dimensions}


@pytest.mark.parametrize(
    ("function", "low", "high"),
    [({"func": "booth"}, 2, 18), ({"func": "quadratic", "condition": 100}, 1, 100)],
)
def test_no_more_steps_than_the_closed_form_optimum(function, low, high):
    a, b = math.sqrt(low), math.sqrt(high)
    closed = {
        "sgd": {"lr": 2 / (low + high)},
        "sgdm": {"lr": 4 / (a + b) ** 2, "momentum": ((b - a) / (b + a)) ** 2},
    }
    theory = sweep.run(**function, opt=closed, steps=500).best.set_index("optimizer")
    best = sweep.tune(**function, opt="sgd,sgdm", steps=500, budget=3e7).best.set_index("optimizer")
    for name in closed:
        assert best.loc[name, "success_rate"] == 1
        assert best.loc[name, "median_steps"] <= theory.loc[name, "median_steps"]


def test_dmadam_on_bukin_by_eta0_alone():
    tuning = sweep.tune(func="bukin", opt="dmadam", budget=6e7)
    assert tuning.ranges["parameter"].tolist() == ["eta0"]
    best = tuning.best.iloc[0]
    assert best["median_tail_gap"] < 3.6
    assert best["p90_tail_gap"] < 5
    rows = tuning.summary.set_index("kind")
    assert rows.loc["default", "median_tail_gap"] == pytest.approx(8.8, rel=0.03)
    still = rows.loc["not moving"]
    assert 120 < still["median_tail_gap_low"] < 125 < still["median_tail_gap_high"] < 130
    good = tuning.ranges.iloc[0]
    assert 0.25 < good["good_low"] < 0.45 < good["good_high"] < 1


def test_dmadam_on_bukin_with_decay():
    best = sweep.tune(func="bukin", opt="dmadam", schedule="exp", budget=6e7).best.iloc[0]
    assert best["median_tail_gap"] < 0.03


def test_the_seed_decides_and_neither_jobs_nor_company_do():
    def adam(**options):
        best = sweep.tune(func="beale", **SMALL, **options).best.set_index("optimizer")
        return best.loc["adam", ["lr", "beta1", "beta2", "median_tail_gap"]].tolist()

    assert adam(opt="adam", jobs=1) == adam(opt="sgd,adam", jobs=2) != adam(opt="adam", seed=1)


def test_equal_budgets_on_the_same_starts_and_none_of_them_fresh(monkeypatch):
    batches, inputs = [], Job.inputs

    def spy(self, *chunk):
        starts, parameters = inputs(self, *chunk)
        batches.append(("momentum" in parameters, starts.copy()))
        return starts, parameters

    def watched_search(*arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Job, "inputs", spy)
            return search(*arguments)

    from sweep.tuning import spending

    search = spending.search
    monkeypatch.setattr(spending, "search", watched_search)
    tuning = sweep.tune(func="booth", opt="sgd,sgdm", **SMALL)
    plain, heavy = (np.vstack([s for m, s in batches if m == flag]) for flag in (False, True))
    assert 0.85 * LEAST_RUNS < len(plain) == len(heavy) <= LEAST_RUNS
    assert tuning.findings[0][0].spent["sgd"] == len(plain) * SMALL["steps"]
    assert set(plain[:, 0]) == set(heavy[:, 0])
    assert not set(plain[:, 0]) & set(tuning.result().runs["start_x"])


@pytest.mark.parametrize("runs", [LEAST_RUNS, 5000, 8191, 8192, 70_000, 10**6, 10**8])
def test_an_allocation_spends_most_of_its_budget_and_no_more(runs):
    allocation = allocate(runs * 7, 7, 2)
    assert 0.85 * runs < allocation.runs <= runs
    assert min(rung.settings for rungs in allocation.rounds for rung in rungs) >= 2


def test_four_successes_count_as_none():
    def figures(successes):
        return {
            "runs": np.array([16, 16]),
            "success_rate": np.array([0, successes / 16]),
            "success_low": np.array([0, 0.1]),
            "median_steps": np.array([np.nan, 5]),
            "ert": np.array([np.inf, 50]),
            "p90_tail_gap": np.array([1.0, 2.0]),
            "median_tail_gap": np.zeros(2),
            "diverged_rate": np.zeros(2),
        }

    for by in (None, "ert", "median_steps", "success_rate"):
        assert [best_first(figures(n), by)[0] for n in (4, 5)] == [0, 1]


def test_a_few_successes_earn_a_place_but_not_the_lead():
    figures = {
        "runs": np.full(4, 16),
        "success_rate": np.array([0, 0, 1, 4]) / 16,
        "success_low": np.array([0, 0, 0.011, 0.1]),
        "median_steps": np.array([np.nan, np.nan, 5, 5]),
        "ert": np.array([np.inf, np.inf, 200, 50]),
        "p90_tail_gap": np.arange(4.0),
        "median_tail_gap": np.zeros(4),
        "diverged_rate": np.zeros(4),
    }
    assert promising_first(figures, None).tolist() == [0, 3, 1, 2]
    assert promising_first(figures, "p90_tail_gap").tolist() == [0, 1, 2, 3]


def test_rare_successes_are_found_where_the_tail_gap_is_flat():
    best = sweep.tune(func="schaffer-n2", opt="adam", budget=6e7).best.iloc[0]
    assert best["p90_tail_gap"] == pytest.approx(0.5, abs=0.01)
    assert best["success_rate"] > 0.1


def test_a_default_range_is_widened_and_a_given_one_is_not():
    flat = {"func": "1e-4*(x^2 + y^2)", "optimum": (0, 0), "opt": "sgd", **SMALL}
    widened = sweep.tune(**flat).ranges.iloc[0]
    assert widened["widened"]
    assert widened["best"] == pytest.approx(5000, rel=0.3)
    given = sweep.tune(**flat, lr="0.1:10")
    assert given.best["lr"].tolist() == [10]
    assert "At an edge of the range searched" in given.verdict()


def test_by_changes_the_winner():
    study = {"func": "goldstein-price", "opt": "adam", **SMALL}
    usual, quick = (sweep.tune(**study, by=by) for by in ("rank", "Median-Steps"))
    assert quick.best["median_steps"][0] < usual.best["median_steps"][0]
    assert quick.best["success_rate"][0] < usual.best["success_rate"][0]
    assert quick.verdict().startswith("By median steps, the best is adam")


def test_when_every_setting_diverges_nothing_is_recommended(tmp_path):
    tuning = sweep.tune(func="sphere", opt="sgd", lr="10:100", out="lost", **SMALL)
    assert tuning.best.empty
    assert tuning.torch() == {}
    assert "Every setting diverged" in tuning.verdict()
    assert not (tmp_path / "lost" / "best.toml").exists()


def test_an_optimizer_that_always_diverges_is_left_out():
    tuning = sweep.tune(func="sphere", opt={"sgd": {"lr": "10:100"}, "adam": {}}, **SMALL)
    assert tuning.best["optimizer"].tolist() == ["adam"]
    assert "Every setting of sgd diverged" in tuning.verdict()
    assert "[opt.sgd]" not in tuning.toml


@pytest.mark.parametrize("by", [None, "median_steps"])
def test_twins_are_tied_and_a_slow_one_is_not(by):
    twins = {"sgd": {"lr": 0.1}, "sgdm": {"lr": 0.1, "momentum": 0}, "adagrad": {"lr": "0.2:0.3"}}
    ((tuned, _),) = sweep.tune(func="sphere", opt=twins, by=by, **SMALL).findings
    assert tuned.ties == [("sgd", "sgdm")]


def test_the_good_range_stops_at_the_first_poor_value():
    profile = pd.DataFrame({"value": np.arange(7.0), "median_gap": [1, 9, 1.2, 1, 1.1, 1.3, 1]})
    assert good_range(profile, 3.0, "median_gap") == (2, 4)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"opt": "sgdm", "momentum": 0.5}, {"lr": (1e-8, 10, "log")}),
        ({"opt": "sgd", "lr": "0.001:0.1"}, {"lr": (0.001, 0.1, "log")}),
        ({"opt": "sgd", "lr": "0.1:1:lin5"}, {"lr": (0.1, 1, "linear")}),
        ({"opt": "sgd", "lr": 1, "weight_decay": (0, 1)}, {"weight_decay": (0, 1, "linear")}),
        ({"opt": "sgd", "lr": 1, "schedule": "exp"}, {"decay": (1e-16, 1, "log")}),
        ({"opt": "dmadam", "lr": "0.01:1"}, {"lr": (0.01, 1, "log")}),
        ({"opt": "dmadam", "lr": "0.01:1", "eta0": "1:2"}, {"eta0": (0.1, 20, "log")}),
    ],
)
def test_what_is_searched(options, expected):
    assert searched(**options) == expected


def test_a_rule_without_ranges_has_them_inferred():
    def damped(x, g, k, *, rate=sweep.Parameter(0.1, "(0, 1]"), damping=2.0):
        return x - rate * g / damping

    assert searched(opt=damped) == {"rate": (1e-5, 1, "log"), "damping": (0.02, 200, "log")}


def test_an_exact_start_is_tuned_for_and_checked_for_luck():
    tuning = sweep.tune(func="booth", opt="sgd", start=(-8, 8), steps=200, budget=1e6)
    assert tuning.best[["runs", "success_rate"]].to_numpy().tolist() == [[1, 1]]
    assert (tuning.luck["success_rate"] == 1).all()
