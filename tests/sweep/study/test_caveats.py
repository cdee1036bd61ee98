"""Studies whose numbers would mislead if the output did not say why."""

from pathlib import Path

import numpy as np
import pytest

import sweep


def test_runs_that_leave_the_domain_for_a_lower_minimum_are_pointed_out():
    well = {"func": "(x^2-1)^2 + 0.2*x + y^2", "opt": "sgdm", "lr": 0.1, "grid": 8}
    result = sweep.run(**well, domain="0.5:1.5,-1:1")
    share = (result.runs["value"] < 0).mean()
    assert 0 < share == result.summary["outside_rate"].item()
    assert "outside the domain (0.5:1.5 and -1:1)" in result.verdict()
    wide = sweep.run(**well, box="0.5:1.5,-1:1", domain="-2:2")
    assert wide.summary["success_rate"].item() == share and "outside" not in wide.verdict()
    zoomed = sweep.run(**well, box="0.5:1.5,-1:1")  # a box alone does not fix the domain
    assert zoomed.summary["success_rate"].item() == share


def test_undefined_starts_are_not_blamed_on_the_optimizer():
    result = sweep.run(func="x - log(x) + y^2", opt="sgd", grid=8)
    assert result.summary["undefined_rate"].item() == 0.5
    assert "not finite at 50.0% of the starts" in result.verdict()


def test_a_tolerance_that_the_starts_already_meet():
    assert "before the first step" in sweep.run(func="1e-6*(x^2+y^2)", grid=4, tol=1e-3).verdict()
    assert "before the first step" not in sweep.run(func="sphere", grid=4).verdict()


def test_with_projection_the_lowest_point_of_the_edge_is_the_target():
    bowl = {"func": "x^2 + y^2", "box": "1:3", "opt": "sgd", "grid": 4}
    assert "add --project" in sweep.run(**bowl, domain="1:3").verdict()
    runs = sweep.run(**bowl, project=True).runs
    assert set(runs["status"]) == {"converged"} and set(runs["value"]) == {2}


def test_each_level_of_noise_has_its_own_winner():
    said = sweep.run(func="sphere", opt="sgd", lr=[0.004, 0.1], noise=[0, 1], grid=8).verdict()
    assert "each level: sgd lr=0.1 noise=0; sgd lr=0.004 noise=1." in said


def test_settings_level_on_success_are_still_told_apart_by_their_gaps():
    study = {"func": "booth", "opt": "adam", "lr": [0.001, 0.01], "schedule": "cosine", "grid": 8}
    result = sweep.run(**study)
    slow, quick = result.runs["tail_gap"].to_numpy().reshape(2, -1)
    assert (quick < slow).all() and "tie" not in result.verdict()


def test_a_merged_report_says_how_its_studies_differ():
    for out, steps in (("a", 20), ("b", 30)):
        sweep.run(
            func="booth", opt="sgd", start=(0, 0), steps=steps, name=out, out=out, no_plots=True
        )
    page = Path(sweep.report(["a", "b"], out="both")).read_text(encoding="utf-8")
    assert "booth (30 steps)" in page and "not averaged" in page


def test_functions_that_a_dimension_leaves_out_are_named(cli):
    assert "no 10-D form: booth, matyas" in cli("--func classic --dim 10 --dry-run").out
    assert "Left out" not in cli("--func classic --func x^2 --dry-run").out


def test_a_parameter_before_the_star_gets_the_right_advice():
    with pytest.raises(ValueError, match=r"If lr is a parameter, put \*, before it"):
        sweep.run(func="booth", opt=lambda x, g, k, m, lr=0.01: (x - lr * g, m))


def test_tuning_shows_divergence_and_a_default_that_is_as_good(cli):
    small = {"steps": 100, "budget": 5e5, "random": 64}
    tuning = sweep.tune(func="(x*y - 1)^2", opt="sgd", lr="1e-6:1e-5", **small)
    assert "For sgd, the default ranks at least as high" in tuning.verdict()
    assert np.isnan(tuning.summary["median_distance"]).all()
    printed = cli("tune --func beale --opt sgd --steps 100 --budget 5e5 --random 64 --no-plots")
    assert "Diverged" in printed.out and max(map(len, printed.out.splitlines())) <= 100
