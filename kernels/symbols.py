"""Stand-ins for a number and a vector, which record the NumPy operations done on them."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from . import graph
from .definitions import Value
from .errors import InputError
from .graph import Index, Node

# Shorter vectors are written out; longer ones become loops, so compile time does not grow.
UNROLLED = 4

PRIMITIVES = (
    *("add", "subtract", "multiply", "divide", "power", "negative", "absolute", "sqrt", "sign"),
    *("minimum", "maximum", "floor", "ceil", "rint", "sin", "cos", "exp", "log", "tanh"),
    *("tan", "arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "log1p", "expm1"),
    *("remainder", "floor_divide", "fmod", "hypot", "cbrt", "log2", "log10"),
    *graph.COMPARISONS,
    *graph.LOGIC,
)
_DERIVED: dict[str, Callable[..., Value]] = {
    "positive": lambda a: a,
    "conjugate": lambda a: a,
    "fabs": abs,
    "square": lambda a: a**2,
    "reciprocal": lambda a: 1 / a,
    "float_power": operator.pow,
    "greater": lambda a, b: operation("less", b, a),
    "greater_equal": lambda a, b: operation("less_equal", b, a),
    "bitwise_and": lambda a, b: operation("logical_and", a, b),
    "bitwise_or": lambda a, b: operation("logical_or", a, b),
    "invert": lambda a: operation("logical_not", a),
    "exp2": lambda a: 2.0**a,
    "logaddexp": lambda a, b: (
        np.maximum(a, b) + np.log1p(np.exp(-abs(np.where(a == b, 0.0, a - b))))
    ),
    "divmod": lambda a, b: (a // b, a % b),
    "heaviside": lambda a, at_zero: np.where(a == 0, at_zero, np.maximum(np.sign(a), 0.0)),
    "isnan": lambda a: a != a,
    "isfinite": lambda a: abs(a) < math.inf,
}
# What NumPy does when every operand is a truth value.
_ON_TRUTH = {"add": "logical_or", "maximum": "logical_or"}
_ON_TRUTH |= {"multiply": "logical_and", "minimum": "logical_and"}


def _is_truth(value: Value) -> bool:
    if isinstance(value, Vector):
        return value.size > 0 and value.at(graph.fixed(0)).is_mask
    return value.node.is_mask if isinstance(value, Scalar) else np.asarray(value).dtype == bool


def _unsupported(name: str) -> NoReturn:
    raise InputError(
        f"{name} cannot be compiled. Write it with arithmetic, comparisons and np.where, abs, "
        "sqrt, sign, minimum, maximum, clip, sin, cos, tan, exp, log, tanh; on a vector also "
        "slices, sum, prod, mean, dot and linalg.norm."
    )


class _Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Value:
        name = ufunc.__name__
        if method != "__call__" or options:
            _unsupported(f"np.{name} in this form")
        if name in _ON_TRUTH and all(map(_is_truth, inputs)):
            name = _ON_TRUTH[name]
        if name in PRIMITIVES:
            return operation(name, *inputs)
        if name == "matmul":
            return _dot(*inputs)
        if name not in _DERIVED:
            _unsupported(f"np.{name}")
        return _DERIVED[name](*map(symbol, inputs))

    def __array_function__(self, call: Any, _: Any, args: Any, options: Any) -> Value:
        if call not in _ARRAY_FUNCTIONS:
            _unsupported(f"np.{call.__name__}")
        return _ARRAY_FUNCTIONS[call](*args, **options)

    def __getattr__(self, name: str) -> Value:
        # Serves x.sum(), and NumPy's loops over object arrays, which call element.sin().
        call = None if name.startswith("_") else getattr(np, name, None)
        if not callable(call):
            raise AttributeError(name)
        return functools.partial(call, self)

    def astype(self, dtype: Any) -> Value:
        if np.dtype(dtype).kind != "f":
            _unsupported(f"astype({np.dtype(dtype)})")
        return 1.0 * self

    def __bool__(self) -> NoReturn:
        raise InputError(
            "Python's if, and, or, min and max cannot look at a value in a compiled kernel. Write "
            "np.where(condition, a, b), & and |, np.minimum or np.maximum. Those need the values "
            "as they come or from np.stack, not from np.array or np.asarray."
        )

    def __float__(self) -> NoReturn:
        raise InputError(
            "a value was turned into a Python number, as math.sin, float() or dtype=float do. "
            "Write np.sin, np.sqrt and so on, and leave values as they come."
        )

    __int__ = __index__ = __float__

    # Symbols never change, so `m += g` makes a new one.
    def __iadd__(self, other: Value) -> Value:
        return NotImplemented

    __isub__ = __imul__ = __itruediv__ = __ipow__ = __imod__ = __iadd__
    __ifloordiv__ = __iand__ = __ior__ = __iadd__


class Scalar(_Symbol):
    ndim, size, shape = 0, 1, ()

    def __init__(self, node: Node) -> None:
        self.node = node


class Vector(_Symbol):
    """``at`` gives the element at an index; at a loop's index too, when ``loops``."""

    ndim = 1

    def __init__(self, size: int, at: Callable[[Index], Node], loops: bool = True) -> None:
        self.size, self.shape, self.T = size, (size,), self
        self.at = functools.cache(at)
        self.loops = loops

    @property
    def rolled(self) -> bool:
        return self.loops and self.size > UNROLLED

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Scalar]:
        return (Scalar(self.at(graph.fixed(position))) for position in range(self.size))

    def __getitem__(self, key: Any) -> Value:
        if isinstance(key, tuple):  # x[..., 0], from code that also serves batches
            key, *others = [part for part in key if part is not ...] or [slice(None)]
            if others:
                _unsupported("An index in two dimensions")
        if isinstance(key, _Symbol):
            _unsupported("An index or a mask that depends on the point")
        if isinstance(key, list | range | np.ndarray):
            return _listed([self[position] for position in np.arange(self.size)[key]])
        if not isinstance(key, slice):
            return Scalar(self.at(graph.fixed(range(self.size)[key])))
        part = range(self.size)[key]

        def at(index: Index) -> Node:
            return self.at(Index(index.stride * part.step, part.start + index.offset * part.step))

        return Vector(len(part), at, self.loops)

    def __setitem__(self, key: Any, value: Value) -> NoReturn:
        _unsupported("Assigning to an element")


