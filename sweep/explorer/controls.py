"""A problem's sliders, the axes that a map of it can have, and the view that it opens with."""

from dataclasses import dataclass, replace

from ..kernels import Parameter, Point
from ..options.declarations import MODIFIER_AXES
from ..study.placement import known
from ..study.starts import Crossed, Grid, Starts
from .launch import Launch, Problem

STEP_SIZE = "step size"  # an axis for each optimizer's first parameter, whatever its name
_MEMORIES = ("beta", "momentum", "alpha", "rho", "decay")  # as imported optimizers name them
_REACH = {"float64": 1e100, "float32": 1e30}


@dataclass(frozen=True)
class Control:
    """A coordinate of the start, or one optimizer's parameter."""

    name: str
    owner: str  # the optimizer, or "" for the start
    value: float
    low: float  # the usual range, which a slider spans and an axis opens with
    high: float
    scale: str
    least: float  # the range that an axis may not leave
    most: float

    @property
    def key(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


def parameters(problem: Problem, number: int) -> dict[str, Parameter]:
    """Those of one optimizer that the page can set."""
    optimizer = problem.study.optimizers[number]
    found = dict(problem.code.rules[number].parameters)
    for name, axis in optimizer.axes.items():
        found.setdefault(name, Parameter(float(axis.values[0]), optimizer.valid[name]))
    return found | {"noise": MODIFIER_AXES["noise"][0]}


def _starts(launch: Launch, problem: Problem) -> Starts:
    function = problem.study.functions[0]
    return next((f for f in launch.study.functions if f.name == function.name), function).starts


def start_of(launch: Launch, problem: Problem) -> Point:
    """The start, wherever neither an axis nor a slider has moved it."""
    if not problem.study.functions[0].variables:
        return ()
    starts = _starts(launch, problem)
    point = starts.take(range(1))[0]
    if isinstance(starts, Grid | Crossed):
        own = known(problem.definition.start, len(point))
        for place, values in zip(starts.plane, starts.coordinates, strict=True):
            typical = own is None or isinstance(starts, Crossed)
            point[place] = values[len(values) * 3 // 4] if typical else own[place % len(own)]
    return tuple(point.tolist())


def controls_of(launch: Launch, problem: Problem) -> list[Control]:
    function, reach = problem.study.functions[0], _REACH[problem.study.dtype]
    coordinates = zip(function.variables, start_of(launch, problem), function.box, strict=False)
    found = [Control(n, "", x, *side, "linear", -reach, reach) for n, x, side in coordinates]
    launched = {optimizer.name: optimizer.swept for optimizer in launch.study.optimizers}
    for number, optimizer in enumerate(problem.study.optimizers):
        for name, parameter in parameters(problem, number).items():
            value = optimizer.axes[name].values[0] if name in optimizer.axes else parameter.default
            value = launch.best.get(f"{optimizer.name}.{name}", float(value))
            control = _parameter_control(name, optimizer.name, value, parameter, reach)
            axis = launched.get(optimizer.name, {}).get(name)
            if axis and (low := float(axis.values.min())) < (high := float(axis.values.max())):
                control = replace(
                    control, low=low, high=high, scale="log" if axis.log else "linear"
                )
            found.append(control)
    return found


def _parameter_control(
    name: str, owner: str, value: float, parameter: Parameter, reach: float
) -> Control:
    least, most = (
        min(max(float(end), -reach), reach) for end in parameter.valid.strip(" [()]").split(",")
    )
    if parameter.search:
        (low, high), scale = parameter.search, parameter.scale
    elif 0.5 <= value < 1 and name.startswith(_MEMORIES):
        low, high, scale = max(0.0, least), min(1 - min(1e-3, (1 - value) / 10), most), "complement"
    elif (value > 0 and most > 1) or 0 < value < 0.1:
        low, high, scale = max(value / 1000, least), min(value * 1000, most), "log"
    else:
        low, high, scale = max(min(2 * value, 0.0), least), min(1.0, most), "linear"
    low, high = min(low, value), max(high, value)
    if (scale == "log" and low <= 0) or (scale == "complement" and high >= 1):
        scale = "linear"
    inset = 0.001 * (high - low if scale != "log" else min(low, high - low))
    low, high = (
        low + inset * (not parameter.allows(low)),
        high - inset * (not parameter.allows(high)),
    )
    return Control(name, owner, value, low, high, scale, least, most)


def axes_of(controls: list[Control]) -> dict[str, list[Control]]:
    """What each choice of axis sets."""
    axes: dict[str, list[Control]] = {}
    firsts: dict[str, Control] = {}
    for control in controls:
        axes.setdefault(control.name, []).append(control)
        if control.owner and control.name not in MODIFIER_AXES:
            firsts.setdefault(control.owner, control)
    if len({control.name for control in firsts.values()}) > 1:
        axes[STEP_SIZE] = list(firsts.values())
    return axes


def first_axes(launch: Launch, problem: Problem, axes: dict[str, list[Control]]) -> list[str]:
    """A map of starts, unless the launch swept parameters from chosen or random starts."""
    starts, names = _starts(launch, problem), [*problem.study.functions[0].variables]
    swept = [name for item in launch.study.optimizers for name in item.swept if name in axes]
    if isinstance(starts, Grid | Crossed):
        sides = zip(starts.plane, starts.coordinates, strict=True)
        names = [names[place] for place, values in sides if len(values) > 1]
    elif swept or problem.study.functions[0].training:
        names = []
    parameters_first = sorted(axes, key=lambda name: (name != STEP_SIZE, not axes[name][0].owner))
    across, *others = [*names, *swept, *parameters_first]
    return [across, next(name for name in others if not set(axes[name]) & set(axes[across]))]
