"""Give kernels their data: all of it by address, and a minibatch by a copy before each step."""

import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data import Data
from ..training.loss import Slot
from ..training.minibatches import measuring_steps, minibatch_rows
from .driver import Steps
from .source import ARGUMENTS, Source

# The table "order" holds a step's number, and then the rows of that step and of those after it.
_GATHER = """\
PIECE = Row(offset=0, lanes={piece}, bits=64, base="group")

def kernel({arguments}):
    data, order, minibatch = word(tables, 0), word(tables, 1), word(tables, 2)
    first = 1 + (k - word(order, 0)) * {batch}
    for i in range({batch}):
        at, to = data + word(order, first + i) * {line}, minibatch + i * {line}
        for j in range({pieces}):
            store(to, PIECE, j, load(at, PIECE, j))
        store(to + {last}, PIECE, 0, load(at + {last}, PIECE, 0))
"""
_LONGEST_PIECE = 4


@dataclass(frozen=True)
class Minibatches:
    """The kernels that a program needs when its steps do not see the whole data."""

    rows: int
    batch: int
    width: int
    first_value: Source  # of the first minibatch
    unmeasured: Source  # in place of the last kernel of a step
    unmeasured_tail: Source


def gather_source(batch: int, width: int) -> Source:
    piece = _LONGEST_PIECE if width >= _LONGEST_PIECE else 1
    sizes = {"line": 8 * width, "pieces": (width - 1) // piece, "last": 8 * (width - piece)}
    text = _GATHER.format(arguments=ARGUMENTS, piece=piece, batch=batch, **sizes)
    return Source(text, {}, tuple(map(Slot, ("training", "order", "minibatch"))))


def slots_of(data: Data | None) -> dict[str, NDArray[Any]]:
    sets = {"training": data.training, "validation": data.validation} if data else {}
    return {name: rows.numbers for name, rows in sets.items() if rows}


def fed(kernel: Source, slots: Mapping[str, NDArray[Any]]) -> Source:
    """The kernel, reading these arrays."""
    if not any(isinstance(table, Slot) for table in kernel.tables):
        return kernel
    tables = (Slot(t.digest, slots[t.digest]) if isinstance(t, Slot) else t for t in kernel.tables)
    return replace(kernel, tables=tuple(tables))


class Feeder:
    """Makes the steps of one batch of runs, whose minibatches are all the same."""

    def __init__(
        self, data: Data | None, minibatches: Minibatches | None, steps: int, seed: int, draw: int
    ) -> None:
        self._slots, self._own, self._stream = slots_of(data), minibatches, (seed, draw)
        self.measured = range(steps + 1)
        if minibatches:
            self._slots["minibatch"] = np.empty(minibatches.batch * minibatches.width)
            self.measured = measuring_steps(minibatches.rows, minibatches.batch, steps)

    def once(self, kernel: Source, step: int, lines: NDArray[np.float64] | None = None) -> Steps:
        return Steps([fed(kernel, self._slots)], step, step, lines)

    def first_value(self, gather: Source) -> Steps:
        assert self._own
        return Steps(self._fed([gather, self._own.first_value], range(1, 2)), 1, 1)

    def steps(
        self, kernels: Sequence[Source], tail: Source | None, steps: range, lines: Any
    ) -> Iterator[Steps]:
        """``kernels`` are those of a measuring step, and ``tail`` follows them in the tail."""
        measuring = self._fed([*kernels, *filter(None, [tail])], steps)
        if not self._own:
            yield Steps(measuring, steps.start, steps[-1], lines)
            return
        between = [*measuring[: len(kernels) - 1], self._own.unmeasured]
        between += [self._own.unmeasured_tail] * (tail is not None)
        first = steps.start
        for step in (*self.measured_in(steps), steps.stop):
            if first < step:
                yield Steps(between, first, step - 1, lines[first - steps.start :])
            if step in steps:
                yield Steps(measuring, step, step, lines[step - steps.start :])
            first = step + 1

    def measured_in(self, steps: range) -> range:
        ends = (bisect.bisect_left(self.measured, step) for step in (steps.start, steps.stop))
        return self.measured[slice(*ends)]

    def _fed(self, kernels: Sequence[Source], steps: range) -> list[Source]:
        slots = self._slots
        if own := self._own:
            order = minibatch_rows(own.rows, own.batch, steps, *self._stream)
            slots = slots | {"order": np.append(steps.start, order)}
        return [fed(kernel, slots) for kernel in kernels]
