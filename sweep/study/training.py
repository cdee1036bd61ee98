"""Problems with data or named arrays: tracing them, their starts, and what a study records."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..kernels import (
    Formula,
    Function,
    InputError,
    Loss,
    Objective,
    any_loss,
    measuring_steps,
    minibatch_rows,
    read_data,
    read_shapes,
    size_of,
    trace_loss,
)
from ..options.declarations import Options, blaming, flag
from .starts import Initialised

# A problem with more parameters than this has no columns of coordinates.
MOST_COORDINATES = 100
INITIALISATIONS = 16
_MOST_DRAWN = 2**24  # numbers; what init= draws is kept in memory


@dataclass(frozen=True)
class Arrays:
    """What is recorded of some data, in place of its numbers."""

    shapes: tuple[tuple[int, ...], ...]
    sha256: str

    @property
    def rows(self) -> int:
        return self.shapes[0][0]

    def described(self) -> str:
        return f"{self.rows:,} rows (hash {self.sha256[:8]})"


@dataclass(frozen=True)
class Training:
    shapes: Mapping[str, tuple[int, ...]]
    data: Arrays | None
    validation: Arrays | None
    batch: int | None  # None where each step takes all the rows

    @property
    def parameters(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    @property
    def measuring_interval(self) -> int:
        return (
            measuring_steps(self.data.rows, self.batch, 1).step if self.data and self.batch else 1
        )

    def notes(self) -> dict[str, str]:
        """By what they are about."""
        notes = {"dimension": f"{self.parameters:,} parameters"}
        if self.data:
            notes["data"] = self.data.described()
            notes["batch"] = f"batches of {self.batch:,}" if self.batch else "full batch"
        if self.validation:
            notes["validation"] = f"validation on {self.validation.described()}"
        return notes

    def described(self, steps: int) -> str:
        text = ", ".join(self.notes().values())
        if not (self.data and self.batch):
            return text
        measured = measuring_steps(self.data.rows, self.batch, steps)
        when = f"every {measured.step:,} steps" if len(measured) > 1 else "at the last step"
        return f"{text}; the whole data is measured {when}"


def minibatches(
    rows: int, batch: int, steps: int, seed: int = 0, repeat: int = 0
) -> NDArray[np.int64]:
    """The rows that each step of a study takes, shaped (steps, batch), to repeat it elsewhere."""
    if min(rows, batch, steps) < 1 or min(seed, repeat) < 0 or batch > rows:
        raise InputError("rows, batch and steps count from 1, and a batch is at most all rows.")
    return minibatch_rows(rows, batch, range(1, steps + 1), seed, repeat)


def training_of(objective: Objective) -> Training | None:
    if not objective.shapes:
        return None
    sets = (objective.data.training, objective.data.validation) if objective.data else (None, None)
    data, validation = (Arrays(rows.shapes, rows.digest) if rows else None for rows in sets)
    minibatch = objective.minibatch if isinstance(objective, Loss) else None
    return Training(dict(objective.shapes), data, validation, minibatch.rows if minibatch else None)


def check_options(functions: list[Function], options: Options) -> None:
    if options.batch and all(f.data is None and f.facts is None for f in functions):
        raise InputError(
            "--batch takes rows of a function's data, and no chosen function has any. Choose one "
            "such as logistic, or use --noise."
        )
    if options.first_start and not all(function.trains for function in functions):
        raise InputError("--first-start numbers the initialisations of problems with data.")


def traced_problem(
    function: Function, constants: Mapping[str, float], options: Options
) -> tuple[Formula, Objective]:
    """The formula's function has the facts that follow from the constants, but not the data."""
    with blaming(function.name):
        function = function.with_facts(constants)
        dim = function.dim or options.dim
        if function.shapes is None and dim is None:
            raise InputError("say what it trains, with shapes= for named arrays or dim= for one.")
        shapes = read_shapes({"x": dim} if function.shapes is None else function.shapes)
        data = None if function.data is None else read_data(function.data, function.validation)
    size = size_of(shapes)
    if dim not in (None, size) or options.dim not in (None, size):
        raise InputError(
            f"--dim: {function.name} has {size:,} parameters. Leave the dimension out."
        )
    rows, batch = len(data.training) if data else 0, options.batch if data else None
    if batch and batch > rows:
        raise InputError(f"--batch: {function.name} has only {rows:,} rows. Give at most that.")
    own = {name: constants[name] for name in function.constants}
    function = dataclasses.replace(function, dim=size, data=None, validation=None)
    formula = any_loss(Formula(function, shapes, own), data)
    return formula, trace_loss(formula, data, batch if batch != rows else None)


def initialisations(formula: Formula, options: Options, traced: bool) -> Initialised | None:
    """None where the starts are placed as for any other function."""
    function, dim = formula.function, size_of(formula.shapes)
    lattice = [key for key in ("grid", "x", "y", "plane", "through") if getattr(options, key)]
    if lattice and dim > MOST_COORDINATES:
        raise InputError(
            f"{flag(lattice[0])} maps up to {MOST_COORDINATES} parameters, and {function.name} has "
            f"{dim:,}. Use --random for initialisations."
        )
    own_start = traced and not options.random and function.start is not None
    if lattice or options.start or options.box or own_start:
        if options.first_start:
            raise InputError("--first-start numbers initialisations. Leave out the other starts.")
        if lattice or options.start or options.random or own_start:
            return None
        raise InputError("--box: with data, add --random N or --grid N to place starts in it.")
    count = options.random or (1 if traced else INITIALISATIONS)
    if function.init is not None and count * dim > _MOST_DRAWN:
        raise InputError(
            f"--random: with init=, give at most {_MOST_DRAWN // dim:,} for {function.name}."
        )
    starts = Initialised(dict(formula.shapes), count, 0, options.first_start, function.init)
    with blaming(function.name):
        first, again = (starts.drawn_again(1, options.seed).digest for _ in range(2))
        if first != again:
            raise InputError("init= must take all its random numbers from the generator it gets.")
        return starts.drawn_again(count, options.seed)
