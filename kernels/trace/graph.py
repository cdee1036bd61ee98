"""The expression graph that formulas and rules are traced into.

Equal expressions are one object, so common subexpressions are shared by construction. Nothing is
re-associated: a kernel does the arithmetic that was written, in the order it was written.

A node is one number, named as in NumPy (``add``, ``sin``), or one of these:

=========  ==========================  ==========================================================
op         args; detail                is
=========  ==========================  ==========================================================
constant   ; value                     a number
step       ;                           the step, k
loop       ; (level, length)           a loop's counter. A node over loops stands for an array
counter    ; name                      how often the stage has been repeated
index      counters; (offset, strides) a place: the offset, plus each counter times its stride
number     index                       that place as a number
load       index; row                  one of a run's variables
table      ; Table                     constant numbers, which all runs share
array      index, value, ...; (size,   numbers that are worked out once and kept. If ``adds``, it
           adds)                       starts at 0 and each value is added to its place
each       array; (size, op)           that elementary function of each of the array's numbers
cumsum     array; (size, length)       the array, with each run of that length summed as it goes
cholesky   array; (size, n)            the lower triangular factor of an n x n matrix
solve      array; (size, n)            n rows [A | B], with B replaced by the solution of A X = B
element    a table or array, index     one of their numbers
detached   value                       the value, with no gradient
reduce     loop, term; operation       the term over its loop, in order. ``dot`` has two factors
=========  ==========================  ==========================================================
"""

import functools
import hashlib
import math
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

COMPARISONS = ("less", "less_equal", "equal", "not_equal")
LOGIC = ("logical_and", "logical_or", "logical_not")
# Nodes that are worked out into memory. Their detail begins with their size.
ARRAYS = ("array", "each", "cumsum", "solve", "cholesky")
_LARGEST_WHOLE_POWER = 1024
_NO_LOOPS: frozenset["Node"] = frozenset()


class Node:
    """``loops`` are those that it varies over. A ``uniform`` node is the same in every run."""

    __slots__ = ("__weakref__", "args", "detail", "loops", "op", "uniform")

    def __init__(self, op: str, args: tuple["Node", ...], detail: Any) -> None:
        self.op, self.args, self.detail = op, args, detail
        loops, uniform = _NO_LOOPS, op not in ("load", "array", "reduce", "evaluation")
        for arg in args:
            loops, uniform = loops | arg.loops if arg.loops else loops, uniform and arg.uniform
        if op == "loop":
            loops = frozenset([self])
        elif op == "reduce":
            loops -= {args[0]}
        self.loops: frozenset[Node] = _NO_LOOPS if op == "array" else loops
        self.uniform: bool = uniform

    @property
    def is_mask(self) -> bool:
        return self.op in COMPARISONS or self.op in LOGIC

    def equals(self, value: float) -> bool:
        return self.op == "constant" and self.detail == value


Test = Callable[[Node], Any]
Rewriter = Callable[[list[Node]], list[Node]]


class Table:
    """Constant numbers. Kernels read them by address, so they never enter generated source."""

    def __init__(self, values: ArrayLike) -> None:
        self.values = np.array(values, np.float64, order="C").ravel()
        self.digest = hashlib.sha256(self.values.data).hexdigest()

    def __repr__(self) -> str:
        return self.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and other.digest == self.digest


class Piece(NamedTuple):
    """A value and its place in an array or a row, for every turn of the index's loops."""

    place: Node
    value: Node


_interned: WeakValueDictionary[Any, Node] = WeakValueDictionary()
_interning = threading.Lock()


def node(op: str, args: Sequence[Node] = (), detail: Any = None) -> Node:
    key = (op, tuple(args), detail.hex() if op == "constant" else detail)
    with _interning:
        found = _interned.get(key)
        if found is None:
            found = _interned[key] = Node(op, tuple(args), detail)
    return found


def constant(value: float) -> Node:
    return node("constant", detail=float(value))


def loop(level: int, length: int) -> Node:
    return node("loop", detail=(level, length))


def nest(loops: Iterable[Node]) -> list[Node]:
    """The loops from the outermost in."""
    return sorted(loops, key=lambda item: item.detail, reverse=True)


def index(offset: int = 0, terms: Iterable[tuple[Node, int]] = ()) -> Node:
    """A term is a stride and a loop, a counter, another index or a uniform whole number."""
    strides: dict[Node, int] = {}
    for term, stride in terms:
        inner = [(term, 1)]
        if term.op == "index":
            offset += stride * term.detail[0]
            inner = list(zip(term.args, term.detail[1], strict=True))
        for counter, own in inner:
            strides[counter] = strides.get(counter, 0) + int(stride * own)
    counters = [counter for counter, stride in strides.items() if stride]
    counters.sort(key=lambda item: item.detail if item.op == "loop" else (-1, 0), reverse=True)
    return node("index", counters, (int(offset), tuple(strides[item] for item in counters)))


def load(row: str, place: Node | None = None) -> Node:
    return node("load", (place or index(),), row)


def table(values: ArrayLike) -> Node:
    return node("table", detail=Table(values))


def array(size: int, pieces: Iterable[Piece], adds: bool = False) -> Node:
    args = [item for place, value in pieces for item in (place, as_number(value))]
    return node("array", args, (size, adds))


def pieces_of(kept: Node) -> list[Piece]:
    return list(map(Piece, kept.args[::2], kept.args[1::2]))


def size_of(source: Node) -> int:
    return len(source.detail.values) if source.op == "table" else source.detail[0]


