"""Best values that sit at the end of their axis, and the axis that looks beyond them."""

import math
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
    beyond: str  # an axis, as it is typed


def edges_of(optimizer: OptimizerInfo, tied: pd.DataFrame) -> list[Edge]:
    """The axes worth widening, given all the optimizer's rows that share its best rank."""
    sides = {name: _side(axis, tied[name].to_numpy()) for name, axis in optimizer.swept.items()}
    linked = [name for name in optimizer.redundant if name in sides]
    # Only their product matters, and it is at an end only if all of them are at that end.
    skipped = linked[:-1] if len({sides[name] for name in linked}) == 1 else linked
    edges = []
    for name, side in sides.items():
        if side is not None and name not in (*skipped, *_NOT_CHOSEN):
            value = float(tied[name].iloc[0])
            if beyond := _beyond(optimizer.swept[name], value, side):
                edges.append(Edge(optimizer.name, name, value, side, beyond))
    return edges


def _side(axis: SweptAxis, best: Any) -> str | None:
    low, high = axis.values.min(), axis.values.max()
    if low == high:
        return None
    if (best == low).all():
        return "low"
    return "high" if (best == high).all() else None


def _beyond(axis: SweptAxis, edge: float, side: str) -> str | None:
    """The next stretch of valid values, or None if the edge is the last of them."""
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
    low, high = sorted((far, edge))
    return f"{low:.12g}:{high:.12g}:{spacing}{_POINTS}"


def _limit(axis: SweptAxis, inside: float, outside: float) -> float:
    """Where the valid range ends between two values, by bisection."""
    negligible = abs(outside - inside) * 1e-20
    for _ in range(100):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if axis.allows(middle) else (inside, middle)
    return 0.0 if abs(inside) < negligible else _tidy(inside)


def _tidy(value: float) -> float:
    return float(f"{value:.12g}")
