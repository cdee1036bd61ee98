"""Whether a loss is a mean over its rows, so that it can be added up from blocks of them.

``np.mean(errors**2) + w @ w`` is. Its root is not, nor is a network that normalises by the batch.
"""

import itertools
from collections.abc import Callable

import numpy as np

from ..trace import graph
from ..trace.graph import Node

_LINEAR = ("add", "subtract", "negative", "array", "element")
_ROUNDING = 1e-10


def is_linear_in_row_sums(value: Node, rows: int) -> bool:
    """``rows`` is a prime that divides no other length, so it marks the loops over rows."""
    pooled: set[Node] = set()
    for node in graph.ordered([value]):
        flags = [arg in pooled for arg in node.args]
        if node.op == "reduce" and node.args[0].detail[1] % rows == 0:
            if any(flags) or node.detail not in ("add", "dot"):
                return False
            pooled.add(node)
        elif any(flags):
            if not _is_linear(node, flags):
                return False
            pooled.add(node)
    return True


def _is_linear(node: Node, pooled: list[bool]) -> bool:
    if node.op == "reduce":
        return node.detail in ("add", "dot") and sum(pooled) == 1
    if node.op in ("multiply", "fma"):
        return not all(pooled[:2])
    return node.op in _LINEAR or (node.op == "divide" and not pooled[1])


def agrees_in_parts(loss: Callable[[slice], float], rows: int) -> bool:
    """Whether the loss of some rows is the weighted mean of the losses of uneven parts of them."""
    cuts = sorted({0, rows // 7, rows // 2, rows})
    parts = np.array([loss(slice(a, b)) for a, b in itertools.pairwise(cuts)])
    error = abs(parts @ np.diff(cuts) / rows - loss(slice(rows)))
    return bool(error <= _ROUNDING * abs(parts).max())
