"""A function that is written with another library's operations, as one of our formulas."""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..definitions import Function, Value
from ..errors import InputError
from ..stages.objective import Objective, trace_function
from ..trace.branches import TooManyPaths
from ..trace.symbols import holds_symbols
from .libraries import translators


def trace_any_function(
    function: Function, dim: int, constants: Mapping[str, float]
) -> tuple[Function, Objective]:
    """The function, translated if it has to be, and its graph."""
    try:
        objective = trace_function(function, dim, constants)
    except InputError as error:
        endless = isinstance(error.__cause__, TooManyPaths)
        if endless or not (translated := _translated(function, dim, constants)):
            raise
    else:  # it may still hold that library's arrays, which do not mix with NumPy's
        if not (translated := _translated(function, dim, constants)):
            return function, objective
    return translated, trace_function(translated, dim, constants)


def _translated(function: Function, dim: int, constants: Mapping[str, float]) -> Function | None:
    """None if the formula is NumPy's, or no library's."""
    given = {name: constants.get(name, p.default) for name, p in function.constants.items()}

    def value(formula: Callable[..., Value]) -> Any:
        x = np.linspace(0.25, 0.75, dim)
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            return formula(x, **given) if function.vector else formula(*x, **given)
        return None

    libraries = translators()
    if not libraries or isinstance(value(function.formula), np.ndarray | np.generic | float | int):
        return None
    for library in libraries:
        if value(library.on_numbers(function.formula)) is not None:
            return dataclasses.replace(function, formula=_either(library, function.formula))
    return None


def _either(library: Any, written: Callable[..., Value]) -> Callable[..., Value]:
    def formula(*inputs: Value, **constants: float) -> Value:
        way = library.on_symbols if holds_symbols(inputs) else library.on_numbers
        return way(written)(*inputs, **constants)

    return formula
