"""Sentences on what a function's runs were judged against, and where that may mislead."""

import math
from typing import Any

import pandas as pd

from ..record import FunctionInfo, Record
from .tables import counted, format_number, format_rate, listed, target_name


def criterion(record: Record, info: FunctionInfo) -> str:
    interval = info.measuring_interval
    measured = f" The whole data is measured every {interval:,} steps, counted back from the last."
    if interval > record.steps / 2:
        measured = " The whole data is measured only at the last step."
    measured *= interval > 1
    if info.minimum is None and info.training:
        loss = "validation loss at the last step" if info.validated else "loss at the end"
        return (
            f"Settings are ranked by their {loss}. For a success rate, give minimum= to "
            f"sweep.function, and --tol for how near to it runs must come.{measured}"
        )
    if info.minimum is None:
        return (
            "No minimum is known well enough to measure from, so there is no success rate and "
            "settings are ranked by the values that they reach. If you know one, give --optimum, "
            "or minimum= to sweep.function; to look for one on the domain's edge, add --project."
        )
    tol, target, tail = format_number(info.tol), target_name(info), math.ceil(record.steps / 20)
    met = f"it stays within a distance of {tol} of the {target}"
    if info.success == "gap":
        met = f"its value stays within {tol} of the {target}"
    when = "at the last" if tail == 1 else f"for the last {tail:,}"
    return f"A run succeeds if {met} {when} of its {counted(record.steps, 'step')}.{measured}"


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
            "Many starts meet that criterion before the first step, so it says little about the "
            "settings. Lower --tol."
        )
    return sentences


def _best_found(info: FunctionInfo, rows: pd.DataFrame) -> list[str]:
    if not info.best_found or info.minimum is None:
        return []
    zero = abs(info.minimum) < 1e-9 * info.tol  # a search leaves 0 as 1e-31
    target = format_number(0 if zero else info.minimum, 6)
    sentence = f"The target, {target}, is only the best found by a search of the domain"
    lowest = rows["min_gap"].min()
    if lowest < -info.tol:  # only in a result stored before targets moved
        return [
            f"{sentence}, and runs beat it by {format_number(-lowest)}. It is not the global "
            "minimum, so do not rely on these rates; run the study again."
        ]
    vague = "The search found no isolated minimiser, so no distance is given."
    return [f"{sentence}; a lower value may exist.", *([] if info.isolated else [vague])]
