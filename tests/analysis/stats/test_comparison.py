import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from sweep.analysis import compare_runs, compare_streams, leaderboard, paired_tests, success_at
from sweep.analysis.stats.paired import holm, sign_test
from tests.analysis.records import all_diverged, function_info, make_record, optimizer_info


def runs(settled=np.nan, tail_gap=1.0, count=100):
    return pd.DataFrame({"settled": settled, "tail_gap": tail_gap}, index=range(count), dtype=float)


def first(count, inside, outside):
    return np.where(np.arange(100) < count, inside, outside)


@pytest.mark.parametrize(
    ("wins", "losses"),
    [(1, 0), (3, 3), (4, 3), (0, 12), (30, 9), (900, 100), (2100, 1996), (8_004_000, 7_996_000)],
)
def test_the_sign_test_matches_scipy(wins, losses):
    expected = binomtest(wins, wins + losses).pvalue
    assert sign_test(wins, losses) == pytest.approx(expected, rel=1e-6, abs=0)


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.6])


def test_success_decides_before_steps():
    found = compare_runs(runs(first(60, 90, np.nan)), runs(first(50, 10, np.nan)))
    assert (found.outcome, found.criterion, found.wins, found.losses) == (
        "better",
        "success",
        10,
        0,
    )
    assert found.p_value == pytest.approx(2 * binomtest(10, 10).pvalue)  # second of three tests


def test_steps_decide_on_the_starts_that_both_solve():
    found = compare_runs(runs(first(51, 90, np.nan)), runs(first(50, 10, np.nan)))
    assert (found.outcome, found.criterion, found.wins, found.losses) == ("worse", "steps", 0, 50)
    assert found.p_value == pytest.approx(3 * binomtest(0, 50).pvalue, rel=1e-9, abs=0)


def test_tail_gap_decides_between_flukes_and_divergence_loses():
    lucky = runs(first(2, 5, np.nan), first(30, 0.5, np.inf))
    found = compare_runs(lucky, runs(tail_gap=first(90, 1, np.inf)))
    assert (found.outcome, found.criterion, found.wins, found.losses) == (
        "worse",
        "tail gap",
        30,
        60,
    )


def test_equal_runs_tie_and_unequal_lengths_are_refused():
    assert compare_runs(runs(5), runs(5)).p_value == 1
    with pytest.raises(ValueError, match="same number of runs"):
        compare_runs(runs(), runs(count=99))


def test_where_streams_are_cut_changes_nothing():
    frames = [runs(tail_gap=np.random.default_rng(seed).random(100)) for seed in range(3)]
    cut = [
        [frame[:0], *(frame[start : start + size] for start in range(0, 100, size))]
        for frame, size in zip(frames, (7, 33, 100), strict=True)
    ]
    found = compare_streams(cut)
    assert found == compare_streams([[frame] for frame in frames])
    assert found[1, 2].wins == (frames[1]["tail_gap"] < frames[2]["tail_gap"]).sum()


def test_memory_does_not_grow_with_the_starts():
    tracemalloc.start()
    found = compare_streams(
        [(runs(count=20_000) for _ in range(50)), (runs(5, count=25_000) for _ in range(40))]
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found[0, 1].losses, found[0, 1].p_value) == (1_000_000, 1e-300)
    assert peak < 8e6  # the two streams hold 32 MB


def test_paired_tests_cover_each_pair_of_best_settings():
    def outcome(function, optimizer, parameters, starts):
        return {"distance": parameters["lr"]}

    rates = {"lost": np.inf, "slow": 5, "swept": [3, 2], "twin": 2}
    optimizers = [optimizer_info(name, lr=lr) for name, lr in rates.items()]
    tests = paired_tests(make_record(None, optimizers, outcome))
    assert tests[["first", "second", "outcome"]].to_numpy().tolist() == [
        ["swept lr=2", "twin lr=2", "tie"],
        ["swept lr=2", "slow lr=5", "better"],
        ["twin lr=2", "slow lr=5", "better"],
    ]
    assert tests["p_value"][1] == pytest.approx(3 * binomtest(64, 64).pvalue, rel=1e-9, abs=0)
    assert paired_tests(make_record(read_runs=None)).empty


@pytest.mark.parametrize(("success", "expected"), [("distance", [3, 5]), ("gap", [2, 3])])
def test_success_at_counts_each_setting_across_pieces(success, expected):
    def outcome(function, optimizer, parameters, starts):
        return {"distance": np.append(np.arange(63) * parameters["lr"], np.inf)}

    optimizers = [optimizer_info("sgd", lr=[1, 100])]
    record = make_record([function_info(success=success)], optimizers, outcome)
    table = success_at(record, [2, 4, np.inf])
    assert table["lr"].tolist() == [1, 1, 1, 100, 100, 100]
    assert table["tol"].tolist() == [2, 4, np.inf] * 2
    assert (table["success_rate"] * 64).tolist() == [*expected, 63, 1, 1, 63]


def test_a_summary_alone_gives_two_tolerances_and_refuses_others():
    record = make_record(read_runs=None)
    pd.testing.assert_frame_equal(success_at(record), success_at(make_record(), [0.01, 0.1]))
    with pytest.raises(ValueError, match="only its summary"):
        success_at(record, [0.5])


def test_success_at_refuses_bad_input():
    with pytest.raises(ValueError, match="negative or NaN"):
        success_at(make_record(), [np.nan])
    with pytest.raises(ValueError, match="it has booth"):
        success_at(make_record(), function="beale")


def test_the_leaderboard_keeps_namesakes_apart_and_places_optimizers():
    unranked = make_record([function_info("saddle", np.empty((0, 2)))])
    board = leaderboard([make_record(), unranked, make_record(outcome=all_diverged)])
    assert board[["function", "optimizer", "place", "solves"]].to_numpy().tolist() == [
        ["booth (example)", "dmadam", 1, True],
        ["booth (example)", "sgd", 2, True],
        ["booth (example) #2", "sgd", 2, False],
        ["booth (example) #2", "dmadam", 2, False],
    ]
