"""Paired axes, named variants and lists, each against the plain studies that it stands for."""

import itertools

import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.kernels import InputError

SMALL = {"func": "booth", "grid": 3, "steps": 60, "quiet": True}
OUTCOME = ["value", "gap", "best_gap", "status"]
ODD_NAMES = ["no momentum", "beta1=0, (v1.2", "-warm $x^$ <b>", '_"β"']


def same_runs(one, other):
    first, second = (each.runs[OUTCOME].reset_index(drop=True) for each in (one, other))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@pytest.fixture
def typed(cli):
    def run(command):
        printed = cli(f"{command} --out typed --no-plots")
        assert printed.status == 0, printed
        return sweep.load("typed")

    return run


def test_paired_settings_are_the_diagonal_of_the_crossed_ones(typed):
    axes = {"opt": "adam,sgd", "lr": "0.03,0.01,0.02", "beta1": "0,0.9,0.5", "beta2": "0.9,0.99"}
    paired = sweep.run(**SMALL, **axes, paired=["lr", "beta1"], out="first", no_plots=True)
    adam = paired.select(optimizer="adam").summary
    pairs = itertools.product([(0.03, 0), (0.01, 0.9), (0.02, 0.5)], [0.9, 0.99])
    assert adam[["lr", "beta1", "beta2"]].to_numpy().tolist() == [[*a, b] for a, b in pairs]
    assert len(paired.select(optimizer="sgd").summary) == 3
    crossed = sweep.run(**SMALL, **axes).select(optimizer="adam").summary
    both = adam.merge(crossed, on=["lr", "beta1", "beta2"])
    assert both["median_gap_x"].tolist() == both["median_gap_y"].tolist() and len(both) == 6
    same_runs(typed(paired.command), paired)
    stored = sweep.load("first")
    assert stored.trace(30)["value"].iloc[-1] == stored.runs["value"][30]

    (line,) = paired.plot_sweep(optimizer="adam", parameter="beta1").axes[0].lines
    assert line.get_xdata().tolist() == [0, 0.5, 0.9]
    assert line.get_label() == "adam (paired lr; best beta2)"
    axes = paired.plot_heatmap().axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("lr", "beta2")
    with pytest.raises(ValueError, match="not paired"):
        paired.plot_heatmap(x="lr", y="beta1")


def test_edge_advice_carries_paired_axes_on_from_the_best_setting(typed):
    axes = {"opt": "adam", "lr": "1e-4:1e-2:log3", "beta1": "0.9,0.7,0.5", "paired": "lr,beta1"}
    beyond = typed(sweep.run(**SMALL, **axes).verdict().splitlines()[-1]).summary
    assert beyond[["lr", "beta1"]].iloc[0].tolist() == [0.01, 0.5] and len(beyond) == 10
    assert beyond["lr"].is_monotonic_increasing and beyond["beta1"].is_monotonic_decreasing


def halved(x, g, k, *, lr=0.01, base=2.0):
    return x - lr * g / base


def test_a_variant_runs_as_its_base_would(typed):
    own = [{"beta1": 0}, {"schedule": "exp", "decay": 0.1}, {"warmup": 0}, {"lr": [0.1, 0.2]}]
    variants = {name: {"base": "adam", **table} for name, table in zip(ODD_NAMES, own, strict=True)}
    study = SMALL | {"warmup": 7, "lr": 0.3}
    result = sweep.run(**study, opt=variants | {"adam": {}}, out="first", no_plots=True)
    assert result.summary["optimizer"].unique().tolist() == [*ODD_NAMES, "adam"]
    stored, again = sweep.load("first"), typed(result.command)
    pd.testing.assert_frame_equal(again.summary, result.summary)
    for name, table in zip([*ODD_NAMES, "adam"], [*own, {}], strict=True):
        chosen = stored.select(optimizer=name)
        same_runs(chosen, sweep.run(**study | table, opt="adam"))
        path = chosen.trace(4)
        assert (path["optimizer"][0], path["value"].iloc[-1]) == (name, chosen.runs["value"][4])


def test_a_rule_may_be_a_base_and_keeps_its_own_parameter_named_base():
    result = sweep.run(**SMALL, opt={halved: {"base": 4}, "mine": {"base": halved, "lr": 0.005}})
    same_runs(result.select(optimizer="mine"), result.select(optimizer="halved"))
    assert result.trace(9)["optimizer"][0] == "mine"
    assert "YOUR_CODE.py" in result.command


