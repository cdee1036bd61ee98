"""What ``sweep.tune`` returns."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from .. import analysis
from ..analysis import Record, Tuned
from ..kernels import InputError, canonical, suggestion
from ..result import Result
from ..results.contents import Contents
from ..store.tunings import stacked

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Tuning:
    """Each optimizer's best setting on each function. Every figure is from fresh starts."""

    def __init__(
        self,
        findings: Sequence[Tuned],
        studies: Sequence[Contents],
        toml: str | None,
        path: Path | None = None,
    ) -> None:
        self._findings, self._studies = findings, studies
        self.toml = toml  # the text of best.toml; None if nothing is recommended
        self.path = path

    @property
    def findings(self) -> list[tuple[Tuned, Record]]:
        """For each function, as the functions of ``sweep.analysis`` take them."""
        if not self._findings:
            raise InputError("a dry run tunes nothing. Call it again without dry_run.")
        pairs = zip(self._findings, self._studies, strict=True)
        return [(tuned, contents.record(with_paths=False)) for tuned, contents in pairs]

    def _stacked(self, frame: str) -> pd.DataFrame:
        return stacked([tuned for tuned, _ in self.findings], frame)

    @property
    def is_shared(self) -> bool:
        return any(tuned.overall is not None for tuned in self._findings)

    @property
    def shared(self) -> pd.DataFrame:
        """Each optimizer's one setting, its mean score, and what sharing costs it. Best first."""
        if (overall := self.findings[0][0].overall) is None:
            raise InputError("each function was tuned apart. Tune with shared=True.")
        return overall.copy()

    @property
    def best(self) -> pd.DataFrame:
        """The winners that are fit to recommend, best first within a function."""
        return self._stacked("recommended").drop(columns="kind")

    @property
    def summary(self) -> pd.DataFrame:
        """The winners, the defaults and not moving, told apart by ``kind``."""
        return self._stacked("rows")

    @property
    def ranges(self) -> pd.DataFrame:
        """Each searched parameter: its range, its best value, and those that do about as well."""
        return self._stacked("ranges")

    @property
    def sensitivity(self) -> pd.DataFrame:
        """Summary columns as one parameter of a winner moves."""
        return self._stacked("profiles")

    @property
    def luck(self) -> pd.DataFrame:
        """The winners again, from slightly moved starts."""
        frames = [analysis.luck_rows(record, tuned.function) for tuned, record in self.findings]
        return pd.concat(frames, ignore_index=True)

    @property
    def command(self) -> str:
        return self.findings[0][0].command

    def _position(self, function: str | None) -> int:
        names = [canonical(tuned.function) for tuned, _ in self.findings]
        if function is None and len(names) > 1:
            raise InputError(f"choose one with function=: {', '.join(names)}.")
        if function is not None and canonical(function) not in names:
            raise InputError(f"{function!r} was not tuned.{suggestion(function, names)}")
        return 0 if function is None else names.index(canonical(function))

    def result(self, function: str | None = None) -> Result:
        """The winners' runs from the fresh starts, as ``sweep.run`` would give them."""
        return Result(self._studies[self._position(function)])

    def torch(self, function: str | None = None) -> dict[str, list[str]]:
        """Lines of PyTorch for each recommended optimizer that has them, best first."""
        if self.is_shared and function is None:
            lines = self._findings[0].torch
            fit = self.shared.query("diverged_rate < 1")["optimizer"]
            return {name: lines[name] for name in fit if lines[name]}
        return self._findings[self._position(function)].torch_lines

    def verdict(self) -> str:
        if self.is_shared:
            return "\n".join(analysis.shared_verdict(self.findings))
        return "\n\n".join("\n".join(analysis.tuned_verdict(*pair)) for pair in self.findings)

    def sections(self) -> list["analysis.Section"]:
        """A report section for each function, after one for any shared settings."""
        own = [analysis.tuned_section(*pair) for pair in self.findings]
        return [*analysis.shared_sections(self.findings), *own]

    def curves(self, function: str | None = None, **choices: Any) -> pd.DataFrame:
        """The winners' convergence curves, as ``Result.curves`` gives them."""
        return self.result(function).curves(**choices)

    def plot_curves(self, function: str | None = None, **choices: Any) -> "Figure":
        return self.result(function).plot_curves(**choices)

    def plot_sensitivity(self, function: str | None = None, **place: Any) -> "Figure":
        """A panel for each searched parameter; give ``ax=`` or ``width=``."""
        return analysis.plot_sensitivity(*self.findings[self._position(function)], **place)

    def plot_gains(self, function: str | None = None, **place: Any) -> "Figure":
        """Each winner beside its default and not moving; give ``ax=`` or ``width=``."""
        return analysis.plot_gains(*self.findings[self._position(function)], **place)

    def plot_sharing(self, **place: Any) -> "Figure":
        """Scores on each function, shared and tuned apart; give ``ax=`` or ``width=``."""
        return analysis.plot_sharing(self.findings, **place)

    def report(self, path: str | os.PathLike[str] = "report.html") -> Path:
        """Write the whole tuning as one offline page."""
        sections, title = analysis.tuning_report(self.findings)
        return analysis.write_report([], path, lead=sections, title=title)[-1]

    def __repr__(self) -> str:
        names = ", ".join(tuned.function for tuned in self._findings) or "nothing (a dry run)"
        return f"<Tuning on {names[:80]}{f' in {self.path}' if self.path else ''}>"

    def _repr_html_(self) -> str | None:
        return analysis.tuning_html(self.findings) if self._findings else None
