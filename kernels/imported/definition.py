"""An optimizer of another library, as one of ours."""

import ast
import contextlib
import dataclasses
import functools
import sys
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..definitions import Optimizer, Parameter, State, Value, canonical
from ..errors import InputError
from ..stages.objective import Objective
from ..stages.rule import parameter_row
from ..trace.symbols import row
from .arguments import REQUIRED, Argument, arguments_of, floats_of, parameter_names
from .libraries import is_transformation, original_type
from .original import Floats, Original, Shapes, Translation, ValueAndGradient
from .skipping import SKIPPED, step_number

UNKNOWN_FILE = "YOUR_CODE.py"
_SCRIPTS = ("__main__", "basinsweep_plugin")  # modules that no other process can import


class Import:
    """An original, with its arguments under our names, and where it is found."""

    def __init__(
        self,
        label: str,
        original: Original,
        names: Mapping[str, str],
        home: str,
        call: str,
        bound: Any,
    ) -> None:
        self.label, self.original, self.names = label, original, names
        self.home, self.call = home, call  # a module or a file, and the name in it
        self.bound: Mapping[str, Any] = bound  # what was given to that, as to a partial
        self.parameters = {name: Parameter(original.floats[key]) for name, key in names.items()}
        self.scheduled = "lr" if "lr" in names else "x"
        self.translation = functools.cache(self._translation)
        self.as_rule = functools.cache(self._as_rule)

    @property
    def address(self) -> str:
        """How ``--opt`` names it."""
        if not all(map(_is_literal, self.bound.values())):
            return f"{UNKNOWN_FILE}:{self.call}"
        return f"{self.home}:{self.call}" + f"({_written(self.bound)})" * bool(self.bound)

    @property
    def versions(self) -> dict[str, str]:
        code = self.original.code
        packages = [self.original.library, getattr(code, "__module__", "").partition(".")[0]]
        packages += ["jax"] * (self.original.library == "optax")
        found = {name: _version(name) for name in packages}
        return {name: version for name, version in found.items() if version}

    def arguments(self, setting: Mapping[str, Value]) -> dict[str, Value]:
        given = {key: setting[name] for name, key in self.names.items()}
        return {key: given[key] for key in self.original.floats}

    def objection(self, setting: Mapping[str, float]) -> str | None:
        """What the constructor says against a setting, for a matrix and for a vector alike."""
        for shape in ((2, 2), (2,)):
            try:
                self.original.construct((shape,), self.arguments(setting))
                return None
            except Exception as error:
                said = f"{type(error).__name__}: {error}".rstrip(": .") + "."
        return said

    def rounds_through_float32(self, objective: Objective) -> bool:
        return self.translation(shapes_of(objective)).float32

    def run(
        self, shapes: Shapes, start: Floats, setting: Any, steps: int, function: ValueAndGradient
    ) -> Floats:
        """With the shapes given, a ``Stepper``."""
        arguments = {key: float(value) for key, value in self.arguments(setting).items()}
        clock = [int(step_number(k, setting.get(SKIPPED, 0))) for k in range(1, steps + 1)]
        return self.original.run(shapes, start, arguments, clock, function)

    def lines(self, setting: Mapping[str, float], **replaced: str) -> list[str]:
        """Python that constructs a setting in its own library, as ``optimizer``."""
        in_file = self.home.endswith(".py")
        module = self.home.replace("\\", "/").rpartition("/")[2][:-3] if in_file else self.home
        imports = [f"import {module}"] * (self.home != UNKNOWN_FILE)
        name = f"{module}.{self.call}" if imports else self.call
        if is_transformation(self.original.code):
            return [*imports, f"optimizer = {name}"]
        keywords = self.original.keywords(self.arguments({k: float(v) for k, v in setting.items()}))
        written = ["params"] * self.original.takes_parameters + [_written(keywords, replaced)]
        return [*imports, f"optimizer = {name}({', '.join(filter(None, written))})"]

    def _translation(self, shapes: Shapes) -> Translation:
        try:
            return self.original.translate(shapes)
        except InputError as error:
            raise InputError(f"{self.label}: {error}") from error.__cause__

    def _as_rule(self, shapes: Shapes, skips: bool = False) -> Optimizer:
        """An ordinary optimizer for these arrays. One that ``skips`` takes SKIPPED as well."""
        translation = self.translation(shapes)

        def rule(x: Value, g: Value, k: Value, *state: Value, f: Value, **given: Value) -> Value:
            k = step_number(k, given[SKIPPED]) if skips else k
            return tuple(translation.step(x, g, k, state, f, self.arguments(given)))

        def start(first: float | State) -> float | State:
            if not (isinstance(first, State) and callable(first.value)):
                return first
            arguments = self.arguments({name: row(parameter_row(name)) for name in self.names})
            return State(lambda x, g: first.value(x, g, arguments))

        state = {f"state {n + 1}": start(first) for n, first in enumerate(translation.state)}
        parameters = self.parameters | ({SKIPPED: Parameter(0.0)} if skips else {})
        return Optimizer(self.label, rule, state, parameters, asks=("f",), scheduled=self.scheduled)


