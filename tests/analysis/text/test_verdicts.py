import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from sweep.analysis import SweptAxis, rank_settings, recommended, verdict
from tests.analysis.records import (
    all_diverged,
    all_exact,
    function_info,
    make_record,
    optimizer_info,
)

NO_MINIMUM = np.empty((0, 2))


def study(optimizers, outcome, function=None, **changes):
    record = make_record([function or function_info()], optimizers, outcome, **changes)
    return replace(record, summary=record.summary.assign(rank=rank_settings(record.summary)))


def said(record):
    return "\n".join(verdict(record, "booth"))


def commands(record):
    return [item for item in verdict(record, "booth") if item.startswith("python -m sweep")]


def nearest_to(**wanted):
    """No run succeeds, and settings end closer the nearer they are to ``wanted``."""

    def outcome(function, optimizer, parameters, starts):
        misses = [abs(parameters[key] - wanted[key]) for key in wanted if key in parameters]
        return {"distance": 2 + sum(misses)}

    return outcome


def shares(**by_optimizer):
    """Each optimizer's (starts that succeed, starts that end near); the rest end far away."""

    def outcome(function, optimizer, parameters, starts):
        solved, near = by_optimizer[optimizer]
        index = np.arange(len(starts))
        return {"distance": np.select([index < solved, index < near], [0.001, 0.013], 3.0)}

    return outcome


def baselines(*names):
    return [optimizer_info(name) for name in names]


def test_an_unsolved_function_names_the_edge_even_when_a_baseline_leads():
    optimizers = [optimizer_info("adam"), optimizer_info("dmadam", eta0=range(1, 11))]
    items = verdict(study(optimizers, nearest_to(eta0=0.4), steps=2000), "booth")
    assert items[0] == "No setting solves booth: no run succeeds."
    assert items[1].startswith("The best is adam lr=0.1: its runs typically end 4 above")
    assert "distance of 0.01 of the minimum for the last 100 of its 2,000 steps" in items[2]
    assert "dmadam, eta0=1 is best, but it is at the low edge" in items[3]
    assert items[4:] == ["python -m sweep --func booth --dmadam.eta0 0.1:1:log10"]


@pytest.mark.parametrize(
    ("values", "log", "allows", "wanted", "beyond"),
    [
        ([10, 5, 1], False, lambda v: v > 0, 50, "10:100:log10"),
        ([1e-3, 1e-2], True, lambda v: v > 0, 0, "0.0001:0.001:log10"),
        ([0.7, 0.8, 0.9], False, lambda v: 0 <= v < 1, 0, "0.5:0.7:lin10"),
        ([0, 0.5, 0.9], False, lambda v: 0 <= v < 1, 1, "0.9:0.99:lin10"),
        ([0, 0.5, 0.9], False, lambda v: 0 <= v <= 1, 1, "0.9:1:lin10"),
        ([1.2, 2], False, lambda v: v > 1, 0, "1.02:1.2:lin10"),
        ([-1, 0, 1], False, lambda v: True, -9, "-3:-1:lin10"),
        ([0, 0.5, 0.9], False, lambda v: 0 <= v < 1, 0, None),
        ([0.5, 1], False, lambda v: 0 < v <= 1, 1, None),
        ([1, 2, 3], False, lambda v: v > 0, 2, None),
        ([1, 2, 3], False, lambda v: v > 0, 1.5, None),  # the edge ties with the interior
    ],
)
def test_the_command_looks_beyond_the_edge_but_stays_valid(values, log, allows, wanted, beyond):
    axis = SweptAxis(np.array(values, float), log, allows)
    optimizer = replace(optimizer_info("opt", p=values), swept={"p": axis})
    expected = [f"python -m sweep --func booth --opt.p {beyond}"] if beyond else []
    assert commands(study([optimizer], nearest_to(p=wanted))) == expected


@pytest.mark.parametrize(("lr", "eta0", "widened"), [(0, 0, 1), (0, 9, 0)])
def test_redundant_axes_are_at_an_edge_only_together(lr, eta0, widened):
    optimizer = optimizer_info("dmadam", redundant=("lr", "eta0"), lr=[1, 2], eta0=[1, 2])
    record = study([optimizer], nearest_to(lr=lr, eta0=eta0))
    assert "lr and eta0 only through their product" in said(record)
    assert said(record).count("--dmadam.") == widened


def test_one_swept_redundant_axis_is_not_remarked_on():
    optimizer = optimizer_info("dmadam", redundant=("lr", "eta0"), lr=0.1, eta0=[1, 2])
    assert "product" not in said(study([optimizer], nearest_to(eta0=0)))


def test_eighteen_optimizers_stay_short():
    optimizers = [optimizer_info(f"opt{index}", lr=[1, 2]) for index in range(18)]
    record = study(optimizers, nearest_to(lr=0))
    assert len(said(record)) < 900
    assert "and 15 more" in said(record)
    assert commands(record)[0].count(".lr ") == 3


