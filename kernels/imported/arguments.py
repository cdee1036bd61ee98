"""Which of a constructor's arguments are floats, and their names as parameters."""

import inspect
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from ..errors import InputError
from .libraries import is_transformation

REQUIRED = inspect.Parameter.empty
_STEP_SIZE = 1e-3  # where the constructor has no default
_USUALLY_FLOAT = re.compile(r"(^|_)(lr|decay|momentum|dampening|eps|epsilon|wd|beta\d?|rate)$")


@dataclass(frozen=True)
class Argument:
    default: Any
    annotation: str = ""

    def is_float(self, name: str, value: Any) -> bool:
        """A whole number may be a float written as 0, or a count."""
        if isinstance(value, bool) or not isinstance(value, Real):
            return False
        if isinstance(value, float) and not math.isfinite(value):
            return False  # infinity switches something off, and no axis can hold it
        if not isinstance(value, Integral) or isinstance(self.default, float):
            return True
        if "float" in self.annotation or not self._counts:
            return "float" in self.annotation or bool(_USUALLY_FLOAT.search(name))
        return False

    def switched_on(self, name: str, value: float) -> float:
        """A default for an axis, where the argument's own is no float."""
        if isinstance(self.default, bool | str) or (
            self._counts and "float" not in self.annotation
        ):
            raise InputError(f"{name} is not a float, so it is fixed. Give one value.")
        return float(self.default) if isinstance(self.default, int) else value

    @property
    def _counts(self) -> bool:
        return bool(re.search(r"\bint\b", self.annotation))


def arguments_of(kind: Any, code: Any) -> dict[str, Argument]:
    """With those that a class passes on to its parent as ``**kwargs``."""
    if is_transformation(code):
        return {}
    found: dict[str, Argument] = {}
    constructors = [code]
    if inspect.isclass(code):
        constructors = [
            vars(base)["__init__"] for base in code.__mro__[:-2] if "__init__" in vars(base)
        ]
    passed_on = False  # a class with arguments of its own may set its parent's, so they are off
    for constructor in constructors:
        listed = [*inspect.signature(constructor).parameters.values()]
        named = [
            each for each in listed if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        ]
        own = named[inspect.isclass(code) + kind.takes_parameters :]
        for each in own:
            annotation = "" if each.annotation is REQUIRED else str(each.annotation)
            found.setdefault(each.name, Argument(None if passed_on else each.default, annotation))
        takes_more = any(each.kind is each.VAR_KEYWORD for each in listed)
        if not takes_more and (own or listed[-1:] == named[-1:]):
            break
        passed_on = passed_on or bool(own)
    if inspect.isclass(code) and takes_more:
        found.setdefault("lr", Argument(None))  # a wrapper passes it to the optimizer inside
    for name, default in kind.defaults(code).items():
        found[name] = Argument(default)
    for name in [name for name in found if parameter_name(name) == "lr"]:
        if found[name].default is REQUIRED or repr(found[name].default) == "<required parameter>":
            found[name] = Argument(_STEP_SIZE)
    return found


def floats_of(arguments: Mapping[str, Argument], given: Mapping[str, Any]) -> dict[str, float]:
    floats = {}
    for name, argument in arguments.items():
        value = given.get(name, argument.default)
        if argument.is_float(name, value):
            floats[name] = float(value)
        elif isinstance(value, tuple | list) and _are_floats(value):
            floats |= {f"{name}[{n}]": float(item) for n, item in enumerate(value)}
    return floats


def _are_floats(items: Collection[Any]) -> bool:
    return {float} <= {*map(type, items)} <= {int, float} and all(map(math.isfinite, items))


def parameter_name(key: str) -> str:
    """``learning_rate`` is lr, ``b1`` and ``betas[0]`` are beta1, and ``etas[1]`` is eta2."""
    name, member, number = key.lower().strip("_]").partition("[")
    if member:
        return f"{name if name.endswith('eps') else name.removesuffix('s')}{int(number) + 1}"
    return "lr" if name == "learning_rate" else re.sub(r"^b(?=\d$)", "beta", name)


def parameter_names(keys: Iterable[str], reserved: Collection[str]) -> dict[str, str]:
    """Each parameter's name, and the argument that it is. The step size is first."""
    names: dict[str, str] = {}
    for key in sorted(keys, key=lambda key: parameter_name(key) != "lr"):
        name = parameter_name(key)
        while name in reserved or name in names:
            name += "_rate"
        names[name] = key
    return names
