"""Hyperparameters that Python can branch on, as in ``if momentum > 0``, unlike JAX's tracers."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import jax

from ..definitions import Value
from .original import Arguments

Formula: TypeAlias = Callable[[Arguments], Value]
Decisions: TypeAlias = list[tuple[Formula, bool]]
Path = TypeVar("Path")


class Argument:
    """A tracer, and how it follows from the hyperparameters. ``decide`` gives an if its side."""

    __array_priority__ = 1000
    shape, ndim = (), 0

    def __init__(self, tracer: Any, formula: Formula, decide: Callable[[Formula], bool]) -> None:
        self.tracer, self.formula, self._decide = tracer, formula, decide
        self.dtype = tracer.dtype

    def __jax_array__(self) -> Any:
        return self.tracer

    def __bool__(self) -> bool:
        return self._decide(self.formula)

    def applied(self, call: Callable[..., Any], *operands: Any) -> Any:
        tracer = call(*(item.tracer if isinstance(item, Argument) else item for item in operands))
        if not all(isinstance(item, Argument | int | float) for item in operands):
            return tracer

        def formula(arguments: Arguments) -> Value:
            return call(*(o.formula(arguments) if isinstance(o, Argument) else o for o in operands))

        return Argument(tracer, formula, self._decide)


def _add_operator(name: str) -> None:
    call = getattr(operator, name)
    setattr(Argument, f"__{name}__", lambda self, *other: self.applied(call, self, *other))
    setattr(Argument, f"__r{name}__", lambda self, other: self.applied(call, other, self))


for _name in "add sub mul truediv pow neg abs lt le gt ge eq ne".split():  # noqa: SIM905
    _add_operator(_name)
# Into jit and the like, it goes as its tracer.
jax.tree_util.register_pytree_node(
    Argument, lambda argument: ([argument.tracer], None), lambda _, leaves: leaves[0]
)


def taken(paths: Sequence[tuple[Decisions, Path]], arguments: Arguments) -> Path:
    """The path of these arguments. A side that has none is one that the constructor refuses."""
    depth = 0
    while len(paths) > 1:
        if len({decisions[depth][1] for decisions, _ in paths}) > 1:
            side = bool(paths[0][0][depth][0](arguments))
            paths = [path for path in paths if path[0][depth][1] == side]
        depth += 1
    return paths[0][1]
