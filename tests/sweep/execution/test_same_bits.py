"""A run's row depends on the run alone. Bukin is chaotic, so one changed bit would show."""

import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.kernels import OUTCOMES
from sweep.options.parsing import read_options
from sweep.results.preparation import prepare

BUKIN = {"func": "bukin", "opt": "dmadam", "eta0": [1, 3], "random": 150, "steps": 300}
SCATTERED = {"func": "beale", "opt": "sgdm", "lr": [2e-4, 1e-3], "random": 700, "steps": 900}
STUDIES = {
    "plain": BUKIN,
    "many settings": BUKIN | {"eta0": "1:9:lin300", "random": 1},
    "noise": BUKIN | {"noise": [0, 0.5], "clip": 40, "seed": 5},
    "schedule": BUKIN | {"schedule": "exp", "decay": [0.5, 0.01], "warmup": 9, "project": True},
    "float32": BUKIN | {"dtype": "float32", "schedule": "cosine"},
    "ten dimensions": BUKIN | {"func": "rastrigin", "dim": 10, "opt": "adam", "eta0": None},
    "short runs": BUKIN | {"steps": 21, "random": 1111},
    "below a searched minimum": BUKIN
    | {"func": "x^3 - 3*x + y^2", "box": "-1.9:2", "eta0": [9, 30]},
    "scattered divergence": SCATTERED,
    "scattered divergence with noise": SCATTERED | {"noise": 0.1},
}


def outcome(runs):
    return runs[[*runs.filter(like="end_"), *OUTCOMES]].reset_index(drop=True)


def assert_same(first, second):
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_alone_in_a_sweep_in_a_trace_and_on_any_cores(study, monkeypatch):
    with monkeypatch.context() as patch:  # scheduled as a long study is
        patch.setattr("sweep.study.plan._CHUNK_RUNS", (128, 128))
        patch.setattr("sweep.study.jobs._FUSING_NOTICED_SECONDS", 0)
        prepared = prepare(read_options(study))
        assert len(prepared.plan) > 1 and (prepared.jobs[0].program.fused or "dim" in study)
        result = sweep.run(**study, jobs=2)
    runs = result.runs
    assert_same(runs, sweep.run(**study, jobs=1).runs)
    if study["func"] == "beale":
        assert 0.1 < (runs["status"] == "diverged").mean() < 0.9
    for position in (0, len(runs) // 3, len(runs) // 2 + 1, len(runs) - 2, len(runs) - 1):
        row = runs.iloc[position]
        setting = {key: row[key] for key in study if key in row}
        alone = study | setting | {"random": None, "start": [*row.filter(like="start_")]}
        assert_same(outcome(sweep.run(**alone).runs), outcome(runs.iloc[[position]]))
        for path in (sweep.trace(**alone), result.trace(position)):
            end = row.filter(like="end_").rename(lambda name: name.removeprefix("end_"))
            np.testing.assert_equal([*path.iloc[-1][[*end.index, "value"]]], [*end, row["value"]])


def test_random_starts_are_shared_distinct_and_seeded():
    def starts(count=1000, **options):
        runs = sweep.run(func="booth", opt="sgd,adam", random=count, steps=1, **options).runs
        return runs[["start_x", "start_y"]].to_numpy().reshape(2, count, 2)

    first, second = starts(jobs=1)
    assert (first == second).all() and (first == starts(jobs=2)).all()
    assert (first[:10] == starts(10)).all()
    assert len(np.unique([first, starts(seed=1)[0]])) == 4000
    assert np.histogram2d(*first.T, 2, [(-10, 10)] * 2)[0] == pytest.approx(250, abs=45)


@pytest.mark.parametrize("func", [{"func": "beale"}, {"func": "(x^2-1)^2 + y^2", "domain": "-3:3"}])
def test_zooming_changes_no_run(func):
    study = func | {"opt": "sgd", "lr": [0.01, 0.2], "steps": 100}
    zoomed = sweep.run(**study, box="1.5:1.501,0.5:0.501", grid=3).runs
    starts = zoomed[["start_x", "start_y"]].to_numpy()[:9]
    assert (abs(starts - (1.5005, 0.5005)) < 0.0005).all()
    assert_same(zoomed, sweep.run(**study, start=starts).runs)


def test_a_far_start_moves_the_target_of_a_near_one_only_by_beating_it():
    study = {"func": "x^2/100 - 2*exp(-(x-9)^2)", "opt": "sgd", "lr": 0.1}
    alone = sweep.run(**study, start=1).runs
    assert_same(alone, sweep.run(**study, start=[[1], [-20]]).runs[:1])
    beaten = sweep.run(**study, start=[[1], [20]]).runs
    assert_same(alone[["end_x", "value"]], beaten[["end_x", "value"]][:1])
    assert beaten["gap"][0] == pytest.approx(beaten["value"][0] - beaten["value"][1])


def test_a_stored_row_is_traced_from_the_command_line(cli):
    study = "--func quadratic,bukin --condition 9 --opt sgd,adam --adam.noise 1 --grid 3 --steps 50"
    assert cli(f"{study} --no-plots --out all").status == 0
    runs = sweep.load("all").runs
    for position in (4, 35):
        assert cli(f"trace all --row {position} --no-plots --out row{position}").status == 0
        assert_same(outcome(sweep.load(f"row{position}").runs), outcome(runs.iloc[[position]]))
    assert "rows 0 to 35" in cli("trace all --row 36").err
    assert "Leave out --steps" in cli("trace all --row 1 --steps 9").err


def test_a_row_may_come_in_any_of_the_usual_forms():
    result = sweep.run(func="booth", opt="sgd,adam", grid=2, steps=5).select(optimizer="adam")
    runs = result.runs
    for row in (1, runs.iloc[1], runs.iloc[[1]], list(runs.itertuples())[1], dict(runs.iloc[1])):
        assert result.trace(row)["x"].iloc[-1] == runs["end_x"][1]
    with pytest.raises(ValueError, match="whole row"):
        result.trace(result.summary.iloc[0])
