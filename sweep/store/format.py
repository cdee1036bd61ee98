"""What is stored, key by key, and how earlier formats are read. See docs/result-format.md.

To store something new, add a line such as ``batch=Key(int, default=None)``. Results that lack
the key are read with the default, and releases that do not know it pass over it. Any other change
needs a new ``FORMAT``, and an entry in ``_UPGRADES``.
"""

import copy
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..kernels import Target
from ..options.axes import Axis, read_axis
from ..study.plan import Plan
from ..study.starts import Crossed, Exact, Grid, Initialised, Random, kind_of
from ..study.study import Study, StudyFunction, StudyOptimizer
from ..study.training import Arrays, Training
from ..versions import ENGINE

FORMAT = 2
_REQUIRED = object()


@dataclass(frozen=True)
class Key:
    """A shape is a type, ``[shape]`` for a list, ``{str: shape}`` for a map, or an ``Object``."""

    shape: Any
    default: Any = _REQUIRED
    attribute: str | None = None  # where the code's name is not the stored one


class Object:
    """A JSON object with fixed keys, each given as a ``Key`` or as just its shape."""

    def __init__(self, build: Callable[..., Any], /, **keys: Any) -> None:
        self.build = build
        self.keys = {name: key if isinstance(key, Key) else Key(key) for name, key in keys.items()}


_POINT, _POINTS, _BOX = [float], [[float]], [[float]]
_ALL_STARTS = {
    "repeats": Key(int, default=1),
    "first_repeat": Key(int, default=0),
    "dtype": Key(str, default="float64"),
}
STARTS = {  # by the key "kind"
    "grid": Object(Grid, cells=_BOX, shape=[int], plane=[int], through=_POINT, **_ALL_STARTS),
    "crossed": Object(Crossed, axes=[Axis], plane=[int], through=_POINT, **_ALL_STARTS),
    "exact": Object(Exact, points=_POINTS, **_ALL_STARTS),
    "random": Object(Random, box=_BOX, count=int, seed=int, **_ALL_STARTS),
    "initialised": Object(
        Initialised,
        shapes={str: [int]},
        count=int,
        seed=int,
        first=int,
        digest=str,
        alike=[int],
        **_ALL_STARTS,
    ),
}
_ARRAYS = Object(Arrays, shapes=[[int]], sha256=str)
TRAINING = Object(Training, shapes={str: [int]}, data=_ARRAYS, validation=_ARRAYS, batch=int)
TARGET = Object(
    Target,
    domain=_BOX,
    minimum=float,
    minima=_POINTS,
    global_count=int,
    success=str,
    holds=str,
    isolated=bool,
    bounded=Key(bool, default=None),
    escape_box=Key(_BOX, default=None),
    resolution=Key(float, default=None),
)
FUNCTION = Object(
    StudyFunction,
    name=str,
    variables=[str],
    constants={str: float},
    box=_BOX,
    target=TARGET,
    minima_values=[float],
    best_found=bool,
    tol=float,
    starts=STARTS,
    domain_may_grow=Key(bool, default=False),
    lower_points=Key(_POINTS, default=()),
    training=Key(TRAINING, default=None),
    family=Key(str, default=None),
    listed=Key({str: float}, default={}),
)
OPTIMIZER = Object(
    StudyOptimizer,
    name=str,
    axes={str: Axis},
    valid={str: str},
    shown=[str],
    redundant=[str],
    crossed=bool,
    libraries=Key({str: str}, default={}),
    float32=Key(bool, default=False),
    paired=Key([[str]], default=()),
    base=Key(str, default=None),
    schedule=Key(str, default=None),
    warmup=Key(int, default=None),
)
STUDY = Object(
    Study,
    functions=[FUNCTION],
    optimizers=[OPTIMIZER],
    steps=int,
    seed=int,
    dtype=str,
    schedule=str,
    warmup=int,
    project=bool,
    keeps_runs=bool,
    traced=bool,
)
PLAN = Object(Plan, study=STUDY, chunk_runs=[int])
# What a tuning found on one function, besides its tables.
FINDINGS = Object(
    dict,
    function=str,
    by=str,
    budget=int,
    spent={str: int},
    tried={str: int},
    ties=[[str]],
    torch={str: [str]},
    command=str,
)


def _from_format_1(manifest: dict[str, Any]) -> None:
    study = manifest["plan"]["study"]
    parameters = dict.fromkeys(name for item in study["optimizers"] for name in item["axes"])
    variables = dict.fromkeys(name for item in study["functions"] for name in item["variables"])
    manifest["run_columns"] = [
        *("function", "optimizer", "setting", "start", *parameters),
        *(f"{end}_{name}" for end in ("start", "end") for name in variables),
        *("value", "gap", "distance", "best_gap", "tail_gap", "tail_max_gap", "tail_max_distance"),
        *("first_hit", "settled", "status", "diverged_at", "basin"),
    ]


_UPGRADES = {1: _from_format_1}  # each turns a study's manifest into that of the next format


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    manifest = copy.deepcopy(manifest)  # the folder keeps the format that it was written in
    for number in range(manifest["format"], FORMAT):
        _UPGRADES[number](manifest)
    return manifest


def decode(shape: Any, data: Any) -> Any:
    if data is None:
        return None
    if shape is STARTS:
        shape = STARTS[data["kind"]]
    match shape:
        case Object(build=build, keys=keys):
            values = {}
            for name, key in keys.items():
                known = name in data or key.default is _REQUIRED
                value = decode(key.shape, data[name]) if known else key.default
                values[key.attribute or name] = value
            return build(**values)
        case [item]:
            return tuple(decode(item, value) for value in data)
        case dict():
            return {name: decode(shape[str], value) for name, value in data.items()}
    return read_axis(data) if shape is Axis else shape(data)


def encode(shape: Any, value: Any, for_digest: bool = False) -> Any:
    """A digest leaves out keys at their defaults, so that a new one changes no fingerprint."""
    if value is None:
        return None
    if shape is STARTS:
        return {"kind": kind_of(value)} | encode(STARTS[kind_of(value)], value, for_digest)
    match shape:
        case Object(keys=keys):
            own = {name: getattr(value, key.attribute or name) for name, key in keys.items()}
            return {
                name: encode(key.shape, own[name], for_digest)
                for name, key in keys.items()
                if not (for_digest and own[name] == key.default)
            }
        case [item]:
            return [encode(item, each, for_digest) for each in value]
        case Mapping():
            return {name: encode(shape[str], each, for_digest) for name, each in value.items()}
    if shape is Axis:
        return hashlib.sha256(value.values.tobytes()).hexdigest() if for_digest else value.text
    return shape(value)


def digest_of(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


def fingerprint(plan: Plan, code_digests: Iterable[str]) -> str:
    """Differs for any two studies whose parts could differ."""
    return digest_of([ENGINE, encode(PLAN, plan, for_digest=True), *code_digests])
