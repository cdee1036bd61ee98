"""Define the other libraries' optimizers that ``opt`` names, with the arguments given for them."""

import ast
import contextlib
import functools
import importlib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..kernels import (
    InputError,
    arguments_taken,
    define_import,
    import_label,
    is_import,
    parameter_name,
    suggestion,
)
from . import values
from .addresses import Address, address_in, address_labelled
from .axes import read_axis
from .catalogue import RESERVED
from .declarations import (
    MODIFIER_AXES,
    Variant,
    base_of,
    blaming,
    flag,
    owner_key,
    table_name,
)
from .plugins import run_file
from .variants import bases_in, listed_optimizers

_WORDS = {"true": True, "false": False, "none": None}


def with_imports(
    chosen: Iterable[Any], given: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any], set[str]]:
    """``opt`` with its imports defined, and the options with theirs under standard keys.

    One optimizer's fixed arguments are taken out. Those given to all stay, and are listed.
    """
    defined, given, shared, labels = list(chosen), dict(given), set[str](), Counter[str]()
    for position, item in enumerate(map(base_of, defined)):
        if not ((address := address_in(item)) or is_import(item)):
            continue
        with blaming("--opt"):
            code = _loaded(address) if address else item
        label = import_label(code, address.name if address else None)
        if variant := isinstance(defined[position], Variant) and defined[position]:
            owners = [owner_key(variant.name)]
        else:
            labels[label] += 1
            label += f"-{labels[label]}" * (labels[label] > 1)
            owners = [owner_key(table_name(item)), label]
        own = {key: given.pop(key) for key in [*given] if key.rpartition(".")[0] in owners}
        schedules = [given.get("schedule"), *(own[k] for k in own if k.endswith(".schedule"))]
        own = _standard(own, arguments_taken(code), schedules[-1] == "exp")
        everyones = {key: given[key] for key in given if "." not in key and key not in RESERVED}
        with blaming("--opt"):
            bound = address.arguments if address else {}
        arguments, fixed = _arguments(code, everyones | own, bound)
        with blaming("--opt"):
            found_at = (address.home, address.name) if address else None
            rule = define_import(code, arguments, label, found_at, RESERVED)
        defined[position] = Variant(variant.name, rule) if variant else rule
        given |= {f"{owners[-1]}.{name}": own[name] for name in own if name not in fixed}
        shared |= fixed & everyones.keys()
    return tuple(defined), given, shared


def _standard(own: Mapping[str, Any], taken: Iterable[str], decays: bool) -> dict[str, Any]:
    """By our names. In its own table, an optimizer may be given those of its library."""
    standard, clashing = dict[str, Any](), RESERVED & {*map(parameter_name, taken)}
    clashing -= MODIFIER_AXES.keys() - (set() if decays else {"decay"})
    for key, value in own.items():
        name = parameter_name(key.rpartition(".")[2])
        if name == "betas" and values.is_sequence(value):
            standard |= {f"beta{n}": beta for n, beta in enumerate(value, 1)}
        else:
            standard[f"{name}_rate" if name in clashing else name] = value
    return standard


def _arguments(
    code: Any, options: Mapping[str, Any], bound: Mapping[str, Any]
) -> tuple[dict[str, Any], set[str]]:
    """For the constructor, those options that are not its floats by default; and which are fixed.

    A number for an argument such as ``momentum=None`` makes that a float.
    """
    arguments, fixed = dict(bound), set()
    for name, argument in arguments_taken(code).items():
        key = parameter_name(name)
        key = f"{key}_rate" if key in RESERVED else key
        if key not in options:
            continue
        value, numbers = _literal(options[key]), None
        if not (value is None or isinstance(value, bool) or isinstance(argument.default, tuple)):
            with contextlib.suppress(InputError):
                numbers = read_axis(options[key]).values
        first = value[0] if numbers is not None and isinstance(value, list) else value
        if numbers is not None and (len(numbers) > 1 or argument.is_float(name, first)):
            if not argument.is_float(name, bound.get(name, argument.default)):
                with blaming(flag(key)):
                    arguments[name] = argument.switched_on(name, float(numbers[0]))
        elif not isinstance(argument.default, float) or value is None or callable(value):
            arguments[name] = value
            fixed.add(key)
    return arguments, fixed


def _literal(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return _WORDS[value.lower()] if value.lower() in _WORDS else ast.literal_eval(value)
    return value


def _loaded(address: Address) -> Any:
    if address.is_file:
        code: Any = run_file(values.path(address.home))
    else:
        try:
            code = importlib.import_module(address.home)
        except Exception as error:
            advice = " Install it, or check its name." * isinstance(error, ModuleNotFoundError)
            raise InputError(f"cannot import {address.home}: {error}.{advice}") from None
    for name in address.name.split("."):
        if not hasattr(code, name):
            alike = [known for known in dir(code) if known.lower() == name.lower()]
            hint = f" Did you mean {alike[0]}?" if alike else suggestion(name, dir(code))
            raise InputError(f"{address.home} has no {name}.{hint}")
        code = getattr(code, name)
    if not is_import(code):
        raise InputError(
            f"{address} is neither a torch.optim.Optimizer subclass, an optax transformation, nor "
            "a function that returns one."
        )
    return code


def beside(folder: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """A study file's options, with the files that ``opt`` names sought in its folder."""

    def placed(item: Any) -> Any:
        if not ((address := address_in(item)) and address.is_file):
            return item
        return str(Address(str(folder / values.path(address.home)), address.name, address.call))

    moved = {**given, **{key: placed(base) for key, base in bases_in(given).items()}}
    if "opt" not in given:
        return moved
    moved["opt"] = []
    for item in listed_optimizers(given):
        moved["opt"].append(new := placed(item))
        if new is not item:
            for key in [key for key in moved if key.rpartition(".")[0] == owner_key(item)]:
                moved[f"{owner_key(new)}.{key.rpartition('.')[2]}"] = moved.pop(key)
    return moved


def stored_import(label: str, stored: Iterable[str], named_again: Any) -> Any:
    """What repeats a stored result's import.

    A result may come from anyone, so only the caller can name code outside torch.optim and optax.
    """
    address = address_labelled(label, stored) or Address("FILE.py", "NAME", "")
    for item in values.several(lambda item: item)(named_again) if named_again else ():
        if (again := address_in(item)) and again.name == address.name:
            return str(Address(again.home, again.name, again.call or address.call))
        if is_import(item) and label.startswith(import_label(item)):
            return functools.partial(item, **address.arguments) if address.call else item
    if address.is_trusted:
        return str(address)
    raise InputError(
        f"a stored result's code runs only if you name it. Add --opt {address.home}:{address.name}"
    )
