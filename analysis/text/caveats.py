"""Sentences on what a function's runs were judged against, and where that may mislead."""

import math
from typing import Any

import pandas as pd

from ..record import FunctionInfo, Record
from .tables import counted, format_number, format_rate, listed, target_name


def rule(record: Record, info: FunctionInfo) -> str:
    tol, target, tail = format_number(info.tol), target_name(info), math.ceil(record.steps / 20)
    rule = f"it stays within a distance of {tol} of the {target}"
    if info.success == "gap":
        rule = f"its value stays within {tol} of the {target}"
    when = "at the last" if tail == 1 else f"for the last {tail:,}"
    return f"A run succeeds if {rule} {when} of its {counted(record.steps, 'step')}."


def region(info: FunctionInfo) -> str:
    sides = [f"{low:g}:{high:g}" for low, high in info.domain]
    return f"{sides[0]} in each variable" if len(set(sides)) == 1 else listed(sides)


def _highest(rows: pd.DataFrame, column: str) -> float:
    return float(rows[column].max()) if column in rows else 0.0


def undefined(info: FunctionInfo, rows: pd.DataFrame) -> list[str]:
    if not (share := _highest(rows, "undefined_rate")):
        return []
    return [
        f"The function is not finite at {format_rate(share)} of the starts, and those count as "
        "diverged for every setting. Use --box to place starts where it is defined."
    ]


def caveats(info: FunctionInfo, rows: pd.DataFrame, top: Any) -> list[str]:
    sentences = [*_best_found(info, rows), *undefined(info, rows)]
    if share := _highest(rows, "outside_rate"):
        sentences.append(
            f"Up to {format_rate(share)} of a setting's runs end outside the domain "
            f"({region(info)}), where the function can go below the {target_name(info)}. They "
            "count as failures. Widen --domain to judge them, or keep them in with --project."
        )
    if top["median_steps"] == 0 and top["success_rate"] >= 0.5:
        sentences.append(
            "Many starts meet that rule before the first step, so it says little about the "
            "settings. Lower --tol."
        )
    return sentences


def _best_found(info: FunctionInfo, rows: pd.DataFrame) -> list[str]:
    if not info.best_found or info.minimum is None:
        return []
    target = format_number(round(info.minimum, 12), 6)  # a search leaves 0 as 1e-31
    sentence = f"The target, {target}, is only the best found by a search of the domain"
    lowest = rows["min_gap"].min()
    if lowest < 0:  # a gap that is negative by rounding alone is already 0
        return [
            f"{sentence}, and runs beat it by {format_number(-lowest)}. It is not the global "
            "minimum, so do not rely on these rates; give a better point with --optimum."
        ]
    vague = "The search found no isolated minimiser, so no distance is given."
    return [f"{sentence}; a lower value may exist.", *([] if info.isolated else [vague])]
