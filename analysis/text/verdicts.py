"""What a study found, in plain sentences.

The module is not named after ``verdict``, because importing it would then hide the function.
"""

import math
from typing import Any

import pandas as pd

from ..record import FunctionInfo, Record
from ..stats.comparison import compare_rows
from ..stats.edges import edges_of
from ..stats.labels import rows_of
from ..stats.reading import spread
from ..stats.standings import best_positions, label_of, labels_of, leaders, plain_rows
from ..stats.summary import FLUKE_RATE, NEAR_FACTOR, wilson_interval
from .caveats import caveats, criterion, region, undefined
from .luck import luck_sentences
from .tables import NAMED, counted, digits_apart, format_number, format_rate, listed, target_name

COMMAND_PREFIX = "python -m sweep"
FEW_STARTS = 30
_FEW_INITIALISATIONS = 16
_NOISE_LEVELS = 6
HOVERING_SHARE = 0.1  # of all starts: near the target, but not within the tolerance


def verdict(record: Record, function: str) -> list[str]:
    """The findings on one function, chief first. A suggested command is an item of its own."""
    info, rows = record.functions[function], rows_of(record, function)
    best = leaders(record, function)
    lost = bool((rows["diverged_rate"] == 1).all())
    if not info.ranked:
        falls = ": it falls without limit" * (info.bounded is False)
        return [
            f"No minimum of {function} was found{falls}, so no run can succeed and nothing is "
            "ranked or recommended. The table gives the values that the runs reached.",
            f"The search covered {region(info)}. To keep the runs there and judge them by its "
            "lowest point, add --project. To judge them by a local minimum, give a --domain "
            "around it.",
            *undefined(info, rows),
            *(["Every run diverged."] if lost else []),
        ]
    if lost:
        return [
            f"Every run on {function} diverged, so nothing is recommended. Try smaller step sizes"
            + (", or --project if it is undefined outside its box." if info.best_found else "."),
            *undefined(info, rows),
            criterion(record, info),
        ]
    return [
        *_winner(record, info, rows, best.iloc[0]),
        criterion(record, info),
        *caveats(info, rows, best.iloc[0]),
        *(_few_starts(info) or _ties(record, function, best)),
        *luck_sentences(record, function),
        *_hovering(record, info, rows, best),
        *_by_noise(record, rows),
        *_redundancy(record),
        *_edges(record, function, best),
    ]


def _winner(record: Record, info: FunctionInfo, rows: pd.DataFrame, top: Any) -> list[str]:
    label, starts = label_of(record, top), info.starts_text
    diverged = ""
    if top["diverged_rate"] > 0:
        diverged = f" It diverges from {format_rate(top['diverged_rate'])} of the starts."
    if info.minimum is None:
        digits = digits_apart(rows[f"median_{info.tail}"])
        ending = "half or more of its runs diverge"
        if math.isfinite(value := top[f"median_{info.tail}"]):
            what = "validation loss" if info.validated else "loss" if info.training else "value"
            ending = f"its runs typically end at a {what} of {format_number(value, digits)}"
        return [f"The best setting on {info.name} is {label}: {ending}.{diverged}"]
    if top["success_low"] >= FLUKE_RATE:
        steps = format_number(top["median_steps"])
        if top.get("evaluations_per_step", 1) > 1:
            steps += f", after {format_number(top['median_evaluations'])} evaluations"
        record_of = f"succeeds, settling at step {steps}"
        if info.start_count > 1:
            record_of = (
                f"succeeds from {format_rate(top['success_rate'])} of {starts} (95% interval "
                f"{format_rate(top['success_low'])} to {format_rate(top['success_high'])}), "
                f"typically settling at step {steps}"
            )
        if len(rows) == 1:
            return [f"On {info.name}, {label} {record_of}.{diverged}"]
        return [f"The best setting on {info.name} is {label}: it {record_of}.{diverged}"]

    most = round(rows["success_rate"].max() * info.start_count)
    evidence = "no run succeeds"
    if most:
        evidence = f"none succeeds from more than {most:,} of {starts}, too few to count"
    ending = f"half or more of its runs diverge or end outside the domain.{diverged}"
    if math.isfinite(top["median_tail_gap"]):
        distance = f", at a distance of {format_number(top['median_distance'])}" * info.isolated
        ending = (
            f"its runs typically end {format_number(abs(top['median_tail_gap']))} "
            f"{'below' if top['median_tail_gap'] < 0 else 'above'} the {target_name(info)} in "
            f"value{distance}.{diverged}"
        )
    return [f"No setting solves {info.name}: {evidence}.", f"The best is {label}: {ending}"]


def _few_starts(info: FunctionInfo) -> list[str]:
    if info.distinct_starts >= (_FEW_INITIALISATIONS if info.training else FEW_STARTS):
        return []
    starts = counted(info.distinct_starts, "start" if info.origins is None else "distinct start")
    doubt = "rates mean little" if info.origins is None else "rates say little about other starts"
    if info.training:
        more = "--random" + " or --repeats" * (info.measuring_interval > 1)
        return [f"With only {starts}, the order of close settings may be luck. Raise {more}."]
    return [
        f"With only {starts}, {doubt} and the order may be luck. Use --grid or --random for more."
    ]


