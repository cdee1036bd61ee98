"""A tuning as sections of a report, and in a notebook."""

import dataclasses
from collections.abc import Sequence

from ..record import Record
from ..stats.tuned import Tuned
from ..text.luck import luck_table
from ..text.shared import shared_tables, shared_verdict
from ..text.tuning import effort_table, ranges_table, tuned_table, tuned_verdict
from .markup import fill
from .sections import Section, function_section

Findings = Sequence[tuple[Tuned, Record]]


def _text_section(tuned: Tuned, record: Record) -> Section:
    tables = [tuned_table(tuned, record), ranges_table(tuned)] if len(tuned.recommended) else []
    subject = "Tuning" if tuned.overall is None else "The shared settings"
    return Section(f"{subject} on {tuned.function}", tuned_verdict(tuned, record), tables)


def _shared_text(findings: Findings) -> list[Section]:
    if findings[0][0].overall is None:
        return []
    return [Section("One setting for all", shared_verdict(findings), shared_tables(findings))]


def shared_sections(findings: Findings) -> list[Section]:
    """The section that leads a tuning with shared settings. Any other has none."""
    from ..figures.shared import sharing_picture

    pictures = [sharing_picture(findings)]
    return [dataclasses.replace(each, pictures=pictures) for each in _shared_text(findings)]


def tuned_section(tuned: Tuned, record: Record) -> Section:
    from ..figures.tuning import tuning_pictures  # a notebook's summary needs no matplotlib

    folded = [effort_table(tuned), luck_table(record, tuned.function)]
    return dataclasses.replace(
        _text_section(tuned, record),
        pictures=tuning_pictures(tuned, record),
        folded=[table for table in folded if table is not None],
    )


def tuning_report(findings: Findings) -> tuple[list[Section], str]:
    """The sections and the title of a whole report: with each function, its winners' runs."""
    from ..figures.choice import choose_pictures

    sections = shared_sections(findings)
    for tuned, record in findings:
        sections.append(tuned_section(tuned, record))
        if len(tuned.recommended):
            title = f"The winners' runs on {tuned.function}"
            pictures = choose_pictures(record, named=len(findings) > 1)
            curves = [picture for picture in pictures if picture.kind == "curves"]
            sections[-1] = dataclasses.replace(
                sections[-1], pictures=[*curves, *sections[-1].pictures]
            )
            pictures = [picture for picture in pictures if picture.kind != "curves"]
            runs = function_section(title, record, tuned.function, pictures)
            folded = [table for table in runs.folded if table.title != "Luck check"]
            said = ["This command repeats them:", record.command()]
            sections.append(dataclasses.replace(runs, paragraphs=said, folded=folded))
    tuned, record = findings[0]
    versions = [f"{name} {version}" for name, version in record.versions.items()]
    facts = " \N{MIDDLE DOT} ".join([*record.conditions, *versions])
    sections.append(Section("Reproduce", [tuned.command, facts], command=tuned.command))
    on = tuned.function if len(findings) == 1 else f"{len(findings)} functions"
    return sections, f"Optimizers tuned on {on}"


def tuning_html(findings: Findings) -> str:
    """An HTML fragment for ``_repr_html_``."""
    sections = _shared_text(findings) or [_text_section(*pair) for pair in findings]
    return fill("notebook.html", sections=sections)
