"""An axis: the values that one parameter or start coordinate takes."""

import functools
import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import InputError
from . import limits
from .values import listed, number, point_text, shown

FORMS = "0.1,0.3,1 (a list), 1:10 (whole numbers), 0.8:1:0.1 (a step), 1:10:lin50 or 1e-4:1:log25"
_TIDIED_VALUES = 10_000


@dataclass(frozen=True, eq=False)
class Axis:
    values: NDArray[np.float64]
    range_text: str | None = None  # as typed, when the values were not listed one by one

    def __len__(self) -> int:
        return len(self.values)

    @functools.cached_property
    def text(self) -> str:
        return self.range_text or point_text(self.values.tolist())

    @property
    def log(self) -> bool:
        """Whether the values are spaced by ratio rather than by difference."""
        if self.range_text:
            return "log" in self.range_text
        values = np.unique(self.values)
        if values[0] <= 0 or values[-1] / 10 < values[0]:
            return False
        steps, ratios = np.diff(values) / values[-1], np.diff(np.log(values))
        return bool(ratios.std() / ratios.mean() <= steps.std() / steps.mean())

    def described(self) -> str:
        if len(self) <= 10:
            return ", ".join(f"{value:.6g}" for value in self.values)
        first, second, last = self.values[[0, 1, -1]]
        return f"{first:.6g}, {second:.6g}, ..., {last:.6g} ({len(self):,} values)"


def read_axis(value: Any) -> Axis:
    if isinstance(value, Axis):
        return value
    if isinstance(value, str) and ":" in value:
        typed = "".join(value.lower().split())
        return Axis(_range(typed) + 0.0, typed)
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "iuf":
        _check_length(len(value))
        if np.isfinite(value).all():
            return Axis(value.astype(float) + 0.0)
        value = value.tolist()
    value = value.split(",") if isinstance(value, str) else listed(value)
    _check_length(len(value))
    try:
        return Axis(np.array([number(item) for item in value]))
    except InputError as error:
        raise InputError(f"{error} An axis is written {FORMS}.") from None


def _check_length(count: int) -> None:
    if count < 1:
        raise InputError("an axis needs at least one value.")
    if count > limits.AXIS_VALUES:
        size = f"{count:,}" if count < 10**15 else "over 1e15"
        raise InputError(f"{size} values are past the limit of {limits.AXIS_VALUES:,}. Give fewer.")


def _range(typed: str) -> NDArray[np.float64]:
    parts = typed.split(":")
    malformed = InputError(f"{shown(typed)} is not an axis. Write {FORMS}.")
    if len(parts) > 3:
        raise malformed
    spacing = re.fullmatch(r"(lin|log)(\d{1,18})", parts[2]) if len(parts) == 3 else None
    try:
        # Through the shortest decimal, so that 0.1 is a tenth and no exponent can be huge.
        start, stop, *rest = (Fraction(repr(number(p))) for p in parts[: 2 if spacing else 3])
    except InputError:
        raise malformed from None
    if spacing:
        return _spaced(typed, start, stop, int(spacing[2]), spacing[1] == "log")
    if not rest and (start.denominator > 1 or stop.denominator > 1):
        ends = ":".join(parts)
        raise InputError(
            f"{shown(typed)} counts in ones, so its ends must be whole numbers. Give a step, "
            f"{ends}:STEP, or a count, {ends}:lin20 or {ends}:log20."
        )
    step = rest[0] if rest else Fraction(1 if stop >= start else -1)
    if step == 0 or (stop - start) * step < 0:
        raise InputError(
            f"in {shown(typed)} the step never leads to the stop. Write START:STOP:STEP."
        )
    if rest and abs(step) > abs(stop - start) > 0:
        count = step if step.denominator == 1 and 1 < step < 10**7 else "N"
        raise InputError(
            f"in {shown(typed)} the step is wider than the span. For {count} evenly spaced values "
            f"write {parts[0]}:{parts[1]}:lin{count}."
        )
    return _progression(start, step, (stop - start) // step + 1)


def _progression(start: Fraction, step: Fraction, count: int) -> NDArray[np.float64]:
    """Each value is exact, then rounded once."""
    _check_length(count)
    scale = math.lcm(start.denominator, step.denominator)
    first, stride = int(start * scale), int(step * scale)
    if max(scale, abs(first) + abs(stride) * count) < 2**53:
        return (first + stride * np.arange(count)) / scale
    return np.array([(first + stride * n) / scale for n in range(count)])


def _spaced(
    typed: str, start: Fraction, stop: Fraction, count: int, log: bool
) -> NDArray[np.float64]:
    if count < 2:
        raise InputError(f"{shown(typed)} needs a count of at least 2, for its two ends.")
    if not log:
        return _progression(start, (stop - start) / (count - 1), count)
    if min(start, stop) <= 0:
        raise InputError(f"{shown(typed)} is log spaced, so both ends must be above 0.")
    _check_length(count)
    with np.errstate(over="ignore"):
        values = np.geomspace(float(start), float(stop), count)
    if count <= _TIDIED_VALUES:  # so that 0.001 is 0.001, and the same on every machine
        values[1:-1] = [float(f"{value:.13g}") for value in values[1:-1]]
    return values.clip(float(min(start, stop)), float(max(start, stop)))
