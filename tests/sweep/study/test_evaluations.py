"""A step of several evaluations is charged for them, and ``all`` takes what can run."""

import pytest
from numpy.testing import assert_array_equal

import sweep
from sweep.kernels import InputError
from sweep.options.parsing import read_options
from sweep.results.preparation import prepare


def two_at_once(x, g, k, *, f, lr=0.04):
    halfway = x - lr * g
    return halfway - lr * f.gradient(halfway)


def test_fewer_steps_do_not_win_with_more_evaluations():
    opt = {two_at_once: {"lr": 0.04}, "sgd": {"lr": 0.05}}
    result = sweep.run(func="booth", opt=opt, grid=8, steps=200, quiet=True)
    double, single = result.summary.to_dict("records")
    assert double["median_steps"] < single["median_steps"]
    assert_array_equal(
        result.summary["median_evaluations"], result.summary["median_steps"] * [2, 1]
    )
    assert (double["rank"], single["rank"]) == (2, 1)
    settled = result.runs["settled"].to_numpy().reshape(2, -1)
    assert_array_equal(result.summary["ert"], settled.mean(axis=1) * [2, 1])
    (test,) = result.paired_tests().itertuples()
    assert (test.outcome, test.criterion) == ("better", "evaluations")
    assert test.wins == (settled[1] < 2 * settled[0]).sum()


def test_a_budget_buys_half_as_many_runs_at_two_evaluations_a_step():
    tuning = sweep.tune(func="booth", opt=[two_at_once, "sgd"], steps=50, budget=5e5, grid=4)
    (found,) = tuning._findings
    assert all(4e5 < spent <= 5e5 for spent in found.spent.values())
    assert found.tried["two-at-once"] < found.tried["sgd"]
    with pytest.raises(
        InputError, match="minimum is 1126400, which is 1,024 runs of 50 steps of 22"
    ):
        sweep.tune(func="sphere", dim=20, opt="newton", steps=50, budget=5e5)


@pytest.mark.parametrize(
    ("problem", "name", "reason"),
    [
        ({"func": "sphere", "dim": 129}, "newton", "takes up to 128 dimensions, not 129"),
        ({"func": "x + y^2"}, "polyak", "needs a known minimum"),
    ],
)
def test_all_leaves_out_what_cannot_run_but_a_name_is_refused(problem, name, reason):
    prepared = prepare(read_options({**problem, "opt": "all", "random": 1}))
    (line,) = prepared.left_out()
    assert line.startswith(f"Left out: {name} {reason}") and line in prepared.described()
    assert name not in [optimizer.name for optimizer in prepared.study.optimizers]
    with pytest.raises(InputError, match=f"{name} {reason}"):
        sweep.run(**problem, opt=f"adam,{name}", random=1)
