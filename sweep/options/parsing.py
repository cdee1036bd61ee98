"""The front door: keywords, flags and study-file keys all become ``Options`` here."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from ..kernels import (
    FUNCTIONS,
    Catalogue,
    Function,
    InputError,
    Optimizer,
    Parameter,
    array_parameters,
    suggestion,
)
from . import limits, values
from .axes import read_axis
from .catalogue import find_functions, find_optimizers, registered, unambiguous
from .declarations import (
    COMMAND_OPTIONS,
    DECLARED,
    LISTED,
    MODIFIER_AXES,
    OWN,
    Options,
    Variant,
    blaming,
    flag,
    flattened,
    owner_key,
    read_declared,
)
from .imports import with_imports
from .plugins import load_plugins
from .variants import with_variants

# Likely guesses whose nearest spelling is another option.
_MEANT = {"optimizer": "opt", "optimizers": "opt", "learning_rate": "lr", "iterations": "steps"}


def read_options(given: Mapping[str, Any], known: Catalogue | None = None) -> Options:
    """Check each option alone. Plug-ins are loaded first, since they bring flags of their own.

    They add to the ``known`` definitions, which by default are those of this process.
    """
    given = with_variants(flattened(given))
    lists = {key: _listed(key, given.pop(key)) for key in LISTED if key in given}
    given |= {key: lists.pop(key)[0] for key in [*lists] if len(set(lists[key])) == 1}
    read = read_declared(DECLARED, given)
    with blaming("--plugin"):
        catalogue = (known or registered()) | load_plugins(read.get("plugin", ()))
    read["opt"], given, fixed = with_imports(read.get("opt", ()), given)
    read |= unambiguous(read, catalogue)
    if fixed:
        rules = find_optimizers(read["opt"], catalogue)
        fixed -= {name for rule in rules for name in rule.parameters}
    axes, own = {}, {}
    for key in given:
        if key not in DECLARED and key not in fixed:
            _check_known(key, read, catalogue)
            with blaming(flag(key)):
                if (name := key.rpartition(".")[2]) in OWN:
                    own[key] = DECLARED[name].read(given[key])
                elif isinstance(given[key], str) and not given[key]:
                    raise InputError("it needs a value, such as 0.1 or 0.1,0.3.")
                else:
                    axes[key] = read_axis(given[key])
    return Options(**read, axes=axes, lists=lists, own=own, catalogue=catalogue)


def _listed(key: str, value: Any) -> tuple[int, ...]:
    with blaming(flag(key)):
        is_range = isinstance(value, str) and ":" in value
        items = read_axis(value).values.tolist() if is_range else values.listed(value)
        items = [part for item in items for part in values.comma_list(item)]
        if not 0 < len(items) <= limits.FUNCTIONS:
            raise InputError(f"give from 1 to {limits.FUNCTIONS:,} values.")
        return tuple(map(DECLARED[key].read, items))


def _check_known(key: str, read: Mapping[str, Any], catalogue: Catalogue) -> None:
    with blaming("--opt"):
        optimizers = [*catalogue.optimizers.values(), *find_optimizers(read["opt"], catalogue)]
    with blaming("--func"):
        given = find_functions(filter(callable, read["func"]), None, catalogue)
    functions = [*catalogue.functions.values(), *FUNCTIONS.values(), *given]
    parameters = {name for item in optimizers for name in parameters_of(item, functions)}
    constants = {name for item in functions for name in item.constants}
    owner, _, name = key.rpartition(".")
    if owner and owner not in (names := [owner_key(item.name) for item in optimizers]):
        hint = suggestion(owner, [*names, "opt", "study"])
        raise InputError(f"{flag(key)}: there is no optimizer {owner!r}.{hint}")
    known = parameters if owner else parameters | constants
    if name in known or name in OWN:
        return
    if owner and name in DECLARED:
        raise InputError(
            f"{flag(key)}: {name} belongs to the whole study, not to {owner}. Give it alone; in a "
            "study file, above the optimizers' tables."
        )
    if name in COMMAND_OPTIONS:
        raise InputError(f"{flag(key)} is an option of the {COMMAND_OPTIONS[name]} command.")
    # An array's parameter, such as beta_w1, is suggested only if that array is in the study.
    with contextlib.suppress(InputError):
        chosen = find_functions(read["func"], None, catalogue)
        known -= parameters - {name for item in optimizers for name in parameters_of(item, chosen)}
    hint = suggestion(
        _MEANT.get(name, name), sorted(known if owner else {*known, *DECLARED, "study"})
    )
    hint = " Give --beta1 and --beta2." if name == "betas" else hint
    hint = hint or " `python -m sweep run --help` shows them all."
    raise InputError(f"{flag(key)}: no option or parameter is named {name[:60]!r}.{hint}")


def parameters_of(rule: Optimizer, functions: Sequence[Function] = ()) -> dict[str, Parameter]:
    """Its own, then those such as ``lr_w`` for the functions' arrays, then every optimizer's."""
    arrays = list(dict.fromkeys(name for function in functions for name in function.arrays))
    own = {key: rule.parameters[name] for key, (name, _) in array_parameters(rule, arrays).items()}
    return {**rule.parameters, **own, **{name: item[0] for name, item in MODIFIER_AXES.items()}}


def why_unused(
    key: str, options: Options, functions: Sequence[Function], rules: Sequence[Optimizer]
) -> str | None:
    """The message for an axis that nothing in the study takes."""
    chosen, catalogue = ", ".join(rule.name for rule in rules), options.catalogue
    owner, _, name = key.rpartition(".")
    takers = [rule for rule in rules if owner in ("", owner_key(rule.name))]
    if not takers:
        return f"{flag(key)}: {owner} is not among {chosen}. Add it to --opt."
    if name == "decay" and all(options.of(rule.name, "schedule") != "exp" for rule in takers):
        return f"{flag(key)} belongs to the exp schedule. Add --schedule exp."
    variants = [owner_key(item.name) for item in options.opt if isinstance(item, Variant)]
    if name in OWN or (name == "base" and owner in variants):
        return None
    if any(name in parameters_of(rule, functions) for rule in takers):
        return None
    if owner:
        return f"{flag(key)}: {owner} has no {name}. It has {', '.join(takers[0].parameters)}."
    if any(name in function.constants for function in functions):
        return None
    if others := [item.name for item in catalogue.optimizers.values() if name in item.parameters]:
        return (
            f"{flag(key)}: no chosen optimizer ({chosen}) has {name}. Add one that does to --opt: "
            f"{', '.join(others)}."
        )
    others = [item.name for item in catalogue.functions.values() if name in item.constants]
    if not others:  # so it is a parameter for one array
        arrays = ", ".join(dict.fromkeys(array for item in functions for array in item.arrays))
        return (
            f"{flag(key)} joins a parameter of {chosen} to one of the chosen functions' arrays "
            f"({arrays or 'there are none'}), and one of the two does not exist."
        )
    return f"{flag(key)} belongs to {', '.join(others)}. Add it to --func."
