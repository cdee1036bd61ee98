"""A tuning as sections of a report, and in a notebook."""

import dataclasses
from collections.abc import Sequence

from ..record import Record
from ..stats.tuned import Tuned
from ..text.luck import luck_table
from ..text.tuning import effort_table, ranges_table, tuned_table, tuned_verdict
from .markup import fill
from .sections import Section, function_section

Findings = Sequence[tuple[Tuned, Record]]


def _text_section(tuned: Tuned, record: Record) -> Section:
    tables = [tuned_table(tuned, record), ranges_table(tuned)] if len(tuned.recommended) else []
    return Section(f"Tuning on {tuned.function}", tuned_verdict(tuned, record), tables)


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

    sections = []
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
    return fill("notebook.html", sections=[_text_section(*pair) for pair in findings])
