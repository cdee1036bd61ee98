"""A tuning's folder. Its findings are data, so that its report can be drawn again."""

import dataclasses
from collections.abc import Sequence

from .. import analysis
from ..analysis import Tuned
from ..options.declarations import Options
from ..results.contents import Contents
from ..results.publishing import draw_into
from ..store.folder import Folder
from ..store.tunings import write_findings


def keep_tuning(
    folder: Folder, findings: Sequence[Tuned], studies: Sequence[Contents], toml: str | None
) -> None:
    with folder.publishing() as drafts:
        write_findings(drafts, findings, toml)
    folder.note(finished=True, studies=[item.path.name for item in studies if item.path])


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
