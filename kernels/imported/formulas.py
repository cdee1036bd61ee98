"""A function that is written with another library's operations, as one of our formulas."""

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import size_of
from ..data import Data
from ..definitions import Function, Value
from ..errors import InputError
from ..stages.objective import Objective, trace_function
from ..trace.branches import TooManyPaths
from ..trace.symbols import holds_symbols
from ..training.loss import Formula
from .libraries import translators

_TRIED_ROWS = 64
_Code = Callable[..., Value]


def trace_any_function(
    function: Function, dim: int, constants: Mapping[str, float]
) -> tuple[Function, Objective]:
    """The function, translated if it has to be, and its graph."""
    given = {name: constants.get(name, p.default) for name, p in function.constants.items()}

    def call(code: _Code) -> Value:
        x = np.linspace(0.25, 0.75, dim)
        return code(x, **given) if function.vector else code(*x, **given)

    try:
        objective = trace_function(function, dim, constants)
    except InputError as error:
        endless = isinstance(error.__cause__, TooManyPaths)
        if endless or not (translated := _translated(function, call)):
            raise
    else:  # it may still hold that library's arrays, which do not mix with NumPy's
        if not (translated := _translated(function, call)):
            return function, objective
    return translated, trace_function(translated, dim, constants)


def any_loss(formula: Formula, data: Data | None) -> Formula:
    """The loss, translated if it has to be."""

    def call(code: _Code) -> Value:
        rows = data.training.arrays(slice(_TRIED_ROWS)) if data else []
        return formula.call(code, np.linspace(0.25, 0.75, size_of(formula.shapes)), rows)

    kinds = ["float64"] * len(formula.shapes)
    kinds += [field.kind for field in data.training.fields] if data else []
    function = _translated(formula.function, call, kinds)
    return dataclasses.replace(formula, function=function) if function else formula


def _translated(
    function: Function, call: Callable[[_Code], Value], kinds: Sequence[str] = ()
) -> Function | None:
    """None if the formula is NumPy's, or no library's. ``kinds`` are its arguments' types."""

    def value(code: _Code) -> Any:
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            return call(code)
        return None

    if not translators():
        return None
    plain = value(function.formula)
    if isinstance(plain, np.ndarray | np.generic | float | int):
        return None
    # What it returns tells its library, which may well accept the other's arrays.
    for library in translators(type(plain).__module__) or translators():
        if value(formula := _either(library, function.formula, kinds)) is not None:
            return dataclasses.replace(function, formula=formula)
    return None


def _either(library: Any, written: _Code, kinds: Sequence[str]) -> _Code:
    """For symbols and for NumPy's arrays."""

    # A partial, so that a translator which copies the user's code still finds it.
    typed = functools.partial(_called_with_kinds, written, kinds)

    def formula(*inputs: Value, **constants: float) -> Value:
        way = library.on_symbols if holds_symbols(inputs) else library.on_numbers
        return way(typed if {*kinds} - {"float64"} else written)(*inputs, **constants)

    return functools.wraps(written)(formula)


def _called_with_kinds(code: _Code, kinds: Sequence[str], *arrays: Any, **constants: float) -> Any:
    """Data is held as floats, but the library wants labels as whole numbers."""

    def cast(array: Any, kind: str) -> Any:
        if kind == "float64":
            return array
        if hasattr(array, "astype"):
            return array.astype(kind)
        return array.bool() if kind == "bool" else array.long()

    return code(*map(cast, arrays, kinds), **constants)
