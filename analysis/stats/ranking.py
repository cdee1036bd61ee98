"""The order of a function's settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .summary import FLUKE_RATE, cost_of, tail_of


def rank_settings(summary: Mapping[str, Any]) -> NDArray[np.int64]:
    """1 is best: by success rate, median evaluations, p90 and median tail gap, divergence.

    Flukes count as no success. Settings that are equal in all of these share a rank. With no
    target nothing succeeds, and the tail value takes the place of the tail gap.
    """
    tail = tail_of(summary)
    credible = np.asarray(summary["success_low"]) >= FLUKE_RATE
    criteria = (
        np.where(credible, -np.asarray(summary["success_rate"]), 0.0),
        np.where(credible, summary[cost_of(summary)], np.inf),
        np.asarray(summary[f"p90_{tail}"]),
        np.asarray(summary[f"median_{tail}"]),
        np.asarray(summary["diverged_rate"]),
    )
    # Folding the criteria into one integer is several times quicker than lexsort.
    code, span = np.zeros(len(credible), np.int64), 1
    for index, values in enumerate(criteria):
        if (values == values[0]).all() or (index and np.array_equal(values, criteria[index - 1])):
            continue
        levels, level = np.unique(values, return_inverse=True)
        if span * len(levels) >= 2**63:
            code, span = np.unique(code, return_inverse=True)[1], len(code)
        code, span = code * len(levels) + level, span * len(levels)
    _, group, sizes = np.unique(code, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - sizes + 1)[group]
