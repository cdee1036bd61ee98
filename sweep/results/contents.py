"""What a result holds, whether just computed or opened from a folder. Each part is read on use."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ..analysis import Contours, CurveRunner, Record
from ..execution.paths import wants_paths
from ..kernels import InputError
from ..options.declarations import Options, Words
from ..store import storage
from ..store.folder import Folder, read_manifest
from ..store.format import PLAN, decode, upgraded
from ..store.parts import ParquetParts, Parts
from ..study.commands import command_line, quoted, varied
from ..study.plan import Plan
from .records import conditions, function_info, optimizer_info, run_reader
from .terms import function_terms, study_terms

Paths = tuple[pd.DataFrame, dict[str, Contours]]


@dataclass
class Contents:
    plan: Plan
    run_columns: tuple[str, ...]  # a stored result has those of the release that wrote it
    name: Callable[[], str]
    words: Callable[[], Words]
    versions: Callable[[], Mapping[str, str]]
    parts: Parts | None  # None where the runs were not kept
    read_summary: Callable[[], pd.DataFrame] | None  # None while unfinished
    read_paths: Callable[[], Paths] | None = None
    path: Path | None = None
    options: Options | None = None  # in the process that ran it: they may hold Python functions
    fingerprint: str | None = None  # of a stored result
    read_luck: Callable[[], pd.DataFrame] | None = None
    definitions: Mapping[str, str] = field(default_factory=dict)  # digests of the functions' code
    read_curves: Callable[[], pd.DataFrame] | None = None
    rerun_curves: CurveRunner | None = None  # in the process that ran it

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        if self.read_summary is None:
            raise InputError(
                f"this result is unfinished, so it has no summary yet. To finish it, run: "
                f"{self.command()}" + (f" --out {quoted(str(self.path))}" if self.path else "")
            )
        return self.read_summary()

    @functools.cached_property
    def paths(self) -> Paths:
        if self.read_paths is None:
            raise InputError("this result holds no paths. Use result.trace(row) or sweep.trace.")
        return self.read_paths()

    def command(self, function: str | None = None, changes: Mapping[str, str] | None = None) -> str:
        study = self.plan.study
        words = varied(study, self.words(), function, changes)
        return command_line(words, "trace" if study.traced else "")

    def terms(self, function: str | None) -> dict[str, str]:
        study = self.plan.study
        if function is None:
            return study_terms(study)
        (found,) = (item for item in study.functions if item.name == function)
        return function_terms(found, self.definitions.get(function))

    def record(self, with_paths: bool | None = None) -> Record:
        """By default, with paths where the study's shape calls for them."""
        study = self.plan.study
        if with_paths is None:
            with_paths = self.read_paths is not None and wants_paths(study)
        paths, contours = self.paths if with_paths else (None, {})
        return Record(
            name=self.name(),
            functions={item.name: function_info(item) for item in study.functions},
            optimizers={item.name: optimizer_info(item) for item in study.optimizers},
            steps=study.steps,
            conditions=conditions(study),
            summary=self.summary,
            read_runs=None if self.parts is None else run_reader(self.plan, self.parts),
            command=self.command,
            versions=self.versions(),
            paths=paths,
            contours=contours,
            read_luck=self.read_luck,
            read_terms=self.terms,
            read_curves=self.read_curves,
            rerun_curves=self.rerun_curves,
            named=self._named(),
            reopen=self._reopen(),
        )

    def _named(self) -> bool:
        """A default name ends in the first digits of the fingerprint."""
        if self.options:
            return bool(self.options.name)
        return not self.name().endswith(f"-{(self.fingerprint or '')[:6]}")

    def _reopen(self) -> Callable[[], Record] | None:
        """Runs that were not kept can be drawn only where they can be computed again."""
        if self.path is None or not (self.plan.study.keeps_runs or self.parts is None):
            return None
        return functools.partial(_reopened, self.path.absolute(), self.fingerprint)


def _reopened(path: Path, fingerprint: str | None) -> Record:
    contents = open_contents(path)
    if contents.fingerprint != fingerprint:
        raise InputError(f"{path} now holds another study.")
    return contents.record()


def open_contents(path: Path) -> Contents:
    folder = Folder(path, manifest := read_manifest(path))
    if "plan" not in manifest:
        raise InputError(f"{path} holds a {manifest['kind']}. Open one of its studies instead.")
    try:
        manifest = upgraded(manifest)
        plan, run_columns = decode(PLAN, manifest["plan"]), decode([str], manifest["run_columns"])
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InputError(f"{path}: study.json is damaged.") from None
    names = [function.name for function in plan.study.functions]
    return Contents(
        plan,
        run_columns,
        lambda: manifest["name"],
        lambda: manifest["options"],
        lambda: manifest["versions"],
        ParquetParts(plan, folder.part_files("runs")) if plan.study.keeps_runs else None,
        (lambda: storage.read_frame(folder, "summary")) if manifest["finished"] else None,
        (lambda: storage.read_paths(folder, names))
        if storage.table_reader(folder, "paths")
        else None,
        path,
        fingerprint=manifest["fingerprint"],
        read_luck=storage.table_reader(folder, "luck"),
        read_curves=storage.table_reader(folder, "curves"),
        definitions=manifest.get("definitions", {}),
    )
