import csv

import numpy as np
import pandas as pd
import pytest

from sweep.analysis import Table, replacing, write_table


def written(table, path):
    return write_table(table, path).read_text(encoding="utf-8").splitlines()


def test_csv_keeps_every_bit(tmp_path):
    frame = pd.DataFrame({"x": [0.1 + 0.2, -1e-300, np.inf, -np.inf, np.nan], "n": range(-2, 3)})
    lines = written(frame, tmp_path / "t.csv")
    assert lines[1:] == ["0.30000000000000004,-2", "-1e-300,-1", "inf,0", "-inf,1", ",2"]


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_csv_text_cannot_be_a_formula(tmp_path, dtype):
    names = ["=1+1", "-x^2", "+a", "@b", "\t=c", 'a,"=b"\n=c', "η"]
    frame = pd.DataFrame({"=name": pd.Series([*names, None], dtype=dtype), "x": -1.5})
    with write_table(frame, tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        texts, numbers = zip(*csv.reader(file), strict=True)
    assert texts == ("'=name", *(f"'{name}" for name in names[:5]), *names[5:], "")
    assert set(numbers) == {"x", "-1.5"}


def test_csv_numbers_among_text_stay_numbers(tmp_path):
    lines = written(pd.DataFrame({"mixed": [-2.5, "-a"]}), tmp_path / "t.csv")
    assert [*csv.reader(lines)] == [["mixed"], ["-2.5"], ["'-a"]]


def test_markdown_is_escaped(tmp_path):
    frame = pd.DataFrame({"a|b": ["<script>$x_1$\n[l](u)"], "ert": [np.inf], "beta": [0.9999]})
    assert written(frame, tmp_path / "t.md") == [
        r"| a\|b | ert | beta |",
        "| :--- | ---: | ---: |",
        r"| \<script\>\$x\_1\$ \[l\](u) | inf | 0.9999 |",
    ]


def test_latex_is_escaped_and_its_numbers_are_typeset(tmp_path):
    frame = pd.DataFrame(
        {"a_b": [r"[\input{x}$%&#", "<x^2|~"], "gap": [np.inf, -1.5e-12], "rate": [0.9996, np.nan]}
    )
    lines = written(Table("", frame, rates=("rate",)), tmp_path / "t.TEX")
    assert lines[0] == r"\begin{tabular}{lrr}"
    assert [line for line in lines[1:-1] if line != r"\hline"] == [
        r"a\_b & gap & rate \\",
        r"{[}\textbackslash{}input\{x\}\$\%\&\# & $\infty$ & $>99.9\%$ \\",
        r"\textless{}x\textasciicircum{}2\textbar{}\textasciitilde{} & $-1.5\times10^{-12}$ &  \\",
    ]


def test_an_unknown_suffix_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match=r"\.csv, \.md, \.tex"):
        write_table(pd.DataFrame({"x": [1]}), tmp_path / "new" / "t.xlsx")
    assert not [*tmp_path.iterdir()]


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("old")
    with pytest.raises(OSError, match="disk full"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError("disk full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
