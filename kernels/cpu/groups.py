"""Runs in memory: a record for each group of lanes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .driver import Copy, Place, Steps, aligned, drive
from .layout import Layout

_TILE_BYTES = 64 * 1024  # about a third of a record's rows are in use at each step


class Groups:
    """``size`` runs, with the last group padded. Rows hold nothing in particular until set.

    When one script does all their work, they are ``passing``: every tile uses the same memory.
    """

    def __init__(self, layout: Layout, size: int, passing: bool = False) -> None:
        self.size, self.lanes, self._count = size, layout.lanes, -(-size // layout.lanes)
        stride, self._block = layout.record.itemsize, layout.row_bytes
        self._tile = 2 * (_TILE_BYTES // (2 * stride)) or 1
        length = (self._tile if passing else self._count) * stride
        self.records = aligned(length).view(layout.record)
        self._fields: Any = layout.record.fields
        self._place = Place(self.records.ctypes.data, 0 if passing else stride, stride, 0)

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def __setitem__(self, name: str, value: float) -> None:
        with np.errstate(over="ignore"):  # too large for float32: the run diverges at once
            self.records[name] = value

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A copy, shaped (rows, runs)."""
        copy, values = self.taken(name)
        self.perform(copy)
        return values

    def _rows(self, name: str) -> Place:
        kind, offset = self._fields[name]
        address, jump, step, _ = self._place
        return Place(address + offset, jump, step, self.lanes * kind.base.itemsize)

    def _columns(self, name: str) -> tuple[NDArray[Any], Place]:
        """New memory for the named rows, with all the runs of each row side by side."""
        kind = self._fields[name][0]
        columns = np.empty((kind.shape[0], self._count * self.lanes), kind.base)
        step = self.lanes * columns.itemsize
        return columns, Place(columns.ctypes.data, step, step, columns.strides[0])

    def given(self, name: str, values: ArrayLike) -> Copy:
        """Sets rows from one value a run, or from a (runs, rows) array."""
        columns, place = self._columns(name)
        with np.errstate(over="ignore"):
            columns[:, : self.size] = np.transpose(values)
        columns[:, self.size :] = columns[:, self.size - 1, None]
        return Copy(len(columns), place.step // self._block, self._rows(name), place, columns)

    def taken(self, name: str) -> tuple[Copy, NDArray[Any]]:
        """A copy, and the (rows, runs) array that it will fill."""
        columns, place = self._columns(name)
        copy = Copy(len(columns), place.step // self._block, place, self._rows(name), columns)
        return copy, columns[:, : self.size]

    def copied(self, name: str, source: str) -> Copy:
        to = self._rows(name)
        return Copy(self._fields[name][0].shape[0], to.row // self._block, to, self._rows(source))

    def all_like(self, model: "Groups") -> Copy:
        """Makes every group the same as the model's first."""
        first = model._place._replace(jump=0, step=0)
        return Copy(1, self._place.step // self._block, self._place, first, model)

    def swap(self, these: NDArray[Any], those: NDArray[Any]) -> None:
        (group_a, lane_a), (group_b, lane_b) = divmod(these, self.lanes), divmod(those, self.lanes)
        for name in self._fields.keys() - {"padding"}:
            field = self.records[name]
            kept = field[group_a, :, lane_a]
            field[group_a, :, lane_a] = field[group_b, :, lane_b]
            field[group_b, :, lane_b] = kept

    def perform(self, *script: Copy | Steps, runs: int | None = None) -> None:
        """Take all the runs through the script, or only the first ``runs``."""
        count = self._count if runs is None else -(-runs // self.lanes)
        drive(script, self._place, count, self._tile, self._block)


def zeroed(layout: Layout) -> Groups:
    """One group of zeros."""
    group = Groups(layout, layout.lanes)
    group.records.view(np.uint8).fill(0)
    return group
