import pytest

import sweep
from tests.sweep import processes as p


@pytest.fixture(scope="module")
def result():
    return sweep.run(func="sphere,goldstein-price", opt="sgd,adam", lr=[0.01, 0.1], grid=4)


def test_selecting_narrows_every_table(result):
    narrow = result.select(function="Goldstein_Price").select(optimizer="ADAM", columns="gap,lr")
    expected = result.runs.query("function != 'sphere' and optimizer == 'adam'")[["gap", "lr"]]
    assert narrow.runs.equals(expected.reset_index(drop=True))
    assert [len(table) for table in (narrow.summary, narrow.best, narrow.leaderboard())] == [
        2,
        1,
        1,
    ]
    assert "sphere" not in narrow.verdict()
    with pytest.raises(ValueError, match="Did you mean 'adam'"):
        result.select(optimizer="adm")


def test_a_selected_result_draws_its_own_function(result):
    figure = result.select(function="goldstein-price").plot_basins(optimizer="Adam", setting=0)
    assert figure.axes[0].get_xlim() == pytest.approx((-2, 2))


def test_success_at_another_tolerance_is_that_of_a_rerun(result):
    rerun = sweep.run(func="sphere,goldstein-price", opt="sgd,adam", lr=[0.01, 0.1], grid=4, tol=1)
    rates = result.success_at(1)["success_rate"].tolist()
    assert (
        rates == rerun.summary["success_rate"].tolist() != result.summary["success_rate"].tolist()
    )


def test_a_run_that_was_never_computed_cannot_be_traced():
    with pytest.raises(ValueError, match="unfinished"):
        sweep.run(func="sphere", opt="sgd", dry_run=True).trace(0)


def test_a_trace_has_a_row_for_each_step_from_the_functions_own_start():
    path = sweep.trace(func="sphere", opt="sgd", lr=0.25, steps=2)
    rows = path[["function", "optimizer", "step", "x", "y", "value", "gap", "distance"]]
    assert rows.to_numpy().tolist() == [
        ["sphere", "sgd", k, -3 / 2**k, 4 / 2**k, 25 / 4**k, 25 / 4**k, 5 / 2**k] for k in range(3)
    ]


def test_a_trace_computes_each_run_once(monkeypatch):
    study = {"func": "booth", "opt": "sgd", "lr": [0.01, 0.2], "start": [(0, 0), (4, 1), (2, 2)]}
    swept = sweep.run(**study, steps=30)
    computed = p.counted_runs(monkeypatch)
    sweep.trace(**study, steps=30, out="traced", no_plots=True)
    swept.trace(4)
    assert computed == [6, 1]
    p.assert_same_bits(sweep.load("traced").runs, swept.runs)
