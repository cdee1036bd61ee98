"""The leaderboard that opens a report of several problems."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..stats.comparison import is_ranked
from ..stats.pooling import Problem, differences
from ..text.leaderboard import outcomes_of
from ..text.tables import Table, counted, format_number, listed
from .sections import Section

if TYPE_CHECKING:  # a notebook's summary must not import matplotlib
    from ..figures.picture import Picture

_MOST_WINNERS = 6  # named one by one; the table has them all


def leaderboard_section(
    problems: Sequence[Problem], board: pd.DataFrame, pictures: Sequence["Picture"] = ()
) -> Section:
    if board.empty:
        sentence = "No function here has a minimum, so nothing is ranked."
        return Section("Leaderboard", [sentence], pictures=pictures)
    # Where every run diverged, nobody has earned a place.
    placed = board.groupby("function")["label"].transform("count") > 0
    first = (board["place"] == 1) & board["label"].notna()
    # An optimizer that always diverged has no success, except where there is no rate at all.
    unrated = placed & (board.groupby("function")["success_rate"].transform("count") == 0)
    board = board.assign(
        place=board["place"].where(placed),
        first=first & ~board["tied"],
        success_rate=board["success_rate"].mask(board["label"].isna() & ~unrated, 0),
    )
    groups = _alike([*filter(is_ranked, problems)])
    if len(groups) == 1:
        totals = _totals(board)
        tables = [_rates(board, [*totals.index]), _totals_table(totals, "all functions")]
        return Section("Leaderboard", [*_overall(board, totals), *_notes(board)], tables, pictures)

    sentences = ["These results pose different problems, so they are not averaged together."]
    tables = [_rates(board, [*board["optimizer"].unique()])]
    for group in groups:
        rows = board[board["function"].isin([problem.title for problem in group])]
        words = _group_words(group, groups)
        if len(group) > 1:
            totals = _totals(rows)
            tables.append(_totals_table(totals, f"{counted(len(group), 'function')} ({words})"))
            sentences.append(f"With {words}: {' '.join(_overall(rows, totals))}")
        elif len(groups) <= _MOST_WINNERS and pd.notna((top := rows.iloc[0])["label"]):
            title = group[0].title if group[0].difference else f"{group[0].title} ({words})"
            tie = f", in a tie with {top['tied_with']}" * bool(top["tied_with"])
            sentences.append(f"On {title}, the best setting is {top['label']}{tie}.")
    return Section("Leaderboard", [*sentences, *_notes(board)], tables, pictures)


def _alike(problems: Sequence[Problem]) -> list[list[Problem]]:
    """Groups that may be averaged: different functions, under the same study's terms."""
    groups: list[list[Problem]] = []
    for problem in problems:
        fitting = [
            group
            for group in groups
            if group[0].study_terms == problem.study_terms
            and all(other.function != problem.function for other in group)
        ]
        # Where functions come in several variants, only those from one result belong together.
        sources = {id(source) for source in problem.sources}
        related = [g for g in fitting if any(id(s) in sources for p in g for s in p.sources)]
        if not related:
            fitting = [g for g in fitting if not any(p.difference for p in (problem, *g))]
        if related or fitting:
            (related or fitting)[0].append(problem)
        else:
            groups.append([problem])
    return groups


def _group_words(group: Sequence[Problem], groups: Sequence[Sequence[Problem]]) -> str:
    """How a group differs from the others, or failing that, which results it comes from."""
    terms, others = group[0].study_terms, [each[0].study_terms for each in groups]
    words = differences(terms, others)
    if others.count(terms) > 1:
        own = [*dict.fromkeys(problem.difference for problem in group if problem.difference)]
        words = own or [*words, group[0].sources[0].name]
    return listed(words)


def _totals(board: pd.DataFrame) -> pd.DataFrame:
    totals = board.groupby("optimizer", sort=False).agg(
        Functions=("place", "size"),
        First=("first", "sum"),
        **{"Tied first": ("tied", "sum")},
        Solved=("solves", "sum"),
        **{"Mean place": ("place", "mean"), "Mean success": ("success_rate", "mean")},
    )
    return totals.sort_values("Mean place", kind="stable")


def _totals_table(totals: pd.DataFrame, subject: str) -> Table:
    note = (
        "Place is among the optimizers run on a function, and a tie shares it. First counts "
        "outright wins. Solved counts functions with a success rate that is credibly above 1%."
    )
    frame = totals.rename_axis("Optimizer").reset_index()
    return Table(f"Optimizers over {subject}", frame, note, ("Mean success",))


def _rates(board: pd.DataFrame, optimizers: list[str]) -> Table:
    winners = board.drop_duplicates("function").reset_index(drop=True)
    rates = board.pivot(index="function", columns="optimizer", values="success_rate")
    rates = rates.loc[winners["function"], optimizers].reset_index(drop=True)
    headings = {"function": "Function", "label": "Best setting"}
    note = (
        "Bold: the best and its ties. Where nothing succeeds, a cell gives the median tail gap, "
        "and the best setting is the one whose worse runs end lowest."
    )
    if (winners["label"].notna() & winners["success_rate"].isna()).any():
        note += " A function with no target has tail values instead."
    if winners["tied_with"].any():
        headings["tied_with"] = "Tied with"
        note += " Tied with: the settings that the best does not beat start for start."
    names = winners[[*headings]].rename(columns=headings)
    found = outcomes_of(board, optimizers)
    texts = found.texts.reset_index(drop=True)
    return Table(
        "Success of each optimizer's best setting",
        pd.concat([names, rates], axis=1),
        note,
        tuple(optimizers),
        texts=pd.concat([names.fillna(""), texts], axis=1),
        bold=np.pad(found.first.to_numpy(bool), ((0, 0), (len(headings), 0))),
    )


def _overall(board: pd.DataFrame, totals: pd.DataFrame) -> list[str]:
    if board["label"].isna().all():
        return ["Every run diverged, so nothing is recommended."]
    count, top = board["function"].nunique(), totals.iloc[0]
    level = totals.index[totals["Mean place"] == top["Mean place"]]
    place = format_number(top["Mean place"])
    ties = f" ties for first on {top['Tied first']:.0f}," * bool(top["Tied first"])
    sentences = [
        f"{top.name} has the best mean place, {place}: it is first on {top['First']:.0f} of "
        f"{counted(int(top['Functions']), 'function')},{ties} and succeeds from over 1% of starts "
        f"on {top['Solved']:.0f}."
        if len(level) == 1
        else f"The best mean place, {place}, is shared by {', '.join(level)}."
    ]
    if (totals["Functions"] < count).any():
        sentences.append("Not every optimizer ran on every function, so compare means with care.")
    return sentences


def _notes(board: pd.DataFrame) -> list[str]:
    sentences = []
    if tied := [*board["function"][board["tied"]].unique()]:
        sentences.append(f"First place is a tie on {', '.join(tied)}.")
    rated = board[board["label"].notna() & board["success_rate"].notna()]
    solved = rated.groupby("function", sort=False)["solves"].any()
    if not solved.all():
        sentences.append(f"No setting solves {', '.join(solved.index[~solved])}.")
    return sentences
