"""What the luck check found, in sentences and as a table."""

from typing import Any

import pandas as pd

from ..record import Record
from ..stats.basins import optimum_word
from ..stats.labels import rows_of
from ..stats.standings import labels_of
from .tables import Table, format_number, format_rate

STEADY = 0.9  # an outcome or a lead that repeats less often than this does not survive
_NAMED = 3


def luck_rows(record: Record, function: str) -> pd.DataFrame:
    """One function's luck check with labels, best first. Empty if there was none."""
    if record.read_luck is None:
        return pd.DataFrame()
    luck = record.read_luck()
    luck = luck[luck["function"] == function].sort_values("place", kind="stable")
    keys = ["optimizer", "setting"]
    settings = luck[keys].merge(rows_of(record, function), on=keys, how="left")
    return luck.assign(label=labels_of(record, settings))


def luck_sentences(record: Record, function: str) -> list[str]:
    rows = luck_rows(record, function)
    if rows.empty:
        return []
    winner = rows[rows["label"] == rows["label"].iloc[0]]
    label, sizes = winner["label"].iloc[0], " and ".join(map(format_number, winner["jitter"]))
    few, rivals = winner["start"].notna().all(), len(rows) > len(winner)
    shaky = rows[rows["kept_rate"] < STEADY].drop_duplicates("label")
    lost = winner[winner["lead_rate"] < STEADY] if rivals else winner.iloc[:0]
    held = ["outcome (status and basin)"] * (label not in {*shaky["label"]})
    held += ["lead"] * (rivals and lost.empty)
    sentences = []
    if held:
        sentences.append(
            f"{label} keeps its {' and its '.join(held)} from starts moved by {sizes}."
        )
    for row in lost.head(1).to_dict("records"):
        sentences.append(
            f"The lead of {label} does not survive: from starts moved by "
            f"{format_number(row['jitter'])} it is first in "
            f"{round(row['lead_rate'] * row['reruns'])} of {row['reruns']} reruns."
        )
    if few:
        sentences += [_flip(record, row) for row in shaky.head(_NAMED).to_dict("records")]
        if len(shaky) > _NAMED:
            sentences.append(f"So is that of {len(shaky) - _NAMED} more of the settings checked.")
    elif (kept := winner["kept_rate"].min()) < STEADY:
        sentences.append(
            f"Moves of {sizes} change the status or basin of {format_rate(1 - kept)} of its runs, "
            "so trust its figures over many starts, and no single run."
        )
    return [f"Luck check: {' '.join(sentences)}"]


def _flip(record: Record, row: Any) -> str:
    info = record.functions[row["function"]]
    start = f"start {row['start']:.0f}" if info.start_count > 1 else "the start"
    # The run itself may be the rare one, left on the ridge between the two usual outcomes.
    even = any(0.3 <= row[name] <= 0.7 for name in ("kept_rate", "optimum_rate", "success_rate"))
    odds = "about a coin flip" if even else "luck"
    ends = ""
    if row["optimum_rate"] > 0 or row["success_rate"] > 0:
        ends = (
            f"{format_rate(row['optimum_rate'])} end by the {optimum_word(info)}, "
            f"{format_rate(row['success_rate'])} succeed, and "
        )
    return (
        f"The outcome of {row['label']} is {odds}: of {row['reruns']} reruns with {start} moved "
        f"by {format_number(row['jitter'])}, {ends}{format_rate(row['kept_rate'])} keep this "
        "run's status and basin."
    )


def luck_table(record: Record, function: str) -> Table | None:
    rows = luck_rows(record, function)
    if rows.empty:
        return None
    rates = {
        "kept_rate": "Same outcome",
        "optimum_rate": "At the optimum",
        "success_rate": "Success",
        "lead_rate": "First",
    }
    headings = {"label": "Setting", "jitter": "Moved by", "reruns": "Reruns", "start": "Start"}
    frame = rows[[*headings, *rates]].rename(columns=headings | rates).dropna(axis=1, how="all")
    note = (
        "The leading settings, run again from slightly moved starts. An outcome is a status and a "
        "basin; of a few starts, the least steady is shown. First: the reruns that it leads."
    )
    return Table("Luck check", frame, note, tuple(rates.values()))
