"""Axes, starts and the other values that options take."""

from decimal import Decimal

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sweep
from sweep.options.axes import read_axis
from sweep.options.declarations import DECLARED


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("3", [3]),
        (0.5, [0.5]),
        ("0.1, 0.3,1", [0.1, 0.3, 1]),
        (np.array([2, 1]), [2, 1]),
        ((n / 2 for n in range(3)), [0, 0.5, 1]),
        ("1:10", [*range(1, 11)]),
        ("1:-1", [1, 0, -1]),
        ("0.8:1.0:0.1", [0.8, 0.9, 1]),
        ("0.2:4:0.2", [n / 5 for n in range(1, 21)]),
        ("1:0:-0.4", [1, 0.6, 0.2]),
        ("0:0.9:LIN4", [0, 0.3, 0.6, 0.9]),
        ("1e-4:1:log5", [1e-4, 1e-3, 1e-2, 0.1, 1]),
        ("300 : 3 : log3", [300, 30, 3]),
    ],
)
def test_axis_forms(typed, values):
    assert read_axis(typed).values.tolist() == values


@pytest.mark.parametrize(
    ("typed", "mend"),
    [
        ("0.001:0.1", "0.001:0.1:log20"),
        ("0:1:50", "0:1:lin50"),
        ("0:1:-1", "never leads"),
        ("0:1:0", "never leads"),
        ("0:1:log5", "above 0"),
        ("1:2:lin1", "at least 2"),
        ("1:2:3:4", "1:10:lin50"),
        ("1,,2", "1:10:lin50"),
        ("0:1:1e-300", "past the limit"),
        (np.array([1, np.inf]), "finite"),
        ([np.True_], "not a number"),
        ([[1], [2]], "not a number"),
        ([], "at least one"),
        (range(10**30), "past the limit"),
    ],
)
def test_malformed_axes(typed, mend):
    with pytest.raises(sweep.InputError, match=mend):
        read_axis(typed)


@given(st.integers(-999, 999), st.integers(1, 99), st.integers(1, 50), st.integers(-30, 5))
def test_a_stepped_range_is_exact_in_decimal(start, step, count, exponent):
    texts = [str(Decimal(start + step * n).scaleb(exponent)) for n in range(count + 1)]
    axis = read_axis(f"{texts[0]}:{texts[-1]}:{step}e{exponent}")
    assert axis.values.tolist() == [*map(float, texts)]


@pytest.mark.parametrize(
    ("typed", "log"), [("1:9:log3", True), ("0.01,0.1,1", True), ("1,10,20", False), ("0,1", False)]
)
def test_spacing_is_recognised(typed, log):
    assert read_axis(typed).log is log


_WORDS = ["0", "1", "-3", "0.1", "25", "1e308", "-1e308", "5e-324", "1e999", "nan", "", " ", "x"]
_WORDS += ["lin7", "log7", "log0", "lin" + "9" * 30, "9" * 5000, "(", "\0", "²", "٣", "~nobody"]
_TEXTS = st.builds(str.join, st.sampled_from(":,x"), st.lists(st.sampled_from(_WORDS), max_size=4))
_SCALARS = st.one_of(_TEXTS, st.text(max_size=6), st.floats(), st.integers(), st.booleans())
_ODD = st.sampled_from([None, {}, {"a": 1}, b"1", 1j, 10**400, np.eye(2), np.array(1), object()])
_VALUES = st.recursive(_SCALARS | _ODD, lambda inner: st.lists(inner, max_size=3), max_leaves=5)


@settings(max_examples=400)
@given(_TEXTS | _VALUES)
@example("-1e308:1e308:lin7")
@example("5e-324:1e308:log7")
@example("5e-324,1,1e308")
def test_any_axis_is_refused_or_is_finite_and_reads_back(value):
    try:
        axis = read_axis(value)
    except sweep.InputError:
        return
    again = read_axis(axis.text)
    assert np.isfinite(axis.values).all() and axis.described()
    assert (again.values.tolist(), again.log) == (axis.values.tolist(), axis.log)


@settings(max_examples=300)
@given(_TEXTS | _VALUES)
def test_any_value_is_refused_or_reads_back(value):
    for name, declared in DECLARED.items():
        try:
            read = declared.read(value)
        except sweep.InputError:
            continue
        if declared.write and declared.metavar and name not in ("x", "y", "func", "opt"):
            text = [*map(declared.write, read)] if declared.repeatable else declared.write(read)
            assert declared.read(text) == read


def starts_of(**options):
    runs = sweep.run(**{"func": "sphere", "opt": "sgd", "steps": 1} | options).runs
    return runs.filter(like="start_").to_numpy()


def test_a_grid_has_one_start_in_each_cell_and_none_on_a_diagonal():
    starts = starts_of(grid="3x2", box="0:3,10:12")
    assert np.floor(starts).tolist() == [[x, y] for y in (10, 11) for x in (0, 1, 2)]
    x, y = starts_of(grid=8, box="-4:4").T
    assert abs(abs(x) - abs(y)).min() > 0.1


def test_exact_coordinates_cross_and_may_be_negative(cli):
    assert cli("--func bukin --x -15:-5 --y -3:3 --opt sgd --no-plots --out out").status == 0
    starts = sweep.load("out").runs[["start_x", "start_y"]].to_numpy().tolist()
    assert starts == [[x, y] for y in range(-3, 4) for x in range(-15, -4)]


@pytest.mark.parametrize(("dim", "distinct"), [(1, 4096), (2, 64), (3, 4096)])
def test_default_starts(dim, distinct):
    starts = starts_of(dim=dim)
    assert starts.shape == (4096, dim) and len(set(starts[:, -1])) == distinct


def test_starts_in_one_dimension():
    assert starts_of(func="x^2", x="-1:1").tolist() == [[-1], [0], [1]]
    assert np.floor(starts_of(func="x^2", grid=2, box=(0, 2))).tolist() == [[0], [1]]


def test_a_slice_goes_through_the_minimiser_or_a_given_point():
    study = {"func": "rosenbrock", "dim": 3, "x": [5, 6], "y": 7}
    assert starts_of(**study).tolist() == [[5, 7, 1], [6, 7, 1]]
    assert starts_of(**study, plane="3,1", through="0,9,0").tolist() == [[7, 9, 5], [7, 9, 6]]
