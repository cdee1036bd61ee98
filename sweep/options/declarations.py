"""Each option, declared once: its flag, keyword, study-file key, help and validation follow."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from ..kernels import (
    BUILT_IN_PREFIX,
    FUNCTIONS,
    MAX_DIM,
    OPTIMIZERS,
    SCHEDULES,
    Box,
    Catalogue,
    ImportedOptimizer,
    InputError,
    Optimizer,
    Parameter,
    Point,
    canonical,
    check_commas,
    import_label,
    is_import,
    is_transformation,
)
from . import limits, values
from .addresses import address_in, address_labelled
from .axes import Axis, read_axis

# Axes that every optimizer takes.
MODIFIER_AXES = {
    "decay": (Parameter(1e-3, "(0, 1]"), "With --schedule exp: the factor reached at the end."),
    "noise": (Parameter(0.0, "[0, inf)"), "Standard deviation of Gaussian gradient noise."),
    "clip": (Parameter(1.0, "(0, inf)"), "Largest gradient norm."),
}
REPORT_OPTIONS = ("out", "overwrite", "figures", "tables")
START_FORMS = ("grid", "start", "x", "y", "random", "first_start", "plane", "through")
# Options that one command adds, and that command.
COMMAND_OPTIONS = {"animate": "trace", "row": "trace", "budget": "tune", "by": "tune"}
COMMAND_OPTIONS |= {"shared": "tune"}
LISTED = ("dim", "batch")  # like a function's constants, these make a function of each value
OWN = ("schedule", "warmup")  # one optimizer may have its own, as in --adam.schedule

# Options as they would be typed: a list of texts for each key, or True for a switch.
Words = dict[str, Any]


@dataclass(frozen=True)
class Declaration:
    read: Callable[[Any], Any]
    metavar: str | None  # None for a switch
    help: str
    write: Callable[[Any], str] | None = None  # None: it does not shape the runs
    repeatable: bool = False


@dataclass(frozen=True)
class Variant:
    """An optimizer under a name of the user's."""

    name: str
    base: Any


def option(default: Any, *declaration: Any, **more: Any) -> Any:
    return field(default=default, metadata={"declared": Declaration(*declaration, **more)})


def _switch(help_text: str, write: Callable[[Any], str] | None = None) -> Any:
    return option(False, values.switch, None, help_text, write)


def _definition(value: Any) -> Any:
    return value if callable(value) else values.text(value)


def _optimizer(value: Any) -> Any:
    ready = isinstance(value, Optimizer | Variant) or is_transformation(value)
    return value if ready else _definition(value)


def base_of(chosen: Any) -> Any:
    return chosen.base if isinstance(chosen, Variant) else chosen


def _pairs(value: Any) -> tuple[tuple[str, ...], ...]:
    """Groups of keys. A list of single names is one group."""
    groups = [values.several(values.text)(item) for item in values.listed(value)]
    if groups and all(len(group) == 1 for group in groups):
        groups = [sum(groups, ())]
    groups = [tuple(dict.fromkeys(map(key_of, group))) for group in groups]
    if any(len(group) < 2 for group in groups):
        raise InputError("name two axes or more, as in lr,beta1.")
    return tuple(groups)


def _functions(value: Any) -> tuple[Any, ...]:
    items = values.listed(value)
    for item in items:
        if isinstance(item, str):
            check_commas(item)
    return values.several(_definition)(items)


def name_of(chosen: Any) -> str:
    """The name of a function or an optimizer, given as text or as Python code."""
    if isinstance(chosen, Optimizer | Variant):
        return chosen.name
    if not callable(chosen):
        return str(chosen)
    if definition := definition_of(chosen):
        return definition.name
    return canonical(getattr(chosen, "__name__", type(chosen).__name__).strip("<>"))


def _as_typed(chosen: Any) -> str:
    return chosen.imported.address if isinstance(chosen, ImportedOptimizer) else name_of(chosen)


def table_name(chosen: Any) -> str:
    """What the keys of its table begin with. Imports may share a name until they are defined."""
    if isinstance(chosen, Variant):
        return chosen.name
    if is_import(chosen):
        return f"{import_label(chosen)}-{id(chosen):x}"
    return name_of(chosen).removeprefix(BUILT_IN_PREFIX)


