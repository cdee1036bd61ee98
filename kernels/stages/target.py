"""What a function's runs are judged against."""

from dataclasses import dataclass
from typing import Literal

Point = tuple[float, ...]
Box = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Target:
    """There are three kinds.

    With a ``minimum``, runs succeed or fail; ``holds`` says where nothing lies below it. With none,
    a ``bounded`` function is ranked by its value over the tail, and any other is not ranked.
    """

    domain: Box
    minimum: float | None
    minima: tuple[Point, ...]  # global ones first
    global_count: int
    success: Literal["distance", "gap"]
    holds: Literal["everywhere", "inside", "unknown"]
    isolated: bool = True  # otherwise the minima are samples of a valley: no distance, no basin
    bounded: bool | None = None  # False if it was seen to fall without limit; None if not asked
    escape_box: Box | None = None  # a run that ends far from it has diverged; by default the domain
    # The least difference in value that matters. None where the minimum is a known fact.
    resolution: float | None = None

    @classmethod
    def by_value(cls, domain: Box, escape_box: Box | None = None) -> "Target":
        """For a function that is bounded below, but has no minimum that can be trusted."""
        return cls(domain, None, (), 0, "gap", "unknown", False, True, escape_box)

    @property
    def ranked(self) -> bool:
        return self.minimum is not None or bool(self.bounded)

    @property
    def ranked_by_value(self) -> bool:
        return self.minimum is None and self.ranked
