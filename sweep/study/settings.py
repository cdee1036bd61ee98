"""An optimizer at settings that were picked one by one, rather than crossed."""

import dataclasses
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ..options.axes import Axis
from .study import StudyOptimizer


def at_settings(optimizer: StudyOptimizer, values: Mapping[str, ArrayLike]) -> StudyOptimizer:
    """Setting n takes item n of each of ``values``; other parameters stay as they are."""
    axes = {name: Axis(np.array(items, float, ndmin=1)) for name, items in values.items()}
    return dataclasses.replace(optimizer, axes={**optimizer.axes, **axes}, crossed=False)
