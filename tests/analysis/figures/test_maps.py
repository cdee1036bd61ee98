"""Heatmaps, checked on the pixels of the saved image."""

import io
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

from sweep.analysis import choose_pictures, plot_basins, plot_distances, plot_heatmap, render
from sweep.analysis.figures import styles
from sweep.analysis.record import Lattice
from tests.analysis.records import (
    all_diverged,
    all_exact,
    function_info,
    make_record,
    optimizer_info,
)

SGD = [optimizer_info("sgd")]
ONE_START = [function_info(grid=None, start_count=1, start_kind="exact")]
BEST = styles.GOOD_TO_BAD(0.0, bytes=True)[:3]
DIVERGED = tuple(255 * part for part in to_rgb(styles.DIVERGED_COLOUR))


def saved(figure):
    return np.asarray(Image.open(io.BytesIO(render(figure, "png"))).convert("RGB"))


def colours_at(figure, *points):
    image = saved(figure)[::-1]
    places = figure.axes[0].transData.transform(points).astype(int)
    return [tuple(image[y, x]) for x, y in places]


def drawn(record, stem):
    return next(picture for picture in choose_pictures(record) if picture.stem == stem).draw()


def one_cell_diverges(function, optimizer, parameters, starts):
    nearest = np.linalg.norm(starts - (6, -7), axis=1).argmin()
    return {"distance": np.where(np.arange(len(starts)) == nearest, np.inf, 0.0)}


@pytest.mark.parametrize("plot", [plot_basins, plot_distances])
def test_a_cell_is_drawn_where_its_start_is(plot):
    figure = plot(make_record([function_info(grid=(21, 41))], SGD, one_cell_diverges))
    mirrored = [(-7, 6), (6, 7), (-6, -7), (6.7, -7), (6, -6.3)]
    assert colours_at(figure, (5.9, -6.9), *mirrored) == [DIVERGED] + [BEST] * 5
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 3]]


def test_crossed_starts_are_drawn_in_rising_order_whatever_was_typed():
    lattice = Lattice(np.array([6.0, -9, 5]), np.array([0.0, -7]))
    function = function_info(lattice=lattice, start_count=6, start_kind="crossed")
    axes = plot_distances(make_record([function], SGD, one_cell_diverges)).axes[0]
    assert [label.get_text()[-1] for label in axes.get_xticklabels()] == ["9", "5", "6"]
    black = (axes.images[0].get_array()[..., :3] == DIVERGED).all(axis=2)
    assert np.argwhere(black).tolist() == [[0, 2]]


@pytest.mark.parametrize("plot", [plot_basins, plot_distances])
@pytest.mark.parametrize(("outcome", "colour"), [(all_exact, BEST), (all_diverged, DIVERGED)])
def test_zeros_and_divergence_are_never_blank(plot, outcome, colour):
    cells = plot(make_record(None, SGD, outcome)).axes[0].images[0].get_array()
    assert (cells == (*colour, 255)).all()


def test_every_kind_of_end_has_its_own_colour_and_slow_runs_are_darker():
    ends = [
        ("converged", 0, 2),
        ("converged", 0, 90),
        ("converged", 1, 2),
        ("converged", np.nan, 2),
        ("oscillating", 0, np.nan),
        ("stalled", 140, np.nan),
        ("stalled", 141, np.nan),
        ("stalled", np.nan, np.nan),
        ("moving", np.nan, np.nan),
        ("diverged", np.nan, np.nan),
    ]
    columns = dict(zip(("status", "basin", "settled"), zip(*ends, strict=True), strict=True))
    function = function_info(minima=np.ones((150, 2)), global_count=2, grid=(10, 1))
    record = make_record([function], SGD, lambda *_: columns | {"distance": 1.0})
    cells = plot_basins(record).axes[0].images[0].get_array()[0, :, :3]
    assert len({tuple(cell) for cell in cells}) == len(ends)
    assert (cells[1] < cells[0]).all()


def test_a_run_outside_the_domain_is_not_shown_as_diverged():
    record = make_record(None, SGD, lambda *_: {"distance": 3.0, "gap": np.inf})
    figure = plot_distances(record, column="gap")
    assert figure.legends[0].get_texts()[0].get_text() == "outside the domain"
    assert colours_at(figure, (-5, -5))[0] not in (DIVERGED, BEST)


