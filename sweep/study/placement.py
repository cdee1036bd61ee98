"""A function's dimension, domain and starts: all that can be checked without computing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels import (
    MAX_DIM,
    Box,
    Formula,
    Function,
    InputError,
    Objective,
    Point,
    trace_any_function,
    trace_function,
    variable_names,
)
from ..options import limits, values
from ..options.catalogue import is_built_in
from ..options.declarations import Options, blaming, flag
from .starts import Crossed, Exact, Grid, Random, Starts
from .training import MOST_COORDINATES, initialisations, traced_problem

_DEFAULT_REACH = 5.0
_DEFAULT_GRID = {1: (4096,), 2: (64, 64)}
_DEFAULT_RANDOM = 4096


@dataclass(frozen=True)
class Placement:
    function: Function
    objective: Objective
    constants: dict[str, float]
    own_box: Box | None
    domain: Box
    box: Box
    optimum: tuple[Point, ...]
    starts: Starts
    # The domain with neither --box nor --domain. None if the function or the options fix one.
    default_domain: Box | None
    formula: Formula | None = None  # of a problem with data or named arrays

    @property
    def variables(self) -> tuple[str, ...]:
        """Those that get columns."""
        return () if self.formula and self.dim > MOST_COORDINATES else variable_names(self.dim)

    @property
    def dim(self) -> int:
        return self.objective.dim


def known(fact: Any, dim: int) -> Any:
    """A fact about a function, which may be given for each dimension."""
    return fact(dim) if callable(fact) else fact


def place(function: Function, options: Options, traced: bool) -> Placement:
    own_box = None if function.box is None else values.box(function.box)
    constants = _constants(function, options)
    formula, objective, chosen = None, None, function
    if function.trains:
        formula, objective = traced_problem(function, constants, options)
        function = formula.function
    dim = objective.dim if objective else _dimension(function, constants, options)
    own_box, domain, box = (
        _sides(key, sides, function, dim)
        for key, sides in (("func", own_box), ("domain", options.domain), ("box", options.box))
    )
    optimum = _optimum(chosen if options.optimum else function, options, dim)
    default = None if domain or own_box else _default_domain(optimum, dim)
    domain = domain or own_box or box or _default_domain(optimum, dim)
    box = box or domain
    drawn = formula and initialisations(formula, options, traced)
    starts = drawn or _starts(function, options, box, traced)
    for key in ("box", "domain", "start", "through", "x", "y"):
        if given := getattr(options, key):
            check_precision(key, getattr(given, "values", given), options.dtype)
    if objective is None:
        chosen, objective = trace_any_function(function, dim, constants)
    regions = (own_box, domain, box)
    return Placement(chosen, objective, constants, *regions, optimum, starts, default, formula)


def check_precision(key: str, numbers: Any, dtype: str) -> None:
    """Refuse what would silently become infinite, or zero, in the study's precision."""
    sizes, held = np.abs(numbers), np.finfo(dtype)
    lost = (sizes > float(held.max)) | ((sizes > 0) & (sizes < float(held.smallest_normal)))
    if lost.any():
        mend = "Use --dtype float64" if dtype == "float32" else "Give 0, or 2.3e-308 or more"
        raise InputError(f"{flag(key)}: {dtype} cannot hold {sizes[lost][0]:g}. {mend}.")


def _dimension(function: Function, constants: dict[str, float], options: Options) -> int:
    if function.dim and options.dim not in (None, function.dim):
        raise InputError(
            f"--dim: {function.name} has {function.dim} variable(s), not {options.dim}. Leave "
            "--dim out, or choose a function of any dimension."
        )
    dim = function.dim or options.dim
    if dim is None:  # a mistyped start must not change a built-in's dimension
        dim = 2 if is_built_in(function) else _implied_dimension(function, constants, options)
    if not function.min_dim <= dim <= MAX_DIM:
        raise InputError(
            f"--dim: {function.name} takes {function.min_dim} to {MAX_DIM:,}, not {dim}."
        )
    return dim


def _implied_dimension(function: Function, constants: dict[str, float], options: Options) -> int:
    """That of the regions and points given. With none, 2, unless ``f(x)`` is like ``x**2``."""
    regions = [sides for sides in (options.domain, options.box) if sides and len(sides) > 1]
    own = () if callable(function.optimum) else _own_optimum(function, 0)
    for given in (*regions, *options.optimum, *own, *options.start, options.through):
        if given:
            return len(given)
    usual = max(2, function.min_dim)
    fitting = (dim for dim in (usual, 1) if _takes(function, dim, constants))
    return next(fitting, usual)


def _takes(function: Function, dim: int, constants: dict[str, float]) -> bool:
    try:
        trace_function(function, dim, constants)
    except InputError:
        return False
    return True


