"""Convergence curves: quantiles of the gap over the starts, step by step."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..record import Floats, Record
from .labels import rows_of, standing
from .quantiles import quantile
from .selection import Settings, pick_function, pick_optimizers, pick_rows
from .standings import best_positions

CURVE_QUANTILES = {"q10": 0.1, "q25": 0.25, "median": 0.5, "q75": 0.75, "q90": 0.9}


def quantiles_of_rows(values: Floats, shares: Mapping[str, float]) -> dict[str, Floats]:
    """Each row's quantiles, taken as the summary takes them."""
    ordered, rows = np.sort(values, axis=1), np.arange(len(values))
    counts = np.full(len(values), values.shape[1])
    return {
        name: quantile(lambda ranks: ordered[rows, ranks], counts, share)
        for name, share in shares.items()
    }


def best_settings(rows: pd.DataFrame) -> pd.DataFrame:
    """Each optimizer's best among one function's summary rows, even if all its runs diverged."""
    return rows.iloc[np.sort(best_positions(rows, standing(rows)))]


def curves(
    record: Record,
    function: str | None = None,
    optimizer: str | None = None,
    setting: Settings = None,
    sample: int | None = None,
) -> pd.DataFrame:
    """A row for each step of each optimizer's best setting, or of the settings asked for.

    The quantiles are of the gap, or of the value where no minimum is known, and a diverged run
    counts as infinite. They are over ``runs`` of a setting's runs; ``sample`` asks for that many.
    """
    names = [*record.functions] if function is None else [pick_function(record, function).name]
    optimizers = [each.name for each in pick_optimizers(record, optimizer)]
    if setting is None and sample is None and record.read_curves is not None:
        table = record.read_curves()
        wanted = table["function"].isin(names) & table["optimizer"].isin(optimizers)
        return table[wanted].reset_index(drop=True)
    if record.rerun_curves is None:
        raise ValueError("the result holds no such curves; run the study again to get them")
    rows = pd.concat(
        best_settings(rows_of(record, name))
        if setting is None
        else pick_rows(record, record.functions[name], optimizer, setting, 0)
        for name in names
    )
    return record.rerun_curves(rows[rows["optimizer"].isin(optimizers)], sample)
