"""The runs and summary tables, put together from the study's keys and the computed columns."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..analysis import rank_settings
from ..kernels import STATUSES, Columns
from ..options.columns import CAVEATS, KEYS
from ..study.plan import Chunk, Plan
from ..study.study import Study


def categories(study: Study) -> dict[str, Sequence[str]]:
    """The columns that hold names, which are codes into these until they become a frame."""
    return {
        "function": [function.name for function in study.functions],
        "optimizer": [optimizer.name for optimizer in study.optimizers],
        "status": STATUSES,
    }


@functools.lru_cache(maxsize=64)
def _dtype(names: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(names)


def frame(study: Study, columns: Mapping[str, Any]) -> pd.DataFrame:
    names = categories(study)
    data = {
        name: pd.Categorical.from_codes(values, dtype=_dtype(tuple(names[name])), validate=False)
        if name in names
        else values
        for name, values in columns.items()
    }
    return pd.DataFrame(data, copy=False)


def _setting_keys(plan: Plan, number: int, settings: range) -> dict[str, Any]:
    pair, study = plan.pairs[number], plan.study
    return {
        "function": np.int16(pair.function),
        "optimizer": np.int16(pair.optimizer),
        "setting": np.arange(settings.start, settings.stop),
        **dict.fromkeys(study.parameters, np.nan),
        **study.optimizers[pair.optimizer].values(settings),
    }


def run_columns(plan: Plan, chunk: Chunk, outcomes: Columns, names: Iterable[str]) -> Columns:
    """Columns of the runs table for one chunk. A constant one is a view of one number."""
    names, function = list(names), plan.study.functions[plan.pairs[chunk.pair].function]
    by_setting = _setting_keys(plan, chunk.pair, chunk.settings)
    by_start = function.starts.labels(chunk.starts)
    if function.variables and any(name.startswith("start_") for name in names):
        points = function.starts.take(chunk.starts).T
        by_start |= {f"start_{n}": row for n, row in zip(function.variables, points, strict=True)}
    ends = zip(function.variables, outcomes["end"], strict=True)
    by_run = outcomes | {f"end_{name}": row for name, row in ends}

    def column(name: str) -> Any:
        if name in by_run:
            return by_run[name]
        if name in by_start:
            return np.tile(by_start[name], len(chunk.settings))
        values = by_setting.get(name, np.nan)
        if np.size(values) > 1:
            return values.repeat(len(chunk.starts))
        return np.broadcast_to(values, len(chunk))

    return {name: column(name) for name in names}


class SummaryBuilder:
    """Takes the settings' statistics in order."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._done = plan, 0
        self._statistics: Columns = {}
        sure = all(f.target.holds == "everywhere" for f in plan.study.functions)
        self._unwanted = CAVEATS if sure else ()

    def add(self, statistics: Columns) -> None:
        rows = slice(self._done, self._done + len(statistics["runs"]))
        for name, values in statistics.items():
            if name in self._unwanted:
                continue
            if name not in self._statistics:
                empty = np.nan if values.dtype.kind == "f" else 0
                self._statistics[name] = np.full(self._plan.study.settings, empty, values.dtype)
            self._statistics[name][rows] = values
        self._done = rows.stop

    def summary(self) -> pd.DataFrame:
        study = self._plan.study
        keys = {name: np.empty(study.settings, np.int16) for name in KEYS[:2]}
        keys["setting"] = np.empty(study.settings, np.int64)
        columns = keys | {name: np.empty(study.settings) for name in study.parameters}
        first = 0
        for number, pair in enumerate(self._plan.pairs):
            for name, values in _setting_keys(self._plan, number, range(pair.settings)).items():
                columns[name][first : first + pair.settings] = values
            first += pair.settings
        columns |= self._statistics | {"rank": self._ranks()}
        return frame(study, columns)

    def _ranks(self) -> Any:
        functions = self._plan.study.functions
        each = self._done // len(functions)
        ranks = []
        for number, function in enumerate(functions):
            rows = slice(number * each, (number + 1) * each)
            own = {name: values[rows] for name, values in self._statistics.items()}
            ranks.append(rank_settings(own) if function.target.ranked else np.full(each, np.nan))
        return np.concatenate(ranks)
