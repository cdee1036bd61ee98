"""The luck check of a run from a few exact starts."""

from pathlib import Path

import pytest

import sweep
from sweep.analysis import luck_rows
from sweep.kernels.cpu.batch import Batch

RIDGE = {"func": "goldstein-price", "start": (-0.5, 1.5), "eta0": 8}


def luck_of(result):
    (function,) = result.record.functions
    return luck_rows(result.record, function).set_index("optimizer")


def test_dmadam_on_goldstein_price_is_a_coin_flip_though_it_is_not_the_winner():
    result = sweep.run(**RIDGE, opt="adam,dmadam")
    luck = luck_of(result)
    assert luck.loc["dmadam", "jitter"].tolist() == [1e-9, 1e-6]
    assert luck.loc["dmadam", "optimum_rate"].between(0.35, 0.65).all()
    assert (luck.loc["adam", "optimum_rate"] == 0).all()
    assert "The outcome of dmadam eta0=8 is about a coin flip" in result.verdict()


def test_one_unsteady_start_among_steady_ones_is_named():
    starts = [(0, -0.9), (0.1, -1), (-0.5, 1.5), (-0.1, -1)]
    result = sweep.run(**RIDGE | {"start": starts}, opt="dmadam", tol=0.05)
    assert "with start 2 moved by 1e-9" in result.verdict()


def test_a_steady_winner_is_said_to_hold():
    verdict = sweep.run(func="booth", start=(-8, 8), opt="sgd,sgdm").verdict()
    assert "sgdm lr=0.01 keeps its outcome (status and basin) and its lead" in verdict
    assert "not survive" not in verdict


def test_a_lead_on_bukin_does_not_survive():
    result = sweep.run(func="bukin", start=(-7, 2.5), opt="dmadam", eta0="1:1.1:lin12")
    assert luck_of(result)["lead_rate"].iloc[0] < 0.6
    assert "does not survive" in result.verdict()


def test_float32_starts_move_by_more_than_rounding():
    luck = luck_of(sweep.run(**RIDGE, opt="dmadam", dtype="float32"))
    assert luck["jitter"].tolist() == [1e-6, 1e-4]
    assert luck["optimum_rate"].between(0.2, 0.8).all()


def test_far_starts_move_by_more_than_rounding():
    ridge = "((x - 1e9)^2 - 1)^2"
    result = sweep.run(func=ridge, box=(1e9 - 2, 1e9 + 2), start=[(1e9,)], opt="adam")
    assert (luck_of(result)["kept_rate"] < 0.5).all()


@pytest.mark.parametrize(
    ("starts", "checked"),
    [({"x": "1:2", "y": "1:4"}, True), ({"x": "1:3", "y": "1:3"}, False), ({"random": 4}, False)],
)
def test_only_a_few_exact_starts_are_checked(starts, checked):
    assert ("Luck check" in sweep.run(func="booth", opt="sgd", **starts).verdict()) == checked


def test_a_stored_check_is_reported_without_computing(monkeypatch):
    verdict = sweep.run(**RIDGE, opt="dmadam", out="ridge", no_plots=True).verdict()
    monkeypatch.setattr(Batch, "finish", lambda *_: pytest.fail("a run was computed"))
    assert sweep.load("ridge").verdict() == verdict
    assert "about a coin flip" in Path(sweep.report("ridge")).read_text(encoding="utf-8")
