"""Optimizers side by side: at several tolerances, start for start, and across functions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..record import FunctionInfo, Record
from .copies import copies_in
from .labels import rows_of, step_costs
from .paired import Comparison, compare_streams
from .pooling import Problem, problems_of
from .reading import stream_runs
from .selection import pick_function
from .standings import labels_of, leaders
from .summary import FLUKE_RATE, NEAR_FACTOR

TOLERANCE_FACTORS = (0.01, 0.1, 1, NEAR_FACTOR, 100)
_KEYS = ["function", "optimizer", "setting"]
_TEST_COLUMNS = ["function", "first", "second", "outcome", "criterion", "wins", "losses", "p_value"]


def _chosen(record: Record, function: str | None) -> list[str]:
    return list(record.functions) if function is None else [pick_function(record, function).name]


def success_at(
    record: Record, tolerances: Sequence[float] | None = None, function: str | None = None
) -> pd.DataFrame:
    """The success rate of every setting at each tolerance, a row for each pair, with no rerun.

    The default tolerances run from a hundredth to a hundred times each function's own.
    """
    if tolerances is not None and not (len(tolerances) and all(t >= 0 for t in tolerances)):
        raise ValueError("tolerances must be one or more numbers, none of them negative or NaN")
    frames = [
        success_of(record, name, rows_of(record, name), tolerances)
        for name in _chosen(record, function)
        if record.functions[name].minimum is not None
    ]
    if not frames:
        return pd.DataFrame(columns=[*_KEYS, "tol", "success_rate"])
    return pd.concat(frames, ignore_index=True)


def success_of(
    record: Record, function: str, rows: pd.DataFrame, tolerances: Sequence[float] | None = None
) -> pd.DataFrame:
    """``success_at`` for some of one function's summary rows, which are in summary order."""
    info = record.functions[function]
    own = [info.tol, NEAR_FACTOR * info.tol]
    if tolerances is None:
        tolerances = [info.tol * f for f in TOLERANCE_FACTORS] if record.read_runs else own
    if record.read_runs is None:
        if not set(tolerances) <= set(own):
            raise ValueError(
                f"this result kept only its summary, which has success on {function} at "
                f"{own[0]!r} and {own[1]!r}; store the runs to use other tolerances"
            )
        rates = rows[["success_rate", "near_rate"]].to_numpy()[:, [*map(own.index, tolerances)]]
    else:
        rates = _successes(record, info, rows, tolerances) / info.start_count
    parameters = {name for o in record.optimizers.values() for name in (*o.swept, *o.fixed)}
    keys = rows[[name for name in rows.columns if name in _KEYS or name in parameters]]
    repeated = keys.iloc[np.repeat(np.arange(len(rows)), len(tolerances))].reset_index(drop=True)
    return repeated.assign(tol=np.tile(tolerances, len(rows)), success_rate=rates.ravel())


def _successes(
    record: Record, function: FunctionInfo, rows: pd.DataFrame, tolerances: Sequence[float]
) -> NDArray[np.int64]:
    judged = f"tail_max_{function.success}"
    counts = np.zeros((len(rows), len(tolerances)), np.int64)
    limits = np.array(tolerances)[:, None]
    for position, _, runs in stream_runs(record, function, rows, sorted({judged, "tail_max_gap"})):
        # An infinite gap marks a run that diverged or left its domain, however near it is.
        counts[position] += (runs[judged][runs["tail_max_gap"] < np.inf] <= limits).sum(axis=1)
    return counts


def compare_rows(record: Record, rows: pd.DataFrame) -> dict[tuple[int, int], Comparison]:
    """Paired tests between one function's summary rows, by position; none without the runs."""
    if record.read_runs is None or rows.empty:
        return {}
    info = record.functions[rows["function"].iloc[0]]
    copies = copies_in(info, rows)
    keys = zip(rows["function"], rows["optimizer"], rows["setting"], strict=True)
    return compare_streams(
        [
            record.read_runs(function, optimizer, [int(setting)], ("settled", info.tail))
            for function, optimizer, setting in keys
        ],
        copies.units if copies else None,
        info.tail,
        step_costs(rows),
    )


