"""A run whose step count jumps, to reach late steps without taking those between."""

import numpy as np

from ..definitions import Value

SKIPPED = "skipped"  # in a setting: how many steps are left out
BEFORE_THE_SKIP = 3


def step_number(taken: Value, skipped: Value) -> Value:
    return np.where(taken > BEFORE_THE_SKIP, taken + skipped, taken)
