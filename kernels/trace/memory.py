"""The memory behind an array and its views: for each position, what was last written there."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import graph
from .elements import Elements, Positions, Shape, blocks, index_of, looked_up, strided
from .graph import Node, Piece


class Constants:
    """Numbers that are known while tracing. They may be the user's own, so they never change."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values, self.shape = values, values.shape

    @functools.cached_property
    def _table(self) -> Node:
        return graph.table(self.values)

    def read(self, positions: Positions, loops: Sequence[Node]) -> Node:
        values = np.array(self.values.take(positions), float)
        if (values.view(np.int64) == values.view(np.int64).flat[0]).all():
            return graph.constant(values.flat[0])
        place = strided(positions, loops)
        return graph.element(self._table, place) if place else looked_up(values, loops)


Source: TypeAlias = Constants | Elements


def positions_in(shape: Shape) -> Positions:
    return np.arange(math.prod(shape)).reshape(shape)


class Memory:
    """Position p holds element ``_place[p]`` of source ``_owner[p]``, or of the only source."""

    def __init__(self, source: Source) -> None:
        self.shape = source.shape
        self._reset(source)

    def _reset(self, source: Source) -> None:
        self._sources = [source]
        self._owner = self._place = np.empty(0, np.intp)
        self._whole: Node | None = None

    @functools.cached_property
    def positions(self) -> Positions:
        """Views are NumPy's own views of this array, so they overlap exactly as NumPy's do."""
        return positions_in(self.shape)

    @property
    def only_source(self) -> Source | None:
        return self._sources[0] if len(self._sources) == 1 else None

    def elements(self, positions: Positions | None) -> Elements:
        """What those positions hold now; None for all of them."""
        if positions is None:
            if isinstance(self.only_source, Elements):
                return self.only_source.latest()
            positions = self.positions
        return Elements(positions.shape, tuple(self.read(*block) for block in blocks(positions)))

    def read(self, positions: Positions, loops: Sequence[Node]) -> Node:
        if self.only_source:
            return self.only_source.read(positions, loops)
        owners = self._owner[positions]
        if owners.min() == owners.max():
            return self._sources[owners.min()].read(np.asarray(self._place[positions]), loops)
        self._whole = self._whole or graph.array(len(self._owner), self._pieces())
        return graph.element(self._whole, index_of(positions, loops))

    def write(self, positions: Positions, source: Source, places: Positions) -> None:
        """Put the source's elements at ``places`` into ``positions``."""
        before = self.only_source
        if isinstance(before, Constants) and isinstance(source, Constants):
            values = before.values.copy()
            values.put(positions, source.values.take(places))
            self._reset(Constants(values))
        elif source.shape == self.shape and all(
            np.array_equal(each, self.positions) for each in (positions, places)
        ):
            self._reset(source)
        else:
            if before:
                self._place = self.positions.flatten()
                self._owner = np.zeros_like(self._place)
            self._owner[positions], self._place[positions] = len(self._sources), places
            self._sources.append(source)
            self._whole = None

    def _pieces(self) -> Iterator[Piece]:
        order = np.argsort(self._owner, kind="stable")
        for positions in np.split(order, np.flatnonzero(np.diff(self._owner[order])) + 1):
            source, places = self._sources[self._owner[positions[0]]], self._place[positions]
            if len(places) == math.prod(source.shape) == len(np.unique(places)):
                # All of a source is written in its own shape, where strides are even.
                positions = positions[np.argsort(places)].reshape(source.shape)
                places = positions_in(source.shape)
            for (to, loops), (at, _) in zip(blocks(positions), blocks(places), strict=True):
                yield Piece(index_of(to, loops), source.read(at, loops))