def element(source: Node, place: Node) -> Node:
    if source.op == "array" and not (place.args or source.detail[1]) and place in source.args:
        return source.args[source.args.index(place) + 1]
    return node("element", (source, place))


def dense(loops: Sequence[Node]) -> Node:
    """The index that counts through all turns of the loops."""
    return functools.reduce(lambda a, b: index(0, [(a, b.detail[1]), (b, 1)]), loops, index())


def kept(value: Node) -> Node:
    """The same value by way of an array, which is filled before any loop that reads it."""
    if not value.loops or value.op == "element":
        return value
    place, size = dense(nest(value.loops)), math.prod(over.detail[1] for over in value.loops)
    return element(array(size, [Piece(place, value)]), place)


def fill_once(size: int, places: Sequence[Node]) -> bool:
    """Whether these indices reach every place of an array exactly once."""
    reached = []
    for place in places:
        if any(counter.op != "loop" for counter in place.args):
            return False
        offset, strides = place.detail
        steps = (s * np.arange(c.detail[1]) for c, s in zip(place.args, strides, strict=True))
        reached.append(np.ravel(functools.reduce(np.add.outer, steps, offset)))
    return sum(map(len, reached)) == size and len(np.unique(np.concatenate(reached))) == size


def apply(op: str, *args: Node) -> Node:
    """An operation, simplified only where no result changes."""
    if op == "where":
        condition, chosen, other = args[0], *map(as_number, args[1:])
        if condition.op == "constant" or chosen is other:
            return chosen if condition.detail else other
        return node(op, (as_mask(condition), chosen, other))
    if all(arg.op == "constant" for arg in args):
        with np.errstate(all="ignore"):
            values = [arg.detail for arg in args]
            return constant(values[0] * values[1] + values[2] if op == "fma" else _fold(op, values))
    if op in LOGIC:
        return _logic(op, args)
    args = tuple(map(as_number, args))
    if op == "power" and args[1].op == "constant":
        return _constant_power(*args)
    if op == "multiply" and args[0].equals(1):
        return args[1]
    if op in ("multiply", "divide") and args[1].equals(1):
        return args[0]
    if op == "subtract" and args[1] is constant(0):
        return args[0]
    return node(op, args)


def _fold(op: str, values: list[float]) -> float:
    return values[0] if op == "detached" else (getattr(np, op, None) or getattr(math, op))(*values)


def as_number(value: Node) -> Node:
    return node("where", (value, constant(1), constant(0))) if value.is_mask else value


def as_mask(value: Node) -> Node:
    if value.op == "where" and value.args[1].equals(1) and value.args[2].equals(0):
        return value.args[0]
    return value if value.is_mask else node("not_equal", (value, constant(0)))


def _logic(op: str, args: tuple[Node, ...]) -> Node:
    for known, other in (args, args[::-1]) if len(args) == 2 else ():
        if known.op == "constant":
            decides = bool(known.detail) == (op == "logical_or")
            return constant(bool(known.detail)) if decides else as_mask(other)
    return node(op, [as_mask(arg) for arg in args])


def _constant_power(base: Node, exponent: Node) -> Node:
    power = exponent.detail
    if power in (0, 1):
        return base if power else constant(1)
    if power == 0.5:
        return node("sqrt", (base,))
    if power.is_integer() and abs(power) <= _LARGEST_WHOLE_POWER:
        return node("whole_power", (base,), int(power))
    return node("power", (base, exponent))


def reduce(op: str, loops: Iterable[Node], term: Node) -> Node:
    """``add``, ``multiply``, ``minimum`` or ``maximum`` of a term over some loops.

    ``dot`` is ``add``, with one rounding for each product and its addition.
    """
    for over in reversed(nest(loops)):
        if op == "dot" and term.op == "multiply":
            term = node("reduce", (over, *term.args), op)
        else:
            term = node("reduce", (over, as_number(term)), "add" if op == "dot" else op)
    return term


def ordered(roots: Iterable[Node], enter: Test = lambda _: True) -> list[Node]:
    """The nodes under the roots, arguments first. Arguments are followed only where ``enter``."""
    done: dict[Node, None] = {}
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        current, expanded = stack.pop()
        if current in done:
            continue
        if expanded or not enter(current):
            done[current] = None
        else:
            stack.append((current, True))
            stack.extend((arg, False) for arg in reversed(current.args))
    return list(done)


def rewrite(
    roots: Sequence[Node],
    change: Callable[[Node, Node], Node],
    enter: Test = lambda _: True,
) -> list[Node]:
    """Rebuild the roots from the leaves up. ``change`` gets each rebuilt node and its original."""
    new: dict[Node, Node] = {}
    for old in ordered(roots, enter):
        rebuilt = old
        if old.args and enter(old):
            args = [new[arg] for arg in old.args]
            if old.op == "index":
                rebuilt = index(old.detail[0], zip(args, old.detail[1], strict=True))
            else:
                rebuilt = node(old.op, args, old.detail)
        new[old] = change(rebuilt, old)
    return [new[root] for root in roots]


def substitute(roots: Sequence[Node], places: Mapping[Node, Node]) -> list[Node]:
    """The roots with each of those loops replaced by an index."""
    places = {old: new for old, new in places.items() if new is not index(0, [(old, 1)])}

    def moved(rebuilt: Node, old: Node) -> Node:
        if rebuilt.op == "element":
            return element(*rebuilt.args)
        return places.get(old, rebuilt)

    return rewrite(roots, moved, lambda item: not item.loops.isdisjoint(places))
