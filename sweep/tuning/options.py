"""The options that ``tune`` adds to those of ``run``, and its reading of an axis as a range."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels import InputError, suggestion
from ..options import values
from ..options.axes import Axis
from ..options.columns import STATISTICS, VALIDATION, VALUES
from ..options.declarations import (
    DECLARED,
    Options,
    Words,
    blaming,
    declarations,
    flag,
    flattened,
    key_of,
    option,
    read_declared,
)
from ..options.parsing import read_options
from ..options.studyfile import read_study_file

_COLUMNS = ("rank", *(name for name in STATISTICS if name != "runs"), *VALUES[:2], *VALIDATION)


def _column(value: Any) -> str | None:
    name = key_of(values.text(value))
    if name not in _COLUMNS:
        hint = suggestion(name, _COLUMNS)
        raise InputError(f"{values.shown(value)} is not one of {', '.join(_COLUMNS)}.{hint}")
    return None if name == "rank" else name


@dataclass(frozen=True)
class SearchOptions:
    budget: int | None = option(
        None,
        values.whole(1, 10**18),
        "N",
        "Gradient evaluations for each optimizer on each function. Default in 2-D: 6e8; with data, "
        "about a minute's worth.",
    )
    by: str | None = option(
        None, _column, "COLUMN", "A summary column to optimise. Default: the summary's ranking."
    )
    shared: bool = option(
        False,
        values.switch,
        None,
        "Find one setting of each optimizer for all the functions, and what that costs.",
    )

    def words(self) -> Words:
        return {name: value is True or [str(value)] for name, value in vars(self).items() if value}


SEARCH_DECLARED = declarations(SearchOptions)


def read_tune_options(
    file: str | os.PathLike[str] | None, given: Mapping[str, Any]
) -> tuple[Options, SearchOptions]:
    flat = flattened(given)
    search = SearchOptions(**read_declared(SEARCH_DECLARED, flat))
    rest = {key: _with_range(key, flat[key]) for key in flat if key not in SEARCH_DECLARED}
    if file is None:
        return read_options(rest), search
    layer, *more = read_study_file(values.path(file), rest)
    if more:
        raise InputError(f"{file} holds {len(more) + 1} studies, and tune takes one. Split it.")
    with layer.blamed():
        return read_options(layer.given), search


def _with_range(key: str, value: Any) -> Any:
    """``LO:HI`` with any ends. ``run`` refuses that, since it must know how many values to take."""
    if key in DECLARED or not isinstance(value, str) or value.count(":") != 1:
        return value
    with blaming(flag(key)):
        ends = [values.number(end) for end in value.split(":")]
    return Axis(np.unique(ends), ":".join(map(values.number_text, ends)))