def _ties(record: Record, function: str, best: pd.DataFrame) -> list[str]:
    labels = labels_of(record, best)
    # The closest rival may be another setting of the leading optimizer.
    top_two = leaders(record, function, 2).iloc[:2]
    own_rival = len(top_two) == 2 and top_two["optimizer"].nunique() == 1
    if record.read_runs is None:
        return _overlaps(record, pd.concat([top_two, best.iloc[1:]]) if own_rival else best)
    rivals = [(labels[b], test) for (a, b), test in compare_rows(record, best).items() if a == 0]
    if own_rival:
        rivals.insert(0, (labels_of(record, top_two)[1], compare_rows(record, top_two)[0, 1]))
    sentences = []
    if tied := [label for label, test in rivals if test.outcome == "tie"]:
        sentences.append(
            f"The lead is a statistical tie: on the same starts, {labels[0]} cannot be told "
            f"apart from {listed(tied)}."
        )
    for label, test in [rival for rival in rivals if rival[1].outcome == "worse"][:1]:
        score = f"({test.losses:,} starts to {test.wins:,})"
        sentences.append(
            f"On success, {labels[0]} is in a statistical tie with {label}, which settles sooner "
            f"where both succeed {score}."
            if test.criterion in ("steps", "evaluations")
            else f"Start for start, though, {label} beats {labels[0]} on {test.criterion} {score}; "
            "ranks go by figures over all starts."
        )
    return sentences


def _overlaps(record: Record, rows: pd.DataFrame) -> list[str]:
    top, others = rows.iloc[0], rows.iloc[1:]
    close = others[others["success_high"] >= top["success_low"]]
    if top["success_low"] < FLUKE_RATE or close.empty:
        return []
    return [
        f"On success the lead may be a statistical tie: its interval overlaps that of "
        f"{listed(labels_of(record, close))}. A paired test needs the stored runs."
    ]


def _hovering(
    record: Record, info: FunctionInfo, rows: pd.DataFrame, best: pd.DataFrame
) -> list[str]:
    """Both views of the setting that would gain most standing from a looser tolerance."""
    if info.minimum is None:
        return []
    near = rows["near_rate"].to_numpy()
    # Of each optimizer only the nearest settings count, and of those the one that succeeds most.
    order = rows["success_rate"].to_numpy() / (2 * info.start_count) + near
    loose, tight = format_number(NEAR_FACTOR * info.tol), format_number(info.tol)
    for row in plain_rows(rows.iloc[best_positions(rows, -order)]):
        if row["near_rate"] - row["success_rate"] < HOVERING_SHARE:
            continue
        views = (
            f"{label_of(record, row)} often ends just outside the tolerance: it succeeds from "
            f"{format_rate(row['success_rate'])} of starts within {tight}, but from "
            f"{format_rate(row['near_rate'])} within {loose}."
        )
        reach = wilson_interval(row["near_rate"] * info.distinct_starts, info.distinct_starts)[1]
        ahead = best[best["success_rate"] > row["success_rate"]]
        for rival in plain_rows(ahead[ahead["near_rate"] <= reach].head(1)):
            return [
                f"The order depends on --tol. {views} For {label_of(record, rival)} the rates are "
                f"{format_rate(rival['success_rate'])} and {format_rate(rival['near_rate'])}."
            ]
        if best["success_low"].iloc[0] < FLUKE_RATE:
            return [f"That depends on --tol. {views}"]
    return []


def _by_noise(record: Record, rows: pd.DataFrame) -> list[str]:
    if not any("noise" in each.swept for each in record.optimizers.values()):
        return []
    fit = rows[rows["diverged_rate"] < 1]
    winners = fit.loc[fit["rank"].groupby(fit["noise"].fillna(0)).idxmin()]
    shown = winners.iloc[spread(len(winners), _NOISE_LEVELS)]
    return [
        "Noise is part of the problem, so compare settings at one level of it. The best at "
        f"{'each level' if len(shown) == len(winners) else 'some levels'}: "
        f"{'; '.join(labels_of(record, shown))}."
    ]


def _redundancy(record: Record) -> list[str]:
    sentences = []
    for optimizer in record.optimizers.values():
        linked = [name for name in optimizer.redundant if name in optimizer.swept]
        if len(linked) > 1:
            sentences.append(
                f"{optimizer.name} depends on {listed(linked)} only through their product, so "
                "sweeping one of them is enough."
            )
    return sentences


def _edges(record: Record, function: str, best: pd.DataFrame) -> list[str]:
    edges = []
    for name, rank in zip(best["optimizer"], best["rank"], strict=True):
        if record.optimizers[name].swept:
            rows = rows_of(record, function, name)
            edges += edges_of(record.optimizers[name], rows[rows["rank"] == rank])
    if not edges:
        return []
    first, shown = edges[0], edges[: NAMED + 1] if len(edges) == NAMED + 1 else edges[:NAMED]
    if len(edges) == 1:
        sentence = (
            f"For {first.optimizer}, {first.parameter}={first.value:.6g} is best, but it is at the "
            f"{first.side} edge of the range tried, so a {first.side}er value may do better. "
            f"To look {first.side}er, run:"
        )
    else:
        places = [f"{e.optimizer} {e.parameter}={e.value:.6g} ({e.side})" for e in edges]
        sentence = (
            "These best values are at an edge of the range tried, so better ones may lie "
            f"beyond: {listed(places)}. To look beyond those named, run:"
        )
    changes = {f"{e.optimizer}.{name}": axis for e in shown for name, axis in e.beyond.items()}
    return [sentence, record.command(function, changes)]
