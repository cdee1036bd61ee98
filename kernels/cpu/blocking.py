"""Work out several elements of a matrix product at once.

One sum is a chain in which each addition waits for the last. Eight sums in one loop fill the
processor, and share the factors that they load. Each is still added up in its own order.

An elementary function is such a chain too. In a loss over data it gets a pass of its own over a
block's numbers, which takes several of them at a time.
"""

import itertools
import math
from collections.abc import Sequence

from ..stages.stage import Store
from ..trace import graph
from ..trace.graph import Node, Piece
from ..training.loss import Slot

_CHAINS = ("exp", "expm1", "log", "log1p", "tanh", "sin", "cos")
_FEWEST_IN_A_PASS = 8
_SUMS = 8
_LARGEST_BODY = 24  # nodes; a longer loop body is busy enough, and slow to compile eight times


def blocked(stores: Sequence[Store]) -> list[Store]:
    def change(node: Node, _: Node) -> Node:
        if node.op != "array":
            return node
        return graph.array(node.detail[0], _blocked(graph.pieces_of(node)), node.detail[1])

    values = [store.value for store in stores]
    if any(isinstance(node.detail, Slot) for node in graph.ordered(values)):
        values = graph.rewrite(values, _in_a_pass)
    values = graph.rewrite(values, change)
    new = [store._replace(value=value) for store, value in zip(stores, values, strict=True)]
    return [
        Store(row, *piece, adds)
        for (row, adds), group in itertools.groupby(new, lambda store: (store.row, store.adds))
        for piece in _blocked([Piece(store.place, store.value) for store in group])
    ]


def _in_a_pass(node: Node, _: Node) -> Node:
    if node.op == "element" and node.args[0].op == "array":
        return graph.element(_uncopied(node.args[0]), node.args[1])
    size = math.prod(over.detail[1] for over in node.loops)
    if node.op not in _CHAINS or node.uniform or size < _FEWEST_IN_A_PASS:
        return node
    place = graph.dense(graph.nest(node.loops))
    given = _uncopied(graph.array(size, [Piece(place, node.args[0])]))
    return graph.element(graph.node("each", [given], (size, node.op)), place)


def _uncopied(kept: Node) -> Node:
    """The array that this one only copies, if it does."""
    (place, value), *others = graph.pieces_of(kept)
    if others or kept.detail[1] or value.op != "element" or value.args[1] is not place:
        return kept
    source = value.args[0]
    return source if source.op in graph.ARRAYS and source.detail[0] == kept.detail[0] else kept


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
