"""Every figure at the widths of a paper, and the figures over a suite."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text

import sweep
from sweep import analysis
from sweep.analysis.figures.styles import styles_by_name


@pytest.fixture(scope="module")
def suite():
    return sweep.run(
        func="booth,beale,himmelblau",
        opt={"sgd": {}, "adam": {"beta1": "0.5,0.9"}, "sgdm": {}},
        lr="1e-4:1:log5",
        grid=6,
        steps=400,
    )


def lettering(figure):
    figure.draw_without_rendering()
    hidden = set()
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        low, high = sorted(axis.get_view_interval())
        hidden |= {tick.label1 for tick in axis.majorTicks if not low <= tick.get_loc() <= high}
    texts = (text for text in figure.findobj(Text) if text.get_visible() and text not in hidden)
    return [(text, text.get_window_extent()) for text in texts if text.get_text()]


PLOTS = ["basins", "sweep", "heatmap", "ranking", "runtimes", "basin_fractions", "paths", "curves"]
WHOLE = ["leaderboard", "profile", "step_sizes"]


@pytest.mark.parametrize(
    ("name", "width", "inches"),
    [*((name, "column", 3.25) for name in PLOTS + WHOLE), ("paths", "page", 6.75), ("sweep", 5, 5)],
)
def test_at_a_given_width_all_lettering_is_legible_inside_and_apart(suite, name, width, inches):
    choices = {} if name in WHOLE else {"function": "himmelblau"}
    figure = getattr(suite, f"plot_{name}")(width=width, **choices)
    assert figure.get_figwidth() == pytest.approx(inches)
    assert figure.get_figheight() <= 9
    texts = lettering(figure)
    assert min(text.get_fontsize() for text, _ in texts) >= 7
    frame = figure.bbox.padded(1)
    assert [text for text, box in texts if frame.count_contains(box.corners()) < 4] == []
    pairs = itertools.combinations(texts, 2)
    assert [(a, b) for (a, one), (b, other) in pairs if one.padded(-2).overlaps(other)] == []


def test_a_narrow_figure_keeps_the_best_curves_and_whole_labels():
    axes = {"lr": "1e-3:1:log13", "beta1": 0.123456, "beta2": 0.987654}
    result = sweep.run(func="booth", opt={"adam": axes}, grid=2, steps=30)
    figure = result.plot_curves(setting=range(13), width="column")
    labels = [" ".join(text.get_text().split()) for text in figure.legends[0].get_texts()]
    best = result.summary.nsmallest(12, "rank").sort_index().to_dict("records")
    assert labels == [analysis.label_of(result.record, row) for row in best]
    assert "best 12 of 13" in figure.get_suptitle()
    assert figure.legends[0].get_window_extent().y1 < figure.axes[0].get_tightbbox().y0


def test_bad_widths_are_refused(suite):
    for width in ("wide", 0, float("nan"), 1e6, (3, 2)):
        with pytest.raises(ValueError, match="width= takes"):
            suite.plot_profile(width=width)
    with pytest.raises(ValueError, match="not both"):
        suite.plot_profile(width=4, ax=plt.Figure().add_subplot())


def test_no_two_optimizers_share_a_style():
    names = [*sweep.kernels.OPTIMIZERS, "Adam", "S_G_D", *(f"own{n}" for n in range(120))]
    looks = {(style["color"], style["linestyle"]) for style in styles_by_name(names).values()}
    assert len(looks) == len(names)
    few = styles_by_name(f"torch-{n}" for n in range(10))
    assert len({style["color"] for style in few.values()}) == 10


def test_the_profile_is_that_of_the_traces(suite):
    costs = {}
    for row in suite.best.to_dict("records"):
        setting = {name: row[name] for name in suite.record.optimizers[row["optimizer"]].swept}
        paths = sweep.trace(
            func=row["function"], opt={row["optimizer"]: setting}, grid=6, steps=400
        )
        outside = paths["distance"].to_numpy().reshape(36, 401) > 0.01
        settled = 401 - np.argmax(np.c_[outside[:, ::-1], np.ones(36)], axis=1)
        solved = settled <= 381
        spent = np.where(solved, settled, 400).sum()
        costs[row["function"], row["optimizer"]] = (
            spent / solved.sum() if solved.sum() > 1 else np.inf
        )
    lines = {line.get_label(): line for line in suite.plot_profile().axes[0].lines}
    functions = [*suite.record.functions]
    least = np.array([min(costs.get((f, o), np.inf) for o in lines) for f in functions])
    for name, line in lines.items():
        ratios = np.array([costs.get((function, name), np.inf) for function in functions]) / least
        factors, shares = line.get_data()
        assert shares.tolist() == [np.mean(ratios <= factor * (1 + 1e-12)) for factor in factors]
        assert np.isclose(ratios[np.isfinite(ratios), None], factors).any(axis=1).all()


def test_the_step_sizes_that_work_are_those_of_the_closed_form():
    # SGD multiplies x by 1 - 2 lr, so from 5 away it needs |1 - 2 lr| ** 96 * 5 <= 0.01.
    sizes = np.geomspace(1e-3, 10, 17)
    result = sweep.run(func="sphere", opt="sgd", lr=sizes, start=(3, 4), steps=100)
    working = sizes[abs(1 - 2 * sizes) ** 96 * 5 <= 0.01]
    (row,) = analysis.step_size_ranges(result.record).to_dict("records")
    assert (row["low"], row["high"], row["at_edge"]) == (working[0], working[-1], False)
    assert row["decades"] == pytest.approx(1.25)
    assert result.plot_step_sizes().axes[0].get_yticklabels()[0].get_text().startswith("sgd (1.")


def test_many_basins_are_coloured_by_their_gap():
    result = sweep.run(func="rastrigin", opt="sgd", lr=0.001, grid=48, steps=100)
    axes, bar = result.plot_basins().axes
    assert bar.get_ylabel() == "gap of the local minimum"
    # Borders only darken, so the ratio of green to blue still falls as the gap grows.
    pixels = np.asarray(axes.images[0].get_array(), float).reshape(-1, 4)
    runs = result.runs
    local = (runs["basin"] > 0).to_numpy()
    assert np.corrcoef(runs["gap"][local], pixels[local, 1] / pixels[local, 2])[0, 1] < -0.9


def test_the_leaderboard_table_has_the_best_and_its_ties_in_bold(suite, tmp_path):
    table, board = analysis.leaderboard_table(suite.record), suite.leaderboard()
    lines = analysis.write_table(table, tmp_path / "t.md").read_text().splitlines()
    headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    bold = {(r[0], h) for r in rows for h, cell in zip(headings, r, strict=True) if "**" in cell}
    first = board[board["place"] == 1]
    assert bold == set(zip(first["function"], first["optimizer"], strict=True))
    assert analysis.write_table(table, tmp_path / "t.tex").read_text().count(r"\textbf") == len(
        bold
    )
    exact = table.frame.set_index("Function")
    for row in board.to_dict("records"):
        assert exact.loc[row["function"], row["optimizer"]] == row["success_rate"]
        assert (row["optimizer"] in exact["Best"][row["function"]].split(", ")) == (
            row["place"] == 1
        )
