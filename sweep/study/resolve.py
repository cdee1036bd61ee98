"""Check the options against each other, and fill in the defaults, to give a study."""

import dataclasses
import itertools
from collections.abc import Sequence

from ..kernels import Function, ImportedOptimizer, InputError, Optimizer, Parameter
from ..options import limits
from ..options.axes import Axis, read_axis
from ..options.catalogue import find_functions, find_optimizers
from ..options.declarations import Options, blaming, flag
from ..options.parsing import parameters_of, why_unused
from .constructors import check_constructor
from .placement import Placement, check_precision, place
from .study import Code, Study, StudyOptimizer
from .suitability import suited
from .targets import with_target
from .training import check_options
from .verification import verify_functions, verify_rules, with_origin


def resolve(options: Options, traced: bool = False) -> tuple[Study, Code]:
    if not options.func:
        raise InputError("--func is required: a name such as bukin, or a formula such as x^2+y^2.")
    with blaming("--func"):
        functions = find_functions(options.func, options.dim, options.catalogue)
    with blaming("--opt"):
        rules = find_optimizers(options.opt, options.catalogue)
    check_options(functions, options)
    for key in options.axes:
        if reason := why_unused(key, options.schedule, functions, rules, options.catalogue):
            raise InputError(reason)
        _check_unambiguous(key, functions, rules)
    optimizers = tuple(_with_axes(rule, functions, options) for rule in rules)
    placements = [_repeated(place(function, options, traced), options) for function in functions]
    settings = sum(optimizer.settings for optimizer in optimizers)
    _check_size(options, settings, [placed.starts.runs for placed in placements])
    if traced:
        _check_paths(options, settings * sum(p.starts.runs * (len(p.variables) + 10) for p in placements))
    # The first real work, so it comes after every check.
    verify_functions(placements)
    optimizers = tuple(map(with_origin, optimizers, rules, itertools.repeat(placements)))
    study = Study(
        tuple(with_target(placed, options) for placed in placements),
        optimizers,
        options.steps,
        options.seed,
        options.dtype,
        options.schedule,
        options.warmup,
        options.project,
        not options.summary_only,
        traced,
    )
    code = Code(tuple(placed.objective for placed in placements), tuple(rules))
    study, code = suited(study, code, rules)
    verify_rules(study, code)
    return study, code


def _repeated(placed: Placement, options: Options) -> Placement:
    starts = dataclasses.replace(
        placed.starts,
        repeats=options.repeats,
        first_repeat=options.first_repeat,
        dtype=options.dtype,
    )
    return dataclasses.replace(placed, starts=starts)


def _check_unambiguous(key: str, functions: Sequence[Function], rules: Sequence[Optimizer]) -> None:
    for function, rule in itertools.product(functions, rules):
        if key in function.constants and key in rule.parameters:
            raise InputError(
                f"{flag(key)} could be {function.name}'s or {rule.name}'s. Rename one, or write "
                f"{flag(f'{rule.name}.{key}')} for the optimizer."
            )


def check_range(key: str, axis: Axis, parameter: Parameter, owner: str) -> None:
    allowed = parameter.allows(axis.values)
    if not allowed.all():
        raise InputError(
            f"{flag(key)}: {axis.values[allowed.argmin()]:g} is out of range for {owner}. "
            f"Give values in {parameter.valid}."
        )


def _with_axes(rule: Optimizer, functions: Sequence[Function], options: Options) -> StudyOptimizer:
    axes, chosen = {}, []
    parameters = parameters_of(rule, functions)
    for name, parameter in parameters.items():
        key = f"{rule.name}.{name}" if f"{rule.name}.{name}" in options.axes else name
        if key in options.axes:
            axes[name] = options.axes[key]
            check_range(key, axes[name], parameter, rule.name)
            if name != "decay":  # the schedule is worked out in float64
                check_precision(key, axes[name].values, options.dtype)
            chosen.append(name)
        elif name in rule.parameters or (name == "decay" and options.schedule == "exp"):
            axes[name] = read_axis(parameter.default)
    if isinstance(rule, ImportedOptimizer):
        check_constructor(rule, axes)
    step_size = rule.redundant[-1:] or tuple(rule.parameters)[:1]
    named = {*chosen, *(() if set(chosen) & set(rule.redundant) else step_size)}
    return StudyOptimizer(
        rule.name,
        axes,
        {name: parameters[name].valid for name in axes},
        tuple(name for name in axes if name in named),
        rule.redundant,
    )


def _check_size(options: Options, settings: int, starts: Sequence[int]) -> None:
    if options.dtype == "float32" and options.steps > limits.STEPS_FLOAT32:
        raise InputError(
            f"--steps: {options.steps:,} is past the limit of {limits.STEPS_FLOAT32:,} in "
            "float32. Use --dtype float64."
        )
    if options.warmup > options.steps:
        raise InputError(
            f"--warmup: {options.warmup:,} outlasts the run. Give at most {options.steps:,}."
        )
    fewer = "fewer --repeats" if options.repeats > 1 else "a coarser grid, and zoom with --box"
    sizes = (
        (settings * len(starts), limits.SETTINGS, "settings", "Shorten an axis: they multiply"),
        (max(starts), limits.STARTS, "starts", f"Use {fewer}"),
        (settings * sum(starts), limits.RUNS, "runs", "Use fewer starts or settings"),
    )
    for count, limit, what, way_out in sizes:
        if count > limit:
            raise InputError(f"{count:,} {what} are past the limit of {limit:,}. {way_out}.")


def _check_paths(options: Options, numbers_per_step: int) -> None:
    numbers = numbers_per_step * (options.steps + 1)
    if numbers > limits.PATH_NUMBERS:
        raise InputError(
            f"these paths hold {numbers:,} numbers, past the limit of {limits.PATH_NUMBERS:,}. "
            "Trace fewer starts, settings or --steps."
        )