def paired_tests(record: Record, function: str | None = None) -> pd.DataFrame:
    """A row for each pair of optimizers' best settings; ``first`` is the one that ranks higher.

    ``outcome`` says whether ``first`` is better, worse or tied start for start. The table is
    empty for a result that kept only its summary.
    """
    rows = []
    for name in _chosen(record, function):
        best = leaders(record, name)
        labels = labels_of(record, best)
        rows += [
            (name, labels[a], labels[b], t.outcome, t.criterion, t.wins, t.losses, t.p_value)
            for (a, b), t in compare_rows(record, best).items()
        ]
    return pd.DataFrame(rows, columns=_TEST_COLUMNS)


def _unbeaten(record: Record, rows: pd.DataFrame) -> NDArray[np.bool_]:
    """``[a, b]``: whether row ``b`` holds its own against row ``a``, for rows in rank order."""
    ranks = rows["rank"].to_numpy()
    level: NDArray[np.bool_] = ranks[:, None] >= ranks
    if record.functions[rows["function"].iloc[0]].start_count == 1:
        return level
    if record.read_runs is None:
        low, high = rows["success_low"].to_numpy(), rows["success_high"].to_numpy()
        level |= (low[:, None] >= FLUKE_RATE) & (low[:, None] <= high)
    for pair, test in compare_rows(record, rows).items():
        level[pair] |= test.outcome != "better"
    return level


def _placed(record: Record, function: str) -> pd.DataFrame:
    """Each optimizer's best row with its place, and the settings that tie with the leader."""
    best = leaders(record, function)
    labels = labels_of(record, best)
    places, rivals = np.ones(len(best), int), []
    if len(best):
        level = _unbeaten(record, best)
        places = np.where(level[0], 1, np.maximum(1 + (~level).sum(axis=0), 1 + level[0].sum()))
        rivals = [label for label, tied in zip(labels[1:], level[0, 1:], strict=True) if tied]
        # The closest rival may be another setting of the leading optimizer.
        two = leaders(record, function, 2).iloc[:2]
        if len(two) == 2 and two["optimizer"].nunique() == 1 and _unbeaten(record, two)[0, 1]:
            rivals.insert(0, labels_of(record, two)[1])
    return best.assign(
        optimizer=best["optimizer"].astype(str),
        label=labels,
        place=places,
        tied_with=[", ".join(rivals) * (index == 0) for index in range(len(best))],
    )


def leaderboard(records: Record | Sequence[Record]) -> pd.DataFrame:
    """A row for each function and optimizer: its best summary row, ``label`` and ``place``.

    Results on the same problem are pooled. ``place`` counts optimizers rather than settings, so a
    long sweep pushes no rival down, and those that the leader does not beat start for start share
    the first. They are ``tied``, and the leader's ``tied_with`` names their settings. ``solves`` is
    false for flukes. An optimizer that always diverged has only its place, last.
    """
    return board_of(problems_of(records))


def is_ranked(problem: Problem) -> bool:
    return bool(rows_of(problem.record, problem.function)["rank"].notna().any())


def board_of(problems: Sequence[Problem]) -> pd.DataFrame:
    frames = []
    for problem in filter(is_ranked, problems):
        best = _placed(problem.record, problem.function)
        order = [*dict.fromkeys([*best["optimizer"], *problem.record.optimizers])]
        board = best.set_index("optimizer").reindex(order).rename_axis("optimizer").reset_index()
        first = board["place"] == 1
        frames.append(
            board.assign(
                function=problem.title,
                place=board["place"].fillna(len(order)).astype(int),
                solves=board["success_low"] >= FLUKE_RATE,
                tied=first & (first.sum() > 1),
                tied_with=[text if isinstance(text, str) else "" for text in board["tied_with"]],
            )
        )
    front = ["function", "optimizer", "place", "label", "solves", "success_rate", "tied"]
    board = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=front)
    return board[[*front, *(name for name in board.columns if name not in front)]]
