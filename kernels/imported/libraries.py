"""Which library an object belongs to. One that the user has not imported is never imported."""

import importlib
import sys
from typing import Any

# A library's module, and its translator. Each translator has:
#   original_type(code): its subclass of Original if the code is that library's, else None
#   on_symbols(formula), on_numbers(formula): a formula that is written with the library's
#   operations, as one that takes our symbols, and as one that runs it on NumPy's float64
_TRANSLATORS = {"torch": "torch_import", "jax": "jax_import"}


def translators() -> list[Any]:
    loaded = (name for library, name in _TRANSLATORS.items() if library in sys.modules)
    return [importlib.import_module(f".{name}", __package__) for name in loaded]
