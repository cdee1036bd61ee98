"""What a library's translator provides. Nothing here imports that library."""

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..definitions import State, Value

Floats: TypeAlias = NDArray[np.float64]
# The arrays that the original optimizes. A rule's x is these, flattened in C order and joined.
Shapes: TypeAlias = tuple[tuple[int, ...], ...]
ValueAndGradient: TypeAlias = Callable[[Floats], tuple[float, Floats]]
# Float arguments, by the original's names. Member n of a tuple is "name[n]", as in "betas[0]".
Arguments: TypeAlias = Mapping[str, Value]


@dataclass(frozen=True)
class Translation:
    """One step of an original, as NumPy operations on symbols."""

    # (x, g, k, state, f, arguments) -> (x, *state), where x is the point that is judged
    step: Callable[[Value, Value, Value, Sequence[Value], Value, Arguments], Sequence[Value]]
    state: Sequence[float | State]  # a State's function gets (x, g, arguments)
    float32: bool = False  # the original rounds through float32, even on float64 arrays


class Original(abc.ABC):
    """An optimizer as its library defines it. Its methods leave global settings as they were."""

    library: str  # begins the label, as in torch-asgd
    takes_parameters = False  # the constructor's first argument is the arrays

    def __init__(self, code: Any, fixed: Mapping[str, Any], floats: Mapping[str, float]) -> None:
        self.code = code  # the class or function, out of any functools.partial
        self.fixed = fixed  # the arguments that were given and are not floats
        self.floats = floats  # the others, as ``Arguments``, with their defaults

    def keywords(self, arguments: Arguments) -> dict[str, Any]:
        """For the constructor: ``fixed`` and ``arguments``, with tuples put together again."""
        keywords = dict(self.fixed)
        for key, value in arguments.items():
            name, member, _ = key.partition("[")
            keywords[name] = (*keywords.get(name, ()), value) if member else value
        return keywords

    @staticmethod
    def defaults(code: Any) -> dict[str, Any]:
        """Arguments that the constructor takes and its signature does not show."""
        return {}

    def unnamed_step_size(self) -> float | None:
        """The default of an ``lr`` that the signature lacks, unless other arguments set it."""
        return None

    @abc.abstractmethod
    def construct(self, shapes: Shapes, arguments: Mapping[str, float]) -> Any:
        """Call the real constructor, and let it raise what it raises."""

    @abc.abstractmethod
    def translate(self, shapes: Shapes) -> Translation:
        """This, or the step, raises an InputError that names the line and the operation."""

    @abc.abstractmethod
    def run(
        self,
        shapes: Shapes,
        start: Floats,
        arguments: Mapping[str, float],
        clock: Sequence[int],
        function: ValueAndGradient,
    ) -> Floats:
        """The judged points (len(clock) + 1, dim) of the untouched original, run in float64.

        ``clock`` numbers the steps. Where it skips, as in 1, 2, 3, 998, 999, the counters that the
        translation takes from ``k`` skip with it.
        """
