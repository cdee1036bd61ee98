"""A stand-in for ``torch.Tensor`` over our symbols, and torch's functions on it."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ...definitions import Value
from ...errors import InputError
from ...trace.indexing import Selection
from ...trace.memory import Constants, Memory
from ...trace.symbols import Array, Scalar, Symbol, Wrapper, as_array, source_of, symbol
from .notes import NOTES, refuse
from .operations import COMPUTED, POSITIONS, SYNONYMS, VIEWS, WHOLE, sizes

_DTYPES = (torch.float64, torch.float32, torch.int64, torch.int32, torch.bool)
_PYTHON_DTYPES = {float: torch.float64, int: torch.int64, bool: torch.bool}
# These say where or how numbers are kept, and change none of them.
_NO_EFFECT = ("device", "layout", "memory_format", "non_blocking", "pin_memory", "requires_grad")
_NUMPY_WORDS = {"axis": "dim", "keepdims": "keepdim"}
_RANDOM = (
    "rand",
    "normal",
    "uniform",
    "bernoulli",
    "multinomial",
    "poisson",
    "dropout",
    "seed",
    "exponential",
    "cauchy",
    "geometric",
    "orthogonal",
)


class Tensor(Wrapper):
    """``array`` is written in place and shared by views, as a tensor's storage is."""

    __array_ufunc__ = None  # so that a number times a tensor is the tensor's to compute
    device, layout = torch.device("cpu"), torch.strided
    is_cuda = is_sparse = is_meta = is_mps = is_xpu = retains_grad = requires_grad = False
    is_cpu = is_leaf = True
    grad: Any = None
    grad_fn = None

    def __init__(self, value: Value = (), dtype: Any = torch.float64) -> None:
        """A copy of the value. It also serves for the code's own ``torch.Tensor([1, 2])``."""
        self.dtype = dtype = _dtype(dtype)
        if dtype not in _DTYPES:
            refuse(f"it computes in {dtype}, and only float32 and float64 can be compiled.")
        NOTES.get().float32 |= dtype == torch.float32
        self.array = value if isinstance(value, Selection) else _new_array(value, dtype)

    def sharing(self, array: Value) -> "Tensor":
        view = Tensor.__new__(Tensor)
        view.array, view.dtype = as_array(array), self.dtype
        return view

    shape = property(lambda self: torch.Size(self.array.shape))
    ndim = property(lambda self: self.array.ndim)
    real = property(lambda self: self)
    T = property(lambda self: self.t())
    mT = property(lambda self: self.transpose(-1, -2))

    @property
    def data(self) -> "Tensor":
        return self.detach()

    @data.setter
    def data(self, other: "Tensor") -> None:
        self.array, self.dtype = other.array, other.dtype

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def item(self) -> Value:
        number = self.array.item()
        if isinstance(number, Symbol):
            return number
        return (float if self.dtype.is_floating_point else _whole_kind(self.dtype))(number)

    def tolist(self) -> Value:
        return [row.tolist() for row in self] if self.ndim else self.item()

    def to(self, *targets: Any, copy: bool = False, **options: Any) -> "Tensor":
        given = [each for each in (*targets, *options.values()) if each is not None]
        kinds = (each.dtype if isinstance(each, Tensor) else _dtype(each) for each in given)
        dtype = next((each for each in kinds if isinstance(each, torch.dtype)), self.dtype)
        return self if dtype == self.dtype and not copy else Tensor(self.array, dtype)

    def write(self, value: Value, key: Any = ...) -> "Tensor":
        if isinstance(self.array, Selection):
            self.array = value
        elif self.array.memory in NOTES.get().detached:
            refuse("a function cannot write through detach() or data. Write to a clone().")
        elif isinstance(value, Selection):
            self.array[key] = value
        else:
            self.array[key] = _new_array(value, self.dtype)
        return self

    def __getitem__(self, key: Any) -> "Tensor":
        parts = _key(key)
        found = self.array[parts]
        if isinstance(found, Selection):
            return Tensor(found, self.dtype)
        if not isinstance(found, Array) and all(isinstance(part, int) for part in parts):
            found = self.array[*parts, ...]  # one element is a view too
        return self.sharing(found)

    def __setitem__(self, key: Any, value: Value) -> None:
        self.write(arrays_in(value), _key(key))

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator["Tensor"]:
        return iter(self.unbind())

    def __bool__(self) -> bool:
        return bool(self.array)

    def __float__(self) -> float:
        return float(self.array)

    def __index__(self) -> int:
        return int(self.array)

    def __format__(self, _: str) -> str:
        return repr(self)

    def __deepcopy__(self, _: Any) -> "Tensor":
        return self.clone()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(torch.Tensor, name):
            raise AttributeError(f"'Tensor' object has no attribute {name!r}")
        real = getattr(torch.Tensor, name)
        if not callable(real):
            if isinstance(self.array, Selection):
                len(self.array)  # says why not
            refuse(f"a tensor's {name} cannot be compiled.")
        if name == "where":
            return lambda condition, other: call(name, real, condition, self, other)
        return functools.partial(call, name, real, self)

    @classmethod
    def __torch_function__(cls, real: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Serves code that is not copied, such as the layers of torch.nn."""
        if real.__name__ in _OPERATORS:
            return getattr(tensors_in(args[0]), real.__name__)(*args[1:])
        return call(real.__name__, real, *args, **kwargs or {})


def _dtype(given: Any) -> Any:
    """Of ``float`` or ``torch.FloatTensor``. A device is left as it is."""
    if isinstance(given, str) and given.endswith("Tensor"):
        given = getattr(torch, given.rpartition(".")[2])
    return _PYTHON_DTYPES.get(given) or getattr(given, "dtype", given)


def _whole_kind(dtype: Any) -> type:
    return bool if dtype == torch.bool else int


def _new_array(value: Value, dtype: Any) -> Array:
    value, boolean = symbol(value), dtype == torch.bool
    if boolean != value.boolean or not (boolean or dtype.is_floating_point):
        value = value.astype(float if dtype.is_floating_point else _whole_kind(dtype))
    source = source_of(value)
    if isinstance(source, Constants):
        source = Constants(source.values.astype(bool if boolean else float))
    return Array(Memory(source), boolean)


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        kind = tuple if hasattr(value, "_fields") else type(value)
        return kind([_mapped(change, item) for item in value])
    if isinstance(value, dict):
        return {key: _mapped(change, item) for key, item in value.items()}
    return change(value)


def stand_in(real: torch.Tensor) -> Tensor:
    if not real.dtype.is_floating_point or real.dtype in _DTYPES:
        return Tensor(real.detach().cpu().numpy().copy(), real.dtype)
    return Tensor((), real.dtype)


def tensors_in(value: Any) -> Any:
    return _mapped(lambda item: stand_in(item) if isinstance(item, torch.Tensor) else item, value)


def arrays_in(value: Any) -> Any:
    return _mapped(lambda item: item.array if isinstance(item, Tensor) else item, tensors_in(value))


def _key(key: Any) -> tuple[Any, ...]:
    return arrays_in(key if isinstance(key, tuple) else (key,))


def _leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    _mapped(found.append, value)
    return found


def _result_dtype(name: str, inputs: Sequence[Any]) -> Any:
    """torch's promotion, among the few types that can be compiled."""
    if name in POSITIONS:
        return torch.int64
    floats = [each for each in inputs if isinstance(each, Tensor) and each.dtype.is_floating_point]
    if floats:
        arrays = [each for each in floats if getattr(each.array, "shape", True)]
        return functools.reduce(torch.promote_types, (each.dtype for each in arrays or floats))
    fractional = any(isinstance(each, float | Symbol) for each in inputs)
    return torch.int64 if name in WHOLE and not fractional else torch.float64


def _made(value: Value, dtype: Any) -> Tensor:
    whole = value.whole if isinstance(value, Selection) else symbol(value)
    return Tensor(value, torch.bool if whole.boolean else dtype)


def _computed(name: str, args: Sequence[Any], options: dict[str, Any]) -> Any:
    dtype = options.pop("dtype", None)
    if dtype is not None:
        args = (args[0].to(dtype), *args[1:])
    if name in VIEWS:
        return _mapped(args[0].sharing, VIEWS[name](*arrays_in(args), **arrays_in(options)))
    dtype = _result_dtype(name, _leaves([args, options]))
    result = COMPUTED[name](*arrays_in(args), **arrays_in(options))
    return _mapped(lambda value: _made(value, dtype), result)


def _for_each(name: str, real: Any, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
    """torch._foreach_add(tensors, other) is add on each, where ``other`` may be a list too."""

    def nth(value: Any, n: int) -> Any:
        listed = isinstance(value, list | tuple) or (isinstance(value, Tensor) and value.ndim)
        return value[n] if listed else value

    if name.startswith("addc") and len(args) == 4:
        args, options = args[:3], {"value": args[3]}
    name = "linalg_vector_norm" if name == "norm" else name
    count = len(next(each for each in args if isinstance(each, list | tuple)))
    results = tuple(
        call(name, real, *(nth(a, n) for a in args), **{k: nth(v, n) for k, v in options.items()})
        for n in range(count)
    )
    return None if name.endswith("_") else results


def _on_constants(name: str, real: Any, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
    """Anything else is left to torch, as long as nothing in it depends on the run."""

    def plain(value: Any) -> Any:
        if not isinstance(value, Tensor | Symbol):
            return value
        if (known := symbol(value).known) is None:
            refuse(f"torch's {name} cannot be compiled.")
        return torch.tensor(known).to(value.dtype) if isinstance(value, Tensor) else known.item()

    if name.endswith("_") or not any(isinstance(each, Tensor) for each in _leaves(args)):
        refuse(f"torch's {name} cannot be compiled.")
    return tensors_in(real(*_mapped(plain, args), **_mapped(plain, options)))


def _call(name: str, real: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
    if any(word in name for word in _RANDOM) and name != "normalize":
        refuse(f"{name} draws random numbers, so no two runs would agree.")
    if name.startswith("_foreach_"):
        return _for_each(name.removeprefix("_foreach_"), real, args, options)
    if (out := options.pop("out", None)) is not None:
        return out.write(_call(name, real, args, options).array)
    if name == "detach" and NOTES.get().differentiating:
        copy = _computed("detached", args, options)
        NOTES.get().detached.add(copy.array.memory)
        return copy
    if name in _SPECIAL:
        return _SPECIAL[name](*args, **options)
    base = name.removesuffix("_")
    base = SYNONYMS.get(base, base)
    if base not in COMPUTED and base not in VIEWS:
        return _on_constants(name, real, args, options)
    if not name.endswith("_"):
        return _computed(base, args, options)
    if base in VIEWS:
        args[0].data = _computed(base, args, options)
        return args[0]
    return args[0].write(COMPUTED[base](*arrays_in(args), **arrays_in(options)))


def call(name: str, real: Any, /, *args: Any, **options: Any) -> Any:
    """torch's function or method of that name, which is ``real``, on stand-ins."""
    options = {_NUMPY_WORDS.get(k, k): v for k, v in options.items() if k not in _NO_EFFECT}
    if "input" in options and not args:
        args = (options.pop("input"),)
    try:
        return _call(name, real, tensors_in(args), tensors_in(options))
    except (TypeError, AttributeError, InputError) as error:
        if isinstance(error, InputError):
            refuse(str(error))
        if any(each is None for each in args[:2]):
            raise
        refuse(f"torch's {name} cannot be compiled with these arguments ({error}).")


def _tensor(data: Value, dtype: Any = None) -> Tensor:
    if dtype is None and isinstance(data, Tensor):
        return Tensor(data.array, data.dtype)
    kinds = {_kind(each) for each in _leaves(data)} or {torch.float64}
    return Tensor(arrays_in(data), dtype or functools.reduce(torch.promote_types, kinds))


def _kind(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.dtype
    kind = (value if isinstance(value, Symbol) else np.asarray(value)).dtype.kind
    return {"b": torch.bool, "f": torch.float64}.get(kind, torch.int64)


def _as_tensor(data: Value, dtype: Any = None) -> Tensor:
    return data.to(dtype) if isinstance(data, Tensor) else _tensor(data, dtype)


def _full(size: Sequence[int], fill_value: Value, dtype: Any = None) -> Tensor:
    filled = np.broadcast_to(symbol(fill_value), tuple(size))
    return Tensor(filled, dtype or _kind(fill_value))


def _filled(name: str, value: float) -> dict[str, Callable[..., Tensor]]:
    def sized(*lengths: Any, size: Any = None, dtype: Any = None) -> Tensor:
        return _full(sizes(lengths or [size]), value, dtype)

    return {
        name: sized,
        f"{name}_like": lambda a, dtype=None: _full(a.shape, value, dtype or a.dtype),
        f"new_{name}": lambda a, *n, dtype=None, **size: sized(*n, dtype=dtype or a.dtype, **size),
    }


def _ranged(make: Callable[..., Any]) -> Callable[..., Tensor]:
    return lambda *args, dtype=None: _tensor(make(*args), dtype)


def _grouped(lists: Sequence[Sequence[Any]], with_indices: bool = False) -> dict[Any, Any]:
    groups: dict[Any, list[int]] = {}
    for number, tensor in enumerate(lists[0]):
        groups.setdefault((tensor.device, tensor.dtype), []).append(number)
    return {
        key: ([[each[n] for n in chosen] if each else [] for each in lists], chosen * with_indices)
        for key, chosen in groups.items()
    }


def _cast(dtype: Any) -> Callable[[Tensor], Tensor]:
    return lambda a: a.to(dtype)


_SPECIAL: dict[str, Callable[..., Any]] = {
    **_filled("zeros", 0.0),
    **_filled("ones", 1.0),
    **_filled("empty", 0.0),
    "full": _full,
    "full_like": lambda a, fill_value, dtype=None: _full(a.shape, fill_value, dtype or a.dtype),
    "new_full": lambda a, size, fill_value, dtype=None: _full(size, fill_value, dtype or a.dtype),
    "new_tensor": lambda a, data, dtype=None: _tensor(data, dtype or a.dtype),
    "new": lambda a, *n: (
        _full(sizes(n), 0.0, a.dtype) if type(n[0]) is not list else a.new_tensor(*n)
    ),
    **dict.fromkeys(("tensor", "scalar_tensor", "from_numpy"), _tensor),
    **dict.fromkeys(("as_tensor", "asarray"), _as_tensor),
    "eye": _ranged(np.eye),
    "arange": _ranged(np.arange),
    "linspace": _ranged(np.linspace),
    **{name: _cast(getattr(torch, name)) for name in ("float", "double", "half", "bfloat16")},
    **{name: _cast(getattr(torch, name)) for name in ("int", "long", "bool")},
    "type": lambda a, dtype=None: a.dtype if dtype is None else a.to(dtype),
    "type_as": lambda a, other: a.to(other),
    "constant_": lambda a, val: a.write(val),
    "zeros_": lambda a: a.write(0.0),
    "ones_": lambda a: a.write(1.0),
    **dict.fromkeys(("cpu", "requires_grad_", "share_memory_", "detach_"), lambda a, *_: a),
    **dict.fromkeys(("dim", "ndimension"), lambda a: a.ndim),
    **dict.fromkeys(("numel", "nelement"), lambda a: math.prod(a.shape)),
    "numpy": lambda a: a.array if a.ndim else a.item(),
    "equal": lambda a, other: np.array_equal(a.array, other.array),
    "allclose": lambda *args, **options: call("isclose", None, *args, **options).all().item(),
    "std_mean": lambda a, **options: (
        a.std(**options),
        a.mean(options.get("dim"), options.get("keepdim", False)),
    ),
    "is_tensor": lambda a: isinstance(a, Tensor),
    "is_complex": lambda a: False,
    "is_floating_point": lambda a: a.dtype.is_floating_point,
    "is_contiguous": lambda a: a.array.positions.flags.c_contiguous,
    "element_size": lambda a: a.dtype.itemsize,
    "data_ptr": lambda a: id(a.array.memory) + int(a.array.positions.flat[0]),
    "get_default_dtype": lambda: torch.float64,
    "_group_tensors_by_device_and_dtype": _grouped,
}


def _operators() -> Iterator[tuple[str, Callable[..., Any]]]:
    def forward(name: str) -> Callable[..., Any]:
        def operator(*args: Any) -> Any:
            fits = isinstance(args[-1], _OPERANDS)
            return call(name, None, *args) if fits else NotImplemented

        return operator

    def reflected(name: str) -> Callable[..., Any]:
        return lambda self, other: call(name, None, other, self)

    arithmetic = {"truediv": "div", "floordiv": "floor_divide", "mod": "remainder"}
    arithmetic |= {word: f"bitwise_{word}" for word in ("and", "or", "xor")}
    for word, name in ({w: w for w in ("add", "sub", "mul", "pow", "matmul")} | arithmetic).items():
        yield f"__{word}__", forward(name)
        yield f"__i{word}__", forward(f"{name}_")
        yield f"__r{word}__", reflected(name)
    for name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs"):
        yield f"__{name}__", forward(name)
    yield "__pos__", forward("positive")
    yield "__invert__", forward("bitwise_not")


_OPERANDS = (Tensor, torch.Tensor, Scalar, Array, int, float, np.generic, np.ndarray)
_OPERATORS = dict(_operators())
for _name, _operator in _OPERATORS.items():
    setattr(Tensor, _name, _operator)
