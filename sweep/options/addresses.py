"""How text names another library's optimizer: ``optax:lamb``, ``my_file.py:Mine(fast=True)``."""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..kernels import BUILT_IN_PREFIX, InputError, canonical
from . import values

_ADDRESS = re.compile(r"(.+?\.py|[^\W\d][\w.]*):([^\W\d][\w.]*)(\(.*\))?")
_LIBRARIES = ("torch", "optax")
# All that a stored result may have imported without being told to.
_TRUSTED = re.compile(r"(torch\.optim:|optax:|optax[.:]contrib[.:])[A-Za-z]\w*")


@dataclass(frozen=True)
class Address:
    home: str  # a module or a file
    name: str
    call: str  # any arguments, in brackets

    def __str__(self) -> str:
        return f"{self.home}:{self.name}{self.call}"

    @property
    def is_file(self) -> bool:
        return self.home.endswith(".py")

    @property
    def is_trusted(self) -> bool:
        return bool(_TRUSTED.fullmatch(f"{self.home}:{self.name}"))

    @property
    def arguments(self) -> Mapping[str, Any]:
        try:
            call = ast.parse(f"f{self.call or '()'}", mode="eval").body
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.args:
                return {str(item.arg): ast.literal_eval(item.value) for item in call.keywords}
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            pass
        raise InputError(f"write {self.name}'s arguments as plain values by name: (amsgrad=True).")


def address_in(chosen: Any) -> Address | None:
    is_text = isinstance(chosen, str) and not chosen.lower().startswith(BUILT_IN_PREFIX)
    parts = _ADDRESS.fullmatch(chosen.strip()) if is_text else None
    return parts and Address(parts[1], parts[2], parts[3] or "")


def untrusted_in(options: Mapping[str, Any]) -> Address | None:
    """The first import that a stored result may not run by itself, in ``opt`` or as a base."""
    keys = [key for key in options if canonical(key.rpartition(".")[2]) in ("opt", "base")]
    texts = [text for key in keys for text in values.listed(options[key])]
    found = (address_in(part) for text in texts for part in values.comma_list(text))
    return next((address for address in found if address and not address.is_trusted), None)


def from_anywhere(chosen: str) -> str:
    """With the whole path of any file that it names."""
    if not (address := address_in(chosen)) or not address.is_file:
        return chosen
    return str(Address(str(values.path(address.home).resolve()), address.name, address.call))


def address_labelled(label: str, chosen: Iterable[Any]) -> Address | None:
    """Which of these has that label, as far as can be told without importing them."""
    library, _, name = label.partition("-")
    if library not in _LIBRARIES:
        return None
    addresses = [
        address
        for address in filter(None, map(address_in, chosen))
        if library in address.home or not any(other in address.home for other in _LIBRARIES)
    ]
    stem, _, number = name.rpartition("-")
    for wanted, position in [(name, 0), *([(stem, int(number) - 1)] if number.isdecimal() else [])]:
        named = [each for each in addresses if canonical(each.name.rpartition(".")[2]) == wanted]
        if named[position:]:
            return named[position]
    return None
