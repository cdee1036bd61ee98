"""Put a stage's loops in an order in which none reads what another has overwritten.

Loops go in rounds. A sum or a kept array waits for the round after those that it reads, and what
shares a round and a length shares a loop.
"""

from collections.abc import Collection, Iterable, Sequence

from ..trace import graph
from ..trace.graph import Node, Piece
from .stage import Store


def needs_loops(node: Node) -> bool:
    return node.op == "reduce" or node.op in graph.ARRAYS


def rounds_of(
    roots: Iterable[Node], done: Collection[Node], inside: frozenset[Node]
) -> dict[Node, int]:
    """The first round in which each node can be used, ``inside`` those loops."""
    ready: dict[Node, int] = {}
    for node in graph.ordered(roots, lambda node: node not in done):
        ready[node] = 0 if node in done else max((ready[arg] for arg in node.args), default=0)
        ready[node] += node not in done and needs_loops(node) and node.loops <= inside
    return ready


def in_rounds(stores: Sequence[Store]) -> list[tuple[int, Store]]:
    """Each store with its round. One that would read overwritten numbers works on a copy."""
    written: dict[str, list[Node]] = {}
    for store in stores:
        if store.place.loops:
            written.setdefault(store.row, []).append(store.place)
    if not written:
        return [(0, store) for store in stores]

    def clashes(value: Node, loops: frozenset[Node]) -> bool:
        """A turn of a loop may read only the places that the same turn writes."""
        nodes = graph.ordered([value], lambda node: node.loops)
        nested = any(node.op == "reduce" and node.loops for node in nodes)
        reads = (n for n in nodes if n.op == "load" and n.loops and n.detail in written)
        return any(
            nested
            or read.args[0] not in written[read.detail]
            or any(place.loops != loops for place in written[read.detail])
            for read in reads
        )

    def copied(store: Store) -> Store:
        return store._replace(value=graph.kept(store.value))

    stores = [copied(s) if clashes(s.value, s.place.loops) else s for s in stores]
    ready = rounds_of((store.value for store in stores), (), frozenset())
    last = max(ready[s.value] for s in stores if s.place.loops)
    for node, first in ready.items():
        if needs_loops(node) and not node.loops:
            last = max(last, first - 1 + any(clashes(*each) for each in _bodies(node)))
    return [(ready[store.value] if store.adds else last, store) for store in stores]


def _bodies(node: Node) -> list[tuple[Node, frozenset[Node]]]:
    """What a sum or an array computes in its innermost loops, and those loops."""
    if node.op != "reduce":
        pieces: list[Piece] = graph.pieces_of(node) if node.op == "array" else []
        return [(value, place.loops) for place, value in pieces]
    loops = {node.args[0]}
    while len(node.args) == 2 and node.args[1].op == "reduce" and node.args[1].loops:
        node = node.args[1]
        loops.add(node.args[0])
    return [(term, frozenset(loops)) for term in node.args[1:]]
