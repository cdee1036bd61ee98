"""Everything needed to run one optimizer on one function, as plain data that can be shipped.

A step is a few kernels in a row, and none holds both the function and the optimizer, so compile
time is their sum and not their product. A long job also gets a fused kernel that holds both:
the same arithmetic, and quicker, but compiled for that pair alone.
"""

import functools
import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from ..data import Data
from ..definitions import Optimizer
from ..errors import InputError
from ..stages.modifiers import Modifiers
from ..stages.objective import Kind, Objective
from ..stages.rule import Rule, parameter_row, trace_rule
from ..stages.stage import Stage
from ..stages.target import Target
from ..stages.update import Probe, Update, build_update
from ..trace.elements import UNROLLED
from ..training.loss import Loss
from ..training.minibatches import measuring_interval
from ..training.per_array import for_arrays
from ..training.watching import (
    FIRST_VALUE,
    VALIDATION,
    TrainingWatcher,
    spread,
    validating,
    value_into,
    watcher_of,
)
from .feeding import Minibatches, gather_source
from .layout import Layout, common_layout, evaluation_layout, scalar_layout
from .source import Part, Source, fused_source, kernel_source

# Seconds for one unit of a kernel's cost, on one core of a recent processor.
_SECONDS_PER_COST = {"float64": 6e-12, "float32": 3.5e-12}
_SLOWER_WITH_DATA = 2  # long sums wait for memory, where a short step stays in registers
_SHORT_STEP = 1000  # in cost
# What to evaluate on a minibatch, by whether the rule reads g and whether it reads the value.
_MINIBATCH_KINDS: dict[tuple[bool, bool], Kind] = {
    (True, True): "gradient",
    (True, False): "slope",
    (False, True): "value",
}


@dataclass(frozen=True)
class Program:
    dim: int
    dtype: str
    success: str
    layout: Layout
    shared: Layout
    line: Layout
    initial: dict[str, float]  # of rows
    evaluations: int  # that a step costs
    coefficients: Source | None
    step: tuple[Source, ...]  # the last, value and statistics, also serves step 0
    tail: Source
    finish: Source
    fused: Source | None  # all of ``step`` in one kernel
    minibatches: Minibatches | None = None  # with these, ``step`` is a measuring step
    validation: Source | None = None
    data: Data | None = None

    @functools.cached_property
    def seconds_per_step(self) -> float:
        """A rough time for one run's step, from counting operations."""
        *moving, measuring = (float(item.cost) for item in self.step)
        if own := self.minibatches:
            measuring = own.unmeasured.cost + measuring / measuring_interval(own.rows, own.batch)
        slowness = _SLOWER_WITH_DATA if self.data else 1
        return (sum(moving) + measuring) * _SECONDS_PER_COST[self.dtype] * slowness

    @property
    def gains_by_fusing(self) -> bool:
        """Only a short loop body lets the processor overlap its two halves."""
        short = self.dim <= UNROLLED and sum(item.cost for item in self.step) < _SHORT_STEP
        return short and not self.data

    @property
    def sources(self) -> list[Source]:
        staged = [self.coefficients, *self.step, self.tail, self.finish, self.validation]
        if own := self.minibatches:
            staged += [own.first_value, own.unmeasured, own.unmeasured_tail]
        return [item for item in (*staged, self.fused) if item]

    @functools.cached_property
    def digest(self) -> str:
        """Changes with anything in the generated code that could change a result."""
        staged = (item.arithmetic for item in self.sources if item is not self.fused)
        texts = (self.dtype, repr(self.initial), *staged, self.data.digest if self.data else "")
        return hashlib.sha256("".join(texts).encode()).hexdigest()


@functools.lru_cache(maxsize=256)
def evaluation_kernel(objective: Objective, kind: Kind, dtype: str) -> Source:
    return kernel_source(objective.stages(kind), evaluation_layout(kind, objective.dim, dtype))


def _watched_layout(objective: Objective, dtype: str) -> Layout:
    own = (FIRST_VALUE, VALIDATION) if objective.shapes else ()
    return common_layout(objective.dim, dtype).extended((name, dtype, 1) for name in own)


@functools.lru_cache(maxsize=256)
def _training_kernels(
    loss: Loss, target: Target, dtype: str
) -> tuple[Minibatches | None, Source | None]:
    watcher, layout = TrainingWatcher(target, dtype), _watched_layout(loss, dtype)
    validation = kernel_source(validating(loss.validation), layout) if loss.validation else None
    if not loss.minibatch:
        return None, validation
    minibatches = Minibatches(
        loss.rows,
        loss.minibatch.rows,
        loss.width,
        kernel_source(value_into(FIRST_VALUE, loss.minibatch), layout),
        kernel_source([watcher.unmeasured_step()], layout),
        kernel_source([watcher.unmeasured_tail_step()], layout),
    )
    return minibatches, validation


