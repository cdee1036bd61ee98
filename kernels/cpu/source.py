"""Write stages as the Python source of one Numba kernel.

A kernel takes ``count`` groups, ``stride`` bytes apart, through step ``k``. ``line`` holds what all
runs share at that step, ``scratch`` is room for one group's intermediate arrays, and ``tables``
lists where constant arrays are. Values are whole rows of lanes, so every operation is a SIMD one.
Only names and numbers of our own making enter the source, never a user's text.
"""

import contextlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..stages.ordering import in_rounds, needs_loops, rounds_of
from ..stages.stage import Stage, Store, stores_of
from ..trace import graph
from ..trace.graph import Node, Table
from .blocking import blocked
from .fusing import fused
from .layout import Layout

ARGUMENTS = "groups, count, stride, line, k, scratch, tables"
_INFIX = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "less": "<",
    "less_equal": "<=",
    "equal": "==",
    "not_equal": "!=",
    "logical_and": "&",
    "logical_or": "|",
}
_IDENTITY = {"add": 0.0, "dot": 0.0, "multiply": 1.0, "minimum": math.inf, "maximum": -math.inf}
_MOST_TOGETHER, _NARROWEST_ROW = 4, 32  # rows in one pass of a function, and their bytes
_LONGEST_INLINE = 60
_SCRATCH = ""  # as a store's row; no real row has this name
# Rough cost in additions, to size chunks and estimate time.
_WEIGHTS = {"divide": 15, "sqrt": 25, "sin": 25, "cos": 25, "exp": 30, "log": 45, "tanh": 60}
_WEIGHTS |= {"power": 120, "normal": 130, "log2": 45, "log10": 45, "hypot": 45, "cbrt": 120}
_WEIGHTS |= dict.fromkeys(("remainder", "floor_divide", "fmod"), 30)
_WEIGHTS |= {"tan": 45, "sinh": 55, "cosh": 50, "log1p": 50, "expm1": 35}
_WEIGHTS |= {"arcsin": 70, "arccos": 70, "arctan": 45, "arctan2": 50, "erf": 500, "erfc": 500}

# Stages, and the prefix of the rows that they mean.
Part = tuple[Sequence[Stage], str]


@dataclass(frozen=True)
class Source:
    text: str
    operations: Mapping[str, int]  # how often one run does each, in one step
    tables: tuple[Table, ...] = ()
    scratch: int = 0  # rows
    offset: int = 0  # bytes from the start of a group to the rows that it works on

    @property
    def arithmetic(self) -> str:
        """What it computes, without where the rows are, which depends on the processor."""
        lines = self.text[self.text.index("\ndef kernel(") :].splitlines()
        return "\n".join([*lines, *(table.digest for table in self.tables)])

    @property
    def cost(self) -> int:
        return sum(_WEIGHTS.get(op, 1) * count for op, count in self.operations.items())


def kernel_source(stages: Sequence[Stage], group: Layout, line: Layout | None = None) -> Source:
    writer = _Writer(group, line)
    writer.write_all([(stages, "")], "groups", "k")
    return writer.source(ARGUMENTS)


def fused_source(
    ahead: Sequence[Part], behind: Sequence[Stage], group: Layout, line: Layout
) -> Source:
    """One loop that takes ``groups`` through some stages and ``others`` through the rest.

    Neither half waits for the other, so the divider and the multipliers work at the same time.
    """
    writer = _Writer(group, line)
    writer.write_all(ahead, "groups", "k")
    writer.write_all([(behind, "")], "others", "their_k")
    return writer.source(f"{ARGUMENTS}, others, their_k")


def row_definition(layout: Layout, name: str, base: str, offset: int | None = None) -> str:
    place = layout.offset(name) if offset is None else offset
    bits = 8 * layout.record[name].base.itemsize
    return f"Row(offset={place}, lanes={layout.lanes}, bits={bits}, base={base!r})"


