"""One offline HTML file for any number of studies."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..atomic import replacing
from ..figures.choice import choose_pictures
from ..figures.leaderboard import leaderboard_picture
from ..figures.picture import FORMATS, Picture
from ..figures.suite import profile_pictures
from ..record import Record
from ..stats.comparison import board_of
from ..stats.labels import safe_stem
from ..stats.pooling import Problem, problems_of
from ..text.luck import luck_table
from ..text.tables import counted, listed
from .drawing import render_all
from .hover import HoverData
from .images import embed
from .markup import fill
from .overview import leaderboard_section
from .sections import Section, function_section

# Bytes of the page. With the tables of 24 functions by 18 optimizers they stay under 20 MB.
PICTURE_BUDGET = 17_000_000
HOVER_BUDGET = 8_000_000  # part of the above


def write_report(
    records: Record | Sequence[Record],
    path: str | os.PathLike[str],
    *,
    figure_dir: str | os.PathLike[str] | None = None,
    formats: Sequence[str] = ("png",),
    lead: Sequence[Section] = (),
    title: str | None = None,
    jobs: int = 1,
) -> list[Path]:
    """Write the report, and each figure into ``figure_dir``. Returns every file, the report last.

    The sections of ``lead`` come first. Up to ``jobs`` processes draw a stored batch.
    """
    records = [records] if isinstance(records, Record) else list(records)
    formats = [formats] if isinstance(formats, str) else list(dict.fromkeys(formats))
    if unknown := [name for name in formats if name not in FORMATS]:
        raise ValueError(f"unknown figure format {unknown[0]!r}; choose from {', '.join(FORMATS)}")
    sections = [*lead, *_sections(records)]
    pictures = [picture for section in sections for picture in section.pictures]
    shown = [picture for picture in pictures if picture.in_report]
    pictures = shown if figure_dir is None else pictures
    formats = formats * (figure_dir is not None)

    written, pngs, hoverable = [], [], []
    hover = HoverData(len(shown), HOVER_BUDGET)
    drawn = render_all(pictures, [*dict.fromkeys(["png", *formats])], jobs)
    for picture, stem, rendered in zip(pictures, _stems(pictures), drawn, strict=True):
        if picture.in_report:
            pngs.append(rendered.files["png"])
            hover.add(rendered.hover)
            hoverable.append(bool(rendered.hover))
        for suffix in formats:
            file = Path(figure_dir or ".", f"{stem}.{suffix}")
            written.append(_write(file, rendered.files[suffix]))

    hover_json = hover.to_json()
    images = embed(pngs, PICTURE_BUDGET - len(hover_json))
    commands = [section.command for section in lead if section.command]
    page = fill(
        "page.html",
        title=title or _title(records),
        facts=_facts(records),
        commands=commands or [record.command() for record in records if len(records) == 1],
        sections=sections,
        anchors={section.title: f"section-{at}" for at, section in enumerate(sections, 1)},
        images=enumerate(zip(images, hoverable, strict=True)),
        next=next,
        hover=hover_json,
        records=records,
    )
    return [*written, _write(Path(path), page.encode(errors="replace"))]


def _write(path: Path, data: bytes) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(data)
    return path


def _sections(records: Sequence[Record]) -> list[Section]:
    pictures = {id(record): choose_pictures(record) for record in records}
    if len(records) > 1:
        for record in records:
            prefix = safe_stem(record.name)
            pictures[id(record)] = [
                replace(picture, stem=f"{prefix}-{picture.stem}")
                for picture in pictures[id(record)]
            ]
    problems = problems_of(records)
    sections = []
    for problem in problems:
        title = problem.title if len(problems) > 1 else "Verdict"
        own = [
            replace(picture, title=picture.title + _source_note(problem, source))
            for source in problem.sources
            for picture in pictures[id(source)]
            if picture.function == problem.function
        ]
        section = function_section(title, problem.record, problem.function, own)
        sections.append(section if len(problem.sources) == 1 else _pooled(section, problem))
    if len(problems) > 1:
        board = board_of(problems)
        drawn = [leaderboard_picture(problems, board)] * (board["function"].nunique() > 1)
        drawn += profile_pictures(problems)
        whole = (picture for own in pictures.values() for picture in own if not picture.function)
        for picture in whole:  # a list of functions is run for the sake of this figure
            if picture.kind in ("scaling", "step-sizes"):
                leading = sum(each.kind == "scaling" for each in drawn)
                drawn.insert(leading if picture.kind == "scaling" else len(drawn), picture)
        sections.insert(0, leaderboard_section(problems, board, drawn))
    return sections


def _source_note(problem: Problem, source: Record) -> str:
    """What tells one result's figures and tables from those of the others that are pooled."""
    if len(problem.sources) == 1:
        return ""
    namesakes = sum([*each.optimizers] == [*source.optimizers] for each in problem.sources)
    return f": {listed([*source.optimizers])}" + f" ({source.name})" * (namesakes > 1)


def _pooled(section: Section, problem: Problem) -> Section:
    """The section, saying what it pools, with each result's own luck check."""
    luck = [
        replace(table, title=table.title + _source_note(problem, source))
        for source in problem.sources
        if (table := luck_table(source, problem.function)) is not None
    ]
    said = (
        f"{len(problem.sources)} results ran this problem from the same starts, so their settings "
        "are ranked together. Each keeps its own figures."
    )
    return replace(section, paragraphs=[*section.paragraphs, said], folded=[*section.folded, *luck])


def _stems(pictures: Sequence[Picture]) -> list[str]:
    """Safe and distinct file stems: merged studies and lead sections may repeat one."""
    stems: list[str] = []
    for picture in pictures:
        plain = re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,200}", picture.stem)
        base = stem = picture.stem if plain else safe_stem(picture.stem)
        copy = 1
        while stem in stems:
            copy += 1
            stem = f"{base}-{copy}"
        stems.append(stem)
    return stems


def _title(records: Sequence[Record]) -> str:
    names = list(dict.fromkeys(name for record in records for name in record.functions))
    subject = f"{len(names)} functions" if len(names) > 3 else ", ".join(names)
    if len(records) == 1 and records[0].named:
        return f"{records[0].name}: optimizers on {subject}"
    return f"Optimizers on {subject}" if names else "Report"


def _facts(records: Sequence[Record]) -> list[str]:
    if not records:
        return []
    optimizers = {name for record in records for name in record.optimizers}
    steps = sorted({record.steps for record in records})
    alone = len(records) == 1
    return [
        *([] if alone else [f"{len(records)} studies"]),
        counted(len(optimizers), "optimizer"),
        counted(sum(int(record.summary["runs"].sum()) for record in records), "run"),
        ("" if len(steps) == 1 else f"{steps[0]:,} to ") + counted(steps[-1], "step"),
        *(records[0].conditions if alone else ()),
    ]
