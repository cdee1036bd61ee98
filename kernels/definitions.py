"""What defines a function and an optimizer: the same door for built-ins and users' own."""

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from .errors import InputError

# A number or an array under NumPy, a symbol while a kernel is being generated.
Value: TypeAlias = Any
# Given as is, or as a function of the dimension.
PerDimension: TypeAlias = Any

_INTERVAL = re.compile(r"\s*([\[(])([^,]+),([^,]+)([\])])\s*")


def canonical(name: str) -> str:
    """Names ignore case, and ``-``, ``_`` and space are alike."""
    return re.sub(r"[-_\s]+", "-", name.strip().lower())


@dataclass(frozen=True)
class Parameter:
    """A hyperparameter: its default, its valid interval and the range that ``tune`` searches.

    ``scale`` spreads the search: "log", "linear", or "complement" for a log scale in 1 - value.
    """

    default: float
    valid: str = "(-inf, inf)"
    search: tuple[float, float] | None = None
    scale: Literal["log", "linear", "complement"] = "log"

    def __post_init__(self) -> None:
        for value in (self.default, *(self.search or ())):
            if not isinstance(value, int | float) or not self.allows(value):
                raise InputError(f"Parameter: {value!r} is not a number in {self.valid}.")

    def allows(self, value: Value) -> Value:
        """Whether a value, or each of an array, is finite and in the valid interval."""
        try:
            opening, low, high, closing = _INTERVAL.fullmatch(self.valid).groups()  # type: ignore[union-attr]
            low, high = float(low), float(high)
        except (AttributeError, TypeError, ValueError):
            raise InputError(
                f"Parameter: valid={self.valid!r} is not an interval. Write it like '[0, 1)'."
            ) from None
        above = value >= low if opening == "[" else value > low
        below = value <= high if closing == "]" else value < high
        return above & below & (abs(value) < math.inf)


@dataclass(frozen=True, eq=False)
class State:
    """The start of state that need not be shaped like ``x``: a number, a vector or a matrix.

    It may be a function of the first ``x`` and ``g``, as in ``State(lambda x, g: np.eye(len(x)))``.
    """

    value: Value


@dataclass(frozen=True)
class Optimizer:
    """A rule ``(x, g, k, *state, **parameters) -> (x, *state)``, and what its signature says."""

    name: str
    rule: Callable[..., Value]
    state: Mapping[str, float | State]  # initial values
    parameters: Mapping[str, Parameter]
    redundant: tuple[str, ...] = ()
    torch: str | None = None
    asks: tuple[str, ...] = ()  # which of ``f`` and ``steps`` it takes
    scheduled: str = "x"  # the parameter that a schedule multiplies, or "x" for the move
    max_dim: int | None = None
    per_array: bool = False  # the rule sees each of a problem's arrays alone, in its own shape
    for_shapes: Callable[[Any], "Optimizer"] | None = None  # its form for arrays of given shapes
    also_scheduled: tuple[str, ...] = ()  # single arrays' values of ``scheduled``


@dataclass(frozen=True)
class Function:
    """A formula of scalars ``(x, y)`` or of one vector ``(x)``, and what is known about it."""

    name: str
    formula: Callable[..., Value]
    dim: int | None  # None: any dimension
    vector: bool
    box: Any = None
    start: PerDimension = None
    optimum: PerDimension = None
    minimum: PerDimension = None
    local_minima: PerDimension = None
    boxed: bool = False
    all_listed: bool = True
    min_dim: int = 1
    constants: Mapping[str, Parameter] = field(default_factory=dict)
    source: str | None = None
    shapes: Any = None
    data: Any = None
    validation: Any = None
    init: Any = None
    facts: Callable[..., Mapping[str, Any]] | None = None  # those that depend on constants

    @property
    def trains(self) -> bool:
        """Whether it is a problem of named arrays or of data."""
        return any(fact is not None for fact in (self.shapes, self.data, self.facts))

    @property
    def arrays(self) -> list[str]:
        """The names of what it trains. With ``facts``, ``shapes`` holds just these."""
        named = self.shapes if isinstance(self.shapes, Mapping | list) else ["x"] * self.trains
        return [str(name) for name in named]

    def with_facts(self, constants: Mapping[str, float]) -> "Function":
        """With what ``facts`` gives for these constants, and only its formula's own constants."""
        if self.facts is None:
            return self
        facts = self.facts(**{n: constants[n] for n in _keyword_parameters(self.name, self.facts)})
        own = _keyword_parameters(self.name, self.formula)
        return replace(self, facts=None, constants=own, **facts)


def _keyword_parameters(
    name: str, code: Callable[..., Value], asks: Sequence[str] = ()
) -> dict[str, Parameter]:
    parameters = {}
    for argument in inspect.signature(code).parameters.values():
        if argument.kind is not argument.KEYWORD_ONLY or argument.name in asks:
            continue
        default = argument.default
        if not isinstance(default, Parameter | int | float):
            raise InputError(
                f"{name}: parameter {argument.name!r} needs a default: a number or a "
                "sweep.Parameter."
            )
        if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", argument.name):
            raise InputError(
                f"{name}: parameter {argument.name!r} becomes a flag, so write it in lower-case "
                "ASCII letters, digits and single underscores."
            )
        parameters[argument.name] = (
            default if isinstance(default, Parameter) else Parameter(default)
        )
    return parameters