def row(name: str) -> Scalar:
    return Scalar(graph.load(name))


def rows(name: str, size: int) -> Vector:
    return Vector(size, functools.partial(graph.load, name))


def _listed(elements: Sequence[Value]) -> Vector:
    nodes = [symbol(element).node for element in elements]
    return Vector(len(nodes), lambda index: nodes[index.offset], loops=False)


def symbol(value: Value) -> Value:
    """A number, or a one-dimensional sequence of numbers or symbols, as a symbol."""
    if isinstance(value, _Symbol):
        return value
    array = np.asarray(value)
    if array.dtype.kind not in "biufO" or array.ndim > 1 or value is None:
        raise InputError(f"expected a real number or a vector of them, not {value!r:.60}.")
    if array.ndim == 0:
        item = array.item()
        return item if isinstance(item, _Symbol) else Scalar(graph.constant(item))
    if array.dtype.kind == "O":
        return _listed(list(array))
    values = tuple(array.astype(float).tolist())
    if len({value.hex() for value in values}) == 1:
        return Vector(len(values), lambda _: graph.constant(values[0]))
    return Vector(len(values), functools.partial(graph.lookup, values))


def operation(op: str, *inputs: Value) -> Value:
    """Apply an operation of the graph to each element, broadcasting as NumPy does."""
    symbols = [symbol(value) for value in inputs]
    vectors = [item for item in symbols if isinstance(item, Vector)]
    if not vectors:
        return Scalar(graph.apply(op, *(item.node for item in symbols)))
    sizes = {vector.size for vector in vectors} - {1} or {1}
    if len(sizes) > 1:
        raise InputError(f"vectors of lengths {sorted(sizes)} cannot be combined.")
    symbols = [s[0] if isinstance(s, Vector) and s.size == 1 else s for s in symbols]

    def at(index: Index) -> Node:
        return graph.apply(op, *(s.at(index) if isinstance(s, Vector) else s.node for s in symbols))

    return Vector(sizes.pop(), at, all(v.loops or v.size == 1 for v in vectors))


