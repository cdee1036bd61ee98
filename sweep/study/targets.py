"""What a function's runs are judged against: its minima, given or searched, and the criterion."""

import dataclasses
import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..kernels import (
    Box,
    InputError,
    Objective,
    Point,
    Target,
    evaluate,
    find_minima,
    follow_down,
    is_pole,
    variable_names,
)
from ..options.catalogue import is_built_in
from ..options.declarations import Options, blaming
from ..options.values import box_text, brief_point, number
from .placement import Placement, known
from .starts import Crossed, Grid
from .study import Code, Study, StudyFunction
from .tolerances import GAP_TOL, check_resolved, distance_tol, gap_tol, rounding, usual_distance_tol
from .training_targets import with_training_target

_SEARCHED_BASIN_DIMS = 3  # beyond this, a built-in's local minima are too many to label
_SAME_POINT = 1e-3  # of the domain's diagonal
# So that an --optimum or a minimum typed to a few digits passes: shares of the resolution, and
# of the value.
_SAME_GAP, _SAME_VALUE = 1e-3, 1e-6
_MOST_MOVES = 6  # a target that runs beat more often than this cannot be trusted

_search = functools.lru_cache(maxsize=64)(find_minima)


def with_target(placed: Placement, options: Options) -> StudyFunction:
    if placed.formula:
        return with_training_target(placed, placed.formula.function, options)
    function, dim, built_in = placed.function, placed.dim, is_built_in(placed.function)
    # A minimum that holds only inside the box says nothing about a domain that reaches outside.
    outgrown = function.boxed and not _contains(placed.own_box or placed.domain, placed.domain)
    holds: Any = "inside" if function.boxed else "everywhere" if built_in else "unknown"
    default = None if options.project else placed.default_domain
    escape_box = placed.domain
    if not built_in:  # a --box says where runs start, not how far they may go
        escape_box = _hull(placed.domain, placed.default_domain, points=placed.optimum)
    judged = StudyFunction(
        function.name,
        variable_names(dim),
        placed.constants,
        placed.box,
        Target(placed.domain, None, (), 0, "gap", holds, escape_box=escape_box),
        minima_values=(),
        best_found=True,
        tol=GAP_TOL,
        starts=placed.starts,
        domain_may_grow=default is not None,
    )
    stated = function.minimum is not None and not (outgrown or built_in)
    if placed.optimum and not outgrown:
        if default and not all(_holds(placed.domain, point) for point in placed.optimum):
            placed = dataclasses.replace(placed, domain=_hull(placed.domain, default))
        judged = _with_optimum(judged, placed, options)
    else:
        judged = _with_best_found(judged, placed.objective, options.project)
    if stated:
        judged = _with_stated_minimum(judged, placed)
    judged = _with_criterion(judged, placed.objective, options, shrink=not built_in)
    starts, target = placed.starts, judged.target
    if (
        isinstance(starts, Grid | Crossed)
        and dim > 2
        and not options.through
        and target.global_count
    ):
        starts = dataclasses.replace(starts, through=target.minima[0])
    return dataclasses.replace(judged, starts=starts)


def moved(study: Study, code: Code, options: Options, name: str, point: Point) -> Study:
    """The study after a run has beaten that function's target at this point."""
    functions = (
        _moved(function, objective, options, point) if function.name == name else function
        for function, objective in zip(study.functions, code.objectives, strict=True)
    )
    return dataclasses.replace(study, functions=tuple(functions))


def judged_as(study: Study, earlier: Study) -> Study:
    """The study, with each target that the runs of an earlier one moved."""
    known = {function.name: function for function in earlier.functions if function.lower_points}
    functions = (
        dataclasses.replace(known.get(function.name, function), starts=function.starts)
        for function in study.functions
    )
    return dataclasses.replace(study, functions=tuple(functions))


def _moved(
    function: StudyFunction, objective: Objective, options: Options, point: Point
) -> StudyFunction:
    if function.training:  # its runs keep no points, so this one is the value itself
        raise InputError(
            f"{function.name}'s minimum is given as {function.target.minimum:.12g}, but a run "
            f"reached {point[0]:.12g}. Give a minimum= that no run can beat, and --tol for how "
            "near to it they should come."
        )
    target, value = function.target, float(evaluate(objective, [point])[0][0])
    if not function.best_found:
        raise InputError(
            f"{function.name}'s minimum is given as {target.minimum:.12g}, but a run found "
            f"{value:.12g} at {brief_point(point, 8)}. Correct --optimum or minimum=, leave it out "
            "to use the best found, or give a --domain in which it is the lowest."
        )
    function = dataclasses.replace(function, lower_points=(*function.lower_points, point))
    if len(function.lower_points) > _MOST_MOVES:
        return _retargeted(function, Target.by_value(target.domain, target.escape_box))
    if not _holds(target.domain, point):
        function = _changed(function, domain=_around(target.domain, point))
    function = _with_best_found(function, objective, options.project)
    return _with_criterion(function, objective, options, shrink=True)


