"""A tuning's tables and sentences."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..columns import columns_with
from ..record import Record
from ..stats.copies import independent_runs
from ..stats.standings import label_of
from ..stats.tuned import (
    APART,
    FACTOR_SLACK,
    RATE_SLACK,
    STILL,
    TUNED,
    Tuned,
    deciding,
    interval_of,
    is_rate,
    rank_by,
)
from .tables import (
    HEADINGS,
    Table,
    counted,
    format_cell,
    format_number,
    listed,
    without_fluke_costs,
)
from .verdicts import FEW_STARTS, verdict

_NAMED = 5
_COLUMNS = (
    *("success_rate", "diverged_rate", "median_steps"),
    *("median_tail_gap", "p90_tail_gap", "median_distance"),
)
_BY_VALUE = ("diverged_rate", "median_tail_value", "p90_tail_value")
_WORDS = {"p90_tail_gap": "p90 tail gap", "p90_tail_value": "p90 tail value", "ert": "ERT"}


def column_words(column: str) -> str:
    return _WORDS.get(column, column.replace("_", " "))


def _digits(column: str) -> int:
    """Values, unlike gaps, tend to share their first digits."""
    return 7 if column.endswith("_value") else 3


def figure_text(row: Any, column: str) -> str:
    return format_cell(row[column], is_rate(column), _digits(column)) or "none"


def _interval(row: Any, column: str) -> str:
    ends = [
        format_cell(row[end], is_rate(column), _digits(column)) or "inf"
        for end in interval_of(column)
    ]
    return "" if pd.isna(row[column]) else " to ".join(ends)


def tuned_table(tuned: Tuned, record: Record) -> Table:
    """Each winner above its default. The figures that decide have their intervals."""
    winners, defaults, apart = tuned.of_kind(TUNED), tuned.defaults, tuned.of_kind(APART)
    rows = []
    for winner in winners.to_dict("records"):
        rows.append(winner | {"kind": TUNED if tuned.overall is None else "shared"})
        rows += apart[apart["optimizer"] == winner["optimizer"]].to_dict("records")
        rows.append(defaults.loc[winner["optimizer"]].to_dict())
    rows += tuned.of_kind(STILL).to_dict("records")
    if tuned.by not in columns_with(of_successes=True):
        rows = without_fluke_costs(pd.DataFrame(rows)).to_dict("records")
    columns: dict[str, Any] = {
        "Rank": [format_number(row["rank"]) for row in rows],
        "Setting": [f"{row['optimizer']} {row['kind']}".strip() for row in rows],
    }
    info = record.functions[tuned.function]
    spread = np.all(independent_runs(info, winners) > 1)
    solved = deciding(winners.iloc[0], None)[0] == "success_rate"
    usual = [name for name in _COLUMNS if name != ("p90_tail_gap" if solved else "median_steps")]
    usual = usual if info.minimum is not None else list(_BY_VALUE)
    if info.validated:
        usual = [*(name for name in usual if name != "p90_tail_value"), "median_validation_loss"]
    rates = []
    for name in dict.fromkeys([*usual, *tuned.columns]):
        heading = HEADINGS.get(name, "Gap")
        columns[heading] = np.array([row[name] for row in rows], float)
        rates += [heading] * is_rate(name)
        if spread and (name in tuned.columns or (name == "median_tail_gap" and not solved)):
            columns[f"{heading} 95%"] = [_interval(row, name) for row in rows]
    order = " and then ".join(map(column_words, tuned.columns))
    medians = "tail values" if info.minimum is None else "steps, tail gap and distance"
    note = (
        f"Ranked by {order}. All figures are from starts that the search never saw; {medians} "
        "are medians, and a 95% column is the interval of the one before it. "
        "Default: the searched parameters left at their defaults."
    )
    starts = counted(info.start_count, "fresh start") if info.origins is None else info.starts_text
    title = f"{tuned.function}: tuned, on {starts} of {record.steps:,} steps"
    return Table(title, pd.DataFrame(columns), note, tuple(rates))


def ranked_ranges(tuned: Tuned) -> pd.DataFrame:
    """The searched parameters of the recommended optimizers, best first."""
    return tuned.recommended[["optimizer"]].merge(tuned.ranges, on="optimizer")


def _span(low: float, high: float) -> str:
    return f"{low:.6g}" if low == high else f"{low:.6g} to {high:.6g}"


def ranges_table(tuned: Tuned) -> Table:
    rows = [
        (
            row.optimizer,
            row.parameter,
            f"{row.best:.10g}",
            _span(row.good_low, row.good_high),
            _span(row.low, row.high) + " (widened)" * row.widened,
        )
        for row in ranked_ranges(tuned).itertuples()
    ]
    note = (
        "About as well: with the other parameters at their best, a deciding rate is at most "
        f"{RATE_SLACK * 100:.0f} points worse and any other deciding figure {FACTOR_SLACK - 1:.0%} "
        f"worse, on {tuned.profiles['runs'].iloc[0]:,} further starts."
    )
    if tuned.columns[0].endswith("_value"):
        note = (
            "About as well: with the other parameters at their best, the deciding value rises by "
            "at most 5% of the way to its median over the range searched, on "
            f"{tuned.profiles['runs'].iloc[0]:,} further starts."
        )
    headings = ["Optimizer", "Parameter", "Best", "About as well", "Searched"]
    title = "Best values" if tuned.overall is None else "Shared values"
    return Table(title, pd.DataFrame(rows, columns=headings), note)


def tuned_verdict(tuned: Tuned, record: Record) -> list[str]:
    """The findings, chief first. A block of code is an item of its own."""
    if tuned.overall is not None:  # the rest is said once, of all the functions
        return [*verdict(record, tuned.function), *_ties(tuned, record)]
    if tuned.recommended.empty:
        return [
            f"Every setting diverged on {tuned.function} ({sum(tuned.tried.values()):,} were "
            "tried), so nothing is recommended. Try a range of smaller step sizes, or --clip.",
            searched_sentence(tuned, record),
        ]
    usual = verdict(record, tuned.function)
    top = tuned.recommended.iloc[0]
    if tuned.by:
        usual = [
            f"By {column_words(tuned.by)}, the best is {label_of(record, top)}: "
            f"{figure_text(top, tuned.by)} (95% interval {_interval(top, tuned.by)}).",
            f"By the usual ranking of the same winners: {usual[0]}",
            *usual[1:],
        ]
    return [
        *usual,
        *_gain(tuned, top),
        searched_sentence(tuned, record),
        *_defaults_ahead(tuned),
        *_ties(tuned, record),
        *_diverged(tuned),
        *edge_sentences(tuned),
        *torch_paragraphs(tuned, list(tuned.recommended["optimizer"])),
    ]


def _gain(tuned: Tuned, top: Any) -> list[str]:
    default, still = tuned.defaults.loc[top["optimizer"]], tuned.of_kind(STILL).iloc[0]
    changes = [
        f"{column_words(name)} from {figure_text(default, name)} to {figure_text(top, name)}"
        for name in tuned.columns
    ]
    first = tuned.columns[0]
    sentence = (
        f"With {tuned.budget:,} gradient evaluations for each optimizer, tuning takes "
        f"{top['optimizer']}'s {' and '.join(changes)}; not moving gives "
        f"{figure_text(still, first)}."
    )
    own, by_still = rank_by(pd.DataFrame([top, still]), tuned.by)
    return [
        sentence + " No setting that was tried does better than not moving." * int(by_still <= own)
    ]


def searched_sentence(tuned: Tuned, record: Record) -> str:
    """What was searched and what was held, since a comparison is only as fair as those."""
    alike: dict[str, list[str]] = {}
    for name, optimizer in record.optimizers.items():
        searched = tuned.ranges.loc[tuned.ranges["optimizer"] == name, "parameter"].tolist()
        held = [
            f"{parameter}={value:.6g}"
            for parameter, value in optimizer.fixed.items()
            if parameter not in (*searched, "noise")
        ]
        text = f"searched {', '.join(searched) or 'nothing'}"
        alike.setdefault(f"{text} and held {', '.join(held) or 'nothing'}", []).append(name)
    return " ".join(f"For {', '.join(names)}, tuning {text}." for text, names in alike.items())


def _defaults_ahead(tuned: Tuned) -> list[str]:
    winners = tuned.recommended
    defaults = tuned.defaults.loc[winners["optimizer"]]
    own, untuned = np.split(rank_by(pd.concat([winners, defaults]), tuned.by), 2)
    if not len(ahead := defaults.index[untuned <= own]):
        return []
    sentence = (
        f"For {listed(list(ahead))}, the default ranks at least as high on the fresh starts, so "
        "keep it."
    )
    if untuned.min() < own.min():
        sentence += f" The default {defaults.index[untuned.argmin()]} ranks above every winner."
    return [sentence]


def _ties(tuned: Tuned, record: Record) -> list[str]:
    if len(tuned.recommended) < 2 or record.functions[tuned.function].distinct_starts < FEW_STARTS:
        return []
    if not tuned.ties:
        return ["No two optimizers are tied on the fresh starts."]
    partners: dict[str, list[str]] = {}
    for first, second in tuned.ties:
        partners.setdefault(first, []).append(second)
    groups = [f"{first} with {', '.join(others)}" for first, others in partners.items()]
    return [f"Statistically tied: {'; '.join(groups)}."]


def _diverged(tuned: Tuned) -> list[str]:
    fit = set(tuned.recommended["optimizer"])
    lost = [name for name in tuned.tried if name not in fit]
    return [f"Every setting of {', '.join(lost)} diverged, so none is recommended."] if lost else []


def edge_sentences(tuned: Tuned) -> list[str]:
    """Only where the parameter matters: one that does not may come to rest anywhere."""
    places = [
        f"{row.optimizer} {row.parameter}={row.best:.6g} ({row.edge})"
        for row in ranked_ranges(tuned).itertuples()
        if row.edge and (row.good_low > row.low or row.good_high < row.high)
    ]
    if not places:
        return []
    more = f" and {len(places) - _NAMED} more" if len(places) > _NAMED else ""
    return [
        f"At an edge of the range searched, so a wider one may do better: "
        f"{', '.join(places[:_NAMED])}{more}."
    ]


def torch_paragraphs(tuned: Tuned, best_first: Sequence[str]) -> list[str]:
    """The best optimizer that has an equivalent; the report has them all."""
    leader = best_first[0]
    for name in filter(tuned.torch.get, best_first):
        lines = tuned.torch[name]
        lacking = "" if name == leader else f"{leader} has no equivalent in torch.optim. "
        library = "optax" if "import optax" in lines else "PyTorch"
        return [f"{lacking}The tuned {name} in {library}:", "\n".join(lines)]
    return []


def effort_table(tuned: Tuned) -> Table:
    rows = [
        (name, tuned.tried[name], tuned.spent[name], "\n".join(tuned.torch_lines.get(name, ())))
        for name in tuned.of_kind(TUNED)["optimizer"]
    ]
    headings = ["Optimizer", "Settings tried", "Gradient evaluations", "In its library"]
    note = "A run is charged for all its steps, even if it diverges early."
    return Table(
        "Search effort, and lines for PyTorch or optax", pd.DataFrame(rows, columns=headings), note
    )
