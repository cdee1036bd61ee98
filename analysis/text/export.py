"""Tables as CSV, Markdown and LaTeX. A user's names stay text in each."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..atomic import replacing
from .latex import latex_lines
from .tables import Table, formatted, numeric_columns

SUFFIXES = (".csv", ".md", ".tex")
# A bare frame may hold hyperparameters, which three digits would not tell apart.
FRAME_DIGITS = 6
_FORMULA_START = r"^([\t\r]|\s*[=+\-@])"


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
            layout = _markdown if suffix == ".md" else latex_lines
            bold = np.zeros(cells.shape, bool) if table.bold is None else table.bold
            bold = np.pad(bold, ((1, 0), (0, 0)))  # for the headings
            lines = layout(rows, numeric_columns(table.frame)[: cells.shape[1]], bold.tolist())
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


def _markdown(rows: list[list[str]], numeric: list[bool], bold: list[list[bool]]) -> list[str]:
    escaped = [[re.sub(r"[\\`*_\[\]<>|$&~^]", r"\\\g<0>", cell) for cell in row] for row in rows]
    for row, column in np.argwhere(bold):
        escaped[row][column] = f"**{escaped[row][column]}**"
    escaped.insert(1, ["---:" if right else ":---" for right in numeric])
    return [f"| {' | '.join(row)} |" for row in escaped]
