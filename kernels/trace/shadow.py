"""A private copy of a user's code, in which ``float``, ``max`` and ``math.sin`` accept symbols.

Functions, classes, objects and containers are copied as the code reaches them. The originals never
change, so tracing is safe beside other threads and leaves nothing behind.
"""

import abc
import builtins
import contextlib
import functools
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from .substitutes import BUILTINS, substitute_for
from .symbols import writable

_LIBRARIES = frozenset(
    {*sys.stdlib_module_names, "numpy", "scipy", "pandas", "matplotlib", "sklearn", "numba"}
    | {"torch", "jax", "jaxlib", __package__.partition(".")[0]}
)
_LONGEST_SEARCHED = 1000  # a longer list holds data, not code
_DEEPEST_OBJECT = 5  # or one logger would have half the process copied


def is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


class _Globals(dict[str, Any]):
    def __init__(self, original: dict[str, Any], shadow: "Shadow") -> None:
        own = {name: original[name] for name in original if name.startswith("__")}
        super().__init__(own, __builtins__=shadow.builtins)
        self._original, self._shadow = original, shadow

    def __missing__(self, name: str) -> Any:
        self[name] = self._shadow(self._original[name])
        return self[name]


class _Module(types.ModuleType):
    def __init__(self, name: str, lookup: Callable[[str], Any]) -> None:
        super().__init__(name)
        self.__getattr__ = lookup  # type: ignore[method-assign]


class Shadow:
    """Call it with a function, or with any other value, to get the copy.

    ``library`` tells by a module's name whether to leave its code alone, and ``substitute`` gives
    what stands in for a value.
    """

    def __init__(
        self,
        library: Callable[[str], bool] = is_library,
        substitute: Callable[[Any], Any] = substitute_for,
    ) -> None:
        self._library, self._substitute = library, substitute
        self._copies: dict[int, tuple[Any, Any]] = {}  # the original is kept, so its id stays its
        self._depth = 0
        self.builtins = BUILTINS | {
            "__import__": lambda *a, **k: self(builtins.__import__(*a, **k))
        }

    def __call__(self, value: Any) -> Any:
        if value is None or type(value) in (float, int, bool, str):
            return value
        if id(value) not in self._copies:
            new = self._substitute(value)
            self._remember(value, self._copy(value) if new is value else new)
        return self._copies[id(value)][1]

    def _remember(self, value: Any, copy: Any) -> Any:
        """Before its parts are copied, since they may refer back to it."""
        return self._copies.setdefault(id(value), (value, copy))[1]

    def _copy(self, value: Any) -> Any:
        match value:
            case types.ModuleType():
                return self._module(value)
            case types.FunctionType():
                return self._function(value)
            case types.MethodType():
                return types.MethodType(self(value.__func__), self(value.__self__))
            case functools.partial():
                return functools.partial(
                    self(value.func), *self(value.args), **self(value.keywords)
                )
            case staticmethod() | classmethod():
                return type(value)(self(value.__func__))
            case property():
                return property(*map(self, (value.fget, value.fset, value.fdel)))
            case np.ndarray():
                return writable(value) if value.dtype == float else value
            case np.vectorize():
                return _vectorized(self(value.pyfunc))
            case type():
                return self._class(value)
        if type(value) in (list, tuple, dict):
            return self._container(value)
        if type(value).__name__ in ("_lru_cache_wrapper", "CPUDispatcher"):  # cached, or Numba's
            return self(value.__wrapped__)
        return self._object(value)

    def _container(self, value: Any) -> Any:
        if len(value) > _LONGEST_SEARCHED:
            return type(value)(value)
        if isinstance(value, tuple):
            return tuple(map(self, value))
        copy = self._remember(value, type(value)())
        if isinstance(value, dict):
            copy.update({key: self(item) for key, item in list(value.items())})
        else:
            copy.extend(map(self, value))
        return copy

    def _globals(self, original: dict[str, Any]) -> _Globals:
        return self._remember(original, _Globals(original, self))

    def _module(self, module: types.ModuleType) -> Any:
        def lookup(name: str) -> Any:
            if name in vars(module) and not self._library(module.__name__):
                return self._globals(vars(module))[name]
            found = getattr(module, name)
            if isinstance(found, types.ModuleType | types.FunctionType):
                return self(found)
            return self._substitute(found)

        return _Module(module.__name__, lookup)

    def _function(self, code: types.FunctionType) -> Any:
        followed = not self._library(code.__globals__.get("__name__", ""))
        if not followed and not hasattr(code, "__wrapped__"):
            return code
        cells = code.__closure__ or ()
        closure = [self._copies.get(id(cell), (None, types.CellType()))[1] for cell in cells]
        scope = self._globals(code.__globals__) if followed else code.__globals__
        copy = types.FunctionType(code.__code__, scope, code.__name__, None, tuple(closure))
        self._remember(code, copy)
        for cell, new in zip(cells, closure, strict=True):
            if id(cell) not in self._copies:
                self._remember(cell, new)
                with contextlib.suppress(ValueError):  # it is empty
                    held = cell.cell_contents
                    # Of a library's decorator, only the function that it wraps is the user's.
                    own = followed or isinstance(held, types.FunctionType)
                    new.cell_contents = self(held) if own else held
        copy.__defaults__, copy.__kwdefaults__ = self(code.__defaults__), self(code.__kwdefaults__)
        vars(copy).update(self(vars(code)))
        return copy

    def _class(self, kind: Any) -> type:
        plain = type(kind) in (type, abc.ABCMeta) and "__slots__" not in vars(kind)
        written_in_python = kind.__flags__ & 1 << 9 and "__module__" in vars(kind)
        if self._library(kind.__module__) or not (plain and written_in_python):
            return kind
        if issubclass(kind, BaseException):
            return kind
        bases = tuple(map(self, kind.__bases__))
        generic = {name: vars(kind)[name] for name in vars(kind).keys() & {"__orig_bases__"}}
        try:
            copy = self._remember(kind, type(kind)(kind.__name__, bases, generic))
        except TypeError:  # a base that is particular about its subclasses
            return kind
        for name, member in vars(kind).items():
            if name not in ("__dict__", "__weakref__", "_abc_impl"):
                setattr(copy, name, self(member))
        return copy

    def _object(self, value: Any) -> Any:
        # A copy's __del__ would release what the original still holds.
        if self._depth > _DEEPEST_OBJECT or hasattr(type(value), "__del__"):
            return value
        if isinstance(value, types.SimpleNamespace):
            copy = self._remember(value, types.SimpleNamespace())
        elif (kind := self(type(value))) is type(value) or kind.__new__ is not object.__new__:
            return value
        else:
            copy = self._remember(value, object.__new__(kind))
        self._depth += 1
        vars(copy).update(self(vars(value)))
        self._depth -= 1
        return copy


def _vectorized(code: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: writable(np.frompyfunc(code, len(args), 1)(*map(np.asarray, args)))
