"""A tuning's findings as files. They are data, so that its report can be drawn again."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..analysis import Tuned, write_table
from .folder import Folder
from .format import FINDINGS, decode, encode
from .storage import read_file, read_frame, table_reader, write_frame

_FACTS = "data/tuning.json"
_TABLES = {"rows": "summary.csv", "profiles": "sensitivity.csv", "ranges": "ranges.csv"}


def stacked(findings: Sequence[Tuned], table: str) -> pd.DataFrame:
    """One of the tables of every function."""
    frames = [getattr(tuned, table).assign(function=tuned.function) for tuned in findings]
    whole = pd.concat(frames, ignore_index=True)
    return whole[["function", *whole.columns.drop("function")]]


def write_findings(drafts: Path, findings: Sequence[Tuned], toml: str | None) -> None:
    for name, file in _TABLES.items():
        for number, tuned in enumerate(findings):
            write_frame(drafts, f"{name}-{number}", getattr(tuned, name))
        write_table(stacked(findings, name), drafts / file)
    if (overall := findings[0].overall) is not None:
        write_frame(drafts, "shared", overall)
        write_table(overall, drafts / "shared.csv")
    (drafts / _FACTS).write_text(json.dumps(encode([FINDINGS], findings)), encoding="utf-8")
    if toml:
        (drafts / "best.toml").write_text(toml, encoding="utf-8")


def read_findings(folder: Folder) -> list[Tuned]:
    facts = decode([FINDINGS], json.load(read_file(folder, _FACTS)))
    overall = read() if (read := table_reader(folder, "shared")) else None
    return [
        Tuned(**own, overall=overall, **{n: read_frame(folder, f"{n}-{number}") for n in _TABLES})
        for number, own in enumerate(facts)
    ]
