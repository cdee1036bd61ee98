"""Tables as CSV, Markdown and LaTeX. A user's names stay text in each."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..atomic import replacing
from .tables import Table, formatted, numeric_columns

SUFFIXES = (".csv", ".md", ".tex")
# A bare frame may hold hyperparameters, which three digits would not tell apart.
FRAME_DIGITS = 6
_FORMULA_START = r"^([\t\r]|\s*[=+\-@])"
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row these would be read as arguments of the row break before them.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
)


def write_table(table: pd.DataFrame | Table, path: str | os.PathLike[str]) -> Path:
    """Write a table in the format that the suffix names. Only CSV keeps every digit."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"cannot write a table as {path.name!r}; end it in {', '.join(SUFFIXES)}")
    digits = 3
    if not isinstance(table, Table):
        table, digits = Table("", table), FRAME_DIGITS
    with replacing(path) as draft:
        if suffix == ".csv":
            _write_csv(table.frame, draft)
        else:
            cells = formatted(table, digits)
            rows = [[str(heading) for heading in cells.columns], *cells.to_numpy().tolist()]
            rows = [[" ".join(cell.split()) for cell in row] for row in rows]
            layout = _markdown if suffix == ".md" else _latex
            lines = layout(rows, numeric_columns(table.frame))
            draft.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def _write_csv(frame: pd.DataFrame, path: Path) -> None:
    headings = _inert(pa.array([str(heading) for heading in frame.columns], pa.string()))
    columns = [_csv_column(column) for _, column in frame.items()]
    with path.open("wb") as file:
        pyarrow.csv.write_csv(pa.table(columns, names=headings.to_pylist()), file)


def _csv_column(column: pd.Series) -> Any:
    if column.dtype == object:
        column = column.infer_objects()
    if column.dtype.kind in "iufb":
        return pa.array(column, from_pandas=True)
    # Text repeats, so each distinct value is looked at once.
    codes, values = pd.factorize(column)
    texts = pa.array([str(value) for value in values], pa.string())
    is_text = pa.array([isinstance(value, str) for value in values], pa.bool_())
    return pc.if_else(is_text, _inert(texts), texts).take(pa.array(codes, mask=codes < 0))


def _inert(texts: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return pc.replace_substring_regex(texts, _FORMULA_START, r"'\1", max_replacements=1)


def _markdown(rows: list[list[str]], numeric: list[bool]) -> list[str]:
    escaped = [[re.sub(r"[\\`*_\[\]<>|$&~^]", r"\\\g<0>", cell) for cell in row] for row in rows]
    escaped.insert(1, ["---:" if right else ":---" for right in numeric])
    return [f"| {' | '.join(row)} |" for row in escaped]


def _latex(rows: list[list[str]], numeric: list[bool]) -> list[str]:
    heading = [cell.translate(_LATEX) for cell in rows[0]]
    body = [
        [
            _latex_number(cell) if number else cell.translate(_LATEX)
            for cell, number in zip(row, numeric, strict=True)
        ]
        for row in rows[1:]
    ]
    lines = [" & ".join(row) + r" \\" for row in (heading, *body)]
    alignment = "".join("r" if right else "l" for right in numeric)
    begin, end = rf"\begin{{tabular}}{{{alignment}}}", r"\end{tabular}"
    return [begin, r"\hline", lines[0], r"\hline", *lines[1:], r"\hline", end]


def _latex_number(text: str) -> str:
    text = re.sub(r"e(-?\d+)", r"\\times10^{\1}", text.replace("inf", r"\infty"))
    return "$" + text.replace("%", r"\%").replace(",", "{,}") + "$" if text else ""
