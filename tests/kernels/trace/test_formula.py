"""Typed formulas: what they mean, and how bad ones are refused."""

import math
import shlex

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sweep.kernels import InputError, parse_formula
from sweep.options.parsing import read_options
from sweep.study.commands import command_line
from tests.kernels.engine import objective

TOKENS = [*"xy+-*/^(),. 0129e_j", "x1", "x3", "**", "sin", "max", "pi", "1e308", "if", "not", "İ"]
WELL_FORMED = st.recursive(
    st.sampled_from(["x", "y", "0", "1", "2", "0.5", "1e308", "pi"]),
    lambda inner: (
        st.builds("({}{}{})".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds("{}({})".format, st.sampled_from(["-", "log", "sqrt", "sign", "log2"]), inner)
        | st.builds("{}({},{})".format, st.sampled_from(["max", "hypot", "atan2"]), inner, inner)
    ),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("text", "point", "expected"),
    [
        ("-x^2", (3.0,), -9),
        ("2^x^2 + 2^-1", (3.0,), 512.5),
        ("2*x^2 - 6/Y/2", (3.0, 3.0), 17),
        (" ln(e) +\n max(x1, x3) * PI", (1.0, 9.0, 2.0), 1 + 2 * math.pi),
        ("+".join("x" * 2000), (1.0,), 2000),
        ("2x^2 - 2(x+1) + 2 sin(x)", (3.0,), 10 + 2 * math.sin(3)),
        ("np.sin(x) + math.pi + numpy.maximum(x, 1)", (3.0,), math.sin(3) + math.pi + 3),
        ("3x^2y - 2xy + (x-1)(y+1) + x(y+1)/2", (3.0, 5.0), 135 - 30 + 12 + 9),
        ("2e-1x + 2e + 2exp(x) + 2pi x", (1.0,), 0.2 + 4 * math.e + 2 * math.pi),
        ("1/2*3x + 1/2 - 2x + (1/2)x + e^x cos(x)", (2.0,), 0.5 + math.e**2 * math.cos(2)),
        ("x1x2 + max(0,1-x1)", (-3.0, 5.0), -11),
    ],
    ids=range(11),
)
def test_meaning(text, point, expected):
    function = parse_formula(text)
    assert function.dim == len(point)
    assert function.formula(*point) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x^2 + z", "position 7: unknown name 'z'"),
        ("x^2 + * y", "position 7: syntax error"),
        ("x^2 + $", "position 7: '\\$' is not allowed"),
        *((text, "could be .1/2") for text in ("1/2x", "1/-2(x+1)", "y/2^2 x", "1/sin(x)y")),
        *((text, "could be e") for text in ("e^2x", "e^-2x", "2^x y", "x^y(x+1)")),
        *((text, "decimal comma") for text in ("sin(0,5*x)", "(0,05+x)^2", "max(x,1,5)", "(1,5)x")),
        ("x(1)^2", "coordinate"),
        ("x 2", "syntax error"),
        ("sin x", "needs brackets"),
        ("", "syntax error"),
        ("sinn(x)", "Did you mean 'sin'"),
        ("sin + x", "needs brackets"),
        ("max(x)", "takes 2"),
        ("x.real", "only"),
        ("x + 1j", "real numbers"),
        ("1 + 2", "no variable"),
        ("x + x1", "mixes"),
        ("x1001", "limit of 1000 dimensions"),
        ("x + 9^9^9", "power .* past the limit"),
        ("x + 1/0", "not a finite number"),
        pytest.param("x + " + "9" * 3000, "not a finite number", id="digits"),
        pytest.param("x+" * 2000 + "x", "limit is 4,000", id="long"),
        pytest.param("sin(" * 60 + "x" + ")" * 60, "nested", id="calls"),
        pytest.param("(" * 1000 + "x" + ")" * 1000, "nested", id="brackets"),
        pytest.param("-" * 3999 + "x", "nested", id="signs"),
        pytest.param("x^" * 1999 + "x", "nested", id="tower"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parse_formula(text)


@pytest.mark.parametrize(
    "text", ["x^2+0,5*y^2", "0,5*x", "x^2+1,5e-3", "abs(x)^1,5+y^2", "booth,x-0,05", "x+2,5y"]
)
def test_a_decimal_comma_does_not_make_two_functions(text):
    with pytest.raises(InputError, match=r"decimal comma\. Write \d\.\d"):
        read_options({"func": text})


@pytest.mark.parametrize(
    "text", ["x^2,y^2", "x^2, 2*x^4", "x1,2*x2", "x^2,0.5*x", "x+1e-3,2*x", "max(0,1-x),booth"]
)
def test_lists_of_formulas(text):
    options = read_options({"func": text})
    assert len(options.func) == 2
    assert read_options({"func": shlex.split(command_line(options.words()))[4]}) == options


def test_the_text_is_never_executed(tmp_path, capsys):
    mark = tmp_path / "mark"
    for text in (f"x + open('{mark}', 'w')", "x + print(1)", "x + exit()"):
        with pytest.raises(InputError):
            parse_formula(text)
    assert not mark.exists()
    assert not capsys.readouterr().out


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.text() | st.lists(st.sampled_from(TOKENS)).map("".join) | WELL_FORMED)
@example("hypot(x, 1e200)")
def test_any_text_gives_a_gradient_or_a_message(text):
    try:
        parse_formula(text)
    except InputError as error:
        assert "formula" in str(error)
    else:
        assert objective(text).stages
