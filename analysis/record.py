"""What analysis is told about a finished study. Everything here is data, or a way to read it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Box = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Lattice:
    """Starts that form a map. Start ``row * len(x) + column`` is at ``(x[column], y[row])``.

    A grid's values rise evenly; those of ``--x`` and ``--y`` come in the order they were typed.
    """

    x: Floats
    y: Floats
    plane: tuple[int, int] = (0, 1)  # the coordinates that x and y set
    cells: Box | None = None  # the region a grid's cells tile; None for exact coordinates


@dataclass(frozen=True)
class FunctionInfo:
    """One function of a study, with its starts and its success criterion."""

    name: str  # the user's text: it may hold any character
    variables: tuple[str, ...]  # ("x",), ("x", "y") or ("x1", ..., "xD")
    domain: Box
    box: Box
    minimum: float | None  # None: none is known, and gaps and distances are NaN
    best_found: bool  # the minimum comes from a search, and must be labelled "best found"
    minima: Floats  # (count, D), global ones first; the `basin` column indexes it
    minima_values: Floats
    global_count: int
    success: str  # "distance" or "gap"
    tol: float
    start_kind: str  # "grid", "crossed", "random" or "exact"
    start_count: int  # runs of each setting: every copy and repeat of a start is counted
    lattice: Lattice | None  # for "grid" and "crossed" in two or more dimensions
    isolated: bool = True  # False for a valley of minima, where distances and basins are NaN
    # If some runs share a start: run n is from distinct point `origins[n % len(origins)]`.
    origins: NDArray[np.int64] | None = None
    bounded: bool | None = None  # with no minimum: whether it is bounded below, if that is known
    training: bool = False  # it has data or named arrays, and no minimum was searched for
    validated: bool = False  # its runs have a validation loss
    measuring_interval: int = 1  # in steps; more under minibatches
    # For one of a list, as "quadratic condition=10" is: "quadratic", and {"condition": 10.0}.
    family: str | None = None
    listed: Mapping[str, float] = field(default_factory=dict)

    @property
    def ranked(self) -> bool:
        return self.minimum is not None or bool(self.bounded)

    @property
    def tail(self) -> str:
        """The column of the runs that says how well each ends."""
        if self.minimum is not None:
            return "tail_gap"
        return "validation_loss" if self.validated else "tail_value"

    @property
    def distinct_starts(self) -> int:
        return self.start_count if self.origins is None else int(self.origins.max()) + 1

    @property
    def starts_text(self) -> str:
        """As in ``64 starts``, or ``640 runs from 64 distinct starts``."""
        starts = "start" if self.distinct_starts == 1 else "starts"
        if self.origins is None:
            return f"{self.start_count:,} {starts}"
        return f"{self.start_count:,} runs from {self.distinct_starts:,} distinct {starts}"


@dataclass(frozen=True)
class SweptAxis:
    """A parameter that takes more than one value."""

    values: Floats  # in the order they were typed
    log: bool  # the values are spaced by ratio, so draw and widen them on a log scale
    allows: Callable[[float], bool]  # whether a value is in the parameter's valid range


@dataclass(frozen=True)
class OptimizerInfo:
    """One optimizer of a study. Settings cross its ``groups``, the last one changing fastest."""

    name: str  # the user's text
    swept: Mapping[str, SweptAxis]  # empty for a baseline
    fixed: Mapping[str, float]  # every other parameter
    shown: tuple[str, ...]  # parameters that a label names: swept, chosen, or the step size
    redundant: tuple[str, ...] = ()  # the path depends on these only through their product
    step_size: str = ""  # the parameter that is its step size, if that is swept
    paired: tuple[tuple[str, ...], ...] = ()  # swept parameters that advance together
    variation: str = ""  # its base, and its own schedule or warm-up: "adam, cosine schedule"

    def group_of(self, parameter: str) -> tuple[str, ...]:
        return next((group for group in self.paired if parameter in group), (parameter,))

    @property
    def groups(self) -> list[tuple[str, ...]]:
        """The swept parameters, each alone or with those that it is paired with."""
        return list(dict.fromkeys(map(self.group_of, self.swept)))


@dataclass(frozen=True)
class Contours:
    """A function's values: ``values[row, column]`` at ``(x[column], y[row])``.

    In one dimension ``y`` has one element. Beyond two it is a slice through ``plane``.
    """

    x: Floats
    y: Floats
    values: Floats
    plane: tuple[int, int] = (0, 1)


class RunReader(Protocol):
    def __call__(
        self, function: str, optimizer: str, settings: Sequence[int], columns: Sequence[str]
    ) -> Iterator[pd.DataFrame]:
        """Yield those settings' runs, ordered by setting and then start, in bounded pieces."""


class CommandWriter(Protocol):
    def __call__(
        self, function: str | None = None, changes: Mapping[str, str] | None = None
    ) -> str:
        """The shell command for this study, or for one of its functions.

        ``changes`` replaces options by key, as in ``{"dmadam.eta0": "0.1:1:log10"}``.
        """


class CurveRunner(Protocol):
    def __call__(self, rows: pd.DataFrame, sample: int | None) -> pd.DataFrame:
        """The curves of these summary rows, from ``sample`` runs of each or the usual number."""


@dataclass(frozen=True)
class Record:
    """A finished study as analysis sees it."""

    name: str
    functions: Mapping[str, FunctionInfo]
    optimizers: Mapping[str, OptimizerInfo]
    steps: int
    conditions: tuple[str, ...]  # what else shaped the runs: "float32", "cosine schedule", ...
    summary: pd.DataFrame
    read_runs: RunReader | None  # None when only the summary was kept
    command: CommandWriter
    versions: Mapping[str, str]
    # Columns: function, optimizer, setting, start, step, the variables, value, gap, distance,
    # status. With `diverged_at`, a diverged path goes on to the last step; without, it ends there.
    paths: pd.DataFrame | None = None
    contours: Mapping[str, Contours] = field(default_factory=dict)
    # The luck check, if there is one: a row for each leading setting and size of `jitter`, with its
    # keys, `place`, `reruns` and `lead_rate` (the reruns it leads). `kept_rate` (the same status
    # and basin), `success_rate` and `optimum_rate` are from `start`, or if that is empty from all.
    read_luck: Callable[[], pd.DataFrame] | None = None
    # What must be equal in another study for the two to be ranked together, as in
    # {"noise": "no noise"}: for a function, or with None for the study as a whole.
    read_terms: Callable[[str | None], Mapping[str, str]] | None = None
    # The curves of each optimizer's best setting, if there are any. Columns: function, optimizer,
    # setting, step, evaluations, q10, q25, median, q75, q90, and the `runs` that those are over.
    read_curves: Callable[[], pd.DataFrame] | None = None
    rerun_curves: CurveRunner | None = None
    named: bool = False  # the user chose the name
    reopen: Callable[[], "Record"] | None = None  # can be pickled, for another process to draw it
