"""Before a study, compare the user's functions and rules with what they were compiled to."""

import dataclasses
import functools
from collections.abc import Sequence

from ..kernels import (
    ImportedOptimizer,
    Modifiers,
    Objective,
    Optimizer,
    Replay,
    Target,
    build_program,
    numpy_stepper,
    stand_in,
    verify_function,
    verify_import,
    verify_loss,
)
from ..options.catalogue import is_built_in
from .placement import Placement
from .study import Code, Study, StudyFunction, StudyOptimizer

# A rule's compiled form depends on the dimension alone. A second function is tried in case the
# first is flat, or throws every run out at once.
_FUNCTIONS_FOR_EACH_DIMENSION = 2
_SETTINGS = 4
_STARTS = 2  # at which a loss over data is checked


def verify_functions(placements: Sequence[Placement]) -> None:
    for item in placements:
        if is_built_in(item.function):
            continue
        if item.formula:
            points = item.starts.take(range(min(item.starts.count, _STARTS)))
            verify_loss(item.formula, item.objective, points)
        else:
            verify_function(item.function, item.constants, item.objective, item.box, item.domain)


def with_origin(
    optimizer: StudyOptimizer, rule: Optimizer, placements: Sequence[Placement]
) -> StudyOptimizer:
    """For an import, with its libraries, and the precision at which it is checked."""
    if not isinstance(rule, ImportedOptimizer):
        return optimizer
    float32 = any(rule.imported.rounds_through_float32(item.objective) for item in placements)
    return dataclasses.replace(optimizer, libraries=rule.imported.versions, float32=float32)


def verify_rules(study: Study, code: Code) -> None:
    by_dimension: dict[object, list[tuple[StudyFunction, Objective]]] = {}
    for function, objective in zip(study.functions, code.objectives, strict=True):
        if function.training:
            box = ((-1.0, 1.0),) * objective.dim
            target = Target(box, 0.0, (), 0, "gap", "everywhere", isolated=False)
            simple = dataclasses.replace(function, box=box, target=target)
            by_dimension[objective.shapes] = [(simple, stand_in(objective))]
        else:
            by_dimension.setdefault(objective.dim, []).append((function, objective))
    for optimizer, rule in zip(study.optimizers, code.rules, strict=True):
        for functions in () if is_built_in(rule) else by_dimension.values():
            for n, (function, objective) in enumerate(functions[:_FUNCTIONS_FOR_EACH_DIMENSION]):
                _verify_rule(optimizer, rule, function, objective, study, first=n == 0)


def _verify_rule(
    optimizer: StudyOptimizer,
    rule: Optimizer,
    function: StudyFunction,
    objective: Objective,
    study: Study,
    first: bool,
) -> None:
    # Built as the study's own programs are, so that the same kernels serve both.
    axes = {name: optimizer.axes[name].values for name in rule.parameters}
    swept = [name for name in axes if len(axes[name]) > 1]
    zero = [name for name in axes if name not in swept and axes[name][0] == 0]
    target = function.target
    replay = Replay(
        rule.name,
        numpy_stepper(rule, objective, target.minimum),
        functools.cache(
            lambda dtype: build_program(objective, target, rule, Modifiers(), dtype, swept, zero)
        ),
        study.dtype,
        objective,
        function.box,
        target.domain,
    )
    settings = _settings({name: sorted(values.tolist()) for name, values in axes.items()})
    if isinstance(rule, ImportedOptimizer):
        verify_import(rule, replay, target, settings, study.steps if first else 0)
    else:
        replay.verify(settings)


def _settings(axes: dict[str, list[float]]) -> list[dict[str, float]]:
    """Every axis at its low end, then at its high end, then in mixes with its middle."""

    def value(values: list[float], axis: int, setting: int) -> float:
        places = (0, -1, len(values) // 2)
        return values[places[setting if setting < 2 else (setting + axis) % 3]]

    return [
        {name: value(axes[name], axis, setting) for axis, name in enumerate(axes)}
        for setting in range(_SETTINGS)
    ]
