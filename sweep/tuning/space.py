"""Which parameters a search moves, over what range and on what scale."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels import InputError, Optimizer, Parameter, array_parameters
from ..options.axes import Axis
from ..options.declarations import flag, owner_key
from ..options.parsing import parameters_of
from ..study.settings import at_settings
from ..study.starts import Floats
from ..study.study import StudyOptimizer
from .inference import with_ranges

_DECAY_RANGE = (1e-16, 1.0)
_DIGITS = 4
_NEAREST_ONE = 1e-6  # of a complement: labels have six digits
_EDGE = 0.02  # of the range
_WIDENING = 0.4  # of the range


@dataclass(frozen=True)
class Dimension:
    """A searched parameter. A search moves in its warped value, along which the scale is even."""

    name: str
    low: float
    high: float
    scale: str
    parameter: Parameter
    given: bool = False  # by the user, and so never widened

    def warp(self, value: Any) -> Any:
        if self.scale == "complement":
            return -np.log1p(-np.asarray(value))
        return np.log(value) if self.scale == "log" else np.asarray(value)

    @property
    def ends(self) -> tuple[float, float]:
        return float(self.warp(self.low)), float(self.warp(self.high))

    def _rounded(self, warped: Floats) -> Floats:
        """To a few digits, so that the setting that is printed is the one that was measured."""
        size = 1 - self.low if self.scale == "complement" else max(abs(self.low), abs(self.high))
        narrowness = size / (self.high - self.low)
        digits = _DIGITS + int(math.log10(max(narrowness, 1)))
        if self.scale == "complement":
            rests = [float(f"{rest:.{digits - 1}g}") for rest in np.exp(-warped)]
            return np.array([round(1 - rest, digits + 2) for rest in rests])
        exact = np.exp(warped.clip(-700, 700)) if self.scale == "log" else warped
        return np.array([float(f"{value:.{digits}g}") for value in exact])

    def values(self, warped: Floats) -> Floats:
        return self._rounded(warped.clip(*self.ends)).clip(self.low, self.high)

    def edge(self, value: float) -> str | None:
        """``low`` or ``high``, if the value is at that end and valid ones lie beyond."""
        first, last = self.ends
        share = (self.warp(value) - first) / (last - first)
        side = "low" if share <= _EDGE else "high" if share >= 1 - _EDGE else None
        return side if side and self.widened(side) != self else None

    def widened(self, side: str) -> "Dimension":
        first, last = self.ends
        stride = _WIDENING * (last - first)
        for share in (1, 1 / 4, 1 / 16):  # a shorter stride may stay valid
            end = first - share * stride if side == "low" else last + share * stride
            value = float(self._rounded(np.array([end]))[0])
            if self.scale == "complement":
                value = min(value, 1 - _NEAREST_ONE)
            if self.parameter.allows(value) and not self.low <= value <= self.high:
                low, high = min(value, self.low), max(value, self.high)
                return dataclasses.replace(self, low=low, high=high)
        return self


@dataclass(frozen=True)
class Space:
    untuned: StudyOptimizer  # what the user fixed, and defaults for the rest
    dimensions: tuple[Dimension, ...]

    def at(self, settings: Floats) -> StudyOptimizer:
        """``settings`` has a row for each setting and a column for each dimension."""
        names = [dimension.name for dimension in self.dimensions]
        optimizer = at_settings(self.untuned, dict(zip(names, settings.T, strict=True)))
        shown = {*names, *self.untuned.shown}
        return dataclasses.replace(
            optimizer,
            valid={**optimizer.valid, **{d.name: d.parameter.valid for d in self.dimensions}},
            shown=tuple(name for name in optimizer.axes if name in shown),
        )

    @property
    def default(self) -> Floats:
        """The setting in range that is nearest to the defaults."""
        return np.array([np.clip(d.parameter.default, d.low, d.high) for d in self.dimensions])

    def described(self) -> str:
        scales = {"log": "log", "linear": "linear", "complement": "log in 1 - value"}
        parts = [f"{d.name} {d.low:g} to {d.high:g} ({scales[d.scale]})" for d in self.dimensions]
        searched = {dimension.name for dimension in self.dimensions}
        fixed = [
            f"{name} = {axis.described()}"
            for name, axis in self.untuned.axes.items()
            if name not in searched and (axis.values.any() or name in self.untuned.shown)
        ]
        held = f"; fixed: {', '.join(fixed)}" if fixed else ""
        return f"{self.untuned.name}: {', '.join(parts) or 'nothing to search'}{held}"


def space_of(
    rule: Optimizer, optimizer: StudyOptimizer, axes: Mapping[str, Axis], arrays: Sequence[str] = ()
) -> Space:
    """``axes`` are the user's, by key."""
    declared, dimensions, fixed = parameters_of(rule), {}, {}
    parameters = declared | with_ranges(rule.parameters, rule.redundant)
    for key, (name, _) in array_parameters(rule, arrays).items():
        declared[key], parameters[key] = declared[name], parameters[name]
    for name in optimizer.axes:
        parameter, key = parameters[name], f"{owner_key(optimizer.name)}.{name}"
        axis = axes.get(key, axes.get(name))
        if axis is not None and np.ptp(axis.values) == 0:
            fixed[name] = float(axis.values[0])
        elif axis is not None and name == "noise":
            raise InputError(
                f"{flag(key if key in axes else name)}: noise is part of the problem, so it is "
                "not tuned. Give one value."
            )
        elif axis is not None:
            parameter = dataclasses.replace(declared[name], scale=parameter.scale)
            dimensions[name] = _given(name, axis, parameter)
        elif ends := _own_range(name, parameter):
            dimensions[name] = _dimension(name, *ends, parameter.scale, parameter)
    if linked := [dimensions.pop(name) for name in rule.redundant if name in dimensions]:
        searched, held = _once(linked)
        dimensions[searched.name] = searched
        fixed |= held
    values = {name: fixed.get(name, parameters[name].default) for name in optimizer.axes}
    if "clip" in dimensions:  # untuned, there is no clipping
        del values["clip"]
    shown = tuple(name for name in optimizer.shown if name in values)
    untuned = at_settings(dataclasses.replace(optimizer, axes={}, shown=shown), values)
    return Space(untuned, tuple(dimensions[name] for name in optimizer.axes if name in dimensions))