def _sides(key: str, sides: Box | None, function: Function, dim: int) -> Box | None:
    if sides and len(sides) not in (1, dim):
        raise InputError(
            f"{flag(key)}: {len(sides)} ranges for the {dim} variable(s) of {function.name}. "
            "Give one LO:HI for each, or one for all."
        )
    return sides and sides * (dim // len(sides))


def _sized(key: str, points: tuple[Point, ...], function: Function, dim: int) -> tuple[Point, ...]:
    for point in points:
        if len(point) != dim:
            mend = ", or set --dim" if function.dim is None else ""
            raise InputError(
                f"{flag(key)}: {values.point_text(point)[:60]} has {len(point)} coordinate(s), but "
                f"{function.name} has {dim}. Give {dim}{mend}."
            )
    return points


def _optimum(function: Function, options: Options, dim: int) -> tuple[Point, ...]:
    if options.optimum and is_built_in(function):
        raise InputError(
            f"--optimum is for formulas; {function.name}'s minimisers are known. Leave it out."
        )
    points = options.optimum or _own_optimum(function, dim)
    if len(points) > limits.MINIMISERS:
        raise InputError(
            f"--optimum: {len(points)} points are past the limit of {limits.MINIMISERS}. Leave it "
            "out, and success is judged by gap."
        )
    return _sized("optimum", points, function, dim)


def _own_optimum(function: Function, dim: int) -> tuple[Point, ...]:
    own = known(function.optimum, dim)
    with blaming(f"{function.name}'s optimum"):
        return () if own is None else values.points(own)


def _default_domain(optimum: tuple[Point, ...], dim: int) -> Box:
    """-5:5, or wider to hold the minimisers. Starts play no part, so no run depends on another."""
    reach = max([_DEFAULT_REACH, *(2 * abs(x) for point in optimum for x in point)])
    with blaming("--optimum"):
        return values.box((-reach, reach)) * dim


def _constants(function: Function, options: Options) -> dict[str, float]:
    constants = {name: float(item.default) for name, item in function.constants.items()}
    for name, parameter in function.constants.items():
        if axis := options.axes.get(name):
            constants[name] = float(axis.values[0])
            if not parameter.allows(constants[name]):
                raise InputError(f"{flag(name)}: give values in {parameter.valid}.")
    return constants


def _starts(function: Function, options: Options, box: Box, traced: bool) -> Starts:
    dim = len(box)
    forms = [key for key in ("grid", "start", "x", "random") if getattr(options, key)]
    if len(forms) > 1:
        raise InputError(f"{flag(forms[0])} and {flag(forms[1])} both place starts. Keep one.")
    if bool(options.y) != (bool(options.x) and dim > 1):
        needs = "--x and --y together" if dim > 1 else "--x alone"
        raise InputError(f"{function.name} has {dim} variable(s), so give {needs}.")
    sliced = [key for key in ("plane", "through") if getattr(options, key)]
    if sliced and (dim <= 2 or options.start or options.random or (traced and not forms)):
        raise InputError(
            f"{flag(sliced[0])} slices a --grid, or --x and --y, beyond 2-D. Leave it out here."
        )
    if options.start:
        return Exact(_sized("start", options.start, function, dim))
    if traced and not forms:
        return Exact((_own_start(function, dim),))
    if options.random or (dim > 2 and not forms and not sliced):
        return Random(box, options.random or _DEFAULT_RANDOM, options.seed)
    return _lattice(function, options, box)


def _own_start(function: Function, dim: int) -> Point:
    if function.start is None:
        raise InputError(f"{function.name} has no start of its own. Give one with --start.")
    with blaming(f"{function.name}'s start"):
        start = values.point(known(function.start, dim))
        if function.dim and len(start) > dim:
            raise InputError(f"it has {len(start)} coordinates. Give {dim}.")
    return tuple(np.resize(start, dim).tolist())


def _lattice(function: Function, options: Options, box: Box) -> Grid | Crossed:
    dim = len(box)
    plane = tuple(number - 1 for number in options.plane or (1, 2)[:dim])
    if len(set(plane)) != min(dim, 2) or max(plane) >= dim:
        raise InputError(f"--plane: give two different coordinates from 1 to {dim}, as in 1,2.")
    centre = tuple((low + high) / 2 for low, high in box)
    through = _sized("through", (options.through or centre,), function, dim)[0]
    if options.x:
        return Crossed(tuple(axis for axis in (options.x, options.y) if axis), plane, through)
    shape = options.grid or _DEFAULT_GRID[len(plane)]
    if len(shape) > dim:
        raise InputError(f"--grid: {function.name} has one variable, so give one count.")
    shape *= len(plane) // len(shape)
    return Grid(tuple(box[place] for place in plane), shape, plane, through)
