"""Known pictures, drawn from real runs."""

import numpy as np
import pytest

import sweep
from sweep.analysis import basin_fractions, choose_pictures


def test_himmelblau_has_four_basins_of_about_a_quarter():
    result = sweep.run(func="himmelblau", opt="sgd", lr=0.002, grid=32)
    assert basin_fractions(result.record)["fraction"].tolist() == pytest.approx(
        [0.25] * 4, abs=0.04
    )


def test_the_booth_heatmap_turns_black_at_the_stability_line():
    lr, momentum = np.linspace(0.1, 0.25, 24), np.linspace(0, 0.9, 10)
    result = sweep.run(func="booth", opt="sgdm", lr=lr, momentum=momentum, start=[(-8, 3)])
    cells = result.plot_heatmap(x="lr", y="momentum").axes[0].images[0].get_array()
    excess = 18 * lr - 2 - 2 * momentum[:, None]
    clear = abs(excess) > 0.01
    assert ((cells[..., :3] == 0).all(axis=2) == (excess > 0))[clear].all()


def test_a_sweep_over_hundreds_of_decades_is_drawn():
    result = sweep.run(func="booth", opt="sgd", lr="1e-300,0.01,1e200", start=[(-8, 3)])
    success = result.plot_sweep().axes[0]
    assert success.lines[0].get_ydata().tolist() == [0, 1, 0]
    assert success.figure._repr_png_().startswith(b"\x89PNG")


def test_hovering_names_the_minimum_that_a_start_reaches():
    record = sweep.run(func="himmelblau", opt="sgd", lr=[0.002, 1], grid=8).record
    (basins,) = [picture for picture in choose_pictures(record) if picture.stem == "basins"]
    slow, diverging = basins.draw().hover
    assert slow.outcomes["basin"][-2, -2] == "optimum (3, 2)"
    assert set(diverging.outcomes["basin"].ravel()) == {None}


@pytest.mark.parametrize(("func", "top"), [("x^4 - 3*x^2 + x", 17), ("x - log(-x)", 8)])
def test_paths_in_one_dimension_are_not_flattened_by_walls(func, top):
    figure = sweep.run(func=func, opt="sgd", start=2, steps=20).plot_paths()
    assert figure.axes[0].get_ylim()[1] < top
