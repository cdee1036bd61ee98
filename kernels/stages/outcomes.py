"""The columns that the kernels compute for each run. Each has a row of the same name."""

import math
from typing import Literal, NamedTuple

Written = Literal["with the function", "every step", "at an event", "summed", "in the tail", "last"]


class Outcome(NamedTuple):
    written: Written  # rows that are written together lie together
    initial: float = 0.0
    measured: bool = True  # otherwise it is a whole number, such as a step, and compresses well


RUN_COLUMNS = {
    "value": Outcome("with the function"),
    "gap": Outcome("last"),
    "distance": Outcome("last"),
    "best_gap": Outcome("every step", math.inf),
    "tail_gap": Outcome("summed"),
    "tail_max_gap": Outcome("in the tail", -math.inf),
    "tail_max_distance": Outcome("in the tail"),
    "first_hit": Outcome("at an event", math.inf, measured=False),
    "settled": Outcome("at an event", math.inf, measured=False),
    "status": Outcome("last", measured=False),
    "diverged_at": Outcome("at an event", measured=False),
    "basin": Outcome("last", measured=False),
}


def rows_written(when: Written) -> list[str]:
    return [name for name, column in RUN_COLUMNS.items() if column.written == when]
