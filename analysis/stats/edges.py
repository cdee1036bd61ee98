"""Best values that sit at the end of their axis, and the axis that looks beyond them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..record import OptimizerInfo, SweptAxis

# Noise belongs to the problem: that less of it does better is no finding.
_NOT_CHOSEN = ("noise",)
_POINTS = 10


@dataclass(frozen=True)
class Edge:
    optimizer: str
    parameter: str
    value: float
    side: str  # "low" or "high"
    beyond: Mapping[str, str]  # an axis, as it is typed, for it and for those paired with it


def edges_of(optimizer: OptimizerInfo, tied: pd.DataFrame) -> list[Edge]:
    """The axes worth widening, given all the optimizer's rows that share its best rank."""
    sides = {name: _side(axis, tied[name].to_numpy()) for name, axis in optimizer.swept.items()}
    linked = [name for name in optimizer.redundant if name in sides]
    # Only their product matters, and it is at an end only if all of them are at that end.
    skipped = linked[:-1] if len({sides[name] for name in linked}) == 1 else linked
    best, edges = {name: float(tied[name].iloc[0]) for name in sides}, []
    for group in optimizer.groups:
        stretches = {
            name: stretch
            for name in group
            if (side := sides[name]) and name not in (*skipped, *_NOT_CHOSEN)
            if (stretch := _beyond(optimizer.swept[name], best[name], side))
        }
        # Paired axes all lead away from the best setting, and one that is at no edge stays.
        beyond = {name: repr(best[name]) for name in group}
        for name, (far, spacing) in stretches.items():
            first, last = (best[name], far) if len(group) > 1 else sorted((best[name], far))
            beyond[name] = f"{first:.12g}:{last:.12g}:{spacing}{_POINTS}"
        edges += [Edge(optimizer.name, n, best[n], sides[n] or "", beyond) for n in stretches]
    return edges


def _side(axis: SweptAxis, best: Any) -> str | None:
    low, high = axis.values.min(), axis.values.max()
    if low == high:
        return None
    if (best == low).all():
        return "low"
    return "high" if (best == high).all() else None


def _beyond(axis: SweptAxis, edge: float, side: str) -> tuple[float, str] | None:
    """The far end and the spacing of the next valid values. None if the edge is the last."""
    span = float(axis.values.max() - axis.values.min())
    far, spacing = edge + (span if side == "high" else -span), "lin"
    if edge > 0 and (axis.log or side == "high" or far <= 0):
        far, spacing = edge * 10 if side == "high" else edge / 10, "log"
    far = _tidy(far)
    if not (math.isfinite(far) and axis.allows(far)):
        limit = _limit(axis, edge, far)
        # An open limit, such as a momentum of 1, is approached nine tenths of the way.
        far, spacing = limit if axis.allows(limit) else _tidy(limit + (edge - limit) / 10), "lin"
    if not axis.allows(far) or math.isclose(far, edge, rel_tol=1e-11):
        return None
    return far, spacing


def _limit(axis: SweptAxis, inside: float, outside: float) -> float:
    """Where the valid range ends between two values, by bisection."""
    negligible = abs(outside - inside) * 1e-20
    for _ in range(100):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if axis.allows(middle) else (inside, middle)
    return 0.0 if abs(inside) < negligible else _tidy(inside)


def _tidy(value: float) -> float:
    return float(f"{value:.12g}")
