import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.execution.curves import sample_positions

QUANTILES = {"q10": 0.1, "q25": 0.25, "median": 0.5, "q75": 0.75, "q90": 0.9}
HUGE = 1e300  # stands for infinity, beside which NumPy's quantiles are NaN


def traced(options, curves, column):
    """The same quantiles, from every step of every run."""
    paths = sweep.trace(**options)
    paths[column] = paths[column].mask(paths["step"] >= paths["diverged_at"], HUGE).clip(upper=HUGE)
    groups = paths.groupby(["optimizer", "setting", "step"], observed=True)[column]
    table = pd.DataFrame({name: groups.quantile(share) for name, share in QUANTILES.items()})
    table = table.loc[pd.MultiIndex.from_frame(curves[["optimizer", "setting", "step"]])]
    return table.mask(table > HUGE / 100, np.inf).to_numpy()


@pytest.mark.parametrize(
    ("options", "column", "diverges"),
    [
        ({"func": "beale", "opt": "sgdm,adam", "lr": "0.003,0.001"}, "gap", True),
        (
            {"func": "booth", "opt": "sgd", "lr": "0.01,0.05", "noise": 0.1, "repeats": 3},
            "gap",
            False,
        ),
        ({"func": "schwefel", "opt": "adam", "lr": "1,300"}, "gap", True),  # leaves its domain
        ({"func": "x + y^2", "opt": "sgd", "lr": "0.01,0.1"}, "value", False),
    ],
)
def test_curves_are_the_quantiles_of_traces(options, column, diverges):
    options |= {"grid": 5, "steps": 130}
    result = sweep.run(**options)
    optimizer = options["opt"].split(",")[0]
    curves = pd.concat([result.curves(), result.curves(optimizer=optimizer, setting=[0, 1])])
    np.testing.assert_allclose(curves[[*QUANTILES]], traced(options, curves, column), rtol=1e-12)
    assert np.isinf(curves["q90"]).any() == diverges
    assert {0, 1, 130} <= set(curves["step"])


def test_curves_are_of_the_best_settings_and_end_at_their_summary():
    result = sweep.run(func="booth,beale", opt="sgd,adam", lr="1e-3:1:log4", grid=6, steps=300)
    keys = ["function", "optimizer", "setting"]
    ends = result.curves().query("step == 300").merge(result.best, on=keys)
    assert len(ends) == 4
    assert ends["median"].tolist() == ends["median_gap"].tolist()
    assert set(result.select(function="beale").curves()["function"]) == {"beale"}


def test_a_closed_form_against_evaluations():
    @sweep.optimizer
    def two_steps(x, g, k, *, f, lr=0.1):
        return x - lr * g - lr * f.gradient(x - lr * g)

    result = sweep.run(func="sphere", opt=two_steps, start=(3, 4), steps=40)
    curves = result.curves()
    assert curves["evaluations"].tolist() == list(range(0, 81, 2))
    np.testing.assert_allclose(curves["q10"], 25 * 0.64 ** curves["evaluations"], rtol=1e-12)
    (axes,) = result.plot_curves(log_x=False).axes
    assert (axes.get_xlabel(), axes.lines[0].get_xdata()[-1]) == ("evaluations", 80)
    assert result.plot_curves(against="step").axes[0].lines[0].get_xdata()[-1] == 40


def test_a_sample_has_one_run_from_each_block_and_follows_no_column():
    for side in (64, 89, 1000):
        positions = sample_positions(side * side, 64)
        assert np.diff(positions).min() > 0
        assert abs(positions * 64 // side**2 - np.arange(64)).max() <= 1
        assert np.bincount(positions % side * 4 // side).min() >= 8


def test_a_large_study_samples_and_says_so_in_bounded_memory():
    result = sweep.run(func="booth", opt="sgd", grid=96, steps=20_000, lr=1e-4)
    tracemalloc.start()
    curves = result.curves()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (runs,) = set(curves["runs"])
    assert runs < 96**2 / 2
    assert peak < 8 * runs * 20_000 / 20
    assert f"a sample of {runs:,} of 9,216 starts" in result.plot_curves().axes[0].get_title()
    assert set(result.curves(sample=20)["runs"]) == {20}
    with pytest.raises(ValueError, match="sample"):
        result.curves(sample=0)


def test_stored_curves_need_no_run_and_others_are_run_again(tmp_path, monkeypatch):
    options = {"func": "booth", "opt": "sgd", "lr": "0.01,0.05", "grid": 4, "steps": 50}
    result = sweep.run(**options, out=tmp_path, no_plots=True, summary_only=True)
    loaded = sweep.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.curves(setting=0), result.curves(setting=0))
    monkeypatch.setattr("sweep.results.curves.compute_curves", None)
    pd.testing.assert_frame_equal(loaded.curves(), result.curves())
    sweep.report(tmp_path)
    assert (tmp_path / "figures" / "curves.png").exists()


def test_curves_are_not_rerun_with_other_code(tmp_path):
    plugin = tmp_path / "own.py"
    source = (
        "import sweep\n@sweep.optimizer\ndef own_rule(x, g, k, *, lr=0.1):\n    return x - lr * g\n"
    )
    plugin.write_text(source)
    options = {"func": "sphere", "opt": "own_rule", "lr": "0.1,0.2", "grid": 2, "steps": 9}
    sweep.run(**options, plugin=plugin, out=tmp_path / "out", no_plots=True)
    loaded = sweep.load(tmp_path / "out")
    assert len(loaded.curves(setting=0, plugin=plugin)) == 10
    plugin.write_text(source.replace("lr * g", "2 * lr * g"))
    with pytest.raises(ValueError, match="code has changed"):
        loaded.curves(setting=0, plugin=plugin)


def test_a_result_from_before_curves_says_how_to_get_them(tmp_path):
    (stored,) = Path(__file__).parents[1].rglob("stored/v1/grid")
    loaded = sweep.load(shutil.copytree(stored, tmp_path / "old"))
    assert "curves" not in [each.kind for each in sweep.analysis.choose_pictures(loaded.record)]
    with pytest.raises(ValueError, match="Run the study again"):
        loaded.curves()
