"""What the explorer was started with, and the functions and optimizers that a page may choose.

A page sends names. Only those offered here, and typed formulas, ever reach the options.
"""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..kernels import Function, InputError, canonical, parse_formula, suggestion
from ..options import values
from ..options.axes import read_axis
from ..options.catalogue import find_functions, find_optimizers
from ..options.declarations import START_FORMS, Options, flag, flattened
from ..options.parsing import read_options, why_unused
from ..options.studyfile import read_study_file
from ..results.preparation import prepare
from ..study.families import members_of
from ..study.resolve import resolve
from ..study.study import Code, Study
from .stored import stored_options

MAX_MAPS = 48
_WRITING = ("out", "overwrite", "summary_only", "no_plots", "figures", "tables", "name")
# A cell is one run, so these say only where the first view is.
_ONE_RUN_A_CELL = (*{*START_FORMS} - {"first_start"}, "repeats", "paired", *_WRITING)
_OF_THE_FUNCTION = ("box", "domain", "optimum", "dim", "success", "tol", "batch", "first_start")


class FieldError(InputError):
    """A mistake in one of the page's fields."""

    def __init__(self, field: str, message: object) -> None:
        super().__init__(str(message))
        self.field = field


@dataclass(frozen=True, eq=False)
class Problem:
    """One function and some optimizers, checked as ``run`` checks them, each at one setting."""

    options: Options
    study: Study
    code: Code
    definition: Function


def _without(options: Options, names: tuple[str, ...]) -> Options:
    return replace(options, **{name: getattr(Options, name) for name in names})


class Launch:
    def __init__(self, source: str | os.PathLike[str] | None, given: Mapping[str, Any]) -> None:
        given = flattened(given)
        for key in (*_WRITING, "scheduler", "dry_run"):
            if given.get(key):
                raise InputError(
                    f"{flag(key)} is for run. explore computes here and stores nothing."
                )
        self.best: dict[str, float] = {}  # of a stored study, by keys such as "adam.lr"
        if source is None:
            self.options = read_options({"func": "himmelblau"} | given)
        elif (path := values.path(source)).is_dir():
            self.options, self.best = stored_options(path, given)
        else:
            first, *more = read_study_file(path, given)
            if more:
                raise InputError(f"{path} holds {len(more) + 1} studies. explore opens one.")
            self.options = read_options(first.given)
        if self.options.func:  # of a list such as --dim 2,10, the first
            self.options = replace(members_of(self.options)[0].options, paired=())
        options, catalogue = self.options, self.options.catalogue
        self.study = resolve(options)[0]
        self.functions: dict[str, Any] = {
            item.name: key for key, item in catalogue.functions.items()
        }
        self.optimizers: dict[str, Any] = {name: name for name in catalogue.optimizers}
        for item in options.func:
            found = find_functions([item], options.dim, catalogue)
            self.functions |= {found[0].name: item} if len(found) == 1 else {}
        for item in options.opt:
            rules = find_optimizers([item], catalogue)
            self.optimizers |= {rules[0].name: item} if len(rules) == 1 else {}
        self.problem = functools.lru_cache(maxsize=8)(self._problem)
        self.first = self.study.functions[0].name, tuple(o.name for o in self.study.optimizers)
        self.problem(*self.first)

    def _function(self, text: str) -> Any:
        offered = {canonical(name): item for name, item in self.functions.items()}
        if canonical(text) in offered:
            return offered[canonical(text)]
        try:
            parse_formula(text)
        except InputError as error:
            hint = suggestion(canonical(text), offered) if "(" not in text else ""
            message = f"unknown function {text[:60]!r}.{hint}" if hint else error
            raise FieldError("func", message) from None
        return text

    def _optimizers(self, names: tuple[str, ...]) -> tuple[Any, ...]:
        if not 1 <= len(set(names)) == len(names) <= MAX_MAPS:
            raise FieldError("opt", f"choose from 1 to {MAX_MAPS} different optimizers.")
        for name in names:
            if name not in self.optimizers:
                hint = suggestion(name, self.optimizers)
                raise FieldError("opt", f"unknown optimizer {name[:60]!r}.{hint}")
        return tuple(self.optimizers[name] for name in names)

    def _problem(self, func: str, opt: tuple[str, ...]) -> Problem:
        options = replace(self.options, func=(self._function(func),), opt=self._optimizers(opt))
        options, catalogue = _without(options, _ONE_RUN_A_CELL), options.catalogue
        (function,) = find_functions(options.func, None, catalogue)
        launched = function.name in (item.family or item.name for item in self.study.functions)
        if function.trains:  # too large, it may have no coordinates, and then keeps one start
            start = self.options.start[:1] if launched else ()
            options = replace(options, start=start, random=None if start else 1)
        if not launched:
            # An edited formula stays in the region that the first one was given.
            edited = bool(function.source) and function.dim == self.study.functions[0].dim
            options = _without(options, _OF_THE_FUNCTION[2 * edited :])
        rules = find_optimizers(options.opt, catalogue)
        axes = {
            key: read_axis(axis.values[(len(axis) - 1) // 2])
            for key, axis in options.axes.items()
            if not why_unused(key, options, [function], rules)
        }
        own = {k: v for k, v in options.own.items() if not why_unused(k, options, [], rules)}
        options = replace(options, axes=axes, own=own)
        prepared = prepare(options)
        return Problem(options, prepared.plan.study, prepared.code, function)
