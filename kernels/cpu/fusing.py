"""``a + 2 * b`` as one instruction. Doubling is exact, so the fused form has the same bits."""

from collections.abc import Sequence

from ..stages.stage import Store
from ..trace import graph
from ..trace.graph import Node

_EXACT_FACTORS = (0.25, 0.5, 2.0, 4.0, 8.0)


def fused(stores: Sequence[Store]) -> list[Store]:
    values = graph.rewrite([store.value for store in stores], _fused)
    return [store._replace(value=value) for store, value in zip(stores, values, strict=True)]


def _fused(node: Node, _: Node) -> Node:
    if node.op not in ("add", "subtract"):
        return node
    first, second = node.args
    options = (
        [(second, first, 1), (first, second, 1)] if node.op == "add" else [(second, first, -1)]
    )
    for product, rest, sign in options:
        for factor, other in (product.args, product.args[::-1]) if product.op == "multiply" else ():
            if factor.op == "constant" and abs(factor.detail) in _EXACT_FACTORS:
                return graph.node("fma", (other, graph.constant(sign * factor.detail), rest))
    return node
