"""The built-in functions and optimizers, and the catalogue that adds users' own to them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .definitions import Function, Optimizer, canonical, define_function, define_optimizer

Code = TypeVar("Code", bound=Callable[..., Any])

FUNCTIONS: dict[str, Function] = {}
OPTIMIZERS: dict[str, Optimizer] = {}
# "sweep:adam" is the built-in, even where a user's own optimizer has taken its name.
BUILT_IN_PREFIX = "sweep:"


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The names that one call can use. A user's own definition wins over a built-in."""

    own_functions: dict[str, Function] = field(default_factory=dict)
    own_optimizers: dict[str, Optimizer] = field(default_factory=dict)

    @property
    def functions(self) -> dict[str, Function]:
        return FUNCTIONS | self.own_functions

    @property
    def optimizers(self) -> dict[str, Optimizer]:
        return OPTIMIZERS | self.own_optimizers

    def __or__(self, later: "Catalogue") -> "Catalogue":
        return Catalogue(
            self.own_functions | later.own_functions, self.own_optimizers | later.own_optimizers
        )

    def add(self, definition: Function | Optimizer) -> None:
        if isinstance(definition, Function):
            self.own_functions[canonical(definition.name)] = definition
        else:
            self.own_optimizers[definition.name] = definition


def function(**known: Any) -> Callable[[Code], Code]:
    """Add a built-in formula; see ``define_function``."""

    def register(formula: Code) -> Code:
        definition = define_function(formula, **known)
        FUNCTIONS[canonical(definition.name)] = definition
        return formula

    return register


def optimizer(**known: Any) -> Callable[[Code], Code]:
    """Add a built-in rule; see ``define_optimizer``."""

    def register(rule: Code) -> Code:
        definition = define_optimizer(rule, **known)
        OPTIMIZERS[definition.name] = definition
        return rule

    return register
