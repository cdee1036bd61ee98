"""Read an option's value, given as text or as Python or TOML data, and write it back as text."""

import itertools
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from ..kernels import Box, InputError, Point, canonical, is_transformation, suggestion
from . import limits


def shown(value: Any) -> str:
    text = repr(value) if not isinstance(value, int) or abs(value) < 10**60 else "a huge number"
    return text if len(text) <= 60 else text[:57] + "..."


def is_sequence(value: Any) -> bool:
    listed = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return listed and not is_transformation(value) and getattr(value, "ndim", 1) > 0


def listed(value: Any) -> list[Any]:
    items = list(itertools.islice(value, limits.AXIS_VALUES + 1)) if is_sequence(value) else [value]
    if len(items) > limits.AXIS_VALUES:
        raise InputError(
            f"the list is past the limit of {limits.AXIS_VALUES:,}. Give fewer values."
        )
    return items


def number(value: Any) -> float:
    try:
        if isinstance(value, bool | np.bool_ | np.complexfloating) or is_sequence(value):
            raise TypeError
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{shown(value)} is not a number.") from None
    if not math.isfinite(result):
        raise InputError(f"{shown(value)} is not a finite number.")
    return result + 0.0


def positive(value: Any) -> float:
    if number(value) <= 0:
        raise InputError(f"{shown(value)} must be above 0.")
    return number(value)


def whole(low: int, high: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        rounded = number(value)
        if not rounded.is_integer():
            raise InputError(f"{shown(value)} is not a whole number.")
        exact = isinstance(value, Integral) or re.fullmatch(r"\d{1,30}", str(value))
        count = int(value if exact else rounded)
        if count < low:
            raise InputError(f"{shown(value)} is too small: give {low} or more.")
        if count > high:
            raise InputError(f"{shown(value)} is past the limit: give at most {high:,}.")
        return count

    return read


def switch(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{shown(value)} is not a switch. Give true or false, without quotes.")
    return bool(value)


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{shown(value)} is not a name. Give some text, in quotes.")
    return value.strip()


def path(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike) or not str(value).strip() or "\0" in str(value):
        raise InputError(f"{shown(value)} is not a path.")
    return Path(os.path.expanduser(value))  # noqa: PTH111  Path's own raises for ~unknown


def choice(*known: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        name = canonical(str(getattr(value, "__name__", value)))
        if name not in known:
            raise InputError(
                f"{shown(value)} is not one of {', '.join(known)}.{suggestion(name, known)}"
            )
        return name

    return read


def several(read: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    """One or more, as a sequence or a comma list. Commas inside brackets do not separate."""

    def read_all(value: Any) -> tuple[Any, ...]:
        items = [part for item in listed(value) for part in comma_list(item)]
        if not items:
            raise InputError("give at least one.")
        found = [*map(read, items)]
        return tuple(item for place, item in enumerate(found) if item not in found[:place])

    return read_all


def comma_list(value: Any) -> list[Any]:
    if not isinstance(value, str):
        return [value]
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"[(),]", value):
        depth += {"(": 1, ")": -1, ",": 0}[mark[0]]
        if mark[0] == "," and depth == 0:
            parts.append(value[start : mark.start()])
            start = mark.end()
    return [part.strip() for part in (*parts, value[start:]) if part.strip()]


def point(value: Any) -> Point:
    parts = value.strip("()[] ").split(",") if isinstance(value, str) else listed(value)
    if not parts:
        raise InputError("a point needs coordinates, as in -3,4.")
    try:
        return tuple(map(number, parts))
    except InputError as error:
        raise InputError(f"{error} Write a point like -3,4.") from None


def points(value: Any) -> tuple[Point, ...]:
    items = listed(value)
    if all(isinstance(item, Real) for item in items):
        return (point(items),)
    return tuple(map(point, items))


def box(value: Any) -> Box:
    sides = value.split(",") if isinstance(value, str) else listed(value)
    if all(isinstance(side, Real) for side in sides):
        sides = [sides]
    return tuple(map(_side, sides))


def _side(value: Any) -> tuple[float, float]:
    ends = value.split(":") if isinstance(value, str) else listed(value)
    if len(ends) != 2:
        raise InputError(f"{shown(value)} is not LO:HI. Write a region like -4:4 or -4:4,0:2.")
    low, high = map(number, ends)
    if not 0 < high - low < 1e150:
        raise InputError(f"in {low:g}:{high:g}, HI must be above LO, and by less than 1e150.")
    return low, high


def counts(limit: int, separator: str) -> Callable[[Any], tuple[int, ...]]:
    """One or two whole numbers, as in ``64``, ``21x41`` or ``1,3``."""

    def read(value: Any) -> tuple[int, ...]:
        parts = value.lower().split(separator) if isinstance(value, str) else listed(value)
        if not 1 <= len(parts) <= 2:
            raise InputError(f"{shown(value)} is not N or N{separator}M.")
        return tuple(map(whole(1, limit), parts))

    return read


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


def point_text(value: Iterable[float]) -> str:
    return ",".join(map(number_text, value))


def box_text(value: Box) -> str:
    """For people: beyond 2-D, equal sides are shown once."""
    return sides_text(value[:1] if len(set(value)) == 1 and len(value) > 2 else value)


def sides_text(value: Box) -> str:
    return ",".join(f"{number_text(low)}:{number_text(high)}" for low, high in value)


def brief_point(value: Point, digits: int = 6) -> str:
    """For people: rounded, and cut short."""
    return f"({', '.join(f'{x:.{digits}g}' for x in value[:6])}{', ...' * (len(value) > 6)})"
