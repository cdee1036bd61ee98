"""The one native loop. It takes each tile of groups through a script of copies and steps.

A tile does the whole script before the next begins, so that it stays in the L1 cache.
"""

import ctypes
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .native import loader
from .source import Source

_DRIVER = """\
BLOCK = Row(offset=0, lanes={block_words}, bits=64, base="group")

def kernel(script, end, groups, count, stride, jump, tile):
    for start in range(0, count, tile):
        size, a, at = min(tile, count - start), groups + start * jump, script
        while at < end:
            stages = word(at, 0)
            if not stages:
                for n in range(size):
                    for row in range(word(at, 1)):
                        to = word(at, 3) + start * word(at, 4) + n * word(at, 5)
                        source = word(at, 7) + start * word(at, 8) + n * word(at, 9)
                        to, source = to + row * word(at, 6), source + row * word(at, 10)
                        for i in range(word(at, 2)):
                            store(to, BLOCK, i, load(source, BLOCK, i))
                at += 88
                continue
            first, last, table, line = word(at, 1), word(at, 2), word(at, 3), word(at, 4)
            fused, kernels = word(at, 5), at + 48
            at = kernels + 8 * stages
            if not fused or size % 2:
                for k in range(first, last + 1):
                    for stage in range(stages):
                        call(word(kernels, stage), (a, size, stride, table + (k - first) * line, k))
                continue
            # The tile's halves take turns: one moves while the other is evaluated.
            half = size // 2
            b = a + half * stride
            for stage in range(stages - 1):
                call(word(kernels, stage), (a, half, stride, table, first))
            for k in range(first, last + 1):
                now = table + (k - first) * line
                call(fused, (b, half, stride, now, k, a, k))
                if k < last:
                    call(fused, (a, half, stride, now + line, k + 1, b, k))
            call(word(kernels, stages - 1), (b, half, stride, table, last))
"""


class Place(NamedTuple):
    """Where rows are in memory. The rest are bytes from one to the next."""

    address: int
    jump: int  # for each group before the tile
    step: int  # for each group within the tile
    row: int


@dataclass(frozen=True)
class Copy:
    rows: int
    blocks: int  # in each row
    to: Place
    source: Place
    memory: Any = None  # keeps an array alive until the copy is done

    def words(self) -> list[int]:
        return [0, self.rows, self.blocks, *self.to, *self.source]


@dataclass(frozen=True)
class Steps:
    """The kernels in a row, at each step from ``first`` to ``last``.

    ``fused`` does the same as the kernels, with the last of them on other groups.
    """

    kernels: Sequence[Source]
    first: int
    last: int
    table: NDArray[np.float64] | None = None  # a line for each step
    fused: Source | None = None

    def words(self) -> list[int]:
        table = (0, 0) if self.table is None else (self.table.ctypes.data, self.table.strides[0])
        fused = loader.address(self.fused.text) if self.fused else 0
        kernels = [loader.address(kernel.text) for kernel in self.kernels]
        return [len(kernels), self.first, self.last, *table, fused, *kernels]


@functools.cache
def _driver(block_bytes: int) -> tuple[Any, loader.Address]:
    address = loader.address(_DRIVER.format(block_words=block_bytes // 8))
    # ctypes releases the GIL for the call, so threads run in parallel.
    return ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 7)(address), address


def drive(script: Sequence[Copy | Steps], groups: Place, count: int, tile: int, block: int) -> None:
    """Copies move ``block`` bytes at a time."""
    # The addresses in this list keep their kernels loaded until the call returns.
    held = [word for action in script for word in action.words()]
    words, (driver, _) = np.array(held, np.int64), _driver(block)
    at = words.ctypes.data
    driver(at, at + words.nbytes, groups.address, count, groups.step, groups.jump, tile)
