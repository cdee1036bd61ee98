"""``tune --shared``, and tuning variants and lists."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.analysis.stats.shared import Span
from sweep.kernels import InputError
from sweep.store.folder import Folder, read_manifest
from sweep.store.tunings import read_findings

SMALL = {"steps": 40, "budget": 4096 * 40, "grid": 8, "quiet": True}


def bowl(x, y, *, curvature=1.0):
    return curvature * (x**2 + y**2) / 2


@pytest.mark.parametrize(
    ("span", "values", "shares"),
    [
        (Span("success_rate", 0, 0.5), [0, 0.25, 0.9], [0, 0.5, 1]),
        (Span("diverged_rate", 1, 0), [0, 0.25, 1], [1, 0.75, 0]),
        (Span("p90_tail_gap", 1e2, 1e-6), [1e3, 1e-2, -1e-9, np.inf], [0, 0.5, 1, 0]),
        (Span("p90_tail_gap", 1e8, 1), [1e9, 1e4], [0, 0.5]),  # the same in other units
        (Span("p90_tail_gap", 1, 0), [1e-8, 0], [0.5, 1]),
        (Span("p90_tail_value", -10, -14), [-13, np.inf, np.nan], [0.75, 0, 0]),
        (Span("p90_tail_value", 3, 3), [3, 4], [1, 0]),
        (Span("ert", np.inf, 50), [50, 200, np.inf, np.nan], [1, 0.25, 0, 0]),
    ],
)
def test_a_score_is_the_share_of_the_way_to_the_best(span, values, shares):
    np.testing.assert_allclose(span.share({span.column: values}), shares)


def test_the_shared_step_size_suits_both_bowls():
    """Descent shrinks x by |1 - lr c|, so c = 1 wants lr = 1, and c = 4 needs lr < 0.5."""
    variant = {"plain, at lr=?": {"base": "sgd"}}
    study = {"func": bowl, "curvature": "1,4", "optimum": (0, 0), "opt": variant}
    tuning = sweep.tune(**SMALL, **study, shared=True)
    (row,) = tuning.shared.to_dict("records")
    assert 0.2 < row["lr"] < 0.5 and row["score"] == row["apart_score"] == 1
    assert tuning.best["lr"].tolist() == [row["lr"]] * 2
    rows = tuning.summary.set_index("kind")
    assert rows.loc["tuned apart", "lr"].tolist() == pytest.approx([1, 0.25], rel=0.05)
    steps = [rows.loc[kind, "median_steps"].to_numpy() for kind in ("tuned", "tuned apart")]
    assert row["slowdown"] == pytest.approx(np.sqrt(np.prod(steps[0] / steps[1])))
    assert row["slowdown"] > 1.5
    for tuned, _ in tuning.findings:
        assert 0.85 * SMALL["budget"] < tuned.spent["plain, at lr=?"] <= SMALL["budget"]
    dots = tuning.plot_sharing(width="column").axes[0].lines[0]
    assert dots.get_xdata().tolist() == [1, 1]


def test_what_sharing_costs_and_best_toml_repeats_it(cli):
    """No step size is both stable at curvature 2e3 and any use at 2."""
    functions = '"x^2+y^2, 1000*(x^2+y^2)"'
    command = f"tune --func {functions} --opt sgd --steps 40 --budget 163840 --grid 8 --shared"
    printed = cli(f"{command} --out kept --no-plots")
    assert "sharing costs it 0.50" in printed.prose and "instead of 100%" in printed.prose
    (row,) = pd.read_csv("kept/shared.csv").to_dict("records")
    assert (row["score"], row["cost"], row["solved"], row["apart_solved"]) == (0.5, 0.5, 1, 2)
    again = sweep.run("kept/best.toml").summary
    tuned = pd.read_csv("kept/summary.csv").query("kind == 'tuned'")
    assert again["median_gap"].tolist() == pytest.approx(tuned["median_gap"].tolist(), 1e-12, 0)
    path = Path("kept")
    assert read_findings(Folder(path, read_manifest(path)))[1].overall["cost"].tolist() == [0.5]


def test_variants_and_lists_reach_best_toml():
    opt = {"cos=1": {"base": "sgd", "schedule": "cosine", "warmup": 3}}
    tuning = sweep.tune(**SMALL, func="quadratic", condition="2,5", opt=opt)
    assert tuning.best["function"].tolist() == [f"quadratic condition={c}" for c in (2, 5)]
    assert "math.cos" in "".join(tuning.torch("quadratic condition=5")["cos=1"])
    Path("best.toml").write_text(tuning.toml, encoding="utf-8")
    again = [result.summary["median_gap"][0] for result in sweep.run_batch("best.toml")]
    assert again == tuning.best["median_gap"].tolist()


def test_a_tuning_refused_midway_leaves_its_folder_free():
    well = "0.01*(x^2+y^2)-exp(-1e4*((x-1.234)^2+(y-2.2)^2))"
    study = SMALL | {"func": ["x^2+y^2", well], "opt": "sgd", "out": "kept", "no_plots": True}
    study |= {"grid": None, "start": (1.235, 2.2)}
    with pytest.raises(InputError, match="a run found"):
        sweep.tune(**study, optimum=(0, 0))
    assert sweep.tune(**study | {"func": "x^2+y^2"}).path == Path("kept")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"shared": True}, "two functions or more"),
        ({"lr": "0.1,1", "beta1": "0,0.5", "paired": "lr,beta1"}, "own range"),
    ],
)
def test_what_cannot_be_tuned_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        sweep.tune(func="booth", opt="adam", **given)
