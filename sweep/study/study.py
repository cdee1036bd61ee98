"""A validated study. It is data alone: the code of its functions and rules is kept apart."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..kernels import OUTCOMES, Box, Modifiers, Objective, Optimizer, Point, Target
from ..options.axes import Axis
from ..options.columns import KEYS
from .starts import Starts
from .training import Training


@dataclass(frozen=True)
class StudyFunction:
    name: str
    variables: tuple[str, ...]  # none for a large problem with data, whose boxes are one range
    constants: Mapping[str, float]
    box: Box
    target: Target
    minima_values: tuple[float, ...]
    best_found: bool
    tol: float
    starts: Starts
    domain_may_grow: bool = False  # nothing fixes the domain, so it may follow the function down
    lower_points: tuple[Point, ...] = ()  # where runs beat the earlier targets, in order
    training: Training | None = None  # for a problem with data or named arrays
    # For one of a list, as "quadratic condition=10" is: "quadratic", and {"condition": 10.0}.
    family: str | None = None
    listed: Mapping[str, float] = field(default_factory=dict)

    @property
    def dim(self) -> int:
        return self.training.parameters if self.training else len(self.variables)

    @property
    def batch(self) -> int | None:
        return self.training.batch if self.training else None

    @property
    def validated(self) -> bool:
        return bool(self.training and self.training.validation)


@dataclass(frozen=True)
class StudyOptimizer:
    name: str
    axes: Mapping[str, Axis]  # every parameter, with decay, noise and clip where they are on
    valid: Mapping[str, str]
    shown: tuple[str, ...]  # the parameters that name a setting
    redundant: tuple[str, ...]
    crossed: bool = True  # otherwise setting n has value n of each swept axis
    libraries: Mapping[str, str] = field(default_factory=dict)  # an import's, with their versions
    float32: bool = False  # its original rounds through float32
    paired: tuple[tuple[str, ...], ...] = ()  # swept axes that advance together
    base: str | None = None  # of a named variant
    schedule: str | None = None  # its own, in place of the study's
    warmup: int | None = None

    @property
    def variation(self) -> str:
        """All that shapes its runs besides its parameters and the study's options."""
        notes = [
            self.base,
            self.schedule and f"{self.schedule} schedule",
            self.warmup is not None and f"{self.warmup:,} warm-up steps",
        ]
        return ", ".join(note for note in notes if isinstance(note, str))

    @property
    def swept(self) -> dict[str, Axis]:
        return {name: axis for name, axis in self.axes.items() if len(axis) > 1}

    @property
    def groups(self) -> list[tuple[str, ...]]:
        """The swept axes, each alone or with those that advance with it. Settings cross these."""
        paired = self.paired if self.crossed else [tuple(self.swept)]
        group_of = {name: group for group in paired for name in group}
        return list(dict.fromkeys(group_of.get(name, (name,)) for name in self.swept))

    @property
    def settings(self) -> int:
        return math.prod(len(self.axes[group[0]]) for group in self.groups)

    def values(self, settings: range) -> dict[str, Any]:
        """Each parameter in those settings: an array, or one number if it cannot differ."""
        values: dict[str, Any] = {name: float(axis.values[0]) for name, axis in self.axes.items()}
        rest = np.arange(settings.start, settings.stop) if len(settings) > 1 else settings.start
        for group in reversed(self.groups):
            rest, position = divmod(rest, len(self.axes[group[0]]))
            values |= {name: self.axes[name].values[position] for name in group}
        return values


@dataclass(frozen=True)
class Study:
    functions: tuple[StudyFunction, ...]
    optimizers: tuple[StudyOptimizer, ...]
    steps: int
    seed: int
    dtype: str
    schedule: str
    warmup: int
    project: bool
    keeps_runs: bool
    traced: bool  # the path of every run is kept

    @property
    def settings(self) -> int:
        """Rows of the summary."""
        return len(self.functions) * sum(optimizer.settings for optimizer in self.optimizers)

    @property
    def runs(self) -> int:
        starts = sum(function.starts.runs for function in self.functions)
        return starts * sum(optimizer.settings for optimizer in self.optimizers)

    @functools.cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for item in self.optimizers for name in item.axes))

    @property
    def libraries(self) -> dict[str, str]:
        """Those that optimizers were imported from, with their versions."""
        return {name: text for item in self.optimizers for name, text in item.libraries.items()}

    @property
    def precision_notes(self) -> list[str]:
        return [
            f"{item.name} rounds through float32, so it is checked to that precision only"
            for item in self.optimizers
            if item.float32
        ]

    @functools.cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for item in self.functions for name in item.variables))

    @functools.cached_property
    def run_columns(self) -> tuple[str, ...]:
        points = [f"{end}_{name}" for end in ("start", "end") for name in self.variables]
        return (*KEYS, *self.start_columns, *self.parameters, *points, *self.outcomes)

    @property
    def outcomes(self) -> tuple[str, ...]:
        by_value = any(function.target.ranked_by_value for function in self.functions)
        validated = any(function.validated for function in self.functions)
        return (*OUTCOMES, *["tail_value"] * by_value, *["validation_loss"] * validated)

    @property
    def start_columns(self) -> tuple[str, ...]:
        starts = self.functions[0].starts
        return ("start", "repeat") if starts.repeats > 1 or starts.first_repeat else ("start",)

    def warmup_of(self, optimizer: StudyOptimizer) -> int:
        return self.warmup if optimizer.warmup is None else optimizer.warmup

    def modifiers(self, optimizer: StudyOptimizer) -> Modifiers:
        noise = "noise" in optimizer.axes and bool(optimizer.axes["noise"].values.any())
        clip = "clip" in optimizer.axes
        schedule = optimizer.schedule or self.schedule
        return Modifiers(schedule, self.warmup_of(optimizer) > 0, noise, clip, self.project)


@dataclass(frozen=True)
class Code:
    """The mathematics behind a study's functions and optimizers, in their order."""

    objectives: tuple[Objective, ...]
    rules: tuple[Optimizer, ...]
