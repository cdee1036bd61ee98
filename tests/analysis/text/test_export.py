import csv
import shutil
import subprocess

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


def test_a_large_latex_table_is_cut_into_parts_that_hold_every_cell_once(tmp_path):
    frame = pd.DataFrame(np.arange(70 * 12).reshape(70, 12) + 0.5).add_prefix("column ")
    frame.insert(0, "Setting", [f"row{n}" for n in range(70)])
    lines = written(frame, tmp_path / "t.tex")
    rows = [line[:-3].split(" & ") for line in lines if line.startswith("row")]
    cells = sorted((float(cell.strip("$")), row[0]) for row in rows for cell in row[1:])
    assert cells == [(n + 0.5, f"row{n // 12}") for n in range(70 * 12)]
    assert sum(line.startswith(r"\begin{tabular}") for line in lines) == 4


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_tables_fit_an_article(tmp_path):
    rng = np.random.default_rng(0)
    names = [
        "sgd lr=0.1",
        "η_ω MW%",
        "x^2+" * 40,
        "w" * 70,
        "adam lr=0.0316228 beta1=0.999 eps=1e-08",
    ]
    for number in range(12):
        shape = rng.integers(1, 70), rng.integers(1, 25)
        frame = pd.DataFrame(rng.normal(size=shape) * 10.0 ** rng.integers(-30, 9, shape))
        frame = frame.add_prefix(rng.choice(["a", "torch-adamw"]))
        frame.insert(0, "Name", rng.choice(names[: 1 + number % 5], shape[0]))
        table = Table("", frame, bold=rng.random(frame.shape) < 0.3)
        write_table(table, tmp_path / f"{number}.tex")
    body = "".join(rf"\noindent\input{{{number}}}\par" for number in range(12))
    page = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "page.tex").write_text(page)
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "page.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Overfull" not in log
