"""A view, as a page asks for it: checked, and turned into a study and a ``run`` command.

Axes go through the text that the command holds, so the two cannot give different cells.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..kernels import ImportedOptimizer, InputError, Point
from ..options import values
from ..options.axes import Axis, read_axis
from ..options.declarations import START_FORMS, key_of
from ..study.commands import command_line
from ..study.constructors import check_constructor
from ..study.placement import check_precision
from ..study.resolve import check_range
from ..study.starts import Crossed, Floats, Grid
from ..study.study import Study
from .controls import axes_of, controls_of, parameters, start_of
from .launch import FieldError, Launch, Problem

MAX_SIDE, MAX_CELLS, MAX_STEPS = 2048, 2**22, 100_000
# Log-spaced values are kept to 13 digits. Over a narrower span than this, even steps are as good.
_NARROWEST_LOG = 1e-6


@dataclass(frozen=True)
class Side:
    name: str
    keys: frozenset[str]  # what it sets, as in "x" or "adam.lr"
    axis: Axis


@dataclass(frozen=True)
class View:
    problem: Problem
    steps: int
    sides: tuple[Side, Side]  # across, then up
    start: Point  # empty for a problem too large to have coordinates
    settings: Mapping[str, float]  # by keys such as "adam.lr"

    @property
    def plane(self) -> dict[int, int]:
        """The side of each coordinate that has one."""
        variables = self.problem.study.functions[0].variables
        return {variables.index(s.name): n for n, s in enumerate(self.sides) if s.name in variables}

    def side_of(self, key: str) -> int | None:
        return next((n for n, side in enumerate(self.sides) if key in side.keys), None)

    def study(self, across: Floats, up: Floats) -> Study:
        """The runs at these values of the two sides."""
        study, axes = self.problem.study, (Axis(across), Axis(up))
        optimizers = tuple(
            replace(optimizer, axes=self._axes(number, axes))
            for number, optimizer in enumerate(study.optimizers)
        )
        (function,) = study.functions
        if placed := self._placed(axes):
            starts = Crossed(
                tuple(placed.values()),
                tuple(placed),
                self.start,
                first_repeat=function.starts.first_repeat,
                dtype=study.dtype,
            )
            function = replace(function, starts=starts)
        return replace(study, functions=(function,), optimizers=optimizers, steps=self.steps)

    def _axes(self, number: int, sides: Sequence[Axis]) -> dict[str, Axis]:
        optimizer, axes = self.problem.study.optimizers[number], {}
        for name in parameters(self.problem, number):
            key = f"{optimizer.name}.{name}"
            if (side := self.side_of(key)) is not None:
                axes[name] = sides[side]
            elif name in optimizer.axes or self.settings[key]:
                axes[name] = Axis(np.array([self.settings[key]]))
        return axes

    def _placed(self, sides: Sequence[Axis]) -> dict[int, Axis]:
        """Two coordinates, or the only one: those that are sides, then the first others."""
        placed = {place: sides[side] for place, side in self.plane.items()}
        for place, value in enumerate(self.start[:2]):
            if len(placed) < 2:
                placed.setdefault(place, Axis(np.array([value])))
        return dict(sorted(placed.items()))

    def command(self) -> str:
        options, sides = self.problem.options, [side.axis for side in self.sides]
        constants = self.problem.study.functions[0].constants
        kept = {key: axis for key, axis in options.axes.items() if key in constants}
        words = replace(options, steps=self.steps, axes=kept).words()
        if self.start:
            words = {key: words[key] for key in words if key not in START_FORMS}
        if self.start and not self.plane:
            words["start"] = [values.point_text(self.start)]
        elif self.plane:
            placed = self._placed(sides)
            words |= {key: [axis.text] for key, axis in zip("xy", placed.values(), strict=False)}
            if len(self.start) > 2:
                words["plane"] = [values.point_text(place + 1 for place in placed)]
                words["through"] = [values.point_text(self.start)]
        for number, optimizer in enumerate(self.problem.study.optimizers):
            usual = self.problem.code.rules[number].parameters
            for name, axis in self._axes(number, sides).items():
                if name not in usual or axis.values.tolist() != [usual[name].default]:
                    words[key_of(f"{optimizer.name}.{name}")] = [axis.text]
        return command_line(words, "run")


def read_problem(launch: Launch, asked: Mapping[str, Any]) -> Problem:
    func, opt = asked.get("func", launch.first[0]), asked.get("opt", launch.first[1])
    if not isinstance(func, str) or not func.strip():
        raise FieldError("func", "give a name such as beale, or a formula such as x^2 + y^2.")
    return launch.problem(func.strip(), tuple(map(str, values.listed(opt))))


def step_limits(study: Study) -> tuple[int, int]:
    return max(1, *map(study.warmup_of, study.optimizers)), max(MAX_STEPS, study.steps)


def most_cells(study: Study) -> int:
    """Along a side."""
    return min(MAX_SIDE, math.isqrt(MAX_CELLS // len(study.optimizers)))


def read_view(launch: Launch, asked: Mapping[str, Any]) -> View:
    problem = read_problem(launch, asked)
    study, controls = problem.study, controls_of(launch, problem)
    with _field("steps"):
        steps = values.whole(*step_limits(study))(asked["steps"])
    with _field("cells"):
        cells = values.whole(2, most_cells(study))(asked["cells"])
    axes, sides = axes_of(controls), []
    for number, field in enumerate("xy"):
        with _field(field):
            if (name := asked[field]["name"]) not in axes:
                raise InputError(f"{values.shown(name)} is no coordinate or parameter here.")
            keys = frozenset(control.key for control in axes[name])
            sides.append(Side(name, keys, _cells(asked[field], number, cells)))
            check_precision(name, sides[-1].axis.values, study.dtype)
    if sides[0].keys & sides[1].keys:
        raise FieldError("y", "both axes set the same thing. Choose another.")
    given = {}
    for control in controls:
        with _field(control.key):
            given[control.key] = values.number(asked["values"].get(control.key, control.value))
            check_precision(control.key, np.array([given[control.key]]), study.dtype)
    start = zip(study.functions[0].variables, start_of(launch, problem), strict=True)
    point = tuple(given.get(name, value) for name, value in start)
    view = View(problem, steps, (sides[0], sides[1]), point, given)
    check_settings(view, *(side.axis.values for side in sides))
    return view


def check_settings(view: View, across: Floats, up: Floats) -> None:
    for number, optimizer in enumerate(view.study(across, up).optimizers):
        allowed = parameters(view.problem, number)
        for name, axis in optimizer.axes.items():
            side = view.side_of(key := f"{optimizer.name}.{name}")
            with _field(key if side is None else "xy"[side]):
                check_range(key, axis, allowed[name], optimizer.name)
        if isinstance(rule := view.problem.code.rules[number], ImportedOptimizer):
            with _field(optimizer.name):
                check_constructor(rule, optimizer.axes)


@contextmanager
def _field(name: str) -> Iterator[None]:
    """A message goes beside its field, so it needs no flag in front."""
    try:
        yield
    except InputError as error:
        raise FieldError(name, re.sub(r"^--\S+: ", "", str(error))) from None


def _cells(asked: Mapping[str, Any], side: int, count: int) -> Axis:
    """One value in each cell, placed within it as a grid's start is."""
    ((low, high),) = values.box([(asked["low"], asked["high"])])
    if asked["log"] and low <= 0:
        raise InputError("a log axis needs both ends above 0.")
    log = asked["log"] and high - low > _NARROWEST_LOG * low
    unit = Grid(((0.0, 1.0),) * 2, (count, count), (0, 1), (0.0, 0.0))
    shares = unit.coordinates[side][[0, -1]]
    ends = low * (high / low) ** shares if log else low + (high - low) * shares
    # No more digits than place the ends to a thousandth of a cell, so that the command is short.
    cell = low * math.expm1(math.log(high / low) / count) if log else (high - low) / count
    digits = 3 - math.floor(math.log10(max(cell, 5e-324)))
    first, last = (values.number_text(round(end, digits)) for end in ends.tolist())
    axis = read_axis(f"{first}:{last}:{'log' if log else 'lin'}{count}")
    if not (np.diff(axis.values) > 0).all():
        raise InputError("float64 cannot tell these cells apart. Zoom out.")
    return axis
