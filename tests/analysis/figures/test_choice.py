"""Which figures a study gets, how they are called for, and that their text stays in its place."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from sweep import analysis
from sweep.analysis.stats.labels import featured, safe_stem
from tests.analysis.records import (
    all_diverged,
    function_info,
    make_record,
    optimizer_info,
    with_paths,
)

SGD = [optimizer_info("sgd")]
TWO_AXES = [optimizer_info("sgdm", lr=[0.1, 1], momentum=[0.5, 0.9])]
NO_MINIMUM = function_info(minima=np.empty((0, 2)))
TWO_MINIMA = {"minima": [(-4, 0), (4, 0)]}
NASTY = "_$\\frac{a$ 50% <script>../" + "x^2 + " * 60


def stems(record):
    return [picture.stem for picture in analysis.choose_pictures(record)]


def visible_texts(figure):
    """Texts as the last draw left them; matplotlib keeps ticks that are out of view."""
    hidden = {
        label
        for axes in figure.axes
        for axis in (axes.xaxis, axes.yaxis)
        for tick in axis.majorTicks + axis.minorTicks
        if tick not in axis._update_ticks()
        for label in (tick.label1, tick.label2)
    }
    texts = set(figure.findobj(Text)) - hidden
    return [text for text in texts if text.get_visible() and text.get_text()]


SHAPES = {
    "sweep-eta0 basins distances runtimes": lambda: make_record(),
    "sweep-eta0 distances basins": lambda: make_record(outcome=all_diverged),
    "sweep-eta0": lambda: make_record(read_runs=None),
    "ranking": lambda: make_record(None, SGD, read_runs=None),
    "sweep-eta0 values paths": lambda: with_paths(make_record([NO_MINIMUM])),
    "heatmap heatmap-success basins distances runtimes": lambda: make_record(None, TWO_AXES),
    "basins distances paths runtimes fractions": lambda: with_paths(
        make_record([function_info(minima=[(1,), (5,)], grid=None)], SGD)
    ),
    "paths ranking runtimes": lambda: with_paths(
        make_record([function_info(minima=[(1, 2, 3)], grid=None)], SGD), contours=False
    ),
    "gaps distances basins": lambda: make_record([function_info(success="gap")], SGD, all_diverged),
}


def assert_tidy(figure):
    analysis.render(figure, "png")
    boxes = [(text, text.get_window_extent()) for text in visible_texts(figure)]
    for text, box in boxes:
        assert figure.bbox.contains(*box.min), text
        assert figure.bbox.contains(*box.max), text
    upright = [(text, box.padded(-1)) for text, box in boxes if text.get_rotation() % 90 == 0]
    for (one, box), (other, other_box) in itertools.combinations(upright, 2):
        assert not box.overlaps(other_box), (one, other)


@pytest.mark.parametrize("expected", SHAPES)
def test_figures_follow_the_shape_of_the_study(expected):
    record = SHAPES[expected]()
    assert stems(record) == expected.split()
    for picture in analysis.choose_pictures(record):
        assert_tidy(picture.draw().figure)


def test_users_names_stay_text_and_a_searched_optimum_is_called_best_found():
    functions = [function_info(NASTY, best_found=True, **TWO_MINIMA), function_info("$b$")]
    optimizers = [optimizer_info(NASTY, lr=[0.1, 1]), optimizer_info("_$mine$"), *TWO_AXES]
    pictures = analysis.choose_pictures(with_paths(make_record(functions, optimizers)))
    assert len({picture.stem for picture in pictures}) == len(pictures)
    for picture in pictures:
        assert not set(picture.stem) & set("/\\.$<% ")
        if picture.function == "$b$":
            continue
        figure = picture.draw().figure
        assert_tidy(figure)
        texts = visible_texts(figure)
        assert not any(text.get_parse_math() for text in texts if "$" in text.get_text())
        words = " ".join([picture.caption, *(text.get_text() for text in texts)])
        assert "optimum" not in words
        if picture.stem.endswith(("paths", "basins", "runtimes", "fractions", "leaderboard")):
            assert "best found" in words
            assert "_$mine$" in words


def test_a_zoomed_box_has_distinct_ticks_that_fit():
    function = function_info(box=((1.2, 1.2 + 1e-9), (-0.2 - 1e-9, -0.2)))
    figure = analysis.plot_basins(make_record([function], SGD))
    assert_tidy(figure)
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert len(set(labels)) == len(labels) > 2


def test_a_wide_study_keeps_few_figures_for_each_function():
    functions = [function_info(f"f{index}", grid=(3, 3), **TWO_MINIMA) for index in range(9)]
    record = make_record(functions, [optimizer_info("sgd", lr=[0.1, 1])])
    assert stems(record)[:2] == ["leaderboard", "f0--sweep-lr"]
    assert len(stems(record)) == 1 + 9


def test_featured_settings_hold_each_best_and_a_spread():
    def outcome(function, optimizer, parameters, starts):
        return {"distance": 1 + abs(parameters["lr"] - 7)}

    optimizers = [optimizer_info("sgd", lr=range(20)), optimizer_info("adam", lr=[1, 2])]
    record = make_record([function_info(grid=(1, 1))], optimizers, outcome)
    assert featured(record, "booth", 6)["lr"].tolist() == [0, 7, 10, 19, 1, 2]
    assert featured(record, "booth", 3)["lr"].tolist() == [7, 2]
    assert featured(record, "booth", 1)["lr"].tolist() == [7]


def test_stems_are_short_safe_and_distinct():
    names = ["a-b", "a b", "A-b", "a/b", "../a-b", "", "..", "con", "x" * 300, "x" * 301]
    found = [safe_stem(name) for name in names]
    assert found[0] == "a-b"
    assert len(set(found)) == len(names)
    assert all(0 < len(stem) < 50 and not set(stem) & set("./ ") for stem in found)
    assert "con" not in found


def test_a_callers_axes_take_the_best_or_the_chosen_settings():
    record, figure = make_record(), Figure()
    best, chosen, *panels = figure.subplots(1, 7)
    assert analysis.plot_basins(record, ax=best) is figure
    analysis.plot_distances(record, optimizer="DMAdam", setting=2, ax=chosen)
    analysis.plot_basins(record, ax=np.array(panels))
    assert (best.get_title(), chosen.get_title()) == ("dmadam eta0=1", "dmadam eta0=3")
    assert [len(axes.images) for axes in panels] == [1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    "name", ["sweep", "heatmap", "runtimes", "ranking", "basin_fractions", "leaderboard", "paths"]
)
def test_every_plot_draws_into_one_axes(name):
    figure = Figure()
    axes = figure.subplots()
    record = with_paths(make_record(None, TWO_AXES))
    assert getattr(analysis, f"plot_{name}")(record, ax=axes) is figure
    assert axes.has_data()


@pytest.mark.parametrize(
    ("name", "record", "options", "cause"),
    [
        ("basins", make_record([NO_MINIMUM], SGD), {}, "no known minimum"),
        ("basins", replace(make_record(None, SGD), read_runs=None), {}, "only its summary"),
        ("basins", make_record([function_info(), function_info("b")], SGD), {}, "pass function="),
        ("basins", make_record(None, SGD), {"optimizer": "adam"}, "no optimizer 'adam'"),
        ("basins", make_record(None, SGD), {"setting": 1}, "numbered 0 to 0"),
        ("distances", make_record(None, SGD), {"column": "status"}, "cannot draw 'status'"),
        ("sweep", make_record(None, SGD), {}, "no swept parameter"),
        ("sweep", make_record(), {"parameter": "lr"}, "'lr' is not swept"),
        ("heatmap", make_record(), {}, "two swept parameters"),
        ("runtimes", make_record(None, SGD, all_diverged), {}, "no run converged"),
        ("paths", make_record(None, SGD), {}, "no paths"),
    ],
)
def test_the_wrong_shape_is_refused_with_its_cause(name, record, options, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(analysis, f"plot_{name}")(record, **options)


def test_a_figure_shows_in_a_notebook_and_saves_the_same_bytes_every_time():
    figure = analysis.plot_distances(make_record(None, SGD))
    assert figure._repr_png_().startswith(b"\x89PNG")
    for format, opening in (("pdf", b"%PDF"), ("svg", b"<?xml")):
        content = analysis.render(figure, format)
        assert content.startswith(opening)
        assert content == analysis.render(figure, format)
