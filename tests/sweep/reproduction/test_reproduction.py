from functools import partial

import pandas as pd
import pytest

import sweep
from sweep.cli import status_of
from sweep.reproduction import report


@pytest.fixture(scope="module")
def reproduction():
    return sweep.reproduce(quiet=True)


def test_the_reference_runs_are_all_there(reproduction):
    runs = reproduction.runs.set_index(["function", "optimizer"])
    assert len(runs) == 25
    assert runs.loc[("booth", "sgdm"), "settled"] == 125
    assert runs.loc[("goldstein-price", "dmadam"), "eta0"] == 8


def test_claims_that_fail_are_said_to_fail(reproduction):
    claims = reproduction.claims
    assert set(claims.loc[~claims["Holds"], "Reported"]) == {
        "SGDM is very slow",
        "SGD is slow",
        "Adam and DMAdam do best",
        "DMAdam takes the shortest path",
        "SGD all but stalls",
        "Only DMAdam goes straight there",
        "SGD and SGDM hardly move",
        "Only DMAdam reaches the optimum",
    }
    measured = claims.set_index("Reported")["Measured now"]
    assert "sgd 11.2, dmadam 11.9, adam 12" in measured["DMAdam takes the shortest path"]


def test_goldstein_price_is_shown_in_both_views(reproduction):
    rates = reproduction.robustness.set_index(["Function", "Optimizer"]).loc["goldstein-price"]
    assert rates.loc["adam", "Grid"] == pytest.approx(0.42, abs=0.02)
    assert rates.loc["dmadam", "Grid near"] == pytest.approx(0.44, abs=0.02)
    assert rates.loc["dmadam", "Grid"] < 0.04
    for jitter in ("1e-9 near", "1e-6 near"):
        assert rates.loc["dmadam", jitter] == pytest.approx(0.5, abs=0.1)
        assert rates.loc["adam", jitter] == 0


def test_the_command_writes_the_report_with_bukin(tmp_path, capsys, monkeypatch):
    briefly = partial(report.tune, opt="sgd,dmadam", steps=200, budget=200 * 4096)
    monkeypatch.setattr(report, "tune", briefly)
    out = tmp_path / "again"
    assert status_of(["reproduce", "--out", str(out), "--quiet"]) == 0
    printed = capsys.readouterr().out
    assert "Bukin, tuned with exponential decay" in printed
    assert "goldstein-price  dmadam" in printed
    assert len(list(out.glob("figures/*-paths.png"))) == 5
    assert len(pd.read_csv(out / "runs.csv")) == 25
    assert "SGDM is very slow" in (out / "report.html").read_text(encoding="utf-8")


def test_the_experiment_takes_no_settings():
    with pytest.raises(ValueError, match="--lr does not apply"):
        sweep.reproduce(lr=0.1)
