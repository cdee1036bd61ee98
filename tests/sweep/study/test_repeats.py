"""Runs that share a start: their noise, and what they are worth as evidence."""

import numpy as np
import pandas as pd
import pytest

import sweep
from sweep import analysis
from sweep.analysis.stats.paired import compare_streams
from sweep.analysis.stats.summary import share_interval, wilson_interval
from sweep.study.starts import Grid, Random

BOOTH = {"func": "booth", "opt": "sgd"}
ENDS = ["end_x", "end_y"]


def interval(result):
    return result.summary[["success_low", "success_high"]].to_numpy()


def test_each_noisy_copy_meets_its_own_draws_and_can_be_traced():
    copies = sweep.run(**BOOTH, start=[(-8, 8)] * 100, noise=0.085)
    alone = sweep.run(**BOOTH, start=(-8, 8), noise=0.085)
    repeated = sweep.run(**BOOTH, start=(-8, 8), noise=0.085, repeats=100)
    rate = copies.summary["success_rate"].item()
    assert 0.68 < rate < 0.92 and copies.runs["end_x"].nunique() == 100
    np.testing.assert_allclose(interval(copies)[0], wilson_interval(100 * rate, 100))
    np.testing.assert_array_equal(copies.runs[ENDS][:1], alone.runs[ENDS])
    np.testing.assert_array_equal(copies.runs[ENDS], repeated.runs[ENDS])
    for result in (copies, repeated):
        assert result.trace(57)[["x", "y"]].iloc[-1].tolist() == result.runs[ENDS].iloc[57].tolist()


@pytest.mark.parametrize(
    ("starts", "distinct"),
    [
        ({"start": [(0.0, 8), (-0.0, 8)] * 50}, 1),
        ({"x": [1, 2] * 5, "y": [0, 4] * 5}, 4),
        ({"grid": 2, "repeats": 25}, 4),
        ({"grid": 10, "box": "4:4.00000001", "dtype": "float32"}, 1),
        ({"random": 100, "box": "4:4.00000001", "dtype": "float32"}, 1),
    ],
)
def test_without_noise_copies_count_once(starts, distinct):
    result = sweep.run(**BOOTH, lr="0.02,0.05", **starts)
    assert result.summary["runs"].tolist() == [100, 100]
    np.testing.assert_allclose(interval(result), [wilson_interval(distinct, distinct)] * 2)
    assert f"only {distinct} distinct start" in result.verdict()


def test_copies_do_not_decide_a_paired_test():
    tests = sweep.run(func="booth", opt="sgd,adam", start=[(-8, 8)] * 40).paired_tests()
    assert tests["outcome"].item() == "tie"


def test_repeats_are_stored_resumed_in_pieces_and_extended():
    study = {**BOOTH, "grid": 3, "noise": 0.085, "no_plots": True}
    many = sweep.run(**study, repeats=1000, out="many")
    runs = sweep.load("many").runs
    assert len(list(many.path.glob("runs/*.parquet"))) > 1
    assert runs["start"].tolist() == [*range(9)] * 1000
    assert runs["repeat"].tolist() == np.arange(1000).repeat(9).tolist()
    later = sweep.run(**study, repeats=2, first_repeat=7)
    pd.testing.assert_frame_equal(later.runs, runs[63:81].reset_index(drop=True))
    assert later.trace(11)["x"].iloc[-1] == later.runs["end_x"].iloc[11]
    brief = sweep.run(**study, repeats=1000, out="brief", summary_only=True)
    np.testing.assert_array_equal(interval(brief), interval(many))
    assert np.ptp(interval(many)) > 0.2  # 9,000 independent runs would give 0.02
    assert len(later.basins()) == 1


@pytest.mark.parametrize("seed", range(5))
def test_points_are_numbered_as_by_listing_them(seed):
    rng = np.random.default_rng(seed)
    box = tuple((3.0, 3 + width * 2.0**-51) for width in rng.integers(1, 9, 2))
    for starts in (Grid(box, (12, 11), (0, 1), (0.0, 0.0)), Random(box, 200, seed)):
        points = [*map(tuple, starts.take(range(starts.count)))]
        assert len(set(zip(points, starts.origins, strict=True))) == len(set(points))
        assert starts.origins.max() + 1 == len(set(points))
        draws = starts.draws(range(starts.count))
        assert draws.tolist() == [points[:n].count(point) for n, point in enumerate(points)]


@pytest.mark.parametrize("starts", [3, 10, 50, 300])
@pytest.mark.parametrize("shape", [(0.05, 0.05), (0.5, 2), (1, 1), (9, 1), (400, 100)])
def test_the_interval_covers_the_rate_over_all_starts(starts, shape):
    rng, repeats, studies = np.random.default_rng(0), 10, 1000
    rates = rng.beta(*shape, (studies, 1, starts))
    flags = (rng.random((studies, repeats, starts)) < rates).reshape(studies, -1)
    worth = analysis.Copies(np.arange(starts), starts * repeats, True).effective_runs(flags)
    low, high = share_interval(flags.sum(axis=1), starts * repeats, worth)
    truth = shape[0] / sum(shape)
    covered = np.mean((low <= truth) & (truth <= high))
    assert covered > 0.925 and (starts < 300 or covered < 0.98)


def test_paired_tests_of_equally_good_settings_seldom_find_a_winner():
    rng, units = np.random.default_rng(0), np.tile(np.arange(12), 30)

    def setting():
        solved = rng.random(len(units)) < rng.random(12)[units]
        return [pd.DataFrame({"settled": np.where(solved, 5.0, np.nan), "tail_gap": 1.0 - solved})]

    pairs = [[setting(), setting()] for _ in range(100)]
    pooled, naive = (
        sum(compare_streams(pair, by)[0, 1].outcome != "tie" for pair in pairs)
        for by in (units, None)
    )
    assert pooled <= 5 and naive > 25


def test_the_bootstrap_of_a_tuning_draws_whole_starts():
    study = {**BOOTH, "grid": 3, "steps": 100, "budget": 409_600, "by": "median_tail_gap"}
    columns = ["median_tail_gap_low", "median_tail_gap_high", "success_low", "success_high"]
    once, copied = (sweep.tune(**study, repeats=n).summary[columns] for n in (1, 21))
    np.testing.assert_allclose(copied, once)


def test_diverged_runs_stay_in_a_trace():
    study = {"func": "beale", "opt": "sgdm", "lr": 0.003, "grid": 4, "steps": 200}
    paths, result = sweep.trace(**study), sweep.run(**study)
    assert 0 < result.summary["diverged_rate"].item() < 1
    assert paths.groupby("step").size().tolist() == [16] * 201
    assert (np.isinf(paths["gap"]) == (paths["step"] >= paths["diverged_at"])).all()
    last = paths[paths["step"] == 200]
    for ours, theirs in (("gap", "gap"), ("distance", "distance"), ("x", "end_x")):
        np.testing.assert_array_equal(last[ours], result.runs[theirs])