def _changed(function: StudyFunction, **changes: Any) -> StudyFunction:
    return dataclasses.replace(function, target=dataclasses.replace(function.target, **changes))


def _retargeted(function: StudyFunction, target: Target, values: Any = ()) -> StudyFunction:
    return dataclasses.replace(function, target=target, minima_values=values)


def _contains(outer: Box, inner: Box) -> bool:
    return all(a <= c and d <= b for (a, b), (c, d) in zip(outer, inner, strict=True))


def _holds(box: Box, point: Point) -> bool:
    return _contains(box, tuple(zip(point, point, strict=True)))


def _hull(*boxes: Box | None, points: Iterable[Point] = ()) -> Box:
    corners = [*(corner for box in boxes if box for corner in zip(*box, strict=True)), *points]
    return tuple((min(side), max(side)) for side in zip(*corners, strict=True))


def _around(box: Box, point: Point) -> Box:
    """The box, widened to hold the point with room to spare."""
    sides = zip(box, point, strict=True)
    return tuple((min(low, 2 * x - low), max(high, 2 * x - high)) for (low, high), x in sides)


def _with_best_found(function: StudyFunction, objective: Objective, project: bool) -> StudyFunction:
    domain, holds, hints = function.target.domain, function.target.holds, function.lower_points
    escape_box, found = _hull(domain, function.target.escape_box), _search(objective, domain, hints)

    def unranked(bounded: bool | None) -> StudyFunction:
        target = Target(domain, None, found.points, 0, "gap", holds, found.isolated, bounded)
        return _changed(_retargeted(function, target, found.values), escape_box=escape_box)

    if found.lowest is None:
        return unranked(None)
    point, value = found.lowest
    if is_pole(objective, domain, point):
        return unranked(False)
    if project and not found.global_count and _is_on_the_edge(point, domain):
        found = dataclasses.replace(
            found, points=(point,), values=(value,), global_count=1, isolated=False
        )
    if found.global_count and not found.isolated and function.domain_may_grow:
        if follow_down(objective, domain, point) is None:  # the valley was one step of a stair
            return unranked(False)
    elif not (found.global_count or project):
        if (end := follow_down(objective, domain, point)) is None:
            return unranked(False)
        escape_box = _hull(escape_box, points=[end])
        if function.domain_may_grow and not _holds(domain, end):
            wider = _hull(_around(domain, end), function.target.escape_box)
            beyond = _search(objective, wider, (end,))
            if beyond.global_count and beyond.isolated:  # rounding makes a floor of an asymptote
                domain, found = wider, beyond
    if not found.global_count:
        return _retargeted(function, Target.by_value(domain, escape_box))
    facts = (found.values[0], found.points, found.global_count)
    target = Target(domain, *facts, "gap", holds, found.isolated, None, _hull(escape_box, domain))
    return _retargeted(function, target, found.values)


def _is_on_the_edge(point: Point, domain: Box) -> bool:
    """Projected runs can rest there, so for them it is a minimum."""
    return any(value in side for value, side in zip(point, domain, strict=True))


def _with_criterion(
    function: StudyFunction, objective: Objective, options: Options, shrink: bool
) -> StudyFunction:
    """With the criterion and its tolerance, which ``shrink`` fits to the function's size."""
    target, name = function.target, function.name
    if target.minimum is None:
        lowest = _search(objective, target.domain, ()).lowest
        if target.bounded and lowest and options.dtype != "float64":
            resolution = gap_tol(objective, target.domain, lowest[1])
            check_resolved(name, lowest[1], resolution, options.dtype)
        return function
    success = options.success or target.success
    if success == "distance" and not target.isolated:
        raise InputError(
            f"--success distance: {name} has no isolated minimiser, as in a valley, so "
            "there is no point to measure from. Use --success gap, or name one with --optimum."
        )
    resolution = gap_tol(objective, target.domain, target.minimum) if shrink else GAP_TOL
    if success == "gap":
        tol = options.tol or resolution
    elif shrink:
        tol = options.tol or distance_tol(target.domain, target.minima[: target.global_count])
    else:
        tol = options.tol or usual_distance_tol(len(target.domain))
    # Settings that do not succeed are ranked by their gaps, whatever the criterion.
    if shrink and (options.dtype != "float64" or (success == "gap" and not options.tol)):
        check_resolved(name, target.minimum, tol if success == "gap" else resolution, options.dtype)
    doubted = shrink or function.best_found
    function = _changed(function, success=success, resolution=resolution if doubted else None)
    return dataclasses.replace(function, tol=tol)


