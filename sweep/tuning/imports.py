"""Keep the search of an imported optimizer to what its constructor accepts, and check it there."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

import numpy as np

from ..kernels import ImportedOptimizer, Optimizer
from ..study.study import Code, Study
from ..study.verification import verify_rules
from .space import Dimension, Space

_WIDENINGS, _HALVINGS = 3, 10


def accepted(rule: Optimizer, space: Space) -> Space:
    """Each range in turn gives way to the ends of those before it, as beta2 may to beta1's."""
    if not isinstance(rule, ImportedOptimizer):
        return space
    names = [dimension.name for dimension in space.dimensions]
    middle = space.untuned.values(range(1)) | dict(zip(names, space.default.tolist(), strict=True))
    others = [{}, *({d.name: end} for d in space.dimensions if d.given for end in (d.low, d.high))]

    def accepts(name: str, value: float) -> bool:
        settings = (middle | other | {name: value} for other in others)
        return not any(map(rule.imported.objection, settings))

    dimensions = []
    for name, dimension in zip(names, space.dimensions, strict=True):
        if not dimension.given and name in rule.parameters:
            dimension = _narrowed(dimension, middle[name], functools.partial(accepts, name))
            others += [{name: dimension.low}, {name: dimension.high}]
        dimensions += [dimension] * (dimension.low < dimension.high)
    return dataclasses.replace(space, dimensions=tuple(dimensions))


def _narrowed(dimension: Dimension, default: float, accepts: Callable[[float], bool]) -> Dimension:
    """Later widening is bounded too."""
    widest = dimension
    for _ in range(_WIDENINGS):
        widest = widest.widened("low").widened("high")

    def farthest(end: float) -> float:
        inside, outside = default, end
        for _ in range(0 if accepts(end) else _HALVINGS):
            between = float(widest.values(widest.warp(np.array([inside, outside])).mean()[None])[0])
            inside, outside = (between, outside) if accepts(between) else (inside, between)
        return end if accepts(end) else inside

    low, high = farthest(widest.low), farthest(widest.high)
    parameter = dataclasses.replace(
        dimension.parameter, default=default, valid=f"[{low!r}, {high!r}]", search=None
    )
    low, high = max(low, dimension.low), min(high, dimension.high)
    return dataclasses.replace(dimension, low=low, high=high, parameter=parameter)


def verify_ranges(study: Study, code: Code, spaces: Sequence[Space]) -> None:
    for rule, space in zip(code.rules, spaces, strict=True):
        if isinstance(rule, ImportedOptimizer) and space.dimensions:
            ends = np.array([(d.low, d.high) for d in space.dimensions]).T
            optimizer = space.at(np.vstack([ends, space.default]))
            alone = dataclasses.replace(study, optimizers=(optimizer,))
            verify_rules(alone, dataclasses.replace(code, rules=(rule,)))
