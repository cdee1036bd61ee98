"""Line figures, paths and the leaderboard, checked on the drawn data."""

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

from sweep import analysis
from sweep.analysis.figures.styles import optimizer_styles
from tests.analysis.records import function_info, make_record, optimizer_info, with_paths

SGD_AND_ADAM = [optimizer_info("sgd"), optimizer_info("adam")]


def line(axes, label):
    return next(each for each in axes.lines if each.get_label().startswith(label))


def tick(axis, text):
    return next(label for label in axis.get_ticklabels() if label.get_text() == text)


def test_a_sweep_keeps_zeros_infinities_and_baselines_in_view():
    def outcome(function, optimizer, parameters, starts):
        return {"distance": {0.01: 0.0, 0.1: 2.0, 1: 3.0, 10: np.inf}[parameters["lr"]]}

    optimizers = [optimizer_info("sgd", lr=[10, 0.01, 1], log=["lr"]), optimizer_info("adam")]
    success, gap = analysis.plot_sweep(make_record(None, optimizers, outcome)).axes
    assert line(success, "sgd").get_xydata().tolist() == [[0.01, 1], [1, 0], [10, 0]]
    assert success.get_xscale() == "log"
    zero, middle, diverged = line(gap, "sgd").get_ydata()
    assert middle == 9
    assert zero == tick(gap.yaxis, "≤0.4").get_position()[1]
    assert diverged == tick(gap.yaxis, "∞").get_position()[1]
    assert gap.get_ylim()[0] < zero < 4 < middle < diverged < gap.get_ylim()[1]
    assert line(gap, "adam lr=0.1").get_ydata()[0] == 4


def test_runtimes_count_failures_in_the_denominator():
    def outcome(*_):
        return {"distance": [0, 0, 1, np.inf], "settled": [10, 30, np.nan, np.nan]}

    record = make_record([function_info(grid=(2, 2))], SGD_AND_ADAM, outcome, piece=3)
    shares = dict(line(analysis.plot_runtimes(record).axes[0], "adam").get_xydata())
    assert [shares[step] for step in (9, 10, 29, 30, 100)] == [0, 0.25, 0.25, 0.5, 0.5]


def test_basin_fractions_follow_the_parameter():
    def outcome(function, optimizer, parameters, starts):
        return {"distance": 0.0, "basin": 1.0 * (starts[:, 0] > parameters["lr"])}

    function = function_info(minima=[(-1, 0), (1, 0)])
    record = make_record([function], [optimizer_info("sgd", lr=[5, 0, -5])], outcome)
    (axes,) = analysis.plot_basin_fractions(record, parameter="lr").axes
    assert line(axes, "optimum (-1, 0)").get_xydata().tolist() == [[-5, 0.25], [0, 0.5], [5, 0.75]]
    (axes,) = analysis.plot_basin_fractions(record).axes
    first_bars, whiskers = axes.collections[:2]
    assert [bar.vertices[:, 0].max() for bar in first_bars.get_paths()] == [0.75, 0.5, 0.25]
    assert whiskers.get_segments()[1][:, 0] == pytest.approx([0.381, 0.619], abs=1e-3)


def test_the_leaderboard_shows_best_settings_and_gaps_where_unsolved():
    def outcome(function, optimizer, parameters, starts):
        if function.name == "hard":
            return {"distance": 3.0 if optimizer == "sgd" else np.inf}
        return {"distance": 1.0 * (starts[:, 0] > 10 * parameters["lr"])}

    optimizers = [optimizer_info("sgd", lr=[0, 0.5, -0.5]), optimizer_info("adam", lr=0)]
    record = make_record([function_info("easy"), function_info("hard")], optimizers, outcome)
    texts = analysis.plot_leaderboard(record).axes[0].texts
    cells = {text.get_position(): text.get_text() for text in texts}
    assert cells == {(0, 0): "75%", (1, 0): "50%", (0, 1): "9"}


def traced():
    record = make_record(None, SGD_AND_ADAM)
    return with_paths(record, [(-2, 5)], lambda row: 3.0 if row["optimizer"] == "sgd" else 0.9)


def test_a_diverged_path_stops_where_it_leaves_and_says_so():
    record = traced()
    plane, gap, _, _ = analysis.plot_paths(record).axes
    lost, kept = line(plane, "sgd"), line(plane, "adam")
    assert lost.get_label() == "sgd lr=0.1 (diverged at step 12)"
    assert len(lost.get_xydata()) == 3
    assert lost.get_xydata()[-1] == pytest.approx([-9.5, 10], abs=0.02)
    adam = record.paths[record.paths["optimizer"] == "adam"]
    assert np.array_equal(kept.get_xydata(), adam[["x", "y"]])
    assert line(gap, "adam").get_ydata() == pytest.approx(adam["gap"])
    assert gap.get_ylim()[1] < 1e4


def test_the_animation_grows_the_paths(tmp_path):
    analysis.animate_paths(traced(), tmp_path / "paths.gif")
    blue = []
    with Image.open(tmp_path / "paths.gif") as gif:
        assert 10 < gif.n_frames <= 60
        for frame in (0, gif.n_frames // 2, gif.n_frames - 1):
            gif.seek(frame)
            pixels = np.asarray(gif.convert("RGB"), int)
            blue.append((pixels[..., 2] - pixels[..., 0] > 100).sum())
    assert blue[0] < blue[1] < blue[2]


def test_line_styles_are_those_of_the_experiment_and_all_differ():
    built_in = (
        "sgd adagrad sgdm adam dmadam dmadam-fixed nesterov rmsprop adadelta adamw amsgrad adamax "
        "nadam radam rprop adabelief yogi lion"
    )
    names = built_in.split() + [f"mine{index}" for index in range(8)]
    function = function_info(grid=(1, 1))
    styles = optimizer_styles(make_record([function], [optimizer_info(name) for name in names]))
    assert len({(style["color"], style["linestyle"]) for style in styles.values()}) == len(names)
    assert [styles[name]["linestyle"] for name in names[:5]] == [":", ":", "--", "--", "-"]
    for name, colour in zip(names, ("red", "orange", "green", "blue", "black"), strict=False):
        assert to_rgb(styles[name]["color"]) == pytest.approx(to_rgb(colour), abs=0.4)
