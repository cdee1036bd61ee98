"""What a function's runs are judged against."""

from dataclasses import dataclass
from typing import Literal

Point = tuple[float, ...]
Box = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Target:
    """``holds`` says where nothing lies below ``minimum``; "unknown" is for searched minima."""

    domain: Box
    minimum: float | None
    minima: tuple[Point, ...]  # global ones first
    global_count: int
    success: Literal["distance", "gap"]
    holds: Literal["everywhere", "inside", "unknown"]
    isolated: bool = True  # otherwise the minima are samples of a valley: no distance, no basin
