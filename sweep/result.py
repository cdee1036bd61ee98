"""What ``sweep.run`` and ``sweep.load`` return."""

import dataclasses
import functools
import os
import warnings
from collections.abc import Callable, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import analysis
from .execution.frames import frame
from .kernels import InputError, canonical, suggestion
from .options import values
from .options.axes import read_axis
from .results.contents import Contents
from .results.curves import rerun_stored_curves
from .results.retracing import prepare_retrace, row_at, trained_arrays
from .results.running import run_study
from .store.resources import check_memory
from .study.plan import Chunk

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _plot(name: str, with_paths: bool = False) -> Callable[..., "Figure"]:
    def plot(self: "Result", function: str | None = None, **choices: Any) -> "Figure":
        return getattr(analysis, name)(
            self._contents.record(with_paths), **self._spelled(function, choices)
        )

    plot.__name__ = name
    plot.__doc__ = (
        "Return a Figure. Choose with function=, optimizer=, setting=; give ax= or width=."
    )
    return plot


class Result:
    """A study's runs and summary, and the figures and tests made from them."""

    def __init__(
        self, contents: Contents, function: Any = None, optimizer: Any = None, columns: Any = None
    ) -> None:
        self._contents, self._study = contents, contents.plan.study
        self._functions = self._named("function", function)
        self._optimizers = self._named("optimizer", optimizer)
        self._columns = self._named("column", columns)

    def _named(self, kind: str, chosen: Any) -> list[str]:
        known: Sequence[str] = self._contents.run_columns
        if kind != "column":
            known = [item.name for item in getattr(self._study, f"{kind}s")]
        spellings = {canonical(name): name for name in known} | {name: name for name in known}
        names = []
        items = known if chosen is None else values.listed(chosen)
        if not (len(items) and all(isinstance(item, str) and item in known for item in items)):
            items = values.several(values.text)(items)  # a whole name may hold commas
        for name in items:
            if kind == "function" and name not in known and (members := self._family(name)):
                names += members
                continue
            if not (found := spellings.get(name) or spellings.get(canonical(name))):
                raise InputError(f"this result has no {kind} {name!r}.{suggestion(name, known)}")
            names.append(found)
        return list(dict.fromkeys(names))

    def _family(self, name: str) -> list[str]:
        """``quadratic`` stands for ``quadratic condition=10`` and the rest of its list."""
        listed = (item for item in self._study.functions if item.family)
        return [item.name for item in listed if canonical(item.family or "") == canonical(name)]

    def _one_function(self, function: Any) -> str:
        name, *more = self._named("function", function)
        if more:
            raise InputError(f"choose one with function=: {', '.join([name, *more])}.")
        return name

    def _spelled(self, function: str | None, choices: dict[str, Any]) -> dict[str, Any]:
        """The keywords of an analysis, with names as the study spells them."""
        if function is not None or len(self._functions) == 1:
            choices["function"] = self._one_function(function or self._functions)
        if choices.get("optimizer") is not None:
            choices["optimizer"] = self._named("optimizer", choices["optimizer"])[0]
        return choices

    @property
    def finished(self) -> bool:
        return self._contents.read_summary is not None

    @property
    def path(self) -> Path | None:
        """The result's folder, if it is stored."""
        return self._contents.path

    @property
    def command(self) -> str:
        return self._contents.command()

    @property
    def record(self) -> "analysis.Record":
        """The whole study, as the functions of ``sweep.analysis`` take it."""
        return self._contents.record()

    def select(self, function: Any = None, optimizer: Any = None, columns: Any = None) -> "Result":
        """The same result with ``runs``, ``summary`` and ``best`` narrowed. Nothing is read."""
        now = (self._functions, self._optimizers, self._columns)
        pairs = zip((function, optimizer, columns), now, strict=True)
        return Result(self._contents, *(old if new is None else new for new, old in pairs))

    def _chunks(self) -> list[Chunk]:
        plan = self._contents.plan
        pairs = {plan.pair_named(f, o) for f in self._functions for o in self._optimizers}
        return [chunk for chunk in plan if chunk.pair in pairs]

    @functools.cached_property
    def runs(self) -> pd.DataFrame:
        """One row a run, by function, optimizer, setting and start."""
        parts, chunks = self._contents.parts, self._chunks()
        if parts is None or not self._study.keeps_runs:
            raise InputError("this study kept only its summary. Run it without summary_only.")
        if not self.finished:
            chunks = [chunk for chunk in chunks if chunk in parts]
            message = f"unfinished result: {sum(map(len, chunks)):,} of {self._study.runs:,} runs"
            warnings.warn(message, stacklevel=3)
        if not chunks:
            return pd.DataFrame(columns=self._columns)
        columns, first, total = {}, 0, sum(map(len, chunks))
        way_out = "Take less with select(function=, optimizer=, columns=)"
        check_memory("this table", 8 * total * len(self._columns), way_out)
        for chunk, piece in zip(chunks, parts.read(chunks, self._columns), strict=True):
            for name, column in piece.items():
                if name not in columns:
                    columns[name] = np.empty(total, column.dtype)
                columns[name][first : first + len(chunk)] = column
            first += len(chunk)
        return frame(self._study, columns)

    def _narrowed(self, table: pd.DataFrame) -> pd.DataFrame:
        for column, chosen in (("function", self._functions), ("optimizer", self._optimizers)):
            if len(chosen) < len(getattr(self._study, f"{column}s")):
                table = table[table[column].isin(chosen)].reset_index(drop=True)
        return table.copy(deep=False)

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """One row for each function, optimizer and setting."""
        return self._narrowed(self._contents.summary)

    @property
    def best(self) -> pd.DataFrame:
        """The top row of each function and optimizer, if any is fit to recommend."""
        return self._narrowed(analysis.recommended(self._contents.record(False)))

    def verdict(self) -> str:
        record = self._contents.record(False)
        return "\n\n".join("\n".join(analysis.verdict(record, name)) for name in self._functions)

    def success_at(self, tolerances: Any = None) -> pd.DataFrame:
        """Each setting's success rate at other tolerances, given as an axis, with no rerun."""
        tolerances = None if tolerances is None else read_axis(tolerances).values.tolist()
        return self._narrowed(analysis.success_at(self._contents.record(False), tolerances))

    def leaderboard(self) -> pd.DataFrame:
        """Each optimizer's best setting and place on each function."""
        return self._narrowed(analysis.leaderboard(self._contents.record(False)))

    def paired_tests(self) -> pd.DataFrame:
        """Whether optimizers' best settings differ, start for start."""
        return self._by_function(analysis.paired_tests)

    def basins(self, **choices: Any) -> pd.DataFrame:
        """Basin fractions with intervals, basin entropy and the uncertainty exponent."""
        return self._by_function(functools.partial(analysis.basin_table, **choices))

    def curves(
        self, function: str | None = None, plugin: Any = None, **choices: Any
    ) -> pd.DataFrame:
        """Quantiles of the gap by step, for each optimizer's best setting.

        ``optimizer=`` and ``setting=`` choose others, and ``sample=`` the number of runs. A loaded
        result runs those again, so it needs its ``plugin=``.
        """
        choices = self._spelled(function, choices)
        return self._narrowed(analysis.curves(self._rerunnable(plugin), **choices))

    def _rerunnable(self, plugin: Any) -> "analysis.Record":
        record = self._contents.record(False)
        stored = functools.partial(rerun_stored_curves, self._contents, plugin)
        return dataclasses.replace(record, rerun_curves=record.rerun_curves or stored)

    def _by_function(self, table: Callable[[Any, str], pd.DataFrame]) -> pd.DataFrame:
        record = self._contents.record(False)
        return pd.concat([table(record, name) for name in self._functions], ignore_index=True)

    def trace(self, row: Any, plugin: Any = None, opt: Any = None) -> pd.DataFrame:
        """The path of one run: a row of ``runs``, or its position there.

        ``plugin`` and ``opt`` name again the code that a stored result may not run by itself.
        """
        if isinstance(row, Integral):
            row = row_at(self._contents, self._chunks(), int(row))
        given = {"plugin": plugin, "opt": opt}
        return run_study(prepare_retrace(self._contents, row, given)).paths[0]

    def arrays(self, row: Any, plugin: Any = None, opt: Any = None) -> dict[str, Any]:
        """The arrays that one run ended with, by name. It takes what ``trace`` does."""
        if isinstance(row, Integral):
            row = row_at(self._contents, self._chunks(), int(row))
        row = row._asdict() if hasattr(row, "_asdict") else row
        row = row.iloc[0] if isinstance(row, pd.DataFrame) and len(row) == 1 else row
        return trained_arrays(self._contents, row, {"plugin": plugin, "opt": opt})

    plot_basins = _plot("plot_basins")
    plot_distances = _plot("plot_distances")
    plot_sweep = _plot("plot_sweep")
    plot_heatmap = _plot("plot_heatmap")
    plot_ranking = _plot("plot_ranking")
    plot_runtimes = _plot("plot_runtimes")
    plot_basin_fractions = _plot("plot_basin_fractions")
    plot_paths = _plot("plot_paths", with_paths=True)

    plot_step_sizes = _plot("plot_step_sizes")

    def plot_curves(
        self, function: str | None = None, plugin: Any = None, **choices: Any
    ) -> "Figure":
        """The ``curves`` with their bands, ``against="step"`` or ``"evaluations"``."""
        return analysis.plot_curves(self._rerunnable(plugin), **self._spelled(function, choices))

    def plot_profile(self, **choices: Any) -> "Figure":
        """A performance profile over the functions; give ``ax=`` or ``width=``."""
        return analysis.plot_profile(self._contents.record(False), **choices)

    def plot_scaling(self, function: str | None = None, **choices: Any) -> "Figure":
        """The outcome ``against=`` a listed constant, dimension or batch size of a function."""
        return analysis.plot_scaling(self._contents.record(False), function=function, **choices)

    def plot_leaderboard(self, **choices: Any) -> "Figure":
        """Every optimizer's place on every function; give ``ax=`` or ``width=``."""
        return analysis.plot_leaderboard(self._contents.record(False), **choices)

    def animate(self, path: str | os.PathLike[str], function: str | None = None) -> None:
        """Write the paths as a GIF."""
        analysis.animate_paths(
            self._contents.record(True), path, function and self._one_function(function)
        )

    def report(self, path: str | os.PathLike[str] = "report.html") -> Path:
        """Write the whole study as one offline page."""
        return analysis.write_report(self.record, path)[-1]

    def __repr__(self) -> str:
        names, state = ", ".join(self._functions), "" if self.finished else "UNFINISHED "
        place = f" in {self.path}" if self.path else ""
        return f"<{state}Result: {self._study.runs:,} runs on {names[:80]}{place}>"

    def _repr_html_(self) -> str | None:
        return analysis.summary_html(self._contents.record(False)) if self.finished else None
