"""Which settings a figure or a table shows, and what they are called."""

import hashlib
import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..record import OptimizerInfo, Record

STEM_LENGTH = 32
# Windows cannot hold a file with one of these stems, whatever its extension.
RESERVED_STEM = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def parameter_label(optimizer: OptimizerInfo, row: Any) -> str:
    """The values that tell a setting apart, as in ``eta0=3``. ``row`` maps columns to values."""
    return " ".join(f"{name}={row[name]:.6g}" for name in optimizer.shown)


def setting_label(optimizer: OptimizerInfo, row: Any) -> str:
    """A setting's name, as in ``dmadam eta0=3``. ``row`` maps columns to values."""
    return f"{optimizer.name} {parameter_label(optimizer, row)}".rstrip()


def safe_stem(text: str) -> str:
    """A user's name as a short file stem. A name that had to change gets a hash of itself."""
    stem = re.sub(r"[^a-z0-9]+", "-", text.lower())[:STEM_LENGTH].strip("-")
    if stem and stem == text and not RESERVED_STEM.fullmatch(stem):
        return stem
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]
    # No unchanged name holds an underscore, so none can pass for a hashed one.
    return f"{stem or 'name'}_{digest}"


def step_costs(rows: pd.DataFrame) -> NDArray[np.float64]:
    """The evaluations in a step of each row: 1 in results from before they were counted."""
    return rows.reindex(columns=["evaluations_per_step"]).fillna(1).to_numpy(float)[:, 0]


def rows_of(record: Record, function: str, optimizer: str | None = None) -> pd.DataFrame:
    """The summary rows of a function, or of one optimizer on it. They are adjacent: no copy."""
    rows = record.summary
    for column, name in (("function", function), ("optimizer", optimizer)):
        if name is not None:
            found = (rows[column] == name).to_numpy()
            first = int(found.argmax()) if found.any() else 0
            rows = rows.iloc[first : first + int(found.sum())]
    return rows


def standing(rows: pd.DataFrame) -> Any:
    """What orders one function's rows, lowest best: the rank, or with none the value."""
    order = rows["rank"].to_numpy(float)
    if np.isnan(order).all() and "median_value" in rows:
        order = rows["median_value"].to_numpy(float)
    return np.where(np.isnan(order), np.inf, order)


def featured(
    record: Record, function: str, limit: int, optimizer: str | None = None
) -> pd.DataFrame:
    """At most ``limit`` summary rows, in summary order.

    All of them if they are few; otherwise each optimizer's best, then a spread of the rest.
    """
    rows = rows_of(record, function, optimizer)
    if len(rows) <= limit:
        return rows
    order = standing(rows)
    firsts = np.flatnonzero(rows["setting"].to_numpy() == 0)
    blocks = list(zip(firsts, [*firsts[1:], len(rows)], strict=True))
    bests = [int(first + order[first:stop].argmin()) for first, stop in blocks]
    chosen = sorted(bests, key=lambda best: order[best])[:limit]
    spare = limit - len(chosen)
    if spare < sum(stop - first > 1 for first, stop in blocks):
        spare = 0  # a second place for only some of the sweeps would be arbitrary
    # Short sweeps go first, so that the places they cannot fill pass to the longer ones.
    queue = sorted(zip(blocks, bests, strict=True), key=lambda item: item[0][1] - item[0][0])
    for served, ((first, stop), best) in enumerate(queue):
        count = min(int(stop - first) - 1, spare // (len(queue) - served))
        others = np.linspace(first, stop - 2, count).round().astype(int)
        chosen.extend(others + (others >= best))
        spare -= count
    return rows.iloc[sorted(chosen)]
