"""Check that compiled code computes what the user's own code computes on NumPy arrays.

No tolerance can tell a fault from rounding, which cancellation, a jump or chaos may magnify without
limit. But rounding is erratic: from one point to its neighbours it changes sign or vanishes, while
a fault stays. So a difference is refused only if it persists at every one of many neighbours.
"""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..cpu.batch import Budget, outcomes_of
from ..cpu.paths import run_with_paths
from ..cpu.points import evaluate
from ..cpu.program import Program
from ..definitions import Function
from ..errors import InputError
from ..hashing import uniform
from ..imported.skipping import SKIPPED, step_number
from ..stages.objective import Objective
from ..stages.target import Box
from .rounding import rounding_noise

Floats: TypeAlias = NDArray[np.float64]
Setting: TypeAlias = Mapping[str, float]
ValueAndGradient: TypeAlias = Callable[[Floats], tuple[float, Floats]]
# The reference for an optimizer: from a start, a setting, a number of steps and the function, the
# points (steps + 1, dim) of a run, the start included.
Stepper: TypeAlias = Callable[[Floats, Setting, int, ValueAndGradient], Floats]

_FUNCTION_POINTS = 16
_RUN_LENGTHS = (1, 3, 12)
# In widths of the domain. The far ones get past the steps that a large offset rounds values to.
_NEIGHBOURS = np.geomspace(3e-2, 1e-12, 12).repeat(3)
_DIFFERENCE_STEPS = np.geomspace(1e-3, 1e-13, 11)
# Smaller differences are not looked into: as a share of the number, and of how much it varies.
_NEGLIGIBLE = {"float64": (1e-13, 1e-7), "float32": (1e-6, 1e-4)}
_NOISES = 30  # a long sum rounds many times
_SUDDEN, _SUDDEN_STEPS = 100, 2  # growth in one step, and how many such steps are looked into
_ARRAYS = "NumPy arrays"
_ADVICE = (
    "Look for an array that is changed in place, or for code that depends on its arguments' type "
    "or shape, or on earlier calls."
)
_TINY = 1e-300  # kernels flush subnormal numbers to zero
_HUGE = 1e150  # squares overflow from here, sooner or later according to the order of operations


def verify_function(
    function: Function, constants: Mapping[str, float], objective: Objective, box: Box, domain: Box
) -> None:
    """Refuse a function whose compiled value or gradient is not that of its Python code."""

    def written(x: Floats) -> float:
        args = (x.copy(),) if function.vector else tuple(x)
        given = {name: constants.get(name, p.default) for name, p in function.constants.items()}
        return float(np.asarray(function.formula(*args, **given), float).item())

    points = _points(_FUNCTION_POINTS, box, domain)
    verify_values(function.name, written, objective, points, domain)


def verify_values(
    name: str, written: Callable[[Floats], float], objective: Objective, points: Floats, domain: Box
) -> None:
    def reference(x: Floats) -> float:
        """Where Python fails, compiled code gives NaN."""
        try:
            return written(x)
        except Exception:
            return np.nan

    with np.errstate(all="ignore"):
        values, gradients = evaluate(objective, points)
        expected = np.array([reference(x) for x in points])
        of_size, of_spread = _NEGLIGIBLE["float64"]
        spread = _typical(expected - _typical(expected))
        errors = _difference(values, expected)
        for n in np.flatnonzero(abs(errors) > of_size * _size(expected) + of_spread * abs(spread)):
            near = _neighbours(points[n], domain)
            pairs = zip(evaluate(objective, near)[0], map(reference, near), strict=True)
            persists = _persists(errors[n], (_difference(*pair) for pair in pairs))
            if persists:
                _called(name, written, points[n])  # if it fails, that is the message
            if persists and abs(errors[n]) > _NOISES * rounding_noise(reference, points[n]):
                _refuse(name, f"at {_shown(points[n])} it is", expected[n], values[n])
        directions = _directions(len(points), domain)
        typical = _typical(np.sum(abs(gradients * directions), axis=1))
        for x, gradient, direction in zip(points[::2], gradients[::2], directions, strict=False):
            _check_slope(name, reference, objective, x, gradient, direction, typical)