def definition_of(code: Any) -> Any:
    """What a decorator made of this very code, and not of code that it wraps."""
    decorated, definition = getattr(code, "_basinsweep", (None, None))
    return definition if decorated is code else None


def _axis_text(axis: Axis) -> str:
    return axis.text


@dataclass(frozen=True)
class Options:
    func: tuple[Any, ...] = option(
        (),
        _functions,
        "NAMES|FORMULA",
        'Names, classic, all, or a formula such as "x^2 + 10*sin(y)^2".',
        name_of,
        repeatable=True,
    )
    opt: tuple[Any, ...] = option(
        (),
        values.several(_optimizer),
        "NAMES",
        "Optimizers, all, or another library's, as optax:lamb or FILE.py:Class. Default: "
        "sgd,adagrad,sgdm,adam,dmadam.",
        _as_typed,
        repeatable=True,
    )
    grid: tuple[int, ...] | None = option(
        None,
        values.counts(limits.AXIS_VALUES, "x"),
        "N|NxM",
        "One start in each cell of the box. Default in 2-D: 64.",
        lambda shape: "x".join(map(str, shape)),
    )
    start: tuple[Point, ...] = option(
        (), values.points, "X,Y", "An exact start.", values.point_text, repeatable=True
    )
    x: Axis | None = option(None, read_axis, "AXIS", "Exact start coordinates.", _axis_text)
    y: Axis | None = option(None, read_axis, "AXIS", "Crossed with --x.", _axis_text)
    random: int | None = option(
        None,
        values.whole(1, limits.STARTS),
        "N",
        "Seeded starts in the box. Default beyond 2-D: 4096; with data, 16 initialisations.",
        str,
    )
    seed: int = option(0, values.whole(0, 2**63 - 1), "S", "For starts, noise and batches.", str)
    repeats: int = option(
        1, values.whole(1, limits.STARTS), "N", "Run each start N times, with other noise.", str
    )
    first_repeat: int = option(
        0,
        values.whole(0, limits.RUNS),
        "K",
        "Number the repeats from K, to add to earlier ones or to trace one. Default: 0.",
        str,
    )
    batch: int | None = option(
        None,
        values.whole(1, limits.STEPS),
        "N",
        "Rows of the data in each step, reshuffled each epoch. Default: all.",
        str,
    )
    first_start: int = option(
        0,
        values.whole(0, limits.RUNS),
        "K",
        "With data: draw the initialisations from number K on, as to trace one. Default: 0.",
        str,
    )
    plane: tuple[int, ...] | None = option(
        None,
        values.counts(MAX_DIM, ","),
        "I,J",
        "Beyond 2-D, the two coordinates that a map slices. Default: 1,2.",
        values.point_text,
    )
    through: Point | None = option(
        None,
        values.point,
        "X1,...",
        "A point that fixes a slice's other coordinates. Default: the minimiser.",
        values.point_text,
    )
    box: Box | None = option(
        None, values.box, "LO:HI,LO:HI", "Where starts are placed.", values.sides_text
    )
    domain: Box | None = option(
        None,
        values.box,
        "LO:HI,LO:HI",
        "The function's own region: it scales divergence, and bounds --project and the search "
        "for minima.",
        values.sides_text,
    )
    optimum: tuple[Point, ...] = option(
        (), values.points, "X,Y", "A formula's global minimiser.", values.point_text, True
    )
    dim: int | None = option(
        None,
        values.whole(1, MAX_DIM),
        "D",
        "Dimension of a scalable function, or several. Default: 2.",
        str,
    )
    steps: int = option(
        2000, values.whole(1, limits.STEPS), "N", "Steps in each run. Default: 2000.", str
    )
    success: str | None = option(
        None,
        values.choice("distance", "gap"),
        "distance|gap",
        "What must stay within --tol. Default: distance, where all minimisers are known.",
        str,
    )
    tol: float | None = option(
        None,
        values.positive,
        "T",
        "Default: 0.01 sqrt(D/2) for distance, 0.001 for gap; less for a small function of yours.",
        values.number_text,
    )
    paired: tuple[tuple[str, ...], ...] = option(
        (),
        _pairs,
        "A,B",
        "Axes that advance together instead of crossing, as lr,beta1.",
        ",".join,
        repeatable=True,
    )
    schedule: str = option(
        "constant", values.choice(*SCHEDULES), "|".join(SCHEDULES), "Scales every step.", str
    )
    warmup: int = option(0, values.whole(0, limits.STEPS), "N", "Steps of linear warm-up.", str)
    project: bool = _switch("Keep every run inside the domain.", str)
    dtype: str = option(
        "float64", values.choice("float64", "float32"), "float64|float32", "Precision.", str
    )
    plugin: tuple[Path, ...] = option(
        (),
        lambda value: tuple(map(values.path, values.listed(value))),
        "FILE.py",
        "Your own functions and optimizers.",
        str,
        repeatable=True,
    )
    jobs: int | None = option(
        None, values.whole(1, limits.JOBS), "N", "Cores to use. Default: all."
    )
    scheduler: Any = option(None, lambda value: value, "ADDRESS", "Run on a Dask cluster.")
    name: str | None = option(None, values.text, "TEXT", "The study's name in a merged report.")
    out: Path | None = option(
        None, values.path, "DIR", "The result folder. Default: results/<func>-<hash>."
    )
    overwrite: bool = _switch("Replace what basinsweep wrote in --out.")
    summary_only: bool = _switch("Keep the summary and figures, but not the runs.", str)
    no_plots: bool = _switch("Skip figures and the report.")
    figures: tuple[str, ...] = option(
        ("png",),
        values.several(values.choice("png", "pdf", "svg")),
        "png,pdf,svg",
        "Formats of the figures. Default: png.",
    )
    tables: tuple[str, ...] = option(
        (),
        values.several(values.choice("csv", "md", "tex")),
        "csv,md,tex",
        "Also write the ranked tables and the leaderboard in these formats.",
    )
    dry_run: bool = _switch("Show the axes and estimates, and take no steps. Plug-ins still load.")
    quiet: bool = _switch("No progress or notes; only the result.")
    # By parameter ("lr") or by optimizer and parameter ("adam.lr").
    axes: Mapping[str, Axis] = field(default_factory=dict)
    lists: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # of those in LISTED
    own: Mapping[str, Any] = field(default_factory=dict)  # by keys such as "adam.schedule"
    catalogue: Catalogue = field(default_factory=Catalogue, compare=False, repr=False)

    def of(self, optimizer: str, name: str) -> Any:
        """One of ``OWN``: the optimizer's, or else the study's."""
        return self.own.get(f"{owner_key(optimizer)}.{name}", getattr(self, name))

    def at(self, listed: Mapping[str, float]) -> "Options":
        """For one function, with its value from each list."""
        whole: dict[str, Any] = {key: int(listed[key]) for key in listed if key in LISTED}
        constants = {key: read_axis(listed[key]) for key in listed if key not in LISTED}
        return replace(self, axes={**self.axes, **constants}, lists={}, **whole)

    def words(self) -> Words:
        """What shapes the runs and differs from its default. ``read_options`` reads it back."""
        words: Words = {}
        for name, declared in DECLARED.items():
            value = getattr(self, name)
            if declared.write and value != getattr(Options, name):
                items = value if declared.repeatable else [value]
                words[name] = [*map(declared.write, items)] if declared.metavar else True
        words |= {key: [",".join(map(str, items))] for key, items in self.lists.items()}
        code = (*self.func, *map(base_of, self.opt))
        if any(map(callable, code)) or self._replaces_a_built_in():
            # Without it, a command would run the built-in that shares the Python code's name.
            words["plugin"] = [*words.get("plugin", ()), "YOUR_CODE.py"]
        for item in self.opt:
            if isinstance(item, Variant):
                words[f"{owner_key(item.name)}.base"] = [_as_typed(item.base)]
        words |= {key: [str(value)] for key, value in self.own.items()}
        return words | {key: [axis.text] for key, axis in self.axes.items()}

    def _replaces_a_built_in(self) -> bool:
        """Whether a chosen name is a built-in's, taken by code that is in no plug-in."""
        kinds = (
            (self.func, FUNCTIONS.keys() & self.catalogue.own_functions.keys()),
            (map(base_of, self.opt), OPTIMIZERS.keys() & self.catalogue.own_optimizers.keys()),
        )
        taken = any(canonical(name_of(item)) in names for items, names in kinds for item in items)
        return taken and not self.plugin


