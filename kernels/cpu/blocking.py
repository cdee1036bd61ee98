"""Work out several elements of a matrix product at once.

One sum is a chain in which each addition waits for the last. Eight sums in one loop fill the
processor, and share the factors that they load. Each is still added up in its own order.
"""

import itertools
import math
from collections.abc import Sequence

from ..stages.stage import Store
from ..trace import graph
from ..trace.graph import Node, Piece

_SUMS = 8
_LARGEST_BODY = 24  # nodes; a longer loop body is busy enough, and slow to compile eight times


def blocked(stores: Sequence[Store]) -> list[Store]:
    def change(node: Node, _: Node) -> Node:
        if node.op != "array":
            return node
        return graph.array(node.detail[0], _blocked(graph.pieces_of(node)), node.detail[1])

    values = graph.rewrite([store.value for store in stores], change)
    new = [store._replace(value=value) for store, value in zip(stores, values, strict=True)]
    return [
        Store(row, *piece, adds)
        for (row, adds), group in itertools.groupby(new, lambda store: (store.row, store.adds))
        for piece in _blocked([Piece(store.place, store.value) for store in group])
    ]


def _blocked(pieces: Sequence[Piece]) -> list[Piece]:
    result = []
    for loops, group in itertools.groupby(pieces, lambda piece: piece.place.loops):
        own = list(group)
        if loops and all(map(_is_short_sum, own)):
            *outer, inner = graph.nest(loops)
            room = max(1, _SUMS // len(own))
            if outer and room == _SUMS:  # a 2 x 4 block loads 6 factors, where 1 x 8 loads 9
                own, room = _split(own, outer[-1], 2), room // 2
            own = _split(own, inner, room)
        result += own
    return result


def _is_short_sum(piece: Piece) -> bool:
    body = [node for node in graph.ordered([piece.value], lambda node: node.loops) if node.loops]
    return len(body) <= _LARGEST_BODY and any(node.op == "reduce" for node in body)


def _split(pieces: list[Piece], over: Node, most: int) -> list[Piece]:
    """About ``most`` turns of the loop at a time, and then those left over."""
    level, length = over.detail
    widths = range(math.floor(1.25 * most), most // 2, -1)
    width = next((width for width in widths if length % width == 0), min(most, length))
    turns = length // width
    counted = [(graph.loop(level, turns), width)] if turns > 1 else []
    places = [graph.index(offset, counted) for offset in range(width)]
    places += map(graph.index, range(turns * width, length))
    return [Piece(*graph.substitute(piece, {over: place})) for place in places for piece in pieces]
