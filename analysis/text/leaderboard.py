"""The table that a paper prints: a row for each function, and a column for each optimizer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..record import Record
from ..stats.comparison import leaderboard
from .tables import Table, digits_apart, format_number, format_rate


@dataclass(frozen=True)
class Outcomes:
    """The best settings of a leaderboard, by function and optimizer."""

    measures: pd.Series  # "success"; where nothing succeeds, "tail gap" or "tail value"
    numbers: pd.DataFrame
    texts: pd.DataFrame
    first: pd.DataFrame  # the best, and those that tie with it


def pivoted(board: pd.DataFrame, column: str, optimizers: Sequence[str]) -> pd.DataFrame:
    grid = board.pivot(index="function", columns="optimizer", values=column)
    return grid.reindex(index=board["function"].unique(), columns=optimizers)


def outcomes_of(board: pd.DataFrame, optimizers: Sequence[str]) -> Outcomes:
    measures, pieces = {}, []
    for function, rows in board.groupby("function", sort=False):
        ran = rows["label"].notna()
        if rows["solves"].any():
            measures[function], numbers = "success", rows["success_rate"].fillna(0)
            texts = numbers.map(format_rate)
        else:
            by_value = ran.any() and rows["success_rate"][ran].isna().all()
            measures[function] = "tail value" if by_value else "tail gap"
            numbers = rows[f"median_tail_{'value' if by_value else 'gap'}"].fillna(np.inf)
            digits = digits_apart(numbers, 3) if by_value else 3
            word = "value" if by_value else "gap"
            texts = [f"{word} {format_number(number, digits)}" for number in numbers]
        first = ran & (rows["place"] == 1) & (len(rows) > 1)
        pieces.append(rows[["function", "optimizer"]].assign(n=numbers, t=texts, first=first))
    cells = pd.concat(pieces)
    numbers, texts, first = (pivoted(cells, name, optimizers) for name in ("n", "t", "first"))
    return Outcomes(pd.Series(measures), numbers, texts.fillna(""), first.eq(True))


def leaderboard_table(records: Record | Sequence[Record]) -> Table:
    """Each optimizer's best setting on each function, with the best and its ties in bold.

    A cell has the success rate and its median steps, or where nothing succeeds the median tail gap.
    CSV has no bold, so its last columns name the measure and the best.
    """
    board = leaderboard(records)
    if board.empty:
        raise ValueError("no function of the study is ranked, so there is no leaderboard")
    return table_of(board, [records] if isinstance(records, Record) else records)


def table_of(board: pd.DataFrame, records: Sequence[Record]) -> Table:
    optimizers = [*dict.fromkeys(name for record in records for name in record.optimizers)]
    found = outcomes_of(board, optimizers)
    # Steps decide between equal rates, so without them the bold would seem arbitrary.
    cost = "median_evaluations" if "median_evaluations" in board else "median_steps"
    costs = board[cost].where(board["solves"]).map(format_number)
    costs = pivoted(
        board.assign(cost=costs.where(costs == "", " (" + costs + ")")), "cost", optimizers
    )
    names, measures = (
        found.measures.index.to_series(name="Function"),
        found.measures.rename("Measure"),
    )
    best = found.first.apply(lambda row: ", ".join(row.index[row]), axis=1).rename("Best")
    note = (
        "Each optimizer's best setting. In brackets: the median evaluations that a successful run "
        "takes. Bold: the best, and those that it does not beat start for start."
    )
    return Table(
        "Optimizers on each function",
        pd.concat([names, found.numbers, measures, best], axis=1).reset_index(drop=True),
        note,
        texts=pd.concat([names, found.texts + costs.fillna("")], axis=1).reset_index(drop=True),
        bold=np.pad(found.first.to_numpy(bool), ((0, 0), (1, 0))),
    )
