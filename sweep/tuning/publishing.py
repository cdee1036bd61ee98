"""A tuning's tables, figures and report, written into its folder."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from .. import analysis
from ..analysis import Tuned
from ..options.declarations import Options
from ..results.contents import Contents
from ..results.publishing import draw_into
from ..store.folder import Folder, claim, read_manifest
from ..store.tunings import read_findings


def redraw_tuning(path: Path, studies: Sequence[Contents], options: Options) -> None:
    with claim(path, {"fingerprint": read_manifest(path)["fingerprint"]}) as folder:
        draw_tuning(folder, read_findings(folder), studies, options)


def draw_tuning(
    folder: Folder, findings: Sequence[Tuned], studies: Sequence[Contents], options: Options
) -> None:
    pairs = [(t, contents.record()) for t, contents in zip(findings, studies, strict=True)]
    with folder.publishing() as drafts:
        for tuned, record in pairs:
            stem, table = analysis.safe_stem(tuned.function), analysis.tuned_table(tuned, record)
            for suffix in options.tables:
                analysis.write_table(table, drafts / "tables" / f"{stem}.{suffix}")
        shared = analysis.shared_tables(pairs) if findings[0].overall is not None else []
        # No function's stem holds two hyphens in a row.
        for stem, table in zip(("shared--overall", "shared--functions"), shared, strict=False):
            for suffix in options.tables:
                analysis.write_table(table, drafts / "tables" / f"{stem}.{suffix}")
        if not options.no_plots:
            sections, title = analysis.tuning_report(pairs)
            plain = dataclasses.replace(options, tables=())
            draw_into(drafts, [], plain, sections, options.name or title)
