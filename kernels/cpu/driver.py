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

_ALIGNMENT = 64

# A script is a list of records of 64-bit words. These are their fields, in order.
_RECORDS = {
    "COPY": "KERNELS ROWS BLOCKS TO TO_JUMP TO_STEP TO_ROW FROM FROM_JUMP FROM_STEP FROM_ROW",
    "STEPS": "KERNELS FIRST LAST LINES LINE_BYTES FUSED FUSED_TABLES",  # then each kernel's CALL
    "CALL": "ADDRESS OFFSET TABLES",
}
_DRIVER = """\
BLOCK = Row(offset=0, lanes={block_words}, bits=64, base="group")

def kernel(script, end, groups, count, stride, jump, tile, scratch):
    def copy(action, start, size):
        for n in range(size):
            to = word(action, TO) + start * word(action, TO_JUMP) + n * word(action, TO_STEP)
            at = word(action, FROM) + start * word(action, FROM_JUMP) + n * word(action, FROM_STEP)
            for _ in range(word(action, ROWS)):
                for i in range(word(action, BLOCKS)):
                    store(to, BLOCK, i, load(at, BLOCK, i))
                to, at = to + word(action, TO_ROW), at + word(action, FROM_ROW)

    def line(action, k):
        return word(action, LINES) + (k - word(action, FIRST)) * word(action, LINE_BYTES)

    def run(action, begin, stop, group, size, k):
        for number in range(begin, stop):
            entry = action + STEPS_BYTES + number * CALL_BYTES
            rows, tables = group + word(entry, OFFSET), word(entry, TABLES)
            call(word(entry, ADDRESS), (rows, size, stride, line(action, k), k, scratch, tables))

    def run_fused(action, moving, k, evaluated, their_k, size):
        own = (moving, size, stride, line(action, k), k, scratch, word(action, FUSED_TABLES))
        call(word(action, FUSED), own + (evaluated, their_k))

    mode = get_mode()
    set_mode(mode | FLUSHING)
    for start in range(0, count, tile):
        size, group, action = min(tile, count - start), groups + start * jump, script
        while action < end:
            kernels = word(action, KERNELS)
            if not kernels:
                copy(action, start, size)
                action += COPY_BYTES
                continue
            first, last = word(action, FIRST), word(action, LAST)
            if not word(action, FUSED) or size % 2:
                for k in range(first, last + 1):
                    run(action, 0, kernels, group, size, k)
            else:
                # The tile's halves take turns: one moves while the other is evaluated.
                half = size // 2
                other = group + half * stride
                run(action, 0, kernels - 1, group, half, first)
                for k in range(first, last + 1):
                    run_fused(action, other, k, group, k, half)
                    if k < last:
                        run_fused(action, group, k + 1, other, k, half)
                run(action, kernels - 1, kernels, other, half, last)
            action += STEPS_BYTES + kernels * CALL_BYTES
    set_mode(mode)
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
    scratch = 0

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
    lines: NDArray[np.float64] | None = None  # one for each step
    fused: Source | None = None

    @property
    def scratch(self) -> int:
        return max(kernel.scratch for kernel in (*self.kernels, self.fused) if kernel)

    def words(self) -> list[int]:
        lines = (0, 0) if self.lines is None else (self.lines.ctypes.data, self.lines.strides[0])
        fused = (loader.address(self.fused.text), _tables(self.fused)) if self.fused else (0, 0)
        calls = [(loader.address(item.text), item.offset, _tables(item)) for item in self.kernels]
        return [len(calls), self.first, self.last, *lines, *fused, *(w for c in calls for w in c)]


def _tables(kernel: Source) -> int:
    if not kernel.tables:
        return 0
    addresses = np.array([table.values.ctypes.data for table in kernel.tables], np.int64)
    return loader.Address(addresses.ctypes.data, addresses)


def _source(block_bytes: int) -> str:
    fields = [
        f"{', '.join(names)}, {record}_BYTES = *range({len(names)}), {8 * len(names)}\n"
        for record, names in zip(_RECORDS, map(str.split, _RECORDS.values()), strict=True)
    ]
    return "".join(fields) + _DRIVER.format(block_words=block_bytes // 8)


@functools.cache
def _driver(block_bytes: int) -> tuple[Any, loader.Address]:
    address = loader.address(_source(block_bytes))
    # ctypes releases the GIL for the call, so threads run in parallel.
    return ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 8)(address), address


def aligned(size: int) -> NDArray[np.uint8]:
    """That many bytes, from the start of a cache line."""
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + size]


def drive(script: Sequence[Copy | Steps], groups: Place, count: int, tile: int, block: int) -> None:
    """A row in the study's precision is ``block`` bytes, and copies move that many at a time."""
    # The addresses in this list keep what they point to alive until the call returns.
    held = [word for action in script for word in action.words()]
    words, (driver, _) = np.array(held, np.int64), _driver(block)
    at, scratch = words.ctypes.data, aligned(block * max(action.scratch for action in script))
    place = (groups.address, count, groups.step, groups.jump)
    driver(at, at + words.nbytes, *place, tile, scratch.ctypes.data)
