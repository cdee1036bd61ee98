"""Stand-ins for a number and an array, which record the NumPy operations done on them."""

import contextvars
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ..definitions import Value
from ..errors import InputError
from . import graph
from .branches import decide
from .elements import UNROLLED, Elements, Positions, Shape, elementwise
from .graph import Node
from .memory import Constants, Memory, Source, positions_in

# Is shown each number that a number is divided by, for code that counts on ZeroDivisionError.
DIVIDING: contextvars.ContextVar[Callable[[Value], None]] = contextvars.ContextVar("dividing")


def unsupported(name: str) -> NoReturn:
    raise InputError(
        f"{name} cannot be compiled. Write it with arithmetic, comparisons, np.where, elementary "
        "functions, sums and matrix products."
    )


class Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    shape: Shape
    boolean: bool

    @property
    def elements(self) -> Elements:
        raise NotImplementedError

    @property
    def known(self) -> NDArray[Any] | None:
        """Its numbers, if they do not depend on the run."""
        raise NotImplementedError

    ndim = property(lambda self: len(self.shape))
    size = property(lambda self: math.prod(self.shape))
    dtype = property(lambda self: np.dtype(bool if self.boolean else float))
    real = property(lambda self: self)
    flat = property(np.ravel)
    T = property(np.transpose)
    mT = property(lambda self: np.swapaxes(self, -1, -2))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Value:
        from .ufuncs import call_ufunc

        return call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, call: Any, _: Any, args: Any, options: Any) -> Value:
        from .routines import call_routine

        return call_routine(call, args, options)

    def __getattr__(self, name: str) -> Value:
        # Serves x.sum(), and NumPy's loops over object arrays, which call element.sin().
        call = None if name.startswith("_") else getattr(np, name, None)
        if not (isinstance(call, np.ufunc) or (callable(call) and hasattr(np.ndarray, name))):
            raise AttributeError(f"a traced value has no attribute {name!r}")
        return functools.partial(call, self)

    def __getitem__(self, key: Any) -> Value:
        from .indexing import read

        return read(as_array(self), key)

    def reshape(self, *shape: Any, **options: Any) -> Value:
        return as_array(self).viewed(lambda positions: positions.reshape(*shape, **options))

    def transpose(self, *axes: Any) -> Value:
        return as_array(self).viewed(lambda positions: positions.transpose(*axes))

    def flatten(self, order: Any = "C") -> Value:
        return np.copy(np.ravel(self, order))

    def item(self, *key: Any) -> Value:
        if not key and self.size != 1:
            raise InputError(f"{self.size} values stand where one number is needed.")
        return self[key] if len(key) > 1 else self.reshape(-1)[key or 0]

    def tolist(self) -> Value:
        return np.asarray(self).tolist() if self.ndim else self.item()

    def astype(self, dtype: Any, copy: bool = True) -> Value:
        kind = np.dtype(dtype).kind
        if (known := self.known) is not None:
            return writable(known.astype(dtype))
        if kind == "b":
            return self != 0
        if kind not in "fiu":
            unsupported(f"astype({np.dtype(dtype)})")
        return 1.0 * self if kind == "f" or self.boolean else np.trunc(self)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise InputError(
                f"an if cannot choose by {self.size} values at once. Write np.where(condition, a, "
                "b), or ask for np.all(condition) or np.any(condition)."
            )
        return decide(self.elements.nodes[0])

    def _number(self) -> Any:
        if (known := self.known) is None:
            raise InputError(
                "a value was turned into a plain number, which cannot be compiled here. Use the "
                "NumPy function of the same name, and write values only into arrays of floats "
                "made with np.zeros, np.array or the like."
            )
        return known.item()

    def __float__(self) -> float:
        return float(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def __round__(self, digits: int | None = None) -> Value:
        return np.round(self, digits or 0)

    def __format__(self, _: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return f"<traced array of shape {self.shape}>" if self.shape else "<traced number>"


class Scalar(Symbol):
    shape = ()

    def __init__(self, node: Node, boolean: bool = False) -> None:
        self.node, self.boolean = node, boolean or node.is_mask

    @property
    def elements(self) -> Elements:
        return Elements((), (self.node,))

    @property
    def known(self) -> NDArray[Any] | None:
        return np.array(self.node.detail, self.dtype) if self.node.op == "constant" else None

    def __index__(self) -> int:
        if self.known is None:
            raise InputError(
                "a value stands where Python needs a whole number, as in range() or a list's "
                "index. Loop a fixed number of times, and index arrays rather than lists."
            )
        raise TypeError("a float is not an index")

    def __iter__(self) -> NoReturn:
        raise TypeError("a number is not iterable")

    def __truediv__(self, other: Value) -> Value:
        DIVIDING.get(id)(other)
        return super().__truediv__(other)

    def __rtruediv__(self, other: Value) -> Value:
        DIVIDING.get(id)(self)
        return super().__rtruediv__(other)

    # A number never changes, so `total += term` makes a new one.
    def __iadd__(self, other: Value) -> Value:
        return NotImplemented

    __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __ipow__ = __imod__ = __iadd__
    __iand__ = __ior__ = __ixor__ = __iadd__


class Array(Symbol):
    """Some positions of a memory; without ``positions``, all of them."""

    def __init__(self, memory: Memory, boolean: bool = False, positions: Positions | None = None):
        self.memory, self.boolean, self._positions = memory, boolean, positions
        self.shape = memory.shape if positions is None else positions.shape

    @property
    def positions(self) -> Positions:
        return self.memory.positions if self._positions is None else self._positions

    @property
    def elements(self) -> Elements:
        return self.memory.elements(self._positions)

    @property
    def known(self) -> NDArray[Any] | None:
        source = self.memory.only_source
        if not isinstance(source, Constants):
            return None
        values = source.values if self._positions is None else source.values.take(self._positions)
        return np.asarray(values, self.dtype)

    @property
    def rolled(self) -> bool:
        """Whether it is computed in a loop."""
        return max(self.shape, default=0) > UNROLLED

    def viewed(self, rearrange: Callable[[Positions], Any]) -> Value:
        """What NumPy makes of this array by moving its elements: a view, a copy or a number."""

        def symbol_at(positions: Any) -> Value:
            if isinstance(positions, list | tuple):
                return type(positions)(map(symbol_at, positions))
            part = Array(self.memory, self.boolean, np.asarray(positions))
            if not isinstance(positions, np.ndarray):
                number = Scalar(part.elements.nodes[0], self.boolean)
                return number if number.known is None else number.known[()]
            shared = np.may_share_memory(positions, self.memory.positions)
            return part if shared else Array(Memory(source_of(part)), self.boolean)

        return symbol_at(rearrange(self.positions))

    def assign(self, positions: Positions, value: Value) -> None:
        value = symbol(value)
        source = source_of(value != 0 if self.boolean and not value.boolean else value)
        places = np.empty(positions.shape, np.intp)
        places[...] = positions_in(source.shape)
        self.memory.write(positions, source, places)

    def __setitem__(self, key: Any, value: Value) -> None:
        from .indexing import write

        write(self, key, value)

    def fill(self, value: Value) -> None:
        self[...] = value

    def sort(self, axis: int = -1) -> None:
        self[...] = np.sort(self, axis)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a number has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Value]:
        return (self[position] for position in range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        """An array of Scalars, for NumPy's own Python code."""
        if (known := self.known) is not None:
            return known.copy()
        scalars = np.empty(self.shape, object)
        for place in np.ndindex(self.shape):
            scalars[place] = symbol(self[place])
        return scalars


class Wrapper:
    """A stand-in for another library's array. NumPy, ``math`` and ``float`` see its ``array``."""

    array: Value


def source_of(value: Value) -> Source:
    value = symbol(value)
    known = value.known
    return value.elements if known is None else Constants(known)


def from_elements(elements: Elements, boolean: bool = False) -> Value:
    if not elements.shape:
        return Scalar(elements.nodes[0], boolean)
    return Array(Memory(elements), boolean)


def as_array(value: Value) -> Array:
    """Also of a number, which gives an array with no axes."""
    value = symbol(value)
    return value if isinstance(value, Array) else Array(Memory(source_of(value)), value.boolean)


def row(name: str) -> Scalar:
    return Scalar(graph.load(name))


def rows(name: str, shape: int | Shape) -> Value:
    shape = (shape,) if isinstance(shape, int) else shape
    return from_elements(Elements.by_place(shape, functools.partial(graph.load, name)))


def holds_symbols(value: Value) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_symbols, value))
    if isinstance(value, np.ndarray) and value.dtype == object:
        return any(map(holds_symbols, value.flat))
    return isinstance(value, Symbol | Wrapper)


