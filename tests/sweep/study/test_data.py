"""Problems with data, as a user meets them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import sweep
from sweep import kernels

RANDOM = np.random.default_rng(1)
X, Y = RANDOM.normal(size=(48, 12)), RANDOM.normal(size=48)
SHAPES = {"w": (9, 12), "v": (9,)}  # past the 100 parameters that get columns
STUDY = {"opt": "sgd", "lr": "0.01,0.1", "random": 3, "batch": 8, "steps": 40, "quiet": True}


def net(w, v, X, y):
    return np.mean((np.tanh(X @ w.T) @ v - y) ** 2)


def problem(**changes):
    facts = {"shapes": SHAPES, "data": (X, Y), "validation": (X[:8] + 0.5, Y[:8])} | changes
    return sweep.function(lambda w, v, X, y: net(w, v, X, y), name="net", **facts)


def by_hand(start, repeat, lr, lr_v):
    generator = np.random.default_rng([0, start])
    w, v = (generator.standard_normal(shape) / np.sqrt(shape[-1]) for shape in SHAPES.values())
    for rows in sweep.minibatches(48, 8, 40, repeat=repeat):
        hidden = np.tanh(X[rows] @ w.T)
        errors = (hidden @ v - Y[rows]) / 4
        back = np.outer(errors, v) * (1 - hidden**2)
        w, v = w - lr * back.T @ X[rows], v - lr_v * errors @ hidden
    return w, v


def test_a_study_is_the_training_written_out_and_holds_no_data(tmp_path):
    options = STUDY | {"func": problem(), "repeats": 2, "lr_v": 0.03}
    result = sweep.run(**options, out=tmp_path / "net", no_plots=True)
    runs = sweep.load(tmp_path / "net").runs
    assert not [name for name in runs if name.startswith(("start_", "end_"))]
    for row in runs.itertuples():
        w, v = by_hand(row.start, row.repeat, row.lr, 0.03)
        assert_allclose(row.value, net(w, v, X, Y), rtol=1e-10)
        assert_allclose(row.validation_loss, net(w, v, X[:8] + 0.5, Y[:8]), rtol=1e-10)
    assert_allclose(result.arrays(len(runs) - 1)["w"], w, rtol=1e-9)
    by_setting = runs.groupby("setting")["validation_loss"]
    assert_allclose(result.summary["median_validation_loss"], by_setting.median())
    assert result.summary["rank"].argmin() == by_setting.max().argmin()

    path = result.trace(len(runs) - 1)
    assert path["value"].iloc[-1] == runs["value"].iloc[-1]
    assert len(path) == 41
    (stored,) = json.loads((tmp_path / "net/study.json").read_text())["plan"]["study"]["functions"]
    assert stored["training"]["data"]["shapes"] == [[48, 12], [48]]
    assert len(json.dumps(stored)) < 1500
    with pytest.raises(sweep.InputError, match="overwrite"):
        sweep.run(**options | {"func": problem(data=(X, Y + 1e-9))}, out=tmp_path / "net")

    alone = sweep.run(**options | {"lr": 0.1, "random": 1, "first_start": 2, "jobs": 1}).runs
    assert_array_equal(alone["value"], runs.query("lr == 0.1 and start == 2")["value"])
    last = result.curves().query("step == 40")
    best = runs[runs["setting"] == last["setting"].item()]
    assert_allclose(last["median"], best["value"].median(), rtol=1e-14)


def test_a_cluster_gets_the_data_once_and_gives_the_same_bits(monkeypatch):
    distributed = pytest.importorskip("distributed")
    arrivals = []

    def arrive(data, state):
        arrivals.append(state["training"].digest)
        vars(data).update(state)

    monkeypatch.setattr(kernels.Data, "__setstate__", arrive, raising=False)
    func = problem(init=lambda rng: {"v": np.zeros(9), "w": rng.normal(size=(9, 12))})
    options = STUDY | {"func": func, "opt": "sgd,sgdm", "lr": 0.1}
    local = {"processes": False, "n_workers": 1, "dashboard_address": None}
    with distributed.Client(**local, protocol="inproc://") as client:
        remote = sweep.run(**options, scheduler=client)
    assert len(arrivals) == 1
    assert_frame_equal(remote.runs, sweep.run(**options).runs, check_exact=True)


def test_a_minimum_sets_a_target_and_one_that_runs_beat_is_refused():
    options = STUDY | {"lr": 0.1, "steps": 300}
    runs = sweep.run(func=problem(minimum=0), tol=0.5, **options).runs
    assert_array_equal(runs["gap"], runs["value"])
    assert (runs["status"] == "converged").all()
    assert set(runs["settled"]) <= set(range(300, 0, -18))  # three epochs apart
    with pytest.raises(sweep.InputError, match="a run reached"):
        sweep.run(func=problem(minimum=0.5), **options)


def test_a_loss_that_explodes_has_diverged_and_far_weights_have_not():
    far = sweep.function(lambda w, y: np.mean((w - y) ** 2), name="far", dim=1, data=Y + 1e5)
    runs = sweep.run(func=far, opt="sgd", lr="0.4,1.2", random=1, steps=100).runs
    assert_allclose(runs["end_x"][0], Y.mean() + 1e5)
    assert np.isfinite(runs["value"]).all()
    assert (runs["status"] == "diverged").tolist() == [False, True]


def test_tune_ranks_by_validation_loss_within_its_budget():
    options = STUDY | {"func": problem(), "lr": "1e-4:1", "lr_v": "1e-4:1", "budget": 128 * 40}
    tuning = sweep.tune(**options)
    ((tuned, _),) = tuning.findings
    assert tuned.columns == ("p90_validation_loss",)
    assert 100 * 40 < tuned.spent["sgd"] <= 128 * 40
    losses = tuned.rows.set_index("kind")["p90_validation_loss"]
    assert losses["tuned"] < losses["not moving"]


@pytest.mark.parametrize(
    ("facts", "options", "message"),
    [
        (
            {"data": (X, np.where(Y > 1, np.nan, Y))},
            {},
            r"data\[1\] has NaN or infinity in \d+ row",
        ),
        ({"data": (X, Y[1:])}, {}, "48 and 47 rows"),
        ({"data": (X, Y.astype(str))}, {}, "real numbers"),
        ({"validation": (X[:, 1:], Y)}, {}, "validation's rows are shaped"),
        ({"data": (np.zeros((100_001, 12)), np.zeros(100_001))}, {}, "limit of 100,000"),
        ({"shapes": {"w": (2000, 12), "v": 2000}}, {}, "26,000 parameters are past"),
        ({"shapes": {"w": (9, 11), "v": 9}}, {}, "cannot be multiplied"),
        ({"init": lambda rng: rng.normal(size=5)}, {}, "must return arrays shaped"),
        ({"init": lambda rng: RANDOM.normal(size=117)}, {}, "from the generator"),
        ({}, {"batch": 49}, "only 48 rows"),
        ({}, {"lr_u": 0.1}, "lr-u"),
        ({}, {"tol": 0.1}, "Give minimum="),
        ({}, {"func": "booth"}, "no chosen function has any"),
    ],
)
def test_bad_input_is_refused_by_name(facts, options, message):
    with pytest.raises(sweep.InputError, match=message):
        sweep.run(**STUDY | {"func": problem(**facts)} | options)


def built_in(name, **constants):
    function = kernels.FUNCTIONS[name]
    given = {key: item.default for key, item in function.constants.items()} | constants
    return function.with_facts(given)


def test_the_convex_built_ins_have_exact_minima():
    from scipy.special import expit

    squares = built_in("least-squares", condition=1e8)
    assert_allclose(squares.optimum[0], np.linalg.lstsq(*squares.data)[0], rtol=1e-9)
    for rows in (1000, 10):  # ten rows are separable
        logistic = built_in("logistic", rows=rows, penalty=1e-5)
        (A, y), (w,) = logistic.data, logistic.optimum
        assert abs(1e-5 * w - (y * expit(-y * (A @ w))) @ A / rows).max() < 1e-11


def test_the_built_ins_train_and_are_not_in_all(capsys):
    options = {"opt": "adam", "lr": 0.05, "rows": 60, "random": 2, "steps": 600, "quiet": True}
    small = {"features": 3, "side": 8, "factors": 1, "hidden": 3, "classes": 2}
    names = "least-squares,logistic,matrix-factorisation,mlp"
    summary = sweep.run(func=names, **small, **options).summary
    assert summary["success_rate"][:3].tolist() == [1, 1, 1]
    assert summary["median_tail_value"][3] < 0.5 * np.log(2)
    assert summary["median_validation_loss"].notna().tolist() == [False, False, False, True]
    everything = sweep.options.catalogue.find_functions(["all"], None, kernels.Catalogue())
    assert not {function.name for function in everything} & set(names.split(","))
