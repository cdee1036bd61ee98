"""Which library an object belongs to. One that the user has not imported is never imported."""

import functools
import importlib
import sys
from typing import Any

# A library's module, and its translator. Each translator has:
#   original_type(code): its subclass of Original if the code is that library's, else None
#   on_symbols(formula), on_numbers(formula): a formula that is written with the library's
#   operations, as one that takes our symbols, and as one that runs it on NumPy's float64
_TRANSLATORS = {"torch": "torch_import", "jax": "jax_import"}


def translators(module: str | None = None) -> list[Any]:
    """Those of the libraries that are loaded, or only that of the library with this module."""
    libraries = (key for key in _TRANSLATORS if module is None or module.startswith(key))
    loaded = (_TRANSLATORS[library] for library in libraries if sys.modules.get(library))
    return [importlib.import_module(f".{name}", __package__) for name in loaded]


def is_transformation(code: Any) -> bool:
    """A ready optax transformation, which is a tuple of two functions."""
    return isinstance(code, tuple) and hasattr(code, "init") and hasattr(code, "update")


def original_type(code: Any) -> Any:
    """The subclass of ``Original`` that takes this code, or None."""
    while isinstance(code, functools.partial):
        code = code.func
    return next(filter(None, (each.original_type(code) for each in translators())), None)


def is_import(code: Any) -> bool:
    """Whether it is another library's optimizer."""
    plain = not (callable(code) or is_transformation(code)) or hasattr(code, "_basinsweep")
    return not plain and original_type(code) is not None