def test_a_winner_is_given_with_its_interval():
    text = said(study(baselines("a", "b"), shares(a=(8, 8), b=(48, 48))))
    assert "is b lr=0.1: it succeeds from 75.0% of 64 starts (95% interval 63.2% to 84.0%)" in text
    assert "tie" not in text
    assert "--tol" not in text


def test_flukes_solve_nothing():
    text = said(study(baselines("a"), shares(a=(2, 2))))
    assert "No setting solves booth: none succeeds from more than 2 of 64 starts" in text


@pytest.mark.parametrize("stored", [True, False])
def test_a_lead_of_one_start_is_a_tie(stored):
    changes = {} if stored else {"read_runs": None}
    outcome = shares(a=(40, 40), b=(39, 39), c=(5, 5))
    (tie,) = [
        item
        for item in verdict(study(baselines("a", "b", "c"), outcome, **changes), "booth")
        if "statistical tie" in item
    ]
    assert "b lr=0.1" in tie
    assert "c lr=0.1" not in tie


def test_two_settings_of_one_optimizer_can_tie():
    text = said(study([optimizer_info("a", lr=[1, 2])], all_exact))
    assert "a lr=1 cannot be told apart from a lr=2" in text


def test_a_leader_that_loses_start_for_start_is_pointed_out():
    def outcome(function, optimizer, parameters, starts):
        return {"distance": 2.0 if optimizer == "a" else np.where(np.arange(64) < 54, 1.0, 9.0)}

    text = said(study(baselines("a", "b"), outcome))
    assert "b lr=0.1 beats a lr=0.1 on tail gap (54 starts to 10)" in text


def test_a_quicker_setting_that_ties_on_success_is_pointed_out():
    def outcome(function, optimizer, parameters, starts):
        solved = np.arange(64) < (41 if optimizer == "slow" else 40)
        steps = np.where(solved, 90 if optimizer == "slow" else 10, np.nan)
        return {"distance": np.where(solved, 0.0, 3.0), "settled": steps}

    text = said(study(baselines("slow", "quick"), outcome))
    assert "tie with quick lr=0.1, which settles sooner where both succeed (40 starts to 0)" in text


def test_hovering_shows_both_views_only_if_the_order_depends_on_it():
    text = said(study(baselines("adam", "dmadam"), shares(adam=(26, 26), dmadam=(4, 28))))
    assert "dmadam lr=0.1 often ends just outside the tolerance" in text
    assert "6.2% of starts within 0.01, but from 43.8% within 0.1" in text
    assert "For adam lr=0.1 the rates are 40.6% and 40.6%" in text
    far_behind = shares(adam=(60, 60), dmadam=(4, 28))
    assert "--tol" not in said(study(baselines("adam", "dmadam"), far_behind))
    assert "100% within 0.1" in said(study(baselines("a"), shares(a=(0, 64))))


def test_nothing_is_recommended_when_every_run_diverged():
    record = study(None, all_diverged)
    assert "Every run on booth diverged, so nothing is recommended" in said(record)
    assert "best" not in said(record)
    assert recommended(record).empty


def test_nothing_is_recommended_without_a_minimum():
    record = make_record([function_info(minima=NO_MINIMUM, tol=np.nan), function_info("other")])
    assert said(record).startswith("No minimum of booth")
    assert not commands(record)
    assert set(recommended(record)["function"]) == {"other"}


@pytest.mark.parametrize("values", [[10, 0.1], [0.1, 10]])
def test_a_diverged_setting_is_never_recommended(values):
    def outcome(function, optimizer, parameters, starts):
        return {"distance": np.inf if parameters["lr"] == 10 else 1.0}

    optimizers = [optimizer_info("wild", lr=10), optimizer_info("sgd", lr=values)]
    best = recommended(study(optimizers, outcome))
    assert best[["optimizer", "lr"]].to_numpy().tolist() == [["sgd", 0.1]]


@pytest.mark.parametrize(("gap", "ending"), [(-0.5, "runs beat it by 0.5"), (0.0, "may exist")])
def test_a_best_found_target_is_labelled_and_one_run_can_beat_it(gap, ending):
    def outcome(function, optimizer, parameters, starts):
        return {"distance": 1.0, "gap": np.where(np.arange(64) == 63, gap, 1.0)}

    text = said(study(None, outcome, function_info(best_found=True, success="gap", tol=1e-3)))
    assert "its value stays within 0.001 of the best found minimum" in text
    assert ending in text


def test_one_start_gets_a_caution_and_no_statistics():
    text = said(study(baselines("a", "b"), all_exact, function_info(grid=(1, 1))))
    assert "With only 1 start, rates mean little" in text
    assert "interval" not in text
    assert "tie" not in text


def test_the_text_output_needs_no_heavy_import():
    code = (
        "import sys; from sweep.analysis import verdict, ranked_table, paired_tests;"
        "print({'matplotlib', 'jinja2', 'scipy', 'numba'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert output.stdout.strip() == "set()", output.stderr
