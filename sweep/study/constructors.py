"""An imported optimizer's own checks on its arguments, which still apply."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..kernels import ImportedOptimizer, InputError
from ..options.axes import Axis

_MOST_VALUES, _MOST_CORNERS = 64, 256


def check_constructor(optimizer: ImportedOptimizer, axes: Mapping[str, Axis]) -> None:
    values = {name: np.unique(axes[name].values).tolist() for name in optimizer.parameters}
    for setting in tried_settings(values):
        if objection := optimizer.imported.objection(setting):
            defaults = {name: item.default for name, item in optimizer.parameters.items()}
            changed = [f"{k} = {v:g}" for k, v in setting.items() if v != defaults[k]]
            raise InputError(
                f"{optimizer.name} refuses {', '.join(changed) or 'this'}. {objection}"
            )


def tried_settings(values: Mapping[str, Sequence[float]]) -> Iterator[dict[str, float]]:
    """The corners of these sorted axes, then along each."""
    ends = [sorted({axis[0], axis[-1]}) for axis in values.values()]
    for corner in itertools.islice(itertools.product(*ends), _MOST_CORNERS):
        yield dict(zip(values, corner, strict=True))
    first = {name: axis[0] for name, axis in values.items()}
    for name, axis in values.items():
        for value in axis[: 0 : -(1 + len(axis) // _MOST_VALUES)]:
            yield first | {name: value}
