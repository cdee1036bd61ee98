"""Replay an import against its original, at early steps and at late ones."""

import dataclasses
import functools
from collections.abc import Sequence

from ..cpu.program import build_program
from ..definitions import Optimizer
from ..imported.definition import ImportedOptimizer, shapes_of
from ..imported.skipping import BEFORE_THE_SKIP, SKIPPED
from ..stages.modifiers import Modifiers
from ..stages.rule import trace_rule
from ..stages.target import Target
from ..trace import graph
from .compare import Replay, Setting

_LONGEST_RUN = 2000  # later steps are reached by skipping
_SLOW_STEP_SIZE = 1e-4  # so that a long run neither settles nor turns chaotic
_AROUND = 2  # steps that are taken on each side of a late one
_FIRST_LATE_STEP, _MOST_LATE_STEPS = 12, 8
_ADVICE = "The translation is not faithful, so write this optimizer as a rule."


def verify_import(
    optimizer: ImportedOptimizer,
    replay: Replay,
    target: Target,
    settings: Sequence[Setting],
    steps: int,
) -> None:
    """``replay`` gets the original as its reference. Late steps are checked up to ``steps``."""
    imported, objective = optimizer.imported, replay.objective
    shapes = shapes_of(objective)
    replay = dataclasses.replace(
        replay,
        reference=functools.partial(imported.run, shapes),
        reference_dtype="float32" if imported.translation(shapes).float32 else "float64",
        advice=_ADVICE,
        runs_on=f"its own, in {imported.original.library} with float64 arrays",
    )
    replay.verify(settings)
    if not steps:
        return
    slow = {**settings[-1], "lr": min(settings[0].get("lr", 1.0) or 1.0, _SLOW_STEP_SIZE)}
    allowed = "lr" in settings[0] and not imported.objection(slow)
    if replay.verify_at_length(slow if allowed else settings[0], min(steps, _LONGEST_RUN)) == steps:
        return
    skipping = imported.as_rule(shapes, skips=True)
    program_in = functools.partial(build_program, objective, target, skipping, Modifiers())
    late = [
        {**setting, SKIPPED: step - _AROUND - BEFORE_THE_SKIP - 1}
        for setting in settings[: 1 + (settings[0] != settings[1])]
        for step in _late_steps(skipping, objective.dim, setting, steps)
    ]
    replay = dataclasses.replace(replay, program_in=functools.cache(program_in), dtype="float64")
    replay.verify(late, [BEFORE_THE_SKIP + 2 * _AROUND + 1])


def _late_steps(optimizer: Optimizer, dim: int, setting: Setting, steps: int) -> list[int]:
    """The last step, and any that the rule or the setting might name."""
    rule = trace_rule(optimizer, dim)
    nodes = graph.ordered(node for each in (rule.moved, *rule.state) for node in each.nodes)
    numbers = [*setting.values(), *(node.detail for node in nodes if node.op == "constant")]
    numbers = [steps - _AROUND, *numbers, *(10**power for power in range(3, 10))]
    late = (int(number) for number in numbers if _FIRST_LATE_STEP <= number <= steps)
    return [*dict.fromkeys(late)][:_MOST_LATE_STEPS]