def symbol(value: Value) -> Value:
    """A number, an array, or nested sequences of them and of symbols, as a symbol."""
    if isinstance(value, Symbol):
        return value
    if isinstance(value, Wrapper):
        return value.array
    if isinstance(value, float):
        return Scalar(graph.constant(value))
    if isinstance(value, np.ndarray) and value.dtype == object:
        return symbol(value.tolist())
    if holds_symbols(value):
        return gathered(np.stack, value)
    array = np.asarray(value, float if type(value) is int else None)
    if array.dtype.kind not in "biuf":
        raise InputError(f"expected a real number or an array of them, not {value!r:.60}.")
    if not array.shape:
        return Scalar(graph.constant(array.item()), array.dtype == bool)
    return Array(Memory(Constants(array.copy())), array.dtype == bool)


def writable(result: Any) -> Any:
    """What NumPy computed from constants, with its arrays of floats able to take symbols."""
    if type(result) in (list, tuple):
        return type(result)(map(writable, result))
    plain = type(result) is np.ndarray and result.ndim
    return symbol(result) if plain and result.dtype in (float, object) else result


def gathered(arrange: Callable[[list[Positions]], Any], parts: Sequence[Value]) -> Value:
    """A new array that NumPy fills with the parts' elements, and with zeros."""
    parts = [symbol(part) for part in parts]
    firsts = np.cumsum([1, *(part.size for part in parts)])
    numbered = [first + positions_in(p.shape) for first, p in zip(firsts, parts, strict=False)]
    numbers = np.asarray(arrange(numbered))
    memory, flat = Memory(Constants(np.zeros(numbers.shape))), numbers.ravel()
    order = np.argsort(flat, kind="stable")
    groups = np.split(order, flat[order].searchsorted(firsts))[1:]
    for first, part, positions in zip(firsts, parts, groups, strict=False):
        memory.write(positions, source_of(part), flat[positions] - first)
    return Array(memory, all(part.boolean for part in parts))


def operation(op: str, *inputs: Value) -> Value:
    """Apply an operation of the graph to each element, broadcasting as NumPy does."""
    symbols = [symbol(value) for value in inputs]
    boolean = op in graph.COMPARISONS or op in graph.LOGIC
    boolean = boolean or (op == "where" and all(item.boolean for item in symbols[1:]))
    if all(isinstance(item, Scalar) for item in symbols):
        return Scalar(graph.apply(op, *(item.node for item in symbols)), boolean)
    return from_elements(elementwise(op, *(item.elements for item in symbols)), boolean)
