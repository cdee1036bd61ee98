"""A plan as JSON data and back: the study's part of ``study.json``.

Keys are the dataclasses' field names, so no field can be left out of a fingerprint. That makes the
names part of the stored format: changing one needs a new format number, and a translation here.
"""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..kernels import Target
from ..options.axes import Axis, read_axis
from ..study.plan import Plan
from ..study.starts import KINDS, Starts, kind_of
from ..study.study import Study, StudyFunction, StudyOptimizer


def _data(value: Any, axis_data: Callable[[Axis], str]) -> Any:
    if isinstance(value, Axis):
        return axis_data(value)
    if dataclasses.is_dataclass(value):
        kind = {"kind": kind_of(value)} if isinstance(value, Starts) else {}
        value = kind | {item.name: getattr(value, item.name) for item in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {key: _data(item, axis_data) for key, item in value.items()}
    return [_data(item, axis_data) for item in value] if isinstance(value, tuple) else value


def describe(plan: Plan) -> dict[str, Any]:
    return _data(plan, lambda axis: axis.text)


def digest_of(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


def starts_digest(starts: Starts) -> str:
    return digest_of(_data(starts, _values_digest))


def _values_digest(axis: Axis) -> str:
    return hashlib.sha256(axis.values.tobytes()).hexdigest()


def fingerprint(plan: Plan, code_digests: Iterable[str]) -> str:
    """Differs for any two studies whose parts could differ."""
    data = _data(plan, _values_digest)
    return digest_of([data, *code_digests])


def _tupled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tupled(item) for key, item in value.items()}
    return tuple(map(_tupled, value)) if isinstance(value, list) else value


def plan_from(data: Mapping[str, Any]) -> Plan:
    study = _tupled(data["study"])
    study["functions"] = tuple(map(_function, study["functions"]))
    study["optimizers"] = tuple(map(_optimizer, study["optimizers"]))
    return Plan(Study(**study), tuple(data["chunk_runs"]))


def _function(data: dict[str, Any]) -> StudyFunction:
    starts = data["starts"]
    if "axes" in starts:
        starts["axes"] = tuple(map(read_axis, starts["axes"]))
    data["starts"], data["target"] = KINDS[starts.pop("kind")](**starts), Target(**data["target"])
    return StudyFunction(**data)


def _optimizer(data: dict[str, Any]) -> StudyOptimizer:
    data["axes"] = {name: read_axis(text) for name, text in data["axes"].items()}
    return StudyOptimizer(**data)
