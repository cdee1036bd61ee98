import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweep.analysis import PooledTally, rank_settings, summarise, tally, wilson_interval

INF, NAN = np.inf, np.nan


def runs_of(gaps, settled=NAN):
    gaps = np.array(gaps, float)
    settled = np.broadcast_to(np.array(settled, float), gaps.shape)
    sizes = ("gap", "tail_gap", "distance", "tail_max_gap", "tail_max_distance")
    steps = {"settled": settled, "first_hit": settled, "diverged_at": np.where(gaps < INF, NAN, 1)}
    return dict.fromkeys(sizes, gaps) | steps


def summary_of(runs):
    return {k: v.item() for k, v in summarise(tally(runs, 1, "gap", 0.01), steps=100).items()}


def test_expected_running_time():
    summary = summary_of(runs_of([0, 0, 1, 1], [10, 30, NAN, NAN]))
    assert (summary["ert"], summary["median_steps"], summary["success_rate"]) == (120, 20, 0.5)
    summary = summary_of(runs_of([1, 1]))
    assert summary["ert"] == INF and np.isnan(summary["median_steps"])


@pytest.mark.parametrize(
    ("gaps", "median", "p90"),
    [
        ([2, INF, 1], 2, INF),
        ([1, INF], INF, INF),
        ([INF, INF], INF, INF),
        ([*range(10), INF], 5, 9),
        ([0, 10], 5, 9),
        ([3], 3, 3),
    ],
)
def test_diverged_runs_are_infinitely_bad_in_quantiles(gaps, median, p90):
    summary = summary_of(runs_of(gaps))
    assert (summary["median_tail_gap"], summary["p90_tail_gap"]) == (median, p90)


def test_wilson_intervals():
    low, high = wilson_interval([0, 5, 10], 10)
    assert low.tolist() == [0, pytest.approx(0.236593, 1e-5), pytest.approx(0.722467, 1e-5)]
    assert high.tolist() == pytest.approx(1 - low[::-1])


@given(st.lists(st.integers(1, 700), min_size=1, max_size=6), st.sampled_from([3, 10**6]))
def test_pooled_pieces_equal_the_whole(lengths, levels):
    random = np.random.default_rng(lengths)
    gaps = random.integers(levels, size=sum(lengths)).astype(float)
    gaps[random.random(len(gaps)) < random.random()] = INF
    runs = runs_of(gaps, np.where(gaps < levels / 3, random.integers(90, size=len(gaps)), NAN))
    pool = PooledTally()
    for rows in np.split(np.arange(len(gaps)), np.cumsum(lengths)[:-1]):
        pool.add(tally({name: column[rows] for name, column in runs.items()}, 1, "gap", 0.01))
    np.testing.assert_equal({k: v.item() for k, v in pool.summarise(100).items()}, summary_of(runs))


def test_ranking_rules():
    names = ("success_rate", "success_low", "median_steps", "p90_tail_gap", "median_tail_gap")
    best_first = [
        (0.9, 0.8, 900, INF, 9),
        (0.5, 0.4, 10, 9, 9),
        (0.5, 0.4, 20, 1, 1),
        (0.5, 0.4, 20, 2, 0),
        (0.0, 0.0, NAN, 3, 1),
        (0.0, 0.0, NAN, 3, 2),
        (0.02, 0.009, 1, 4, 0),  # a fluke
        (0.0, 0.0, NAN, INF, INF),
        (0.0, 0.0, NAN, INF, INF),
    ]
    order = np.random.default_rng(0).permutation(len(best_first))
    summary = dict(zip(names, np.array(best_first)[order].T, strict=True))
    ranks = rank_settings(summary | {"diverged_rate": np.zeros(len(order))})
    assert ranks.tolist() == np.array([1, 2, 3, 4, 5, 6, 7, 8, 8])[order].tolist()
