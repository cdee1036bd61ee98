"""Where values go, along an axis or a colour bar, and the ticks that say so.

Ticks are chosen here and written as plain text: matplotlib's log ticks are slow to typeset, and
its log scales drop zeros and infinities, which are the best and the worst outcomes.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import ArrayLike, NDArray

from ..record import Floats
from ..stats.reading import spread

# Larger numbers overflow in matplotlib's transforms.
HUGE = 1e100
# Gaps and distances below this are rounding error, and would squeeze all else off an axis.
NEGLIGIBLE = 1e-20
TICK_ROOM = {"x": 0.48, "y": 0.25}  # inches for each label


def number(value: float, digits: int = 12) -> str:
    """Short text for a number, as in 0.01, 2000 and 1e6."""
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    if not exponent:
        text = mantissa.replace("inf", "∞")
    elif -4 < int(exponent) < 5:
        text = f"{float(f'{mantissa}e{exponent}') + 0.0:.{max(digits, 5)}g}"
    else:
        text = f"{float(mantissa):.{digits}g}e{int(exponent)}"
    return text.replace("-", "\N{MINUS SIGN}")


def _end_label(value: float) -> str:
    """No wider than an axis has room for."""
    return number(value, 1 if "e" in number(value, 2) else 2)


def _cell_labels(values: Floats) -> list[str]:
    """Typed values in full; computed ones with the fewest digits that tell them apart."""
    for digits in range(3, 15):
        labels = [
            number(value, 7 if value == float(f"{value:.7g}") else digits) for value in values
        ]
        if len(set(labels)) == len(set(values)):
            break
    return labels


def tick_values(low: float, high: float, log: bool, most: int) -> Floats:
    """About ``most`` round values from ``low`` to ``high``, or fewer."""
    if log and high > 8 * low:
        first, last = int(np.floor(np.log10(low))), int(np.ceil(np.log10(high)))
        choices = [((1, 2, 5), 1), ((1, 3), 1)]
        choices += [((1,), stride) for stride in (1, 2, 3, 4, 5, 10, 20, 50, 100, 200)]
        for leading, stride in choices:
            powers = range(first - first % stride, last + 1, stride)
            values = np.array([float(f"{digit}e{power}") for power in powers for digit in leading])
            values = values[(values >= low * (1 - 1e-9)) & (values <= high * (1 + 1e-9))]
            if len(values) <= most:
                return values
    values = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high))
    slack = 1e-9 * (high - low)
    values[abs(values) < slack] = 0
    return values[(values >= low - slack) & (values <= high + slack)]


def set_ticks(axis: Axis, places: ArrayLike, labels: Iterable[str]) -> None:
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(places, list(labels), parse_math=False)


@dataclass(frozen=True)
class Scale:
    """A range of values, never empty. Values beyond it go to its ends."""

    low: float
    high: float
    log: bool
    under: bool = False  # some values are below it
    over: bool = False  # some finite values are above it
    infinite: bool = False
    infinity: str = "∞"  # what the place for infinite values is called

    @classmethod
    def of(
        cls, values: ArrayLike, log: bool, floor: float = NEGLIGIBLE, trim: float = 0.0
    ) -> "Scale":
        """The span of ``values`` less the share ``trim`` at each end; if log, from ``floor``."""
        values = np.asarray(values, float)
        finite = values[np.isfinite(values)]
        usable = np.maximum(finite[finite > 0], floor) if log else finite
        low = high = floor if log and len(finite) else float(log)
        if len(usable):
            low, high = np.quantile(usable.clip(-HUGE, HUGE), [trim, 1 - trim]).tolist()
            if log and not trim and finite.min() <= 0:
                low = max(low / 10, floor)  # so that zero is not drawn level with the next best
        if high - low <= 1e-9 * abs(high):
            high = 10 * low if log else low + max(1.0, abs(low))
        under, over = bool((finite < low).any()), bool((finite > high).any())
        return cls(low, high, log, under, over, bool((values == np.inf).any()))

    def share(self, values: ArrayLike) -> Floats:
        """How far along the scale values are, from 0 to 1. NaN stays NaN."""
        warp: Any = np.log if self.log else np.asarray
        low, high = warp(self.low), warp(self.high)
        return (warp(np.clip(values, self.low, self.high)) - low) / (high - low)

    def at(self, share: float) -> float:
        if self.log:
            return self.low * (self.high / self.low) ** share
        return self.low + (self.high - self.low) * share

    def ticks(self, most: int) -> tuple[list[float], list[str]]:
        values = tick_values(self.low, self.high, self.log, most).tolist()
        return values, [number(value) for value in values]

    def clip(self, values: ArrayLike) -> Floats:
        """Values as a curve shows them: infinity has a place of its own above the rest."""
        return np.where(
            np.equal(values, np.inf), self.at(1.12), np.clip(values, self.low, self.high)
        )

    def apply(self, axis: Axis, most: int = 6) -> None:
        """Make ``axis`` show this scale, for values that went through ``clip``."""
        name = "x" if axis is axis.axes.xaxis else "y"
        inches = axis.axes.bbox.size[int(name == "y")] / axis.axes.figure.dpi
        most = max(3, min(most, int(inches / TICK_ROOM[name])))
        places, labels = replace(self, low=self.at(-0.04), high=self.at(1.04)).ticks(most)
        for clipped, end, sign in ((self.under, 0, "≤"), (self.over, 1, "≥")):
            if clipped:
                clear = abs(self.share(places) - end) > 0.6 / most
                places = [*np.compress(clear, places), self.at(end)]
                labels = [*np.compress(clear, labels), sign + _end_label(self.at(end))]
        if self.infinite:
            places, labels = [*places, self.at(1.12)], [*labels, self.infinity]
        limits = self.at(-0.04), self.at(1.17 if self.infinite else 1.04)
        axis.axes.set(**{f"{name}lim": limits})
        axis.axes.set(**{f"{name}scale": "log" if self.log else "linear"})
        set_ticks(axis, places, labels)


RATE = Scale(0.0, 1.0, log=False)


@dataclass(frozen=True)
class Cells:
    """One side of a heatmap: equal cells for rising values.

    Evenly spaced values are their own coordinates, those spaced by ratio are drawn at their
    log10, and any others at their index.
    """

    name: str
    values: Floats
    spacing: str  # "linear", "log" or "index"
    edges: tuple[float, float]

    @classmethod
    def of(cls, name: str, values: Floats, log: bool = False) -> "Cells":
        candidates = {"linear": values}
        if values[0] > 0:
            ratios = {"log": np.log10(values)}
            candidates = ratios | candidates if log else candidates | ratios
        for spacing, places in candidates.items():
            steps = np.diff(places)
            if len(steps) and steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-4, atol=0):
                edges = places[0] - steps[0] / 2, places[-1] + steps[0] / 2
                return cls(name, values, spacing, edges)
        return cls(name, values, "index", (-0.5, len(values) - 0.5))

    def sampled(self, picks: NDArray[np.intp]) -> "Cells":
        """The same side, with only some of its cells spread along it."""
        edges = (-0.5, len(picks) - 0.5) if self.spacing == "index" else self.edges
        return Cells(self.name, self.values[picks], self.spacing, edges)

    def place(self, values: ArrayLike) -> Floats:
        """The coordinates of values; NaN for those that are off the map."""
        values = np.asarray(values, float)
        if self.spacing == "index":
            return np.interp(values, self.values, np.arange(len(self.values)), np.nan, np.nan)
        if self.spacing == "log":
            values = np.log10(np.where(values > 0, values, np.nan))
        return np.where((values >= self.edges[0]) & (values <= self.edges[1]), values, np.nan)

    def ticks(self, most: int) -> tuple[Floats, list[str]]:
        if self.spacing == "index" or 0 < len(self.values) <= most:
            chosen = spread(len(self.values), most)
            places = np.linspace(*self.edges, 2 * len(self.values) + 1)[1::2]
            return places[chosen], _cell_labels(self.values[chosen])
        log = self.spacing == "log"
        low, high = np.power(10, self.edges) if log else self.edges
        values = tick_values(low, high, log, most)
        return np.log10(values) if log else values, [number(value, 14) for value in values]
