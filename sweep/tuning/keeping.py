"""A tuning's folder. Its findings are data, so that its report can be drawn again."""

import dataclasses
import json
from collections.abc import Sequence

import pandas as pd

from .. import analysis
from ..analysis import Tuned
from ..options.declarations import Options
from ..results.contents import Contents
from ..results.publishing import draw_into
from ..store import storage
from ..store.folder import Folder
from ..store.format import FINDINGS, decode, encode

_FACTS = "data/tuning.json"
_FRAMES = ("rows", "profiles", "ranges")


def stacked(findings: Sequence[Tuned], frame: str) -> pd.DataFrame:
    """One of the tables of every function."""
    frames = [getattr(tuned, frame).assign(function=tuned.function) for tuned in findings]
    whole = pd.concat(frames, ignore_index=True)
    return whole[["function", *whole.columns.drop("function")]]


def keep_tuning(
    folder: Folder, findings: Sequence[Tuned], studies: Sequence[Contents], toml: str | None
) -> None:
    with folder.publishing() as drafts:
        for number, tuned in enumerate(findings):
            for name in _FRAMES:
                storage.write_frame(getattr(tuned, name), drafts / f"data/{name}-{number}.parquet")
        facts = [encode(FINDINGS, tuned) for tuned in findings]
        (drafts / _FACTS).write_text(json.dumps(facts), encoding="utf-8")
        analysis.write_table(stacked(findings, "rows"), drafts / "summary.csv")
        analysis.write_table(stacked(findings, "ranges"), drafts / "ranges.csv")
        analysis.write_table(stacked(findings, "profiles"), drafts / "sensitivity.csv")
        if toml:
            (drafts / "best.toml").write_text(toml, encoding="utf-8")
    folder.note(finished=True, studies=[item.path.name for item in studies if item.path])


def read_findings(folder: Folder) -> list[Tuned]:
    def frames(number: int) -> dict[str, pd.DataFrame]:
        return {n: storage.read_frame(folder, f"data/{n}-{number}.parquet") for n in _FRAMES}

    facts = json.load(storage.read_file(folder, _FACTS))
    return [Tuned(**decode(FINDINGS, own), **frames(number)) for number, own in enumerate(facts)]


def draw_tuning(
    folder: Folder, findings: Sequence[Tuned], studies: Sequence[Contents], options: Options
) -> None:
    pairs = [(t, contents.record()) for t, contents in zip(findings, studies, strict=True)]
    with folder.publishing() as drafts:
        for tuned, record in pairs:
            stem, table = analysis.safe_stem(tuned.function), analysis.tuned_table(tuned, record)
            for suffix in options.tables:
                analysis.write_table(table, drafts / "tables" / f"{stem}.{suffix}")
        if not options.no_plots:
            sections, title = analysis.tuning_report(pairs)
            plain = dataclasses.replace(options, tables=())
            draw_into(drafts, [], plain, sections, options.name or title)