def test_a_study_file_holds_variants_and_pairs_and_flags_choose_among_them(tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(
        'func = "booth"\ngrid = 3\nsteps = 60\nlr = [0.01, 0.02]\npaired = ["lr", "beta1"]\n'
        '[opt.sgd]\n[opt."Slow, cosine"]\nbase = "adam"\nschedule = "cosine"\nbeta1 = [0, 0.5]\n'
    )
    plain = {"opt": "adam", "lr": "0.01,0.02", "beta1": "0,0.5", "paired": "lr,beta1"}
    expected = sweep.run(**SMALL, **plain, schedule="cosine")
    same_runs(sweep.run(file).select(optimizer="Slow, cosine"), expected)
    same_runs(sweep.run(file, opt="Slow, cosine"), expected)
    assert sweep.run(file, opt="sgd").summary["optimizer"].tolist() == ["sgd"] * 2


def test_results_whose_namesakes_differ_in_schedule_are_not_pooled():
    one = sweep.run(**SMALL, opt={"adam": {"lr": 0.1, "schedule": "cosine"}})
    other = sweep.run(**SMALL, opt={"adam": {"lr": 0.2}})
    assert len(sweep.analysis.problems_of([one.record, other.record])) == 2


def test_a_list_makes_a_function_of_each_value(typed):
    study = {"func": "quadratic", "opt": "adam", "lr": "0.01,0.3", "random": 4, "steps": 60}
    result = sweep.run(**study, condition="100,10", dim=[2, 3], out="first", no_plots=True)
    stored = sweep.load("first")
    for condition, dim in itertools.product((100, 10), (2, 3)):
        chosen = stored.select(function=f"quadratic condition={condition} dim={dim}")
        alone = sweep.run(**study, condition=condition, dim=dim)
        same_runs(chosen, alone)
        assert chosen.summary["rank"].tolist() == alone.summary["rank"].tolist()
        assert chosen.trace(5)["value"].iloc[-1] == alone.runs["value"][5]
    assert len(stored.select(function="quadratic").summary) == 8
    same_runs(typed(result.command), result)

    figure = stored.plot_scaling("quadratic dim=3", against="condition")
    best = stored.best.set_index("function")["median_tail_gap"]
    (line,) = next(axes for axes in figure.axes if "tail gap" in axes.get_ylabel()).lines
    assert line.get_xdata().tolist() == [10, 100]
    np.testing.assert_allclose(
        line.get_ydata(), [best[f"quadratic condition={c} dim=3"] for c in (10, 100)]
    )
    together = sweep.run(**study, condition="100,10", dim="2,3", paired="dim,condition")
    names = ["quadratic condition=100 dim=2", "quadratic condition=10 dim=3"]
    assert together.best["function"].tolist() == names


def test_batch_sizes_are_listed_only_for_functions_with_data():
    study = {"opt": "sgd", "random": 2, "steps": 20}
    result = sweep.run(**study, func="logistic,booth", batch="8,32")
    assert result.best["function"].tolist() == ["logistic batch=8", "logistic batch=32", "booth"]
    chosen = result.select(function="logistic batch=32")
    same_runs(chosen, sweep.run(**study, func="logistic", batch=32))
    assert chosen.trace(1)["value"].iloc[-1] == chosen.runs["value"][1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"lr": "1,2,3", "beta1": "0,0.5", "paired": "lr,beta1"}, "lr has 3 and beta1 has 2"),
        ({"lr": "1,2", "paired": "lr,beta1"}, "beta1 is given no values"),
        ({"lr": "1,2", "paired": "lr"}, "two axes or more"),
        ({"lr": "1,2", "dim": "2,3", "paired": "lr,dim"}, "nothing that takes lr"),
        ({"opt": {"a": {"base": "adma"}}}, "the base of a: unknown optimizer 'adma'"),
        ({"opt": {"a": {"base": "all"}}}, "one base"),
        ({"opt": {"a": {"base": "sgd", "beta1": 0}}}, "has no beta1"),
        ({"opt": {"Adam": {"base": "sgd"}, "adam": {}}}, "are one name"),
        ({"opt": {"a\nb": {"base": "sgd"}}}, "could not be typed"),
        ({"opt": {"adam": {"warmup": 99}}}, "--adam.warmup: 99 outlasts"),
        ({"opt": {"adam": {"schedule": "cosine"}}, "decay": 0.1}, "exp schedule"),
        ({"sgd.schedule": "cosine"}, "sgd is not among adam"),
        ({"dim": "2,2.5"}, "not a whole number"),
        ({"dim": "2:40", "condition": "1:100"}, "limit is 1,024 functions"),
        ({"condition": "10,-1"}, "--condition: give values in"),
    ],
)
def test_a_design_that_cannot_be_meant_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        sweep.run(**{"func": "quadratic", "opt": "adam", "steps": 60} | given)
