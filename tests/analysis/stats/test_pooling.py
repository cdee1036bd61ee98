"""Merged results, from real studies: what is pooled, what is kept apart, and where ties show."""

import pandas as pd
import pytest

import sweep
from sweep import analysis
from sweep.analysis.report.overview import leaderboard_section
from sweep.analysis.stats.comparison import board_of
from tests.analysis.records import function_info, make_record, optimizer_info


def record(**options):
    usual = {"func": "booth", "opt": "sgd", "grid": 6, "steps": 400, "quiet": True, "jobs": 1}
    chosen = {key: value for key, value in (usual | options).items() if value is not None}
    return sweep.run(**chosen)._contents.record(False)


def overview(*records):
    problems = analysis.problems_of(records)
    return leaderboard_section(problems, board_of(problems))


def test_pooled_results_read_as_one_study_of_them_all():
    parts = [
        record(opt="adagrad"),
        record(lr=[0.001, 0.003], func="booth,sphere"),
        record(lr=[0.003, 0.02], seed=5),
    ]
    whole = record(opt={"adagrad": {}, "sgd": {"lr": [0.001, 0.003, 0.02]}})
    booth, sphere = analysis.problems_of(parts)
    assert (booth.title, len(booth.sources), sphere.title) == ("booth", 3, "sphere")
    for view in (
        analysis.paired_tests,
        analysis.success_at,
        lambda each: analysis.ranked_table(each, "booth", wide=True).frame,
    ):
        pd.testing.assert_frame_equal(
            view(booth.record), view(whole), check_dtype=False, check_categorical=False
        )
    board = analysis.leaderboard(parts)
    assert board[["function", "label", "place"]].to_numpy().tolist()[:2] == [
        ["booth", "sgd lr=0.02", 1],
        ["booth", "adagrad lr=0.1", 2],
    ]


def test_a_setting_without_clipping_is_told_from_one_with_it():
    (problem,) = analysis.problems_of([record(), record(clip=0.1)])
    labels = analysis.ranked_table(problem.record, "booth").frame["Setting"]
    assert labels.tolist() == ["sgd lr=0.01 clip=inf", "sgd lr=0.01 clip=0.1"]


RANDOM = {"grid": None, "random": 36}
POINTS = {"grid": None, "start": [(n, 0) for n in range(6)]}


@pytest.mark.parametrize(
    ("one", "other", "words"),
    [
        ({}, {"box": "-1:1"}, ["box -10:10,-10:10", "box -1:1,-1:1"]),
        ({}, {"noise": 0.1}, ["no noise", "noise 0.1"]),
        ({"noise": 0.1}, {"noise": 0.1, "seed": 1}, ["noise seed 0", "noise seed 1"]),
        ({}, {"grid": 4}, ["grid 6 x 6", "grid 4 x 4"]),
        ({}, RANDOM, ["grid 6 x 6", "36 random starts"]),
        (RANDOM, RANDOM | {"seed": 1}, ["seed 0", "seed 1"]),
        (POINTS, POINTS | {"start": [(n, 1) for n in range(6)]}, ["set of starts"] * 2),
        ({}, {"steps": 300}, ["400 steps", "300 steps"]),
        ({}, {"tol": 0.010001}, ["distance within 0.01)", "distance within 0.010001"]),
    ],
)
def test_other_results_are_titled_by_the_difference_and_not_averaged(one, other, words):
    section = overview(record(**one), record(**other))
    (table,) = section.tables
    titles = table.frame["Function"].tolist()
    assert len(set(titles)) == 2
    for title, word in zip(titles, words, strict=True):
        assert title.startswith(f"booth ({word}")
    assert "mean" not in " ".join(section.paragraphs)


def test_each_set_of_conditions_has_its_own_means():
    functions = [function_info("a"), function_info("b")]
    tables = overview(make_record(functions), make_record(functions, steps=50)).tables
    assert [table.title for table in tables[1:]] == [
        "Optimizers over 2 functions (100 steps)",
        "Optimizers over 2 functions (50 steps)",
    ]


def test_a_tie_shows_in_the_board_its_table_and_its_figure():
    def outcome(function, optimizer, parameters, starts):
        solved = {"ahead": 41, "close": 40, "behind": 10}[optimizer]
        solved += 20 * (function.name == "clear" and optimizer == "ahead")
        return {"distance": [0.0] * solved + [1.0] * (64 - solved)}

    optimizers = [optimizer_info(name) for name in ("behind", "close", "ahead")]
    study = make_record([function_info("level"), function_info("clear")], optimizers, outcome)
    board = analysis.leaderboard(study)
    assert board["place"].tolist() == [1, 1, 3, 1, 2, 3]
    assert board["tied"].tolist() == [True, True, False, False, False, False]
    section = overview(study)
    assert section.tables[0].frame["Tied with"].tolist() == ["close lr=0.1", ""]
    assert "first on 1 of 2 functions, ties for first on 1" in section.paragraphs[0]
    assert "First place is a tie on level." in section.paragraphs
    lines = analysis.plot_leaderboard(study).axes[0].lines
    marks = {line.get_marker(): line.get_xydata().round().tolist() for line in lines}
    assert marks == {"*": [[2, 1]], "o": [[1, 0], [2, 0]]}
