"""What runs are worth as evidence when some of them share a start."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..record import Floats, FunctionInfo


@dataclass(frozen=True)
class Copies:
    """A setting's ``runs``, of which run n is from distinct point ``origins[n % len(origins)]``."""

    origins: NDArray[np.int64]
    runs: int
    noisy: Any  # whether copies meet different noise: one flag, or one for each setting

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The runs from each point."""
        return np.bincount(self.origins) * (self.runs // len(self.origins))

    @property
    def units(self) -> NDArray[np.int64]:
        """Numbers for the runs, equal where they are not independent.

        With a single point there is only the noise to learn about, and each run is a draw of it.
        """
        if np.all(self.noisy) and not self.origins.any():
            return np.arange(self.runs)
        return np.resize(self.origins, self.runs)

    def least_runs(self) -> Any:
        """What the runs are worth in independent ones if a point's copies all agree (Kish)."""
        sizes = self.sizes.astype(float)
        return np.where(self.noisy & (len(sizes) == 1), self.runs, self.runs**2 / (sizes @ sizes))

    def effective_runs(self, flags: NDArray[np.bool_]) -> Floats:
        """The number of independent runs that would give each row's rate the variance it has.

        The variance is taken between points. One more point, as far off as can be, is counted in,
        since a few points may agree by chance.
        """
        sizes, least = self.sizes, self.least_runs()
        points = len(sizes)
        if points == 1:
            return np.broadcast_to(least, len(flags))
        by_start = flags.reshape(len(flags), -1, len(self.origins)).sum(axis=1)
        by_point = np.add.reduceat(
            by_start[:, np.argsort(self.origins)],
            np.sort(self.origins).searchsorted(np.arange(points)),
            axis=1,
        )
        rate = flags.mean(axis=1)
        squares = ((by_point - rate[:, None] * sizes) ** 2).sum(axis=1)
        squares += (sizes.mean() * np.maximum(rate, 1 - rate)) ** 2
        variance = squares / self.runs**2 * points / (points - 1)
        return np.where(self.noisy, np.clip(rate * (1 - rate) / variance, least, self.runs), least)


def copies_in(function: FunctionInfo, rows: Any) -> Copies | None:
    """The copies behind one summary row or several. None if every run has its own start."""
    if function.origins is None:
        return None
    return Copies(function.origins, function.start_count, np.asarray(rows.get("noise", 0)) > 0)


def independent_runs(function: FunctionInfo, rows: Any) -> Any:
    """The least that those rows' runs are worth."""
    copies = copies_in(function, rows)
    return function.start_count if copies is None else copies.least_runs()
