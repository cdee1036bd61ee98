"""All that an optimizer keeps between steps, wherever it keeps it, split into form and numbers."""

import collections
import functools
import types
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...definitions import Value
from ...trace.elements import Elements, Shape
from ...trace.memory import Memory
from ...trace.symbols import Array, Scalar, source_of, symbol
from .notes import VARYING_KEY, is_left_alone, refuse
from .tensor import Tensor

# From the root to a value: each part is ("item", key), ("attribute", name) or ("cell", number).
Path = tuple[tuple[str, Hashable], ...]
_SEQUENCES = (list, collections.deque)


class Parameter(NamedTuple):
    """Stands in a path for a parameter array that is a dictionary's key, or whose id is."""

    number: int
    by_id: bool


class Leaf(NamedTuple):
    """A number, or the memory of an array and its views."""

    path: Path
    shape: Shape


Leaves = dict[Leaf, Elements]


class Recording(dict[Any, Any]):
    """Remembers what each key was first set to: state that the first step makes starts there."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self.first: dict[Any, Leaves] = {}

    def __setitem__(self, key: Any, value: Any) -> None:
        if key not in self:
            self.first[key] = Snapshot(value).leaves
        super().__setitem__(key, value)

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def update(self, *given: Any, **more: Any) -> None:
        for key, value in dict(*given, **more).items():
            self[key] = value


class Snapshot:
    """``form`` is all but the numbers, which are ``leaves``.

    ``restore`` puts the very same objects back, so whatever refers to them still does.
    """

    def __init__(self, root: Any, params: Sequence[Tensor] = ()) -> None:
        self.form: dict[Path, Any] = {}
        self.leaves: Leaves = {}
        self.first: Leaves = {}
        self.objects: dict[int, tuple[Path, Any]] = {}
        self._labels = {id(p): number for number, p in enumerate(params)}
        self._given: Mapping[Leaf, Elements] = {}
        self._memories: dict[Leaf, Memory] = {}
        self._rebuild = self._take(root, ())

    @functools.cached_property
    def key(self) -> Hashable:
        return tuple(self.form.items())

    def restore(self, leaves: Mapping[Leaf, Elements]) -> Any:
        """The root as it was, but for the given leaves."""
        self._given, self._memories = leaves, {}
        return self._rebuild()

    def _take(self, value: Any, path: Path) -> Callable[[], Any]:
        """Note a value, and return what rebuilds it."""
        if isinstance(value, Scalar | float | int | np.number) and not _is_flag(value):
            return self._number(value, path)
        if isinstance(value, Array):
            return self._array(value, path)
        if isinstance(value, tuple):
            self.form[path] = type(value), len(value)
            parts = [self._take(item, (*path, ("item", n))) for n, item in enumerate(value)]
            return lambda: getattr(value, "_make", type(value))([part() for part in parts])
        if id(value) in self.objects:
            self.form[path] = self.objects[id(value)][0]
            return lambda: value
        if isinstance(value, Iterator):
            refuse(f"{describe(path)} is an iterator, whose next value cannot be compiled.")
        if (opened := self._opened(value)) is None:
            self.form[path] = value if _is_plain(value) else id(value)
            return lambda: value
        self.objects[id(value)] = path, value
        self.form[path] = getattr(value, "__code__", type(value))
        contents, refill = opened
        parts = [self._take(item, (*path, step)) for step, item in contents]
        if isinstance(value, Recording):
            for key, leaves in value.first.items():
                start = (*path, ("item", self._label(key)))
                self.first |= {Leaf(start + at, n): first for (at, n), first in leaves.items()}

        def rebuild() -> Any:
            refill([part() for part in parts])
            return value

        return rebuild

    def _number(self, value: Any, path: Path) -> Callable[[], Any]:
        number, leaf = symbol(value), Leaf(path, ())
        self.form[path], self.leaves[leaf] = ("number", number.boolean), number.elements

        def rebuild() -> Value:
            given = self._given.get(leaf, self.leaves[leaf])
            return value if given == self.leaves[leaf] else Scalar(given.nodes[0], number.boolean)

        return rebuild

    def _array(self, value: Array, path: Path) -> Callable[[], Any]:
        memory, positions = value.memory, value.positions
        leaf = Leaf(self.objects.setdefault(id(memory), (path, memory))[0], memory.shape)
        whole = positions.shape == memory.shape and np.array_equal(positions, memory.positions)
        view = None if whole else (positions.shape, positions.strides, int(positions.flat[0]))
        self.form[path] = leaf, value.boolean, view
        source = source_of(Array(memory, value.boolean))
        self.leaves[leaf] = Array(memory).elements

        def rebuild() -> Array:
            if leaf not in self._memories:
                given = self._given.get(leaf, self.leaves[leaf])
                self._memories[leaf] = Memory(source if given == self.leaves[leaf] else given)
                self._memories[leaf].positions = memory.positions  # which its views are views of
            return Array(self._memories[leaf], value.boolean, None if whole else positions)

        return rebuild

    def _label(self, key: Any) -> Hashable:
        if id(key) in self._labels:
            return Parameter(self._labels[id(key)], False)
        if type(key) is int and key in self._labels:
            return Parameter(self._labels[key], True)
        if isinstance(key, str) and "<traced" in key:
            refuse(VARYING_KEY)
        return id(key) if isinstance(key, Tensor) else key

    def _opened(self, value: Any) -> tuple[list[Any], Callable[[list[Any]], Any]] | None:
        """What a container holds, each with its part of a path, and what puts that back."""
        if isinstance(value, dict):
            return self._entries("item", value)
        if isinstance(value, (*_SEQUENCES, set)):
            grow = value.update if isinstance(value, set) else value.extend
            return [(("item", n), v) for n, v in enumerate(value)], lambda new: (
                value.clear(),
                grow(new),
            )
        if isinstance(value, np.ndarray):
            items = enumerate(value.ravel().tolist())
            return [(("item", n), v) for n, v in items], lambda new: value.put(range(len(new)), new)
        if isinstance(value, types.CellType):
            held = [(("attribute", "cell_contents"), value.cell_contents)]
            return held, lambda new: setattr(value, "cell_contents", *new)
        if isinstance(value, types.MethodType):
            return [(("attribute", "__self__"), value.__self__)], lambda _: None
        if isinstance(value, types.FunctionType) and not is_left_alone(value.__module__):
            return [(("attribute", "__closure__"), value.__closure__)], lambda _: None
        own = isinstance(value, Tensor | types.SimpleNamespace) or hasattr(value, "param_groups")
        if isinstance(value, type) or not (own or not is_left_alone(type(value).__module__)):
            return None
        if hasattr(value, "_member_map_"):
            return None
        if not hasattr(value, "__dict__"):
            refuse(f"it keeps a {type(value).__name__}, whose contents cannot be followed.")
        return self._entries("attribute", vars(value))

    def _entries(self, how: str, entries: dict[Any, Any]) -> tuple[list[Any], Callable[..., Any]]:
        keys = list(entries)

        def refill(values: list[Any]) -> None:
            entries.clear()
            entries.__ior__(dict(zip(keys, values, strict=True)))

        return [((how, self._label(key)), entries[key]) for key in keys], refill


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool) or hasattr(value, "_member_map_")


def _is_plain(value: Any) -> bool:
    """Whether equal ones are alike, so that a new one each step is no change."""
    return isinstance(value, Hashable) and type(value).__eq__ is not object.__eq__


def describe(path: Path) -> str:
    """As in ``state[p]['step']``. The root is (parameters, optimizer)."""
    words = (
        f".{key}" if how == "attribute" else "[p]" if isinstance(key, Parameter) else f"[{key!r}]"
        for how, key in path[1:]
    )
    return "".join(words).removeprefix(".").removesuffix(".array") or "what it keeps"


def holder(root: Any, path: Path, params: Sequence[Any]) -> tuple[Any, Any]:
    """In the real optimizer, the dictionary or list that holds what is at a path, and the key."""
    container: Any = [root]
    key: Any = 0
    for how, part in path:
        inner = container[key]
        if isinstance(part, Parameter):
            part = id(params[part.number]) if part.by_id else params[part.number]
        if how == "attribute" and hasattr(inner, "detach") and part == "array":
            break
        container, key = inner if how == "item" else _Attributes(inner), part
    return container, key


class _Attributes:
    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def __getitem__(self, name: str) -> Any:
        return getattr(self._owner, name)

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self._owner, name, value)
