"""What to search of a parameter that declares no range, going by its name and its default."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

import numpy as np

from ..kernels import Parameter

_STEP_SIZE = re.compile(r"lr|learning_?rate|step_?size|eta0?")
_MEMORY = re.compile(r"(beta|b)_?\d|(\w+_)?(beta|momentum)\d?|mom")
_SECOND_MEMORY = re.compile(r"(beta|b)_?[2-9]")
# Guards, bounds and penalties, which the built-ins hold too.
_HELD = re.compile(r"(^|_)(eps|epsilon|tol|min|max|clip|wd|l1|l2)\d?(_|$)|(weight|momentum)_?decay")
_GUARD = 1e-6  # a default this small keeps a division safe
_STEP_SIZE_REACH, _REACH = 1e3, 1e2  # either way from the default
_STEP_SIZES = (1e-5, 1e2)  # at least Adam's range: a default for networks may be far from the best
_ANY = Parameter(0.0).valid


def with_ranges(
    parameters: Mapping[str, Parameter], redundant: Sequence[str] = ()
) -> dict[str, Parameter]:
    """The parameters, with a range and a scale for each that is worth searching."""
    named = [name for name in parameters if _STEP_SIZE.fullmatch(name)]
    first = [name for name in list(parameters)[:1] if not _MEMORY.fullmatch(name)]
    step_sizes = redundant or named or first
    return {
        name: item if item.search else _inferred(name, item, name in step_sizes)
        for name, item in parameters.items()
    }


def _inferred(name: str, parameter: Parameter, is_step_size: bool) -> Parameter:
    default = parameter.default
    if is_step_size and default > 0:
        ends = (default / _STEP_SIZE_REACH, default * _STEP_SIZE_REACH, *_STEP_SIZES)
        return _over(parameter, np.geomspace(min(ends), max(ends), 61), "(0, inf)")
    if _HELD.search(name):
        return parameter
    if 0.5 <= default < 1 or (0 <= default < 1 and _MEMORY.fullmatch(name)):
        rest = 1e-5 if _SECOND_MEMORY.fullmatch(name) else min(1e-3, (1 - default) / 100)
        rests = np.geomspace(1, min(rest, 1 - default), 61)
        return _over(parameter, 1 - rests, "[0, 1)", "complement")
    # A whole number is a count or a switch, and 0 turns something off.
    if isinstance(default, int) or abs(default) <= _GUARD:
        return parameter
    if default < 0:
        return _over(parameter, default * np.linspace(4, 0.25, 61), "(-inf, 0)", "linear")
    return _over(parameter, default * np.geomspace(1 / _REACH, _REACH, 61), "(0, inf)")


def _over(parameter: Parameter, values: np.ndarray, valid: str, scale: str = "log") -> Parameter:
    """Searched over as much of ``values`` as it allows. ``valid`` bounds later widening."""
    ends = np.clip(
        [*map(float, parameter.valid.strip()[1:-1].split(","))], values.min(), values.max()
    )
    values = np.append(values, ends)
    allowed = [v for v in (float(f"{value:.12g}") for value in values) if parameter.allows(v)]
    allowed.append(parameter.default)
    return dataclasses.replace(
        parameter,
        valid=valid if parameter.valid == _ANY else parameter.valid,
        search=(min(allowed), max(allowed)),
        scale=scale if parameter.scale == "log" else parameter.scale,  # type: ignore[arg-type]
    )