def _check_slope(
    name: str,
    reference: Callable[[Floats], float],
    objective: Objective,
    x: Floats,
    gradient: Floats,
    direction: Floats,
    typical: float,
) -> None:
    """Against central differences. A kink or a ripple shows as their changing with the step."""

    def measured(at: Floats, step: float) -> tuple[float, float]:
        ahead, behind = (reference(at + sign * step * direction) for sign in (1, -1))
        rounding = abs(ahead) + abs(behind) + abs(gradient) @ abs(at)
        return (ahead - behind) / (2 * step), float(1e-14 * _size(rounding) / step)

    slope, (expected, rounding) = gradient @ direction, measured(x, 1e-6)
    error = _difference(slope, expected)
    negligible = rounding + 1e-3 * (abs(expected) + typical)
    if not (0 < abs(expected) < _HUGE and abs(error) > negligible):
        return

    for step in _DIFFERENCE_STEPS:
        other, rounding = measured(x, step)
        if abs(other - expected) > rounding + 0.1 * min(float(abs(error)), abs(expected)):
            return
    near = x + np.outer(_NEIGHBOURS, direction)
    pairs = zip(near, evaluate(objective, near)[1], strict=True)
    errors = (_difference(own @ direction, measured(at, 1e-6)[0]) for at, own in pairs)
    swallowed = _NOISES / _DIFFERENCE_STEPS[0]  # noise can hide this slope from the longest step
    if _persists(error, errors) and abs(error) > swallowed * rounding_noise(reference, x):
        length = np.linalg.norm(direction)
        raise InputError(
            f"{name}: at {_shown(x)} its values change along {_shown(direction / length)} with "
            f"slope {expected / length:.6g}, but its compiled gradient gives {slope / length:.6g}. "
            "Rewrite any term that overflows there, or that is detached from the gradient."
        )


@dataclass(frozen=True)
class Replay:
    """Refuses an optimizer whose compiled steps are not the reference's.

    ``program_in`` gives the program, without modifiers, in a precision. The study's own ``dtype``
    needs no new kernel, so float64 is compiled only to look into a difference.
    """

    name: str
    reference: Stepper
    program_in: Callable[[str], Program]
    dtype: str
    objective: Objective
    box: Box
    domain: Box
    reference_dtype: str = "float64"  # the coarsest that it rounds to
    advice: str = _ADVICE
    runs_on: str = _ARRAYS

    def verify(self, settings: Sequence[Setting], lengths: Sequence[int] = _RUN_LENGTHS) -> None:
        """A run of each setting."""
        starts = _points(len(settings), self.box, self.domain)
        with np.errstate(all="ignore"):
            for steps in lengths:
                for start, setting in zip(starts, settings, strict=True):
                    self._check(start, setting, steps)

    def verify_at_length(self, setting: Setting, steps: int) -> int:
        """Rounding grows over many steps, so only a sudden difference is looked into.

        Returns how many steps it vouches for: while the two agree, and move enough to tell.
        """
        (start,), program = _points(1, self.box, self.domain), self.program_in("float64")
        every = np.arange(steps + 1)
        with np.errstate(all="ignore"):
            run, (path,) = run_with_paths(program, Budget(steps, 1.0), start[None], setting, every)
            steps = int(np.fmin(run["diverged_at"][0] - 1, steps))
            if steps < 1:
                return 0
            try:
                expected = self._run(start, setting, steps)
            except InputError:
                self._check(start, setting, steps, steps - 1)
                return 0
            errors = abs(_difference(path[: steps + 1], expected)).max(axis=1)
            of_size, of_move = _NEGLIGIBLE[self.reference_dtype]
            negligible = of_size * _size(expected).max() + of_move * _size(expected - start).max(1)
            sudden = errors[1:] > _SUDDEN * np.maximum.accumulate(errors)[:-1]
            for step in np.flatnonzero(sudden)[-_SUDDEN_STEPS:] + 1:
                shown = np.flatnonzero((errors > negligible)[step : step + _SUDDEN])
                if len(shown) and errors[step - 1] <= negligible[step - 1]:
                    self._check(start, setting, int(step + shown[0]), int(step + shown[0]) - 1)
            moves = abs(np.diff(expected, axis=0)).max(axis=1)
            telling = (errors <= negligible)[1:] & (moves > _SUDDEN * negligible[1:])
        return int(np.append(telling, False).argmin())

    @functools.cached_property
    def _function(self) -> ValueAndGradient:
        @functools.lru_cache(maxsize=1)  # a closure asks again for the point that it is at
        def at(point: bytes) -> tuple[Floats, Floats]:
            return evaluate(self.objective, np.frombuffer(point).copy()[None])

        def function(x: Floats) -> tuple[float, Floats]:
            values, gradients = at(np.asarray(x, float).tobytes())
            return values[0], gradients[0].copy()

        return function

    def _run(self, start: Floats, setting: Setting, steps: int) -> Floats:
        def run(x: Floats) -> Floats:
            return self.reference(x, setting, steps, self._function)

        return _called(self.name, run, start, self.runs_on)

    def _ends(
        self, start: Floats, setting: Setting, steps: int, dtype: str
    ) -> tuple[Floats, Floats]:
        run = outcomes_of(self.program_in(dtype), Budget(steps, 1.0), start[None], setting)
        end, diverged_at = run["end"][:, 0], run["diverged_at"][0]
        try:  # a compiled run stays where it diverged
            return end, self._run(start, setting, int(np.fmin(diverged_at, steps)))[-1]
        except InputError:  # where Python fails, a compiled run diverges
            return end, end if diverged_at <= steps else end * np.nan

    def _errors(self, start: Floats, setting: Setting, steps: int) -> tuple[Floats, Floats, Floats]:
        """Those that are not negligible, the compiled end and the reference's."""
        for precision in dict.fromkeys((self.dtype, "float64")):
            end, expected = self._ends(start, setting, steps, precision)
            of_size, of_move = max(_NEGLIGIBLE[precision], _NEGLIGIBLE[self.reference_dtype])
            negligible = of_size * _size(expected) + of_move * _size(expected - start).max()
            errors = _difference(end, expected)
            errors[abs(errors) <= negligible] = 0.0
            if not errors.any():
                break
        return errors, end, expected

    def _check(self, start: Floats, setting: Setting, steps: int, agreed: int = 0) -> None:
        """Judged where they first part after step ``agreed``, since the rest follows from that."""
        if not self._errors(start, setting, steps)[0].any():
            return
        steps = next(
            n for n in range(agreed + 1, steps + 1) if self._errors(start, setting, n)[0].any()
        )
        errors, end, expected = self._errors(start, setting, steps)
        worst = int(np.argmax(abs(errors)))
        nearby = (
            _difference(*self._ends(x, _nudged(setting, n, self.reference_dtype), steps, "float64"))
            for n, x in enumerate(_neighbours(start, self.domain))
        )
        if _persists(errors[worst], (each[worst] for each in nearby)):
            self._run(start, setting, steps)  # if it fails, that is the message
            given = "".join(
                f", {key} = {value:g}" for key, value in setting.items() if key != SKIPPED
            )
            step = int(step_number(steps, setting.get(SKIPPED, 0)))
            where = f"from {_shown(start)}{given}, coordinate {worst + 1} after step {step} is"
            _refuse(self.name, where, expected[worst], end[worst], self.advice)


