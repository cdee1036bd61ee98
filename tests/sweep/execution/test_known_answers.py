"""Results that are known from torch, from closed forms, or from faults that such tools have had."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sweep

# From torch 2.13 with autograd, in float64. `pin` says what is conditioned well enough to compare.
REFERENCE = pd.read_csv(Path(__file__).with_name("reference_runs.csv"))


@pytest.mark.parametrize(
    "row", [*REFERENCE.itertuples()], ids=lambda r: f"{r.function}-{r.optimizer}"
)
def test_reference_run(row):
    study = {"func": row.function, "opt": row.optimizer}
    if (row.function, row.optimizer) == ("goldstein-price", "dmadam"):
        study["eta0"] = 8
    path = sweep.trace(**study)
    run = sweep.run(**study, start=tuple(path.loc[0, ["x", "y"]])).runs.iloc[0]
    if row.pin != "step 20":
        assert run["status"] == row.status
    if row.pin == "status":
        assert run["diverged_at"] in (row.diverged_at, row.diverged_at - 1)
        return
    assert [*path.loc[20, ["x", "y"]]] == pytest.approx([row.x_20, row.y_20], abs=1e-9)
    if row.pin == "all":
        assert [run["end_x"], run["end_y"]] == pytest.approx([row.end_x, row.end_y], abs=1e-9)
        assert [run["gap"], run["tail_gap"]] == pytest.approx([row.gap, row.tail_gap], 1e-6, 1e-12)
        np.testing.assert_equal([run["first_hit"], run["settled"]], [row.first_hit, row.settled])
    elif row.pin != "step 20":
        assert run["first_hit"] == row.first_hit
        assert run["settled"] == pytest.approx(row.settled, abs=15)


def test_the_bukin_headline_and_the_command_that_it_suggests(cli):
    printed = cli("--func bukin --eta0 1:10 --no-plots --out first")
    summary = sweep.load("first").summary
    gaps = summary.set_index("eta0").loc[[1, 3, 10], "median_tail_gap"]
    assert gaps.tolist() == pytest.approx([5.1, 8.8, 15.9], abs=0.1)
    assert summary["runs"].tolist() == [4096] * 14
    assert "dmadam: eta0 = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10" in printed.out
    assert "No setting solves bukin" in printed.prose
    assert re.search("eta0=1 is best.* edge", printed.prose)
    (command,) = re.findall("python -m sweep .*", printed.out)
    assert cli(f"{command} --no-plots --out lower").status == 0
    lower = sweep.load("lower", optimizer="dmadam").best.iloc[0]
    assert lower["eta0"] < 1 and lower["p90_tail_gap"] < summary["p90_tail_gap"].min()


@pytest.mark.parametrize(
    ("func", "start", "value"),
    [("beale", (1, 1), 14.203125), ("goldstein-price", (1, -1), 7100), ("bukin", (-10, 0), 100)],
)
def test_values_away_from_the_optimum(func, start, value):
    assert sweep.trace(func=func, opt="sgd", start=start, steps=1)["value"][0] == value


@pytest.mark.parametrize(("func", "start"), [("bukin", (-10, 1)), ("ackley", (0, 0))])
def test_a_run_from_a_kink_stays_there(func, start):
    runs = sweep.run(func=func, start=start).runs
    assert set(runs["status"]) == {"converged"}
    assert runs["first_hit"].tolist() == runs["settled"].tolist() == [0] * 5


def test_the_gradient_of_bukin():
    path = sweep.trace(func="bukin", opt="sgd", lr=1, start=(-5, 1.25), steps=1)
    assert [*-path[["x", "y"]].diff().iloc[1]] == pytest.approx([5.01, 50])


@pytest.mark.parametrize(
    ("options", "points"),
    [
        ({"opt": "adam", "eps": 1}, [1 - 0.2 / 3]),
        ({"opt": "adam"}, [0.9000000005, 0.8004122287, 0.7015862729]),
        ({"opt": "sgdm", "momentum": 0.9}, [0.8, 0.46, 0.062]),
        ({"opt": "dmadam"}, [0.70000000075, 0.36112600049832344, 0.06652492750289424]),
    ],
)
def test_first_steps_on_a_parabola(options, points):
    path = sweep.trace(func="x^2", start=1, lr=0.1, steps=len(points), **options)
    assert path["x"].tolist() == pytest.approx([1, *points], abs=1e-10)


@pytest.mark.parametrize("name", sweep.kernels.DEFAULT_OPTIMIZERS)
def test_each_option_reaches_its_parameter(name):
    def end(**setting):
        return sweep.run(func="booth", opt=name, start=(-8, 8), steps=5, **setting).runs["end_x"][0]

    parameters = sweep.kernels.OPTIMIZERS[name].parameters
    assert len({end(), *(end(**{key: 0.03}) for key in parameters)}) == 1 + len(parameters)


@pytest.mark.parametrize("lr", ["10,0.1", "0.1,10"])
def test_a_diverged_setting_never_ranks_best(lr):
    result = sweep.run(func="sphere", opt="sgd", lr=lr, grid=4)
    assert result.best["lr"].tolist() == [0.1]
    assert set(result.runs.query("lr == 10")["status"]) == {"diverged"}


def test_nothing_is_recommended_when_all_diverge(cli):
    printed = cli("--func sphere --opt sgd --lr 10 --grid 4 --out out --no-plots")
    assert printed.status == 0 and "nothing is recommended" in printed.prose.lower()
    assert sweep.load("out").best.empty
    assert pd.read_csv("out/summary.csv")["ert"].tolist() == [np.inf]


def test_himmelblau_has_four_basins_of_about_a_quarter():
    runs = sweep.run(func="himmelblau", opt="sgd", lr=0.002).runs
    shares = runs["basin"].value_counts(normalize=True, dropna=False).sort_index()
    assert shares.index.tolist() == [0, 1, 2, 3]
    assert shares.tolist() == pytest.approx([0.25] * 4, abs=0.03)
    assert (runs.groupby("basin")[["end_x", "end_y"]].std() < 1e-9).all(axis=None)


def test_momentum_on_booth_is_stable_below_its_line():
    axes = {"lr": "0.02:0.3:lin40", "momentum": "0:0.9:lin19"}
    runs = sweep.run(func="booth", opt="sgdm", start=(-8, 8), **axes).runs
    excess = 18 * runs["lr"] - 2 - 2 * runs["momentum"]
    assert set(runs["status"][excess < -0.02]) == {"converged"}
    assert set(runs["status"][excess > 0.02]) == {"diverged"}