def shapes_of(objective: Objective) -> Shapes:
    return tuple(shape for _, shape in objective.shapes) or ((objective.dim,),)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ImportedOptimizer(Optimizer):
    """Its ``rule`` is the other library's object."""

    imported: Import


def define_import(
    code: Any,
    given: Mapping[str, Any] | None = None,
    name: str | None = None,
    found_at: tuple[str, str] | None = None,
    reserved: Collection[str] = (),
) -> ImportedOptimizer:
    """``given`` holds arguments, as a partial does: a float there is its parameter's default.

    ``found_at`` is the module or file that the code was taken from, and its name there. No
    parameter gets a ``reserved`` name.
    """
    kind, given = original_type(code), dict(given or {})
    home, call, named = (*found_at, code) if found_at else _found(code)
    name = name or import_label(code, call)
    inner, keywords = unwrapped(code)
    if (positional := getattr(code, "args", None)) and isinstance(code, functools.partial):
        keywords |= dict(zip(arguments_of(kind, inner), positional, strict=False))
    bound = {key: v for key, v in keywords.items() if key not in unwrapped(named)[1]} | given
    arguments, keywords = arguments_of(kind, inner), keywords | given
    for key, argument in arguments.items():
        if argument.default is REQUIRED and key not in keywords:
            raise InputError(f"{name} has no default for {key}. Give it a value.")
    hidden = {key: Argument(None) for key in keywords if key not in arguments}
    floats = floats_of(arguments | hidden, keywords)
    varied = {key.partition("[")[0] for key in floats}
    fixed = {key: value for key, value in keywords.items() if key not in varied}
    unnamed = "lr" in arguments and "lr" not in {*floats, *keywords}
    if unnamed and (lr := kind(inner, fixed, floats).unnamed_step_size()):
        floats["lr"] = lr
    names = parameter_names(floats, {*reserved, "f", "minimum", SKIPPED})
    imported = Import(name, kind(inner, fixed, floats), names, home, call, bound)
    return ImportedOptimizer(
        name,
        code,
        {},
        imported.parameters,
        scheduled=imported.scheduled,
        for_shapes=imported.as_rule,
        imported=imported,
    )


def unwrapped(code: Any) -> tuple[Any, dict[str, Any]]:
    """The code inside any partial, and the keywords that it is given."""
    if not isinstance(code, functools.partial):
        return code, {}
    inner, keywords = unwrapped(code.func)
    return inner, keywords | code.keywords


def import_label(code: Any, name: str | None = None) -> str:
    name = name or _found(code)[1]
    return canonical(f"{original_type(code).library}-{name.rpartition('.')[2]}")


def arguments_taken(code: Any) -> dict[str, Argument]:
    """With a partial's keywords as their defaults."""
    inner, keywords = unwrapped(code)
    arguments = arguments_of(original_type(code), inner)
    return arguments | {
        key: dataclasses.replace(arguments.get(key, Argument(None)), default=value)
        for key, value in keywords.items()
    }


def _found(code: Any) -> tuple[str, str, Any]:
    """The shortest module that has it, its name there, and what has that name."""
    inner = unwrapped(code)[0]
    if is_transformation(inner):
        return UNKNOWN_FILE, "transformation", inner
    for wanted in (code, inner):
        for module in _packages(inner.__module__):
            names = [name for name, item in [*vars(sys.modules[module]).items()] if item is wanted]
            if names:
                best = max(names, key=lambda name: (name[0] != "_", name == inner.__name__))
                return module, best, wanted
    return UNKNOWN_FILE, inner.__name__.strip("<>"), inner


def _packages(module: str) -> Iterator[str]:
    parts = module.split(".")
    names = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
    return (n for n in names if n in sys.modules and not n.startswith(_SCRIPTS))


def _version(package: str) -> str | None:
    from importlib import metadata

    with contextlib.suppress(metadata.PackageNotFoundError, ValueError):
        return str(
            getattr(sys.modules.get(package), "__version__", "") or metadata.version(package)
        )
    return None


def _is_literal(value: Any) -> bool:
    try:
        return bool(ast.literal_eval(repr(value)) == value)
    except (ValueError, SyntaxError):
        return False


def _written(keywords: Mapping[str, Any], replaced: Mapping[str, str] | None = None) -> str:
    """An object that cannot be written out is left for the reader to fill in."""
    texts = {key: repr(value) if _is_literal(value) else "..." for key, value in keywords.items()}
    return ", ".join(f"{key}={text}" for key, text in (texts | dict(replaced or {})).items())
