import numpy as np
import pytest

from sweep.analysis import basin_entropy, basin_fractions, basin_table, uncertainty_exponent
from tests.analysis.records import function_info, make_record, optimizer_info

ROWS, COLUMNS = np.indices((500, 500))


def noise(colours):
    return np.random.default_rng(1).integers(colours, size=(500, 500))


def test_one_basin_has_no_entropy_and_no_boundary():
    labels = np.zeros((40, 40), int)
    entropy, boundary = basin_entropy(labels)
    assert entropy == 0
    assert np.isnan(boundary)
    assert np.isnan(uncertainty_exponent(labels))


@pytest.mark.parametrize("coordinate", [ROWS, COLUMNS])
def test_entropy_of_a_straight_boundary(coordinate):
    # One box in a hundred is cut, into two fifths and three fifths.
    cut = -(0.4 * np.log(0.4) + 0.6 * np.log(0.6))
    assert basin_entropy((coordinate < 252).astype(int)) == pytest.approx((cut / 100, cut))


def test_entropy_of_five_interleaved_basins_is_log_five():
    assert basin_entropy((ROWS + COLUMNS)[:52, :33] % 5 - 2) == pytest.approx((np.log(5),) * 2)


def test_only_three_or_more_mixed_basins_pass_log_two():
    assert basin_entropy(noise(2))[1] < np.log(2) < basin_entropy(noise(3))[1]


@pytest.mark.parametrize(
    ("labels", "exponent"),
    [
        (COLUMNS < 200, 1),
        (np.hypot(ROWS - 250, COLUMNS - 250) < 150, 1),
        (noise(2), 0),
    ],
    ids=["line", "circle", "noise"],
)
def test_exponent_of_smooth_and_of_random_boundaries(labels, exponent):
    assert uncertainty_exponent(labels.astype(int)) == pytest.approx(exponent, abs=0.02)


def test_exponent_of_a_cantor_set_of_lines():
    cantor = np.ones(1, int)
    for _ in range(11):
        cantor = np.kron(cantor, [1, 0, 1])
    # Each gap is a basin. As on a real map, the set is far finer than the cells that sample it.
    row = cantor.cumsum().astype(np.int16)[::83]
    labels = np.tile(row, (len(row), 1))
    assert uncertainty_exponent(labels) == pytest.approx(1 - np.log(2) / np.log(3), abs=0.05)


def quadrants(function, optimizer, parameters, starts):
    """Left: the optimum. Right: a local minimum, but for a diverging and an unfinished strip."""
    x, y = starts.T
    lost = (x > 0) & (y > 5 * parameters["lr"])
    return {
        "distance": np.select([x < 0, lost], [0, np.inf], 4.0),
        "basin": np.select([x < 0, lost | (y < -8)], [0, np.nan], 1),
    }


def two_minima(**changes):
    function = function_info(minima=[(-2, 0), (2, 0)], global_count=1, **changes)
    return make_record([function], [optimizer_info("sgd", lr=[0, 1])], quadrants)


def test_fractions_count_every_run_and_carry_wilson_intervals():
    table = basin_fractions(two_minima(grid=(20, 20)), setting=1)
    assert dict(zip(table["end"], table["runs"], strict=True)) == {
        "optimum (-2, 0)": 200,
        "local (2, 0)": 130,
        "at no minimum": 20,
        "diverged": 50,
    }
    assert table.loc[0, ["fraction", "low", "high"]].tolist() == pytest.approx(
        [0.5, 0.45123, 0.54877], abs=1e-5
    )


def test_table_measures_each_setting_on_its_own_map():
    table = basin_table(two_minima(grid=(40, 20)))
    assert table["label"].tolist() == ["sgd lr=0", "sgd lr=1"]
    assert table["basins"].tolist() == [2, 2]
    assert table["diverged_fraction"].tolist() == [0.25, 0.125]
    assert table["local_fraction"].tolist() == [0.2, 0.325]
    # Only the unfinished strip, two cells deep, cuts through boxes: 4 of the 32.
    cut = -(0.4 * np.log(0.4) + 0.6 * np.log(0.6))
    assert table["entropy"].tolist() == pytest.approx([cut / 8] * 2)


def test_random_starts_have_fractions_but_no_boundary_measures():
    table = basin_table(two_minima(grid=None))
    assert table["global_fraction"].between(0.3, 0.7).all()
    assert table[["entropy", "uncertainty_exponent"]].isna().all(axis=None)


def test_runs_that_converge_in_a_valley_count_as_reaching_a_global_minimum():
    def valley(function, optimizer, parameters, starts):
        return {"distance": 1.0 * (starts[:, 0] > 5), "basin": np.nan}

    record = make_record(None, [optimizer_info("sgd")], valley)
    (row,) = basin_table(record).to_dict("records")
    assert (row["global_fraction"], row["elsewhere_fraction"], row["basins"]) == (0.75, 0.25, 0)
    assert basin_fractions(record)["end"].tolist() == ["optimum (unlisted)", "at no minimum"]
