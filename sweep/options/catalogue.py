"""Functions and optimizers by name, and the decorators that add to them."""

import dataclasses
import inspect
import re
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from ..kernels import (
    BUILT_IN_PREFIX,
    CLASSIC,
    DEFAULT_OPTIMIZERS,
    FUNCTIONS,
    MAX_DIM,
    MAX_PARAMETERS,
    OPTIMIZERS,
    Catalogue,
    Function,
    InputError,
    Optimizer,
    canonical,
    define_function,
    define_optimizer,
    parse_formula,
    read_shapes,
    suggestion,
)
from . import values
from .columns import FIXED_COLUMNS
from .declarations import (
    COMMAND_OPTIONS,
    DECLARED,
    MODIFIER_AXES,
    Variant,
    blaming,
    definition_of,
    name_of,
)

# Decorators add to this, except while a plug-in is being loaded.
REGISTERED = Catalogue()
_plugin: ContextVar[Catalogue | None] = ContextVar("plugin", default=None)
_GROUPS = {Function: ("all", "classic"), Optimizer: ("all",)}
RESERVED = {*DECLARED, *MODIFIER_AXES, *FIXED_COLUMNS, *COMMAND_OPTIONS}
RESERVED |= {"help", "version", "study", "label", "place"}
_COORDINATE = re.compile(r"(start_|end_)?(x\d*|y)")
_FUNCTION_FACTS = {item.name for item in dataclasses.fields(Function)}
_FUNCTION_FACTS -= {"formula", "vector", "constants", "facts"}
_OPTIMIZER_FACTS = ("name", "redundant", "torch", "scheduled", "max_dim", "per_array")


def _checked(definition: Any, parameters: Iterable[str]) -> Any:
    for name in parameters:
        if name in RESERVED or _COORDINATE.fullmatch(name):
            raise InputError(
                f"{definition.name}: the parameter {name!r} clashes with an option or a column of "
                f"that name. Rename it, say to {name}_rate."
            )
    return definition


def _named(code: Any, known: Mapping[str, Any], allowed: Iterable[str]) -> dict[str, Any]:
    """A decorator's keywords, checked, with the name filled in."""
    if not callable(code):
        raise InputError(f"{values.shown(code)} is not a Python function. A name goes in name=.")
    if isinstance(code, np.ufunc) or inspect.isbuiltin(code):
        raise InputError(f"{name_of(code)} is not Python code. Wrap it, as in lambda x: np.cos(x).")
    for key in known:
        if key not in allowed:
            hint = suggestion(key, allowed) or f" It takes {', '.join(sorted(allowed))}."
            raise InputError(f"{name_of(code)}: the decorator has no keyword {key!r}.{hint}")
    name = values.text(known.get("name") or name_of(code))
    if "," in name or not name.isprintable():
        raise InputError(f"the name {name!r} could not be typed in a list. Drop commas and breaks.")
    return {**known, "name": name}


def _shapes(given: Any) -> dict[str, tuple[int, ...]]:
    return dict(read_shapes(given))


def _as_function(formula: Any, **known: Any) -> Function:
    known = _named(formula, known, _FUNCTION_FACTS)
    trains = known.get("data") is not None or known.get("shapes") is not None
    most = MAX_PARAMETERS if trains else MAX_DIM
    for key, read in (("box", values.box), ("dim", values.whole(1, most)), ("shapes", _shapes)):
        if known.get(key) is not None:
            with blaming(f"{known['name']}'s {key}"):
                known[key] = read(known[key])
    if len(known.get("box") or ()) > 1:
        known.setdefault("dim", len(known["box"]))
    definition = define_function(formula, **known)
    return _checked(definition, definition.constants)


def _as_optimizer(rule: Any, **known: Any) -> Optimizer:
    definition = define_optimizer(rule, **_named(rule, known, _OPTIMIZER_FACTS))
    return _checked(definition, definition.parameters)


def registered() -> Catalogue:
    """A copy of what decorators have defined so far."""
    return REGISTERED | (_plugin.get() or Catalogue())


@contextmanager
def collecting() -> Iterator[Catalogue]:
    """Send this thread's definitions to a new catalogue, which no other call sees."""
    token = _plugin.set(catalogue := Catalogue())
    try:
        yield catalogue
    finally:
        _plugin.reset(token)


def _register(code: Any, definition: Any) -> Any:
    key = canonical(definition.name)
    if key in _GROUPS[type(definition)] or key.startswith(BUILT_IN_PREFIX):
        raise InputError(f"{key!r} stands for built-ins. Choose another name, such as my-{key}.")
    (_plugin.get() or REGISTERED).add(definition)
    if not inspect.ismethod(code):  # a method takes no attributes, so it goes by name alone
        code._basinsweep = code, definition
    return code


def function(formula: Callable[..., Any] | None = None, /, **known: Any) -> Any:
    """Register a formula of scalars ``f(x, y)`` or of a vector ``f(x)``, written with NumPy.

    Optional keywords: ``name``, ``box``, ``start``, ``optimum``, ``dim``, ``minimum``. A loss
    over data takes the arrays named in ``shapes``, then rows of each array in ``data``; see also
    ``validation`` and ``init``.
    """
    if formula is None:
        return lambda formula: function(formula, **known)
    if inspect.isfunction(formula) and definition_of(formula):
        formula = _copy_of(formula)  # one loss may be given several data sets
    return _register(formula, _as_function(formula, **known))


def _copy_of(code: Any) -> Any:
    parts = (code.__code__, code.__globals__, code.__name__, code.__defaults__, code.__closure__)
    copy = types.FunctionType(*parts)
    copy.__kwdefaults__ = code.__kwdefaults__
    vars(copy).update(vars(code))
    return copy


