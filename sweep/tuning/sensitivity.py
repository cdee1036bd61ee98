"""How each winner fares as one parameter moves and the others stay."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..analysis import good_range
from ..study.starts import Floats
from .search import Found, Measure
from .space import Dimension, Space

_ACROSS = 21
_BESIDE = 0.04 / 2.0 ** np.arange(7)  # in ranges, either side of the winner


def _profile(dimension: Dimension, best: float) -> Floats:
    low, high = dimension.ends
    near = dimension.warp(best) + (high - low) * np.concatenate([-_BESIDE, _BESIDE])
    across = np.linspace(low, high, _ACROSS)
    return np.unique([best, *dimension.values(np.concatenate([across, near]))])


def _crossing(found: Found) -> list[Floats]:
    """For each dimension, the settings that differ from the winner in it alone."""
    lines = []
    for number, dimension in enumerate(found.space.dimensions):
        values = _profile(dimension, found.setting[number])
        lines.append(np.tile(found.setting, (len(values), 1)))
        lines[-1][:, number] = values
    return lines


def sensitivity(
    spaces: Sequence[Space], found: Sequence[Found], measure: Measure, starts: int, by: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The profiles and the ranges of ``Tuned``. ``spaces`` are as they were before widening."""
    searched = [(s, f, _crossing(f)) for s, f in zip(spaces, found, strict=True) if s.dimensions]
    optimizers = [each.space.at(np.vstack(lines)) for _, each, lines in searched]
    measured = measure(optimizers, starts, "sensitivity")
    profiles, ranges = [], []
    for (first, each, lines), figures in zip(searched, measured, strict=True):
        rest = pd.DataFrame(figures)
        for number, (dimension, line) in enumerate(zip(each.space.dimensions, lines, strict=True)):
            keys = {"optimizer": first.untuned.name, "parameter": dimension.name}
            own, rest = rest[: len(line)], rest[len(line) :]
            profiles.append(pd.DataFrame({**keys, "value": line[:, number], **own}))
            best = float(each.setting[number])
            good_low, good_high = good_range(profiles[-1], best, by)
            ranges.append(
                {
                    **keys,
                    "best": best,
                    "good_low": good_low,
                    "good_high": good_high,
                    "low": dimension.low,
                    "high": dimension.high,
                    "scale": dimension.scale,
                    "given": dimension.given,
                    "widened": dimension != first.dimensions[number],
                    "edge": dimension.edge(best) or "",
                }
            )
    return pd.concat(profiles, ignore_index=True), pd.DataFrame(ranges)
