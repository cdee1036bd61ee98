"""Figures, tables and reports, written into a folder that is ours."""

import os
from collections.abc import Sequence
from pathlib import Path

from .. import analysis
from ..analysis import Record
from ..execution.threads import core_count
from ..options.declarations import Options
from ..store.folder import MERGED, claim
from .contents import Contents

REPORT = "report.html"
TUNING = "tuning"  # the kind of a tuning's folder


def draw_into(
    drafts: Path,
    records: Sequence[Record],
    options: Options,
    lead: Sequence["analysis.Section"] = (),
    title: str | None = None,
) -> None:
    """What the options ask for: ranked tables, and unless they are off, figures and report."""
    for problem in analysis.problems_of(records) if options.tables else ():
        table = analysis.ranked_table(problem.record, problem.function, wide=True)
        names = [source.name for source in problem.sources if len(records) > 1]
        stem = analysis.safe_stem("-".join([*names, problem.function]))
        for suffix in options.tables:
            analysis.write_table(table, drafts / "tables" / f"{stem}.{suffix}")
    ranked = sum(info.ranked for record in records for info in record.functions.values())
    if options.tables and ranked > 1:
        table = analysis.leaderboard_table(records)
        # A function that is called "leaderboard" keeps its own file.
        taken = (drafts / "tables" / f"leaderboard.{options.tables[0]}").exists()
        for suffix in options.tables:
            analysis.write_table(table, drafts / "tables" / f"leaderboard{'_' * taken}.{suffix}")
    if not options.no_plots:
        analysis.write_report(
            records,
            drafts / REPORT,
            figure_dir=drafts / "figures",
            formats=options.figures,
            lead=lead,
            title=title,
            jobs=options.jobs or core_count(),
        )


def publish(contents: Contents, options: Options, animate: bool = False) -> None:
    """Draw a stored study into its own folder."""
    study = contents.plan.study
    if contents.path is None or (options.no_plots and not (options.tables or study.traced)):
        return
    record = contents.record()
    identity = {"fingerprint": contents.fingerprint}  # another study may have taken the folder
    with claim(contents.path, identity) as folder, folder.publishing() as drafts:
        draw_into(drafts, [record], options)
        if study.traced:
            analysis.write_table(contents.paths[0], drafts / "paths.csv")
        for name in record.functions if animate else ():
            file = drafts / "figures" / f"{analysis.safe_stem(name)}-paths.gif"
            analysis.animate_paths(record, file, name)


def publish_merged(studies: Sequence[Contents], out: Path, options: Options) -> None:
    records = [contents.record() for contents in studies]
    with claim(out, MERGED, options.overwrite) as folder:
        with folder.publishing() as drafts:
            draw_into(drafts, records, options)
        sources = [os.path.relpath(item.path, out) for item in studies if item.path]
        folder.note(finished=True, studies=sources)
