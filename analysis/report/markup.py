"""Templates, and tables in the form that they need. Every value is escaped unless marked safe."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd

from ..text.tables import Table, formatted, numeric_columns
from ..text.verdicts import COMMAND_PREFIX

FOLDER = Path(__file__).parent


class Cell(NamedTuple):
    text: str
    value: str  # a number as JavaScript reads it; empty for text and for no value
    rate: bool
    bold: bool


def cells_of(table: Table) -> list[list[Cell]]:
    numeric = numeric_columns(table.frame)
    rates = [heading in table.rates for heading in table.frame.columns]
    texts, values = formatted(table).to_numpy().tolist(), table.frame.to_numpy(object).tolist()
    bold = np.zeros(table.frame.shape, bool) if table.bold is None else table.bold
    return [
        [
            Cell(text, _true_value(value) if number else "", rate and number, heavy)
            for text, value, heavy, number, rate in zip(*row, numeric, rates, strict=False)
        ]
        for row in zip(texts, values, bold.tolist(), strict=True)
    ]


def _true_value(value: Any) -> str:
    return "" if pd.isna(value) else repr(float(value)).replace("inf", "Infinity")


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        cells_of=cells_of,
        numeric_columns=numeric_columns,
        command_prefix=COMMAND_PREFIX,
        asset=lambda name: (FOLDER / name).read_text(encoding="utf-8"),
    )
    return environment


def fill(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)