def declarations(options: type) -> dict[str, Declaration]:
    return {item.name: item.metadata["declared"] for item in fields(options) if item.metadata}


DECLARED = declarations(Options)


def flag(key: str) -> str:
    owner, dot, name = key.rpartition(".")
    return f"--{owner}{dot}{name.replace('_', '-')}"


def owner_key(name: str) -> str:
    """An optimizer's name as it begins a key. In a flag, ``=`` would begin the value."""
    return canonical(name.replace("=", "-"))


def key_of(typed: Any) -> str:
    """``Adam.Weight-Decay`` is ``adam.weight_decay``."""
    owner, dot, name = str(typed).rpartition(".")
    return owner_key(owner) + dot + re.sub(r"[-\s]+", "_", name.strip().lower())


@contextmanager
def blaming(cause: str) -> Iterator[None]:
    """Put the option or the file in front of a message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{cause}: {error}") from error.__cause__


def entries(given: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, str, Any]]:
    """Each option as (key, key as written, value), with its tables opened up."""
    for typed, value in given.items():
        written, key = f"{within}{typed}", key_of(f"{within}{typed}")
        if key == "opt" and isinstance(value, Mapping):
            yield key, written, list(value)
            for owner, axes in value.items():
                if not isinstance(axes, Mapping | None):
                    raise InputError(
                        f"{written}.{name_of(owner)} must be a table of axes, such as lr = 0.1 "
                        "under [opt.adam], or {'adam': {'lr': 0.1}} in Python."
                    )
                name, table = table_name(owner), axes or {}
                base = table.get("base", owner)
                if address_in(base) or is_import(base):  # None means something to its constructor
                    table = {key: "none" if item is None else item for key, item in table.items()}
                for axis_key, axis_written, axis in entries(table, f"{name}."):
                    yield axis_key, f"{written}.{axis_written}", axis
        elif isinstance(value, Mapping) and value and not within and key not in DECLARED:
            yield from entries(value, f"{written}.")
        elif value is not None:
            yield key, written, value


def flattened(given: Mapping[str, Any]) -> dict[str, Any]:
    """Standard keys, with ``opt={"adam": {"lr": 1}}`` as ``opt=["adam"], "adam.lr"=1``."""
    flat, spellings = {}, dict[str, str]()
    for key, written, value in entries(given):
        if key in flat:
            raise InputError(f"{spellings[key]} and {written} are the same option. Keep one.")
        flat[key], spellings[key] = value, written
    return flat


def read_declared(declared: Mapping[str, Declaration], given: Mapping[str, Any]) -> dict[str, Any]:
    read = {}
    for key in declared:
        if key in given:
            with blaming(flag(key)):
                read[key] = declared[key].read(given[key])
    return read


def as_chosen(name: str, chosen: Sequence[Any]) -> str:
    """A function's or an optimizer's name, marked as the built-in's if it was chosen so.

    An import gives its address, unless that is stored text which would run a stranger's code.
    """
    for item in chosen:
        if isinstance(item, Variant) and item.name == name:
            return name
        if isinstance(item, ImportedOptimizer) and item.name == name:
            return item.imported.address
    if (address := address_labelled(name, chosen)) and address.is_trusted:
        return str(address)
    marked = BUILT_IN_PREFIX + name
    return marked if marked in (canonical(name_of(item)) for item in chosen) else name


def from_words(words: Words) -> dict[str, Any]:
    """Typed options, as ``read_options`` takes them."""
    return {
        key: texts if texts is True or (key in DECLARED and DECLARED[key].repeatable) else texts[0]
        for key, texts in words.items()
    }