def _reduction(op: str, empty: float) -> Callable[..., Scalar]:
    def reduced(values: Value, axis: int | None = None) -> Scalar:
        vector = symbol(values)
        if not isinstance(vector, Vector):
            raise InputError(
                "sums and norms need a vector, and this is one number. A rule sees one "
                "coordinate at a time; to clip by the gradient's norm, use --clip."
            )
        if vector.rolled:
            return Scalar(graph.reduce(op, vector.size, vector.at(graph.LOOP)))
        terms = list(vector) or [symbol(empty)]
        return functools.reduce(functools.partial(operation, op), terms)

    return reduced


def _dot(left: Value, right: Value) -> Value:
    if np.ndim(left) == 2:
        return _listed([_dot(line, right) for line in left])
    if np.ndim(right) == 2:
        return _dot(np.transpose(right), left)
    product = operation("multiply", left, right)
    return np.sum(product) if np.ndim(left) and np.ndim(right) else product


def _norm(values: Value, ord: float | None = None, axis: int | None = None) -> Value:
    if ord is None or ord == 2:
        return np.sqrt(np.sum(values**2))
    if math.isinf(ord):
        return (np.max if ord > 0 else np.min)(abs(values))
    return np.sum(abs(values) ** ord) ** (1 / ord) if ord else np.sum(values != 0)


def _clip(values: Value, a_min: Value = None, a_max: Value = None, **limits: Value) -> Value:
    a_min, a_max = limits.get("min", a_min), limits.get("max", a_max)
    values = values if a_min is None else np.maximum(values, a_min)
    return values if a_max is None else np.minimum(values, a_max)


def _joined(parts: Sequence[Value], axis: int = 0) -> Vector:
    return _listed([item for part in parts for item in (part if np.ndim(part) else [part])])


def _variance(values: Value, axis: int | None = None, ddof: int = 0) -> Value:
    return np.sum((values - np.mean(values)) ** 2) / (len(values) - ddof)


def _difference(values: Value, n: int = 1, axis: int = -1) -> Value:
    return _difference(values[1:] - values[:-1], n - 1) if n else values


def _filled(like: Value, value: float) -> Value:
    return np.full(like.size, value) if isinstance(like, Vector) else value


_ARRAY_FUNCTIONS: dict[Any, Callable[..., Value]] = {
    np.sum: _reduction("add", 0.0),
    np.prod: _reduction("multiply", 1.0),
    np.max: _reduction("maximum", -math.inf),
    np.min: _reduction("minimum", math.inf),
    np.amax: np.max,
    np.amin: np.min,
    np.all: lambda values, axis=None: np.sum(values == 0) == 0,
    np.any: lambda values, axis=None: np.sum(values != 0) > 0,
    np.mean: lambda values, axis=None: np.sum(values) / len(values),
    np.dot: _dot,
    np.inner: lambda left, right: _dot(left, np.transpose(right)),
    np.linalg.norm: _norm,
    np.where: functools.partial(operation, "where"),
    np.clip: _clip,
    np.diff: _difference,
    np.var: _variance,
    np.std: lambda *args, **options: np.sqrt(_variance(*args, **options)),
    np.round: lambda values, decimals=0: np.rint(values * 10.0**decimals) / 10.0**decimals,
    np.flip: lambda values: values[::-1],
    np.cumsum: lambda values: _listed(list(np.cumsum(np.asarray(values)))),
    np.roll: lambda values, shift: values[np.roll(np.arange(len(values)), shift)],
    np.concatenate: _joined,
    np.hstack: _joined,
    np.append: lambda *parts: _joined(parts),
    np.stack: lambda parts, axis=0: symbol(list(parts)),
    np.atleast_1d: lambda values: values if values.ndim else _listed([values]),
    np.size: operator.attrgetter("size"),
    np.shape: operator.attrgetter("shape"),
    np.ndim: operator.attrgetter("ndim"),
    np.zeros_like: lambda like: _filled(like, 0.0),
    np.ones_like: lambda like: _filled(like, 1.0),
    **dict.fromkeys((np.copy, np.ravel, np.transpose), lambda values: values),
}
