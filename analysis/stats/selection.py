"""Turns a caller's ``function=``, ``optimizer=`` and ``setting=`` into rows of the summary."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from ..record import FunctionInfo, OptimizerInfo, Record
from .labels import featured, rows_of

Settings = int | Sequence[int] | None


def plain_name(name: str) -> str:
    """Names ignore case and separators."""
    return re.sub(r"[-_ ]", "", name.lower())


def _find(kind: str, name: str, names: Collection[str]) -> str:
    if name in names:
        return name
    alike = [known for known in names if plain_name(known) == plain_name(name)]
    if len(alike) != 1:
        raise ValueError(f"the study has no {kind} {name!r}; it has {', '.join(names)}")
    return alike[0]


def pick_function(record: Record, function: str | None) -> FunctionInfo:
    """The named function, or the study's only one."""
    if function is not None:
        return record.functions[_find("function", function, record.functions)]
    if len(record.functions) > 1:
        names = ", ".join(record.functions)
        raise ValueError(f"the study has several functions; pass function= with one of {names}")
    return next(iter(record.functions.values()))


def pick_optimizers(record: Record, optimizer: str | None) -> list[OptimizerInfo]:
    """The named optimizer, or all of them."""
    if optimizer is None:
        return list(record.optimizers.values())
    return [record.optimizers[_find("optimizer", optimizer, record.optimizers)]]


def pick_rows(
    record: Record, function: FunctionInfo, optimizer: str | None, setting: Settings, limit: int
) -> pd.DataFrame:
    """The settings asked for, or else at most ``limit`` featured ones, in summary order."""
    optimizers = pick_optimizers(record, optimizer)
    if setting is None:
        return featured(record, function.name, limit, optimizer and optimizers[0].name)
    swept = [candidate for candidate in optimizers if candidate.swept] or optimizers
    if len(swept) > 1:
        raise ValueError("settings are numbered within an optimizer, so pass optimizer= as well")
    rows = rows_of(record, function.name, swept[0].name)
    numbers = np.unique(setting)
    if numbers.dtype.kind not in "iu" or numbers[0] < 0 or numbers[-1] >= len(rows):
        raise ValueError(
            f"{swept[0].name} has no setting {setting!r}; "
            f"its settings are numbered 0 to {len(rows) - 1}"
        )
    return rows.iloc[numbers]
