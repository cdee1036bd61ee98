"""The tables and sentences of a tuning that shares one setting among functions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..record import Record
from ..stats.labels import setting_label
from ..stats.tuned import APART, TUNED, Tuned
from .tables import Table, counted, format_number, listed
from .tuning import column_words, edge_sentences, figure_text, searched_sentence, torch_paragraphs

Findings = Sequence[tuple[Tuned, Record]]
SCORE_NOTE = (
    "On each function, a score is the share of the way from not moving (0) to the best winner of "
    "tuning on that function alone (1), in the figure that decides there; gaps count in powers of "
    "ten."
)


def _score(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2f}"


def _interval(row: Any, column: str) -> str:
    return f"{_score(row[f'{column}_low'])} to {_score(row[f'{column}_high'])}"


def _overall(findings: Findings) -> list[dict[Any, Any]]:
    overall = findings[0][0].overall
    assert overall is not None
    return overall.to_dict("records")


def _has_spread(findings: Findings) -> bool:
    return all(record.functions[tuned.function].distinct_starts > 1 for tuned, record in findings)


def _row(tuned: Tuned, kind: str, optimizer: str) -> Any:
    return tuned.of_kind(kind).set_index("optimizer").loc[optimizer]


def shared_tables(findings: Findings) -> list[Table]:
    """Each optimizer over all the functions, then on each."""
    rows, optimizers = _overall(findings), findings[0][1].optimizers
    columns = {
        "Rank": [row["rank"] for row in rows],
        "Shared setting": [setting_label(optimizers[row["optimizer"]], row) for row in rows],
        "Score": [_score(row["score"]) for row in rows],
        "Score 95%": [_interval(row, "score") for row in rows],
        "Apart": [_score(row["apart_score"]) for row in rows],
        "Default": [_score(row["default_score"]) for row in rows],
        "Solved": [f"{row['solved']} ({row['apart_solved']})" for row in rows],
        "Slower by": [row["slowdown"] for row in rows],
    }
    if not _has_spread(findings):
        del columns["Score 95%"]
    note = (
        f"{SCORE_NOTE} Ranked by the mean score on fresh starts, then by evaluations to converge. "
        "Apart: the mean with a setting for each function. Solved: functions that the shared "
        "setting solves, and in brackets those solved apart. Slower by: its evaluations as a "
        "multiple of those apart, where both solve (a geometric mean)."
    )
    title = f"One setting for {counted(len(findings), 'function')}"
    return [Table(title, pd.DataFrame(columns), note), _by_function(findings)]


def _by_function(findings: Findings) -> Table:
    columns = {
        "Function": [tuned.function for tuned, _ in findings],
        "Decided by": [
            column_words(tuned.of_kind(TUNED)["scored_by"].iloc[0]) for tuned, _ in findings
        ],
    }
    cells = [
        [_pair(tuned, row["optimizer"], "{} ({})") for tuned, _ in findings]
        for row in _overall(findings)
    ]
    headings = [*columns, *(row["optimizer"] for row in _overall(findings))]
    frame = pd.DataFrame(zip(*columns.values(), *cells, strict=True), columns=headings)
    note = "The shared setting's figure, and in brackets that of the setting tuned apart."
    return Table("What sharing costs on each function", frame, note)


def _pair(tuned: Tuned, optimizer: str, form: str) -> str:
    shared, apart = (_row(tuned, kind, optimizer) for kind in (TUNED, APART))
    return form.format(*(figure_text(row, shared["scored_by"]) for row in (shared, apart)))


def shared_verdict(findings: Findings) -> list[str]:
    """The findings, chief first. A block of code is an item of its own."""
    (first, record), count = findings[0], counted(len(findings), "function")
    rows = [row for row in _overall(findings) if row["diverged_rate"] < 1]
    if not rows:
        return [
            f"Every setting diverged on all {count}, so nothing is recommended. Try a range of "
            "smaller step sizes, or --clip.",
            searched_sentence(first, record),
        ]
    top, name = rows[0], rows[0]["optimizer"]
    interval = f" (95% interval {_interval(top, 'score')})" * _has_spread(findings)
    sentences = [
        f"Over {count}, the best single setting is {setting_label(record.optimizers[name], top)}, "
        f"with a mean score of {_score(top['score'])}{interval}.",
        _cost(findings, top),
    ]
    if level := [row["optimizer"] for row in rows[1:] if row["tied_with_first"]]:
        sentences.append(f"Its score is statistically tied with that of {listed(level)}.")
    apart = max(rows, key=lambda row: round(row["apart_score"], 2))
    if apart is not top:
        sentences.append(
            f"Tuned on each function apart, {apart['optimizer']} would lead, with "
            f"{_score(apart['apart_score'])}."
        )
    if ahead := [row["optimizer"] for row in rows if row["default_score"] > row["score"]]:
        sentences.append(f"For {listed(ahead)}, the default scores higher, so keep it.")
    lost = [
        tuned.function for tuned, _ in findings if _row(tuned, TUNED, name)["diverged_rate"] >= 0.5
    ]
    if lost:
        sentences.append(f"That {name} diverges from half or more of the starts on {listed(lost)}.")
    sentences.append(
        f"Each optimizer had {first.budget * len(findings):,} gradient evaluations for its shared "
        f"setting, and as many for its settings apart. {searched_sentence(first, record)}"
    )
    edges = max((edge_sentences(tuned) for tuned, _ in findings), key=lambda own: len("".join(own)))
    return [*sentences, *edges, *torch_paragraphs(first, [row["optimizer"] for row in rows])]


def _cost(findings: Findings, top: Any) -> str:
    name = top["optimizer"]
    interval = f" (95% interval {_interval(top, 'cost')})" * _has_spread(findings)
    sentence = (
        f"With a setting for each function, {name} scores {_score(top['apart_score'])}, so sharing "
        f"costs it {_score(top['cost'])}{interval}."
    )
    losses = [_row(t, APART, name)["score"] - _row(t, TUNED, name)["score"] for t, _ in findings]
    if max(losses) >= 0.005:
        worst = findings[int(np.argmax(losses))][0]
        words = column_words(_row(worst, TUNED, name)["scored_by"])
        change = _pair(worst, name, "{} instead of {}")
        sentence += f" It loses most on {worst.function}, where its {words} is {change}."
    if abs(top["slowdown"] - 1) >= 0.01:
        times = format_number(top["slowdown"])
        sentence += f" Where both converge, it takes {times} times the evaluations."
    return sentence
