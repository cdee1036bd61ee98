"""What a function's runs are judged against: its minima, listed or searched, and the rule."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from ..kernels import Box, InputError, Point, Target, evaluate, find_minima, variable_names
from ..options.catalogue import is_built_in
from ..options.declarations import Options, blaming
from ..options.values import box_text, brief_point, number
from .placement import Placement, known
from .starts import Crossed, Grid
from .study import StudyFunction

GAP_TOL = 1e-3
_SEARCHED_BASIN_DIMS = 3  # beyond this, a built-in's local minima are too many to label
_SAME_POINT = 1e-3  # of the domain's diagonal
_SAME_VALUE = 1e-6  # so that an --optimum typed to a few digits passes

_search = functools.lru_cache(maxsize=64)(find_minima)


def aim(placed: Placement, options: Options) -> StudyFunction:
    function, dim = placed.function, placed.dim
    # A minimum that holds only inside the box says nothing about a domain that reaches outside.
    outgrown = function.boxed and not _contains(placed.own_box or placed.domain, placed.domain)
    best_found = not placed.optimum or outgrown
    if best_found:
        found = _search(placed.objective, placed.domain)
        minima, values, count = found.points, found.values, found.global_count
        isolated = found.isolated
        if not count and options.project and _is_on_the_edge(found.lowest, placed.domain):
            assert found.lowest
            minima, values, count, isolated = found.lowest[:1], found.lowest[1:], 1, False
        minimum = values[0] if count else None
    else:
        minima, values, minimum = _listed(placed)
        count, isolated = len(placed.optimum), True
        if options.project or function.boxed:
            _check_reachable(placed)
    if function.minimum is not None and not (outgrown or is_built_in(function)):
        minimum = _stated_minimum(placed, minimum)
    success: Any = options.success or (
        "gap" if best_found or not function.all_listed else "distance"
    )
    if success == "distance" and minimum is not None and not isolated:
        raise InputError(
            f"--success distance: {function.name} has no isolated minimiser, as in a valley, so "
            "there is no point to measure from. Use --success gap, or name one with --optimum."
        )
    holds: Any = (
        "inside" if function.boxed else "everywhere" if is_built_in(function) else "unknown"
    )
    starts = placed.starts
    if isinstance(starts, Grid | Crossed) and dim > 2 and count and not options.through:
        starts = dataclasses.replace(starts, through=minima[0])
    return StudyFunction(
        function.name,
        variable_names(dim),
        placed.constants,
        placed.box,
        Target(placed.domain, minimum, minima, count, success, holds, isolated),
        values,
        best_found,
        options.tol or (GAP_TOL if success == "gap" else 0.01 * math.sqrt(dim / 2)),
        starts,
    )


def _is_on_the_edge(lowest: tuple[Point, float] | None, domain: Box) -> bool:
    """Projected runs can rest there, so for them it is a minimum."""
    if lowest is None or not math.isfinite(lowest[1]):
        return False
    return any(value in side for value, side in zip(lowest[0], domain, strict=True))


def _contains(outer: Box, inner: Box) -> bool:
    return all(a <= c and d <= b for (a, b), (c, d) in zip(outer, inner, strict=True))


def _check_reachable(placed: Placement) -> None:
    """Where runs are kept in the domain, or count only there, it must hold a minimiser."""
    if not any(_contains(placed.domain, tuple(zip(p, p, strict=True))) for p in placed.optimum):
        raise InputError(
            f"--domain: {box_text(placed.domain)} holds no minimiser of {placed.function.name}, so "
            f"no run could succeed. Widen it to hold {brief_point(placed.optimum[0])}."
        )


def _stated_minimum(placed: Placement, lowest: float | None) -> float:
    with blaming(f"{placed.function.name}'s minimum"):
        stated = number(known(placed.function.minimum, placed.dim))
        if lowest is None or abs(lowest - stated) > _SAME_VALUE * max(1.0, abs(stated)):
            found = "none" if lowest is None else f"{lowest:.9g}"
            raise InputError(f"it is given as {stated:.9g}, but {found} was found. Correct it.")
    return stated


def _listed(placed: Placement) -> tuple[tuple[Point, ...], tuple[float, ...], float]:
    """The given minimisers and then the other minima, their values, and f*."""
    function, dim = placed.function, placed.dim
    others = known(function.local_minima, dim)
    if others is None:
        searched = dim <= _SEARCHED_BASIN_DIMS or not is_built_in(function)
        others = _search(placed.objective, placed.domain).points if searched else ()
        apart = _SAME_POINT * math.dist(*zip(*placed.domain, strict=True))
        others = [p for p in others if min(math.dist(p, q) for q in placed.optimum) > apart]
    minima = (*placed.optimum, *(tuple(map(float, point)) for point in others))
    count = len(placed.optimum)
    if is_built_in(function):  # NumPy will do for labels, and needs no kernel
        minimum = float(known(function.minimum, dim))
        values = [minimum] * count + [_value(placed, point) for point in minima[count:]]
        return minima, tuple(values), minimum
    values = evaluate(placed.objective, minima)[0].tolist()
    return minima, tuple(values), _unbeaten(placed, values[:count])


def _value(placed: Placement, point: Point) -> float:
    args = (np.array(point),) if placed.function.vector else point
    return float(f"{placed.function.formula(*args, **placed.constants):.12g}")


def _unbeaten(placed: Placement, values: list[float]) -> float:
    name, lowest = placed.function.name, _search(placed.objective, placed.domain).lowest
    claims = list(zip(placed.optimum, values, strict=True))
    for point, value in claims:
        if not math.isfinite(value):
            raise InputError(f"--optimum: {name} is {value} at {brief_point(point)}. Correct it.")
    best, minimum = min([*claims, *([lowest] if lowest else [])], key=lambda pair: pair[1])
    for point, value in claims:
        if value - minimum > _SAME_VALUE * max(1.0, abs(minimum)):
            raise InputError(
                f"--optimum: {name} is {value:.9g} at {brief_point(point, 8)}, but {minimum:.9g} "
                f"at {brief_point(best, 8)}. Correct it, leave it out to use the best found, or "
                "narrow --domain until it is the lowest there."
            )
    return minimum if min(values) - minimum > 1e-12 * abs(minimum) else min(values)