def _dimension(name: str, low: float, high: float, scale: str, parameter: Parameter) -> Dimension:
    fits = {"log": low > 0, "complement": high < 1}.get(scale, False)
    return Dimension(name, low, high, scale if fits else "linear", parameter)


def _given(name: str, axis: Axis, parameter: Parameter) -> Dimension:
    typed = axis.range_text or ""
    scale = "log" if "log" in typed else "linear" if "lin" in typed else parameter.scale
    ends = float(axis.values.min()), float(axis.values.max())
    return dataclasses.replace(_dimension(name, *ends, scale, parameter), given=True)


def _own_range(name: str, parameter: Parameter) -> tuple[float, float] | None:
    if name == "decay":
        return _DECAY_RANGE
    low, high = sorted(map(float, parameter.search or (0, 0)))
    return (low, high) if low < high else None


def _once(linked: list[Dimension]) -> tuple[Dimension, dict[str, float]]:
    """Of parameters that act as a product, one is searched, over every product the user allows."""
    *others, searched = [item for item in linked if item.given] or linked[-1:]
    held = {item.name: min(max(item.parameter.default, item.low), item.high) for item in others}
    for item in others:
        if held[item.name] > 0:
            low, high = searched.low * item.low, searched.high * item.high
            ends = (float(f"{end / held[item.name]:.12g}") for end in (low, high))
            searched = dataclasses.replace(searched, low=next(ends), high=next(ends))
    return searched, held