@functools.lru_cache(maxsize=256)
def _watching_kernels(
    objective: Objective, kind: Kind, target: Target, dtype: str
) -> tuple[tuple[Stage, ...], Source, Source, Source]:
    watcher, layout = watcher_of(objective, target, dtype), _watched_layout(objective, dtype)
    observing = (*objective.stages(kind), *watcher.every_step())
    return (
        observing,
        kernel_source(observing, layout),
        kernel_source((watcher.tail_step(),), layout),
        kernel_source(
            (watcher.thaw(), watcher.position(), watcher.last_step()),
            layout,
            scalar_layout(["tail_length", "tail_start"]),
        ),
    )


def build_program(
    objective: Objective,
    target: Target,
    optimizer: Optimizer,
    modifiers: Modifiers,
    dtype: str,
    swept: Collection[str] = (),
    zero: Collection[str] = (),
    fused: bool = False,
    of_arrays: Sequence[str] = (),
) -> Program:
    """``swept`` parameters may differ between the runs of a batch; ``zero`` ones are all 0.

    ``of_arrays`` are further parameters, such as ``lr_w``, that hold for one array.
    """
    optimizer = for_arrays(optimizer, objective.shapes or (("x", (objective.dim,)),), of_arrays)
    # Traced every time, so that the memo below never serves a rule that has since been edited.
    rule = trace_rule(optimizer, objective.dim, target.domain if modifiers.project else None)
    if rule.needs_minimum and target.minimum is None:
        raise InputError(
            f"{optimizer.name} needs the function's minimum, and none is known. Give the "
            "function's minimum=, or choose another optimizer."
        )
    target = spread(target, objective.dim)
    choices = (modifiers, dtype, tuple(swept), tuple(zero), fused)
    program = _program(objective.without_data, target, rule, *choices)
    return replace(program, data=objective.data) if objective.data else program


_update = functools.lru_cache(maxsize=256)(build_update)


@functools.lru_cache(maxsize=1024)
def _program(
    objective: Objective,
    target: Target,
    rule: Rule,
    modifiers: Modifiers,
    dtype: str,
    swept: tuple[str, ...],
    zero: tuple[str, ...],
    fused: bool,
) -> Program:
    dim, update = objective.dim, _update(rule, modifiers, swept, zero)
    own_rows = [(name, dtype, length) for name, length in update.rows.items()]
    own_rows += [(name, "float64", 1) for name in update.parameter_rows]
    layout = _watched_layout(objective, dtype).extended(own_rows).staggered()
    shared, line = scalar_layout(update.shared_rows), scalar_layout(update.line_rows)
    kind: Kind = "gradient" if "g" in rule.reads else "value"
    kernels, parts = [], list[Part]()
    seen, watched, minibatches, validation = objective, kind, None, None
    if isinstance(objective, Loss):
        minibatches, validation = _training_kernels(objective, target, dtype)
        if objective.minibatch:  # the rule sees this step's rows, so they are evaluated first
            seen, watched = objective.minibatch, "value"
            kernels.append(gather_source(objective.minibatch.rows, objective.width))
            if at_x := _MINIBATCH_KINDS.get(("g" in rule.reads, "value" in rule.reads)):
                kernels.append(evaluation_kernel(seen, at_x, dtype))
    observing, observe, tail, finish = _watching_kernels(objective, watched, target, dtype)
    for item in _sequence(update, kind, modifiers, target, dtype):
        if isinstance(item, Probe):
            kernel = evaluation_kernel(seen, item.kind, dtype)
            kernels.append(replace(kernel, offset=layout.offset(f"{item.prefix}x")))
            parts.append((seen.stages(item.kind), item.prefix))
        elif item:
            kernels.append(kernel_source(item, layout, line))
            parts.append((item, ""))
    minimum = {parameter_row("minimum"): target.minimum or 0.0} if rule.needs_minimum else {}
    return Program(
        dim,
        dtype,
        target.success,
        layout,
        shared,
        line,
        update.initial | minimum,
        rule.evaluations,
        kernel_source(update.line_stages, shared, line) if update.line_stages else None,
        (*kernels, observe),
        tail,
        finish,
        fused_source(parts, observing, layout, line) if fused else None,
        minibatches,
        validation,
    )


def _sequence(
    update: Update, at_x: Kind, modifiers: Modifiers, target: Target, dtype: str
) -> Iterator[Sequence[Stage] | Probe]:
    """A step up to where the new x is evaluated. Each item is a kernel."""
    dim = len(target.domain)
    yield modifiers.on_gradient("g", dim, dtype) if at_x == "gradient" else ()
    for phase, probe in zip(update.phases, update.probes, strict=False):
        yield phase
        yield modifiers.on_point(f"{probe.prefix}x", target.domain)
        yield probe
        if probe.kind == "gradient":
            yield modifiers.on_gradient(f"{probe.prefix}g", dim, dtype)
    yield update.phases[-1]
    yield modifiers.on_point("x", target.domain)