def optimizer(rule: Callable[..., Any] | None = None, /, **known: Any) -> Any:
    """Register a rule ``(x, g, k, *state, *, lr=0.1, ...)`` that returns ``x, *state``.

    A parameter's default is a number or a ``sweep.Parameter``. Optional keywords: ``name``,
    ``scheduled``, ``per_array``, ``redundant``, ``max_dim``, ``torch``.
    """
    if rule is None:
        return lambda rule: optimizer(rule, **known)
    return _register(rule, _as_optimizer(rule, **known))


def is_built_in(definition: Function | Optimizer) -> bool:
    return any(known.get(definition.name) is definition for known in (FUNCTIONS, OPTIMIZERS))


def built_in_name(function: str) -> str:
    """How to ask for a built-in function, whatever this process has defined."""
    return BUILT_IN_PREFIX * (function in registered().own_functions) + function


def _defined(code: Any, kind: type, define: Callable[[Any], Any]) -> Any:
    definition = definition_of(code) or define(code)
    if not isinstance(definition, kind):
        raise InputError(f"{definition.name} is decorated as the other kind. Swap func and opt.")
    return definition


def _by_name(built_in: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    return {**built_in, **own, **{BUILT_IN_PREFIX + name: built_in[name] for name in built_in}}


def _everything(built_in: Mapping[str, Any], own: Mapping[str, Any]) -> list[Any]:
    return [*built_in.values(), *(own[name] for name in own if name not in built_in)]


def find_functions(chosen: Iterable[Any], dim: int | None, catalogue: Catalogue) -> list[Function]:
    """A group, ``all`` or ``classic``, gives those of its functions that take the dimension."""
    known = _by_name(FUNCTIONS, catalogue.own_functions)
    groups = {
        "all": [f for f in _everything(FUNCTIONS, catalogue.own_functions) if not f.trains],
        "classic": [FUNCTIONS[name] for name in CLASSIC],
    }
    found = []
    for item in chosen:
        if callable(item):
            found.append(_defined(item, Function, _as_function))
        elif (name := canonical(item)) in groups:
            found += [f for f in groups[name] if not dim or (f.dim or max(dim, f.min_dim)) == dim]
        else:
            found.append(known[name] if name in known else _formula(item, catalogue.functions))
    return _distinct(found, lambda definition: definition.formula)


def _formula(text: str, known: Iterable[str]) -> Function:
    try:
        return parse_formula(text)
    except InputError:
        uses_variable = re.search(r"(?<![a-z])(x+|y|xy)(?![a-z])", text.lower())
        if uses_variable or not re.fullmatch(r"[\w .'-]{1,100}", text):
            raise
    raise _unknown("function", text, [*known, *_GROUPS[Function]])


def find_optimizers(chosen: Iterable[Any], catalogue: Catalogue) -> list[Optimizer]:
    known = _by_name(OPTIMIZERS, catalogue.own_optimizers)
    found = []
    for item in chosen or [BUILT_IN_PREFIX + name for name in DEFAULT_OPTIMIZERS]:
        if isinstance(item, Optimizer):
            found.append(item)
        elif isinstance(item, Variant):
            with blaming(f"the base of {item.name}"):
                (base,) = find_optimizers([item.base], catalogue)
            found.append(dataclasses.replace(base, name=item.name))
        elif callable(item):
            found.append(_defined(item, Optimizer, _as_optimizer))
        elif (name := canonical(item)) == "all":
            found += _everything(OPTIMIZERS, catalogue.own_optimizers)
        elif name in known:
            found.append(known[name])
        else:
            raise _unknown("optimizer", item, catalogue.optimizers)
    return _distinct(found, lambda definition: definition.rule)


def base_rule(rule: Optimizer, chosen: Iterable[Any], catalogue: Catalogue) -> Optimizer:
    """What a variant was made from. Its own name is kept out of generated source."""
    bases = [item.base for item in chosen if isinstance(item, Variant) and item.name == rule.name]
    return find_optimizers(bases, catalogue)[0] if bases else rule


def unambiguous(read: Mapping[str, Any], catalogue: Catalogue) -> dict[str, tuple[Any, ...]]:
    """``func`` and ``opt``, with a group written out if a user has taken a member's name.

    A command for one member can then say which of the two it means.
    """

    def written(group: tuple[str, ...], members: list[Any], own: Mapping[str, Any]) -> list[str]:
        taken = [item.name for item in members if item.name in own and is_built_in(item)]
        names = [BUILT_IN_PREFIX * (item.name in taken) + item.name for item in members]
        return names if taken else [*group]

    func, opt = [], []
    for item in read.get("func", ()):
        grouped = not callable(item) and canonical(item) in _GROUPS[Function]
        functions = find_functions([item], read.get("dim"), catalogue) if grouped else []
        func += written((item,), functions, catalogue.own_functions)
    for group in [(item,) for item in read.get("opt", ())] or [()]:
        grouped = all(isinstance(item, str) and canonical(item) == "all" for item in group)
        rules = find_optimizers(group, catalogue) if grouped else []
        opt += written(group, rules, catalogue.own_optimizers)
    return {"func": tuple(func), "opt": tuple(opt)}


def _unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    hint = suggestion(canonical(name), known)
    hint = hint or " A variant of your own needs a base." * (kind == "optimizer" and " " in name)
    return InputError(f"unknown {kind} {name[:60]!r}.{hint} `python -m sweep list` shows them all.")


def _distinct(definitions: list[Any], code: Callable[[Any], Any]) -> list[Any]:
    by_name: dict[str, Any] = {}
    for definition in definitions:
        first = by_name.setdefault(definition.name, definition)
        if code(first) is not code(definition):
            raise InputError(f"two are named {definition.name!r}. Give each a name of its own.")
    return list(by_name.values())