class _Writer:
    def __init__(self, group: Layout, line: Layout | None) -> None:
        self._layouts = {"group": group} | ({"line": line} if line else {})
        self._definitions: dict[str, str] = {}
        self._lines: list[str] = []
        self._operations: Counter[str] = Counter()
        self._tables: dict[Table, str] = {}
        self._scratch = self._most_scratch = 0
        self._depth, self._repeats, self._prefix = 2, 1, ""
        self._inside: frozenset[Node] = frozenset()
        self._names: dict[Node, str] = {}  # what has been computed, and the text that gives it

    def source(self, arguments: str) -> Source:
        lines = [
            *(f"{name} = {definition}" for definition, name in self._definitions.items()),
            "",
            f"def kernel({arguments}):",
            *(f"    {name} = word(tables, {n})" for n, name in enumerate(self._tables.values())),
            "    for n in range(count):",
            *self._lines,
        ]
        text = "\n".join(lines) + "\n"
        return Source(text, dict(self._operations), tuple(self._tables), self._most_scratch)

    def write_all(self, parts: Iterable[Part], groups: str, step: str) -> None:
        self._step = step
        self._line(f"group = {groups} + n * stride")
        for stages, self._prefix in parts:
            for item in stages:
                self._write(item)

    def _write(self, item: Stage) -> None:
        self._line(f"# {item.title}")
        with contextlib.ExitStack() as nested:
            if item.when:
                self._begin([item.when])
                self._block([item.when], [], {})
                nested.enter_context(self._nested(f"if rarely({self._names[item.when]}):", 0))
                self._line("reread()")
            stores = in_rounds(blocked(fused(item.stores)))
            self._begin([store.value for _, store in stores])
            for counter, count in item.repeats:
                nested.enter_context(self._counting(counter, count))
            self._block([], stores, {})

    def _begin(self, roots: list[Node]) -> None:
        self._nodes = graph.ordered(roots)
        self._uses = Counter([*roots, *(arg for node in self._nodes for arg in node.args)])
        self._names, self._scratch = {}, 0

    @contextlib.contextmanager
    def _nested(self, heading: str, repeats: int) -> Iterator[None]:
        self._line(heading)
        outside = self._depth, self._repeats, self._inside, dict(self._names)
        self._depth, self._repeats = self._depth + 1, self._repeats * repeats
        yield
        self._depth, self._repeats, self._inside, self._names = outside

    @contextlib.contextmanager
    def _counting(self, counter: Node, length: int) -> Iterator[None]:
        name = f"i{self._depth - 2}"
        with self._nested(f"for {name} in range({length}):", length):
            if counter in self._inside:  # an inner sum may use the same loop as an outer one
                self._names = {n: text for n, text in self._names.items() if counter not in n.loops}
            self._names[counter], self._inside = name, self._inside | {counter}
            yield

    def _block(
        self, roots: list[Node], stores: list[tuple[int, Store]], totals: Mapping[Node, str]
    ) -> None:
        """Compute the roots, add to the totals and do the stores, inside the loops now open."""
        outermost = not any(counter.op == "loop" for counter in self._inside)
        if outermost:  # read before any loop can write
            self._compute([node for node in self._nodes if node.op == "load" and not node.loops])
        wanted = [*roots, *(node for _, store in stores for node in (store.place, store.value))]
        ready = rounds_of(wanted, self._names, self._inside)
        last = max(ready.values())
        rounds: dict[int, tuple[list[Node], list[Store]]] = {}
        for node, first in ready.items():
            if needs_loops(node) and node.loops <= self._inside and node not in self._names:
                rounds.setdefault(first - 1, ([], []))[0].append(node)
        for number, store in stores:
            if not store.place.loops <= self._inside:
                rounds.setdefault(number if outermost else last, ([], []))[1].append(store)
        for _, (nodes, looped) in sorted(rounds.items()):
            self._round(nodes, looped)
        here = [store for _, store in stores if store.place.loops <= self._inside]
        self._compute([*roots, *(store.value for store in here)])
        for node, total in totals.items():
            terms = [self._names[term] for term in node.args[1:]]
            op, args = (
                ("fma", [*terms, total]) if len(terms) > 1 else (node.detail, [total, *terms])
            )
            self._line(f"{total} = {self._call(op, args)}")
        self._store(here)

    def _round(self, nodes: list[Node], stores: list[Store]) -> None:
        kept = [store for node in nodes if node.op != "reduce" for store in self._allocate(node)]
        loops: dict[Node, tuple[list[Node], list[Store]]] = {}
        for node in nodes:
            if node.op == "reduce":
                loops.setdefault(node.args[0], ([], []))[0].append(node)
        for store in (*kept, *stores):
            for over in graph.nest(store.place.loops - self._inside)[:1]:
                loops.setdefault(over, ([], []))[1].append(store)
        for over in reversed(graph.nest(loops)):
            self._loop(over, *loops[over])
        self._store([store for store in kept if not store.place.loops])
        for node in nodes:
            if node.op == "each":
                self._each(node)
            elif node.op in graph.ARRAYS and node.op != "array":
                self._in_place(node)

    def _loop(self, over: Node, sums: list[Node], stores: list[Store]) -> None:
        terms = [term for node in sums for term in node.args[1:]]
        roots = [*terms, *(node for store in stores for node in (store.place, store.value))]

        def varies(node: Node) -> bool:
            return over in node.loops or not node.loops <= self._inside

        self._compute([node for node in graph.ordered(roots, varies) if not varies(node)])
        start = self._scratch_row()
        totals = {node: self._assign(f"fill({start}, {_IDENTITY[node.detail]!r})") for node in sums}
        with self._counting(over, over.detail[1]):
            self._block(terms, [(0, store) for store in stores], totals)
        self._names |= totals

    def _allocate(self, node: Node) -> list[Store]:
        """Give an array its place in the scratch rows, and return the stores that fill it."""
        first, size = self._scratch, node.detail[0]
        spare = _MOST_TOGETHER * (node.op == "each")  # its last turn may run over
        self._names[node], self._scratch = str(first), first + size + spare
        self._most_scratch = max(self._most_scratch, self._scratch)
        if node.op == "each":
            return []
        every = graph.dense([graph.loop(0, size)])
        adds = node.op == "array" and node.detail[1]
        if adds:
            self._round([], [Store(_SCRATCH, _after(first, every), graph.constant(0))])
        copy = [graph.Piece(every, graph.element(node.args[0], every))]
        pieces = graph.pieces_of(node) if node.op == "array" else copy
        moved = [graph.Piece(_after(first, place), value) for place, value in pieces]
        return stores_of(_SCRATCH, moved, adds)

    def _each(self, node: Node) -> None:
        """Neighbouring rows are read as one wider row, whose instructions then take turns."""
        (size, op), layout = node.detail, self._layouts["group"]
        count = max(_MOST_TOGETHER * _NARROWEST_ROW // layout.row_bytes, 2)
        wider = replace(layout, lanes=count * layout.lanes)
        wide = self._define("WIDE", row_definition(wider, "x", "scratch", 0))
        together = self._define("TOGETHER", f"int({count})")
        each = self._define("ROW_BYTES", str(layout.row_bytes))
        to, at = (f"scratch + ({self._names[n]} + at) * {each}" for n in (node, node.args[0]))
        self._operations[op] += self._repeats * size
        with self._nested(f"for at in range(0, {size}, {together}):", 0):
            self._line(f"store({to}, {wide}, 0, {op}(load({at}, {wide}, 0)))")

    def _in_place(self, node: Node) -> None:
        size, length = node.detail
        self._operations["fma"] += self._repeats * size * (1 if node.op == "cumsum" else length)
        first, row = self._names[node], self._scratch_row()
        self._line(f"{node.op}(scratch, {row}, {first}, {length}, {size // length})")

    def _store(self, stores: list[Store]) -> None:
        self._compute([node for store in stores for node in (store.place, store.value)])
        for store in stores:
            place = ", ".join((*self._row(store.row), self._names[store.place]))
            value = self._names[store.value]
            value = f"load({place}) + {value}" if store.adds else value
            self._operations["store"] += self._repeats
            self._line(f"store({place}, {value})")

    def _compute(self, roots: list[Node]) -> None:
        named = set(roots)
        for node in graph.ordered(roots, lambda node: node not in self._names):
            if node not in self._names:
                text = self._expression(node)
                inline = self._uses[node] == 1 and node not in named and len(text) < _LONGEST_INLINE
                if node.op not in ("constant", "index", "table") and not inline:
                    text = self._assign(text)
                elif node.op in _INFIX or node.op == "detached":
                    text = f"({text})"
                self._names[node] = text

    def _expression(self, node: Node) -> str:
        args = [self._names[arg] for arg in node.args]
        match node.op:
            case "constant":
                return repr(node.detail)  # inf and nan are names in the kernel's namespace
            case "index":
                return _index_text(node, args)
            case "table":
                return self._tables.setdefault(node.detail, f"table{len(self._tables)}")
            case "step" | "number":
                return f"number({args[0] if args else self._step})"
            case "detached":
                return args[0]
            case "load":
                return self._call("load", [*self._row(node.detail), *args])
            case "element" if node.args[0].op == "table":
                numbers = self._define("NUMBERS", "Row(offset=0, lanes=1, bits=64, base='table')")
                return self._call("load", [args[0], numbers, args[1]])
            case "element":
                return self._call("load", [*self._row(_SCRATCH), " + ".join(args)])
        return self._call(node.op, [*args, *[str(node.detail)] * (node.op == "whole_power")])

    def _call(self, op: str, args: list[str]) -> str:
        self._operations[op] += self._repeats
        return f" {_INFIX[op]} ".join(args) if op in _INFIX else f"{op}({', '.join(args)})"

    def _scratch_row(self) -> str:
        return self._define("SCRATCH", row_definition(self._layouts["group"], "x", "scratch", 0))

    def _row(self, name: str) -> tuple[str, str]:
        if name == _SCRATCH:
            return "scratch", self._scratch_row()
        name = self._prefix + name
        for base, layout in self._layouts.items():
            if name in (layout.record.names or ()):
                return base, self._define(name.upper(), row_definition(layout, name, base))
        raise KeyError(name)

    def _define(self, name: str, definition: str) -> str:
        taken = name in self._definitions.values()
        return self._definitions.setdefault(
            definition, f"{name}_{len(self._definitions)}" if taken else name
        )

    def _assign(self, text: str) -> str:
        name = f"t{len(self._lines)}"
        self._line(f"{name} = {text}")
        return name

    def _line(self, text: str) -> None:
        self._lines.append("    " * self._depth + text)


def _after(first: int, place: Node) -> Node:
    return graph.index(first, [(place, 1)])


def _index_text(place: Node, names: list[str]) -> str:
    offset, strides = place.detail
    terms = []
    for counter, name, stride in zip(place.args, names, strides, strict=True):
        name = name if counter.op in ("loop", "counter") else f"whole({name})"
        terms.append(name if stride == 1 else f"{stride} * {name}")
    return " + ".join([*terms, *[str(offset)] * (offset != 0 or not terms)])