def _difference(compiled: Any, expected: Any) -> Floats:
    """0 where neither is a usable number, and infinite where only one is a number at all."""
    lost = ~(np.abs(compiled) < _HUGE) & ~(np.abs(expected) < _HUGE)
    difference = np.subtract(compiled, expected)
    return np.where(
        lost | (abs(difference) < _TINY), 0.0, np.where(np.isfinite(difference), difference, np.inf)
    )


def _persists(error: Any, nearby: Iterable[Any]) -> bool:
    """Whether every neighbour's error has the same sign, and a tenth of the size or more."""
    return all(other == error or 0.1 < other / error < np.inf for other in nearby)


def _size(values: Any) -> Floats:
    return np.where(np.isfinite(values), np.abs(values), 0.0)


def _typical(values: Floats) -> float:
    """The middle one by size, of those that are finite."""
    finite = sorted(values[np.isfinite(values)], key=abs) or [0.0]
    return float(finite[len(finite) // 2])


def _points(count: int, box: Box, domain: Box) -> Floats:
    """Half where runs start, and half anywhere in the domain."""
    regions = np.array([box, domain])[2 * np.arange(count) // count]
    low, high = regions[..., 0], regions[..., 1]
    return low + (high - low) * uniform(1, np.arange(count), len(box))


def _directions(count: int, domain: Box) -> Floats:
    return np.ptp(domain, axis=1) * (2 * uniform(2, np.arange(count), len(domain)) - 1)


def _neighbours(x: Floats, domain: Box) -> Floats:
    return x + _NEIGHBOURS[:, None] * _directions(len(_NEIGHBOURS), domain)


def _nudged(setting: Setting, n: int, dtype: str) -> Setting:
    """A few last bits away. Whole numbers stay, since they may count steps."""
    factor = 1 + (n % 9 - 4) * float(np.finfo(dtype).eps)
    return {name: value * factor if value % 1 else value for name, value in setting.items()}


def _called(name: str, code: Callable[[Floats], Any], x: Floats, runs_on: str = _ARRAYS) -> Any:
    try:
        return code(x.copy())
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{name} fails on {runs_on}, at {_shown(x)}, so its compiled form cannot be "
            f"checked. {type(error).__name__}: {error}"
        ) from error


def _shown(x: Floats) -> str:
    return f"({', '.join(f'{value:.9g}' for value in x[:8])}{', ...' * (len(x) > 8)})"


def _refuse(
    name: str, where: str, expected: float, compiled: float, advice: str = _ADVICE
) -> NoReturn:
    raise InputError(
        f"{name} does not compile to what it computes in Python: {where} {expected:.15g} in "
        f"Python and {compiled:.15g} compiled. {advice}"
    )
