"""What a result shows in a notebook: the verdict and the ranked table, with no script."""

from ..record import Record
from ..stats.comparison import board_of
from ..stats.pooling import problems_of
from ..text.tables import ranked_table
from ..text.verdicts import verdict
from .markup import fill
from .overview import leaderboard_section
from .sections import Section

DETAILED_FUNCTIONS = 3  # more than this would fill the notebook, so they get a leaderboard


def summary_html(record: Record) -> str:
    """An HTML fragment for ``_repr_html_``."""
    if len(record.functions) > DETAILED_FUNCTIONS:
        problems = problems_of(record)
        return fill("notebook.html", sections=[leaderboard_section(problems, board_of(problems))])
    sections = [
        Section(name, verdict(record, name), [ranked_table(record, name)])
        for name in record.functions
    ]
    return fill("notebook.html", sections=sections)