def _with_optimum(function: StudyFunction, placed: Placement, options: Options) -> StudyFunction:
    minima, values, minimum = _listed(placed)
    if options.project or placed.function.boxed:
        _check_reachable(placed)
    return _changed(
        dataclasses.replace(function, minima_values=values, best_found=False),
        domain=placed.domain,
        minimum=minimum,
        minima=minima,
        global_count=len(placed.optimum),
        success="distance" if placed.function.all_listed else "gap",
    )


def _check_reachable(placed: Placement) -> None:
    """Where runs are kept in the domain, or count only there, it must hold a minimiser."""
    if not any(_holds(placed.domain, point) for point in placed.optimum):
        raise InputError(
            f"--domain: {box_text(placed.domain)} holds no minimiser of {placed.function.name}, so "
            f"no run could succeed. Widen it to hold {brief_point(placed.optimum[0])}."
        )


def _same_within(objective: Objective, domain: Box, value: float) -> float:
    """How far another value may be from this one and count as equal, at the function's scale."""
    if not math.isfinite(value):
        return 0.0
    resolution = gap_tol(objective, domain, value)
    return max(_SAME_GAP * resolution, min(_SAME_VALUE * abs(value), resolution), rounding(value))


def _with_stated_minimum(function: StudyFunction, placed: Placement) -> StudyFunction:
    """It stands unless something lower is seen, or a given minimiser has another value."""
    target = function.target
    with blaming(f"{function.name}'s minimum"):
        stated = number(known(placed.function.minimum, placed.dim))
        if target.bounded is False and function.domain_may_grow:
            raise InputError(
                f"it is given as {stated:.12g}, but the function falls without limit. Give a "
                "--domain in which that is the lowest."
            )
        same = _same_within(placed.objective, target.domain, stated)
        lowest = _search(placed.objective, target.domain, ()).lowest
        seen = [*zip(target.minima, function.minima_values, strict=True), *filter(None, [lowest])]
        wrong = [(point, value) for point, value in seen if value < stated - same]
        reached = target.minimum is not None and target.minimum <= stated + same
        for point, value in wrong or (seen if placed.optimum and not reached else ()):
            raise InputError(
                f"it is given as {stated:.12g}, but the value at {brief_point(point, 8)} is "
                f"{value:.12g}. Correct it."
            )
    function = dataclasses.replace(function, best_found=False)
    if not reached:  # so no minimiser is known
        function = dataclasses.replace(function, minima_values=())
        function = _changed(function, minima=(), global_count=0, isolated=False)
    holds = "inside" if placed.function.boxed else "unknown"
    return _changed(function, minimum=stated, bounded=None, holds=holds)


def _listed(placed: Placement) -> tuple[tuple[Point, ...], tuple[float, ...], float]:
    """The given minimisers and then the other minima, their values, and f*."""
    function, dim = placed.function, placed.dim
    others = known(function.local_minima, dim)
    if others is None:
        searched = dim <= _SEARCHED_BASIN_DIMS or not is_built_in(function)
        others = _search(placed.objective, placed.domain, ()).points if searched else ()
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
    name, lowest = placed.function.name, _search(placed.objective, placed.domain, ()).lowest
    claims = list(zip(placed.optimum, values, strict=True))
    for point, value in claims:
        if not math.isfinite(value):
            raise InputError(f"--optimum: {name} is {value} at {brief_point(point)}. Correct it.")
    best, minimum = min([*claims, *([lowest] if lowest else [])], key=lambda pair: pair[1])
    same = _same_within(placed.objective, placed.domain, minimum)
    for point, value in claims:
        if value - minimum > same:
            raise InputError(
                f"--optimum: {name} is {value:.15g} at {brief_point(point, 8)}, but {minimum:.15g} "
                f"at {brief_point(best, 8)}. Correct it, leave it out to use the best found, or "
                "narrow --domain until it is the lowest there."
            )
    return minimum if min(values) - minimum > rounding(minimum) else min(values)
