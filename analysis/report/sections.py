"""What a report says, section by section. Nothing here is HTML yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ..record import Record
from ..stats.basins import basin_table
from ..stats.comparison import paired_tests, success_of
from ..stats.standings import labels_of, leaders
from ..text.luck import luck_table
from ..text.tables import Table, format_number, ranked_table
from ..text.verdicts import verdict

if TYPE_CHECKING:  # a notebook's summary must not import matplotlib
    from ..figures.picture import Picture


@dataclass(frozen=True)
class Section:
    """A titled part of a report. A paragraph that is a command is set as one."""

    title: str
    paragraphs: Sequence[str] = ()
    tables: Sequence[Table] = ()
    pictures: Sequence["Picture"] = ()
    folded: Sequence[Table] = ()  # closed until the reader opens them
    command: str = ""  # one that makes the whole report again, to show under its title


def function_section(
    title: str, record: Record, function: str, pictures: Sequence["Picture"]
) -> Section:
    extras = (_tolerances(record, function), _pairs(record, function), _basins(record, function))
    return Section(
        title,
        verdict(record, function),
        [ranked_table(record, function, wide=True)],
        pictures,
        [table for table in (*extras, luck_table(record, function)) if table is not None],
    )


def _tolerances(record: Record, function: str) -> Table | None:
    best = leaders(record, function)
    if best.empty or record.functions[function].minimum is None:
        return None
    long = success_of(record, function, best.sort_index())
    rates = long["success_rate"].to_numpy().reshape(len(best), -1)
    headings = tuple(f"Within {format_number(tol)}" for tol in long["tol"][: rates.shape[1]])
    frame = pd.DataFrame(rates, best.index.sort_values(), headings).loc[best.index]
    frame.insert(0, "Setting", labels_of(record, best))
    note = f"Each optimizer's best setting, judged by {record.functions[function].success}."
    return Table("Success at other tolerances", frame, note, headings)


def _pairs(record: Record, function: str) -> Table | None:
    tests = paired_tests(record, function)
    if tests.empty or record.functions[function].start_count == 1:
        return None
    headings = {
        "first": "Setting",
        "second": "Against",
        "outcome": "Outcome",
        "criterion": "Criterion",
        "wins": "Wins",
        "losses": "Losses",
        "p_value": "p (Holm)",
    }
    note = (
        "Each optimizer's best setting against the others, start for start. A tie means p of "
        "0.05 or more; a p of 1e-300 is that or less."
    )
    return Table("Paired tests", tests[list(headings)].rename(columns=headings), note)


def _basins(record: Record, function: str) -> Table | None:
    info = record.functions[function]
    if record.read_runs is None or info.minimum is None or info.start_count == 1:
        return None
    shares = {
        "global_fraction": "Best found" if info.best_found else "Optimum",
        "global_low": "95% low",
        "global_high": "95% high",
        "local_fraction": "Local minimum",
        "elsewhere_fraction": "No minimum",
        "diverged_fraction": "Diverged",
    }
    headings = {"label": "Setting", "basins": "Basins"} | shares
    headings |= {
        "entropy": "Entropy",
        "boundary_entropy": "Boundary entropy",
        "uncertainty_exponent": "Uncertainty exponent",
    }
    bests = basin_table(record, function, limit=len(record.optimizers))
    frame = bests[list(headings)].rename(columns=headings)
    note = (
        "Where the runs of each optimizer's best setting end, whether or not they succeed. Entropy "
        "grows as basins mix; the exponent is 1 for a smooth boundary and 0 for noise."
    )
    return Table("Basins", frame.dropna(axis=1, how="all"), note, tuple(shares.values()))