def test_panels_share_one_colour_scale():
    optimizers = [optimizer_info("sgd", lr=[1, 100])]
    record = make_record(None, optimizers, lambda f, o, values, s: {"distance": values["lr"]})
    near, far = (axes.images[0].get_array()[0, 0] for axes in plot_distances(record).axes[:2])
    assert tuple(near[:3]) == BEST
    assert tuple(far) == styles.GOOD_TO_BAD(1.0, bytes=True)


def test_hover_cells_are_real_runs_under_the_right_pixels():
    def outcome(function, optimizer, parameters, starts):
        x, y = starts.T
        return {"distance": np.where((x > 4) & (y < -2), np.inf, 50 + x + 2 * y)}

    record = make_record([function_info(grid=(300, 20))], None, outcome, piece=2500)
    drawing = drawn(record, "distances")
    image, hover = saved(drawing.figure), drawing.hover[3]
    assert hover.label == "dmadam eta0=3"
    lost = hover.outcomes["status"] == "diverged"
    assert lost.shape == (20, 300)
    assert (hover.outcomes["distance"] == 50 + hover.x + 2 * hover.y[:, None])[~lost].all()
    left, top, width, height = hover.rectangle
    across = (left + width * (np.arange(300) + 0.5) / 300) * image.shape[1]
    down = (top + height * (1 - (np.arange(20) + 0.5) / 20)) * image.shape[0]
    black = (image[np.ix_(down.astype(int), across.astype(int))] == DIVERGED).all(axis=2)
    # The first and last columns lie under the frame, and the upper half holds the star.
    assert (black == lost)[:10, 1:-1].all()
    assert lost[:10].any()


def test_a_huge_map_is_sampled_while_it_streams():
    function = function_info(grid=(4096, 4096))
    status = pd.Categorical.from_codes(np.zeros(2**18, np.int8), ["moving"])

    def read_runs(function, optimizer, settings, columns):
        assert list(columns) == ["status", "distance"]
        for piece in range(64):
            yield pd.DataFrame({"status": status, "distance": np.full(2**18, piece + 1.0)})

    record = replace(make_record(None, SGD), functions={"booth": function}, read_runs=read_runs)
    tracemalloc.start()
    try:
        (hover,) = drawn(record, "distances").hover
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.unique(hover.outcomes["distance"][:, 0]).tolist() == list(range(1, 65))
    assert peak < 4096**2 * 8 / 1.5  # well under one column of it


def heavy_ball(function, optimizer, parameters, starts):
    stable = 18 * parameters["lr"] < 2 + 2 * parameters["momentum"]
    return {"distance": 0.0 if stable else np.inf}


def test_a_log_axis_has_equal_cells_and_its_ticks_on_them():
    sgdm = optimizer_info("sgdm", lr=np.geomspace(1e-4, 1, 5), momentum=[0, 0.5], log=["lr"])
    axes = plot_heatmap(make_record(ONE_START, [sgdm], heavy_ball)).axes[0]
    left, right = axes.images[0].get_extent()[:2]
    assert (axes.get_xticks() - left) / (right - left) == pytest.approx([0.1, 0.3, 0.5, 0.7, 0.9])
    assert axes.get_xticklabels()[2].get_text() == "0.01"
    assert axes.get_xscale() == "linear"


def test_the_heatmap_shows_the_stability_line():
    lr, momentum = np.linspace(0.25, 0.1, 7), np.array([0.0, 0.3, 0.6, 0.9])
    sgdm = optimizer_info("sgdm", lr=lr, momentum=momentum)
    figure = plot_heatmap(make_record(ONE_START, [sgdm], heavy_ball))
    points = [(a + 0.008, b + 0.1) for a in lr for b in momentum]
    expected = [BEST if 18 * a < 2 + 2 * b else DIVERGED for a in lr for b in momentum]
    assert colours_at(figure, *points) == expected


def test_a_third_axis_takes_its_best_value():
    sgdm = optimizer_info("sgdm", lr=[0.1, 0.15, 0.3], momentum=[0, 0.9], noise=[1, 2, 3])
    (hover,) = drawn(make_record(ONE_START, [sgdm], heavy_ball), "heatmap").hover
    assert (hover.x_name, hover.y_name, hover.label) == ("lr", "noise", "sgdm (best momentum)")
    assert hover.outcomes["diverged_rate"].tolist() == [[0, 0, 1]] * 3
    assert (hover.outcomes["momentum"][:, 1] == 0.9).all()