def _positional(code: Callable[..., Value]) -> list[inspect.Parameter]:
    return [
        argument
        for argument in inspect.signature(code).parameters.values()
        if argument.kind in (argument.POSITIONAL_ONLY, argument.POSITIONAL_OR_KEYWORD)
    ]


def define_optimizer(
    rule: Callable[..., Value],
    *,
    name: str | None = None,
    redundant: Sequence[str] = (),
    torch: str | None = None,
    scheduled: str | None = None,
    max_dim: int | None = None,
    per_array: bool = False,
) -> Optimizer:
    """Read an optimizer from its rule's signature.

    The rule takes the point ``x``, its gradient ``g`` and the step ``k`` (from 1), then its
    state (a default is the initial value, else 0), then keyword-only parameters, the step size
    first. It returns the new ``x`` and the new state, in order. A keyword-only ``f`` or ``steps``
    with no default is the function, or the run's length.

    A schedule multiplies the step size, or the parameter named by ``scheduled``. With "x", or
    with no parameter at all, it multiplies the move. ``max_dim`` is the largest dimension allowed.

    With ``per_array``, the rule is applied to each of a problem's arrays alone, in its own shape.

    ``redundant`` lists parameters that act only through their product; ``tune`` searches the
    last. ``torch`` is the equivalent ``torch.optim`` call, with ``{parameter}`` fields.
    """
    name = canonical(name or rule.__name__)
    positional = _positional(rule)
    if len(positional) < 3:
        raise InputError(
            f"{name}: a rule starts with (x, g, k), as in def {name}(x, g, k, m, *, lr=0.1)."
        )
    state: dict[str, float | State] = {}
    for argument in positional[3:]:
        initial = 0.0 if argument.default is argument.empty else argument.default
        if not isinstance(initial, int | float | State):
            raise InputError(
                f"{name}: {argument.name!r} stands before the *, so it is state and must start "
                "as a number or a sweep.State. Parameters go after the *: (x, g, k, m, *, lr=0.1)."
            )
        state[argument.name] = initial if isinstance(initial, State) else float(initial)
    asks = tuple(
        key
        for key, argument in inspect.signature(rule).parameters.items()
        if key in ("f", "steps")
        and argument.kind is argument.KEYWORD_ONLY
        and argument.default is argument.empty
    )
    if per_array and "f" in asks:
        raise InputError(f"{name}: f needs the whole point, so leave out f or per_array=True.")
    parameters = _keyword_parameters(name, rule, asks)
    scheduled = scheduled or next(iter(parameters), "x")
    for key, names in (("redundant", redundant), ("scheduled", {scheduled} - {"x"})):
        if strays := set(names) - set(parameters):
            raise InputError(f"{name}: {key} lists {min(strays)!r}, not a parameter.")
    return Optimizer(
        name, rule, state, parameters, tuple(redundant), torch, asks, scheduled, max_dim, per_array
    )


def define_function(
    formula: Callable[..., Value],
    *,
    name: str | None = None,
    dim: int | None = None,
    **known: Any,
) -> Function:
    """Read a function from its formula's signature: one argument is a vector, more are scalars.

    What may be known about it:

    - ``box``: ``(low, high)`` for every coordinate, or one pair each.
    - ``start``: the default start; a shorter sequence repeats.
    - ``optimum``: the global minimisers, as a list of points. Without it they are searched for.
    - ``minimum``: the exact f*. Without it the formula is evaluated, and a search checks it.
    - ``local_minima``: the others, as a list of points; ``[]`` says that there are none.
    - ``boxed``: the minimum holds only inside the box.
    - ``all_listed=False``: there are more global minimisers, so success is judged by gap.
    - ``min_dim``, ``source``.
    - ``shapes``, ``data``, ``validation``, ``init``: the formula takes these arrays (or one vector
      of ``dim``) and then some rows of each array of data, and returns their mean loss.

    ``start``, ``optimum``, ``minimum`` and ``local_minima`` may be functions of the dimension.
    Keyword-only arguments of the formula are constants that a study may set.
    """
    name = name or canonical(getattr(formula, "__name__", "function").strip("<>"))
    arity = sum(argument.default is argument.empty for argument in _positional(formula))
    if arity == 0:
        raise InputError(f"{name}: a function takes scalars, f(x, y), or one vector, f(x).")
    constants = _keyword_parameters(name, formula)
    if known.get("facts"):
        constants = _keyword_parameters(name, known["facts"]) | constants
    vector = arity == 1 or any(known.get(key) is not None for key in ("shapes", "data", "facts"))
    for key, needed in (("validation", ["data"]), ("init", ["shapes", "data"])):
        if known.get(key) is not None and all(known.get(other) is None for other in needed):
            raise InputError(f"{name}: {key}= goes with {'= or '.join(needed)}=. Add that.")
    return Function(name, formula, dim if vector else arity, vector, constants=constants, **known)
