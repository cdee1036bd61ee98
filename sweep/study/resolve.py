"""Check the options against each other, and fill in the defaults, to give a study."""

import dataclasses
import itertools
from collections.abc import Sequence

from ..kernels import Function, ImportedOptimizer, InputError, Optimizer, Parameter
from ..options import limits
from ..options.axes import Axis, read_axis
from ..options.catalogue import base_rule, find_optimizers
from ..options.declarations import Options, blaming, flag, owner_key
from ..options.parsing import parameters_of, why_unused
from .constructors import check_constructor
from .families import members_of
from .pairing import check_paired, groups_of
from .placement import Placement, check_precision, place
from .study import Code, Study, StudyOptimizer
from .suitability import suited
from .targets import with_target
from .training import check_options
from .verification import verify_functions, verify_rules, with_origin


def resolve(options: Options, traced: bool = False) -> tuple[Study, Code]:
    if not options.func:
        raise InputError("--func is required: a name such as bukin, or a formula such as x^2+y^2.")
    members = members_of(options)
    functions = list({member.function.name: member.function for member in members}.values())
    with blaming("--opt"):
        rules = find_optimizers(options.opt, options.catalogue)
    check_options(functions, options.at({key: own[0] for key, own in options.lists.items()}))
    for key in (*options.axes, *options.own):
        if reason := why_unused(key, options, functions, rules):
            raise InputError(reason)
        _check_unambiguous(key, functions, rules)
    optimizers = tuple(_with_axes(rule, functions, options) for rule in rules)
    _check_paired(options, functions, optimizers)
    asked, rules = rules, [base_rule(rule, options.opt, options.catalogue) for rule in rules]
    placements = [_repeated(place(m.function, m.options, traced), options) for m in members]
    settings = sum(optimizer.settings for optimizer in optimizers)
    _check_size(options, settings, [placed.starts.runs for placed in placements])
    if traced:
        _check_paths(
            options, settings * sum(p.starts.runs * (len(p.variables) + 10) for p in placements)
        )
    # The first real work, so it comes after every check.
    verify_functions(placements)
    optimizers = tuple(map(with_origin, optimizers, rules, itertools.repeat(placements)))
    study = Study(
        tuple(m.named(with_target(p, m.options)) for m, p in zip(members, placements, strict=True)),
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
    study, code = suited(study, code, asked)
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


def _check_paired(
    options: Options, functions: Sequence[Function], optimizers: Sequence[StudyOptimizer]
) -> None:
    listed = [*options.lists, *["dim"] * bool(options.dim), *["batch"] * bool(options.batch)]
    owners: dict[tuple[str, str], Sequence[str]] = {
        ("function", item.name): [*listed, *(key for key in item.constants if key in options.axes)]
        for item in functions
    }
    for item in optimizers:
        keys = {name: (name, f"{owner_key(item.name)}.{name}") for name in item.axes}
        owners["optimizer", item.name] = [n for n in keys if options.axes.keys() & keys[n]]
    check_paired(options.paired, owners)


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
    axes, chosen, owner = {}, [], owner_key(rule.name)
    parameters = parameters_of(rule, functions)
    for name, parameter in parameters.items():
        key = f"{owner}.{name}" if f"{owner}.{name}" in options.axes else name
        if name == "decay" and options.of(rule.name, "schedule") != "exp":
            continue
        if key in options.axes:
            axes[name] = options.axes[key]
            check_range(key, axes[name], parameter, rule.name)
            if name != "decay":  # the schedule is worked out in float64
                check_precision(key, axes[name].values, options.dtype)
            chosen.append(name)
        elif name in rule.parameters or name == "decay":
            axes[name] = read_axis(parameter.default)
    if isinstance(rule, ImportedOptimizer):
        check_constructor(rule, axes)
    step_size = rule.redundant[-1:] or tuple(rule.parameters)[:1]
    named = {*chosen, *(() if set(chosen) & set(rule.redundant) else step_size)}
    lengths = {name: len(axis) for name, axis in axes.items() if len(axis) > 1}
    base = base_rule(rule, options.opt, options.catalogue)
    return StudyOptimizer(
        rule.name,
        axes,
        {name: parameters[name].valid for name in axes},
        tuple(name for name in axes if name in named),
        rule.redundant,
        paired=tuple(g for g in groups_of(lengths, options.paired, rule.name) if len(g) > 1),
        base=None if base is rule else base.name,
        schedule=options.own.get(f"{owner}.schedule"),
        warmup=options.own.get(f"{owner}.warmup"),
    )


def _check_size(options: Options, settings: int, starts: Sequence[int]) -> None:
    if options.dtype == "float32" and options.steps > limits.STEPS_FLOAT32:
        raise InputError(
            f"--steps: {options.steps:,} is past the limit of {limits.STEPS_FLOAT32:,} in "
            "float32. Use --dtype float64."
        )
    for key, value in {"warmup": options.warmup, **options.own}.items():
        if key.endswith("warmup") and value > options.steps:
            raise InputError(
                f"{flag(key)}: {value:,} outlasts the run. Give at most {options.steps:,}."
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
