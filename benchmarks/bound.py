"""The limit: this core's vector rates, and each kernel's share of the bound that they set.

A step cannot be quicker than its busiest unit: the divider, the multipliers, or all arithmetic
together. Operations are counted in the generated source, without its rare branches.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from sweep.kernels import CLASSIC, DEFAULT_OPTIMIZERS, outcomes_of
from sweep.kernels.cpu.driver import Steps
from sweep.kernels.cpu.groups import Groups
from sweep.kernels.cpu.layout import common_layout
from sweep.kernels.cpu.source import kernel_source
from sweep.kernels.stages.stage import stage
from sweep.kernels.trace.symbols import row, rows
from sweep.options.parsing import read_options
from sweep.results.preparation import prepare

from .against import STABLE_LR
from .timing import heading, line, side_by_side

_CHAINS, _CHAIN_LENGTH, _LANES, _STEPS = 4, 12, 64, 20_000
_UNITS = ("divide", "sqrt", "multiply", "other")
_UNIT_OF = {unit: unit for unit in _UNITS} | {"fma": "multiply", "whole_power": "multiply"}
_FREE = ("load", "store", "logical_and", "logical_or", "logical_not")  # on other units


def _nanoseconds(operation: Callable[[Any], Any]) -> float:
    """For one lane, with enough independent work to keep the unit full."""
    value = rows("x", _CHAINS)
    for _ in range(_CHAIN_LENGTH):
        value = operation(value)
    layout = common_layout(_CHAINS, "float64")
    groups, kernel = Groups(layout, _LANES), kernel_source([stage("rate", {"x": value})], layout)
    groups["x"], groups["value"] = 1.2345, 1 + 2**-30
    (took,) = side_by_side(lambda: groups.perform(Steps([kernel], 1, _STEPS)), repeats=30)
    return took * 1e9 / (_CHAINS * _CHAIN_LENGTH * _LANES * _STEPS)


def _counts(program: Any) -> Counter[str]:
    """Operations on each unit, for one run's step."""
    counts: Counter[str] = Counter()
    for kernel in program.step:
        for operation, count in kernel.operations.items():
            if operation not in _FREE:
                counts[_UNIT_OF.get(operation, "other")] += count
    return counts


def bound() -> None:
    factor = row("value")
    rates = {
        "divide": _nanoseconds(lambda x: factor / x),
        "sqrt": _nanoseconds(lambda x: np.sqrt(x + factor)),
        "multiply": _nanoseconds(lambda x: x * factor),
    }
    heading("One core, float64", "Operation", "ns a lane")
    for name, rate in rates.items():
        line(name, rate)
    heading("Kernels", "Case", *_UNITS, "Bound (ns)", "Measured (ns)", "Share")
    for func, opt in itertools.product(CLASSIC, DEFAULT_OPTIMIZERS):
        lr = STABLE_LR.get(func) if opt in ("sgd", "sgdm") else None
        (job,) = prepare(read_options({"func": func, "opt": opt, "lr": lr, "random": 2**18})).jobs
        counts, inputs = _counts(job.program), job.inputs(range(1), range(4096))
        limit = max(
            counts["divide"] * rates["divide"] + counts["sqrt"] * rates["sqrt"],
            counts["multiply"] * rates["multiply"],
            # Adders stand beside the multipliers, as many again.
            (counts["multiply"] + counts["other"]) * rates["multiply"] / 2,
        )
        batch = functools.partial(outcomes_of, job.program, job.budget, *inputs)
        (took,) = side_by_side(batch, repeats=30)
        each = took * 1e9 / (4096 * job.budget.steps)
        line(
            f"{func} {opt}", *(counts[unit] for unit in _UNITS), limit, each, f"{limit / each:.0%}"
        )
