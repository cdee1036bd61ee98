"""``--condition 10,100``, ``--dim 2,10`` or ``--batch 8,32``: one function for each value."""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from ..kernels import Function, InputError
from ..options import limits, values
from ..options.catalogue import find_functions
from ..options.declarations import Options, blaming, flag
from .pairing import groups_of
from .study import StudyFunction


@dataclass(frozen=True)
class Member:
    function: Function
    listed: Mapping[str, float]  # its value from each list
    options: Options  # with those values alone

    def named(self, function: StudyFunction) -> StudyFunction:
        if not self.listed:
            return function
        notes = (f"{key}={values.number_text(value)}" for key, value in self.listed.items())
        name = " ".join([function.name, *notes])
        return dataclasses.replace(function, name=name, family=function.name, listed=self.listed)


def members_of(options: Options) -> list[Member]:
    # A group such as `all` has other functions in each dimension.
    dims: dict[str, list[int | None]] = {}
    functions = {}
    for dim in dict.fromkeys(options.lists.get("dim", [options.dim])):
        with blaming("--func"):
            for function in find_functions(options.func, dim, options.catalogue):
                functions[function.name] = function
                dims.setdefault(function.name, []).append(dim)
    members: list[Member] = []
    for name, function in functions.items():
        for listed in _combinations(function, options, limits.FUNCTIONS - len(members)):
            if listed.get("dim", options.dim) in dims[name]:
                members.append(Member(function, listed, options.at(listed)))
    return members


def lists_of(function: Function, options: Options) -> dict[str, list[float]]:
    """The lists that this function takes."""
    has_data = function.data is not None or function.facts is not None
    lists = {
        key: [*map(float, own)] for key, own in options.lists.items() if has_data or key != "batch"
    }
    for key, axis in options.axes.items():
        if key in function.constants and len(axis) > 1:
            lists[key] = axis.values.tolist()
    return dict(sorted(lists.items()))


def _combinations(function: Function, options: Options, room: int) -> list[dict[str, float]]:
    lists = lists_of(function, options)
    lengths = {key: len(own) for key, own in lists.items()}
    groups = groups_of(lengths, options.paired, function.name)
    if lists and math.prod(lengths[group[0]] for group in groups) > room:
        raise InputError(
            f"{', '.join(map(flag, lists))}: each value makes a function of its own, and the limit "
            f"is {limits.FUNCTIONS:,} functions. Give fewer values."
        )
    keys = [key for group in groups for key in group]
    steps = [dict.fromkeys(zip(*(lists[key] for key in group), strict=True)) for group in groups]
    return [dict(zip(keys, sum(own, ()), strict=True)) for own in itertools.product(*steps)]
