"""The ``reproduce`` command."""

from typing import TYPE_CHECKING, Any

from ..options.declarations import DECLARED
from ..reproduction.options import OPTIONS, read_reproduction
from ..results.preparation import RESULTS
from . import printing
from .commands import group
from .flags import typed_options, with_flags

if TYPE_CHECKING:
    from ..analysis import Section


def _show(section: "Section") -> None:
    printing.paragraphs([f"== {section.title} =="])
    for table in section.tables:
        printing.table(table)
    printing.paragraphs(section.paragraphs)


@group.command()
@with_flags({name: DECLARED[name] for name in OPTIONS})
def reproduce(**known: Any) -> None:
    """Rerun the DMAdam reference experiment, test its claims, and tune Bukin."""
    given = {"out": RESULTS / "reproduce"} | typed_options(DECLARED, known)[0]
    options = read_reproduction(given)
    from ..reproduction import report

    printing.saved(report.reproduce(show=_show, **given).path, options)
