"""What watching a run means in training, where the parameters have no natural bounds."""

import math
from dataclasses import replace

import numpy as np

from ..definitions import Value
from ..stages.objective import Objective
from ..stages.stage import STEP, Stage, stage
from ..stages.statistics import BROKEN, Watcher, poisoned
from ..stages.target import Target
from ..trace.symbols import row, symbol

VALIDATION = "validation_loss"
FIRST_VALUE = "first_value"
_EXPLODED = 1e6  # times the first loss, or times 1 if that is more


class TrainingWatcher(Watcher):
    def _inside(self) -> Value:
        return symbol(True)

    def _escaped(self) -> Value:
        return row("value") > _EXPLODED * np.maximum(abs(row(FIRST_VALUE)), 1.0)

    def unmeasured_step(self) -> Stage:
        """Between measurements, all that can be seen is a run that stops being finite."""
        dies = ~BROKEN & ~(poisoned(row("poison"), self._x) == 0)
        frozen = {
            f"frozen_{name}": np.where(dies, math.inf if name == "value" else now, kept)
            for name, (now, kept) in self._freezable().items()
        }
        events = {
            "quiet_up_to": np.where(dies, math.nan, row("quiet_up_to")),
            "diverged_at": np.where(dies, STEP, row("diverged_at")),
        }
        return stage("a run diverged", events | frozen, when=dies)

    def unmeasured_tail_step(self) -> Stage:
        whole = self.tail_step()
        return replace(
            whole, stores=tuple(s for s in whole.stores if s.row in ("path", "previous"))
        )


def watcher_of(objective: Objective, target: Target, dtype: str) -> Watcher:
    kind = TrainingWatcher if objective.shapes else Watcher
    return kind(spread(target, objective.dim), dtype)


def spread(target: Target, dim: int) -> Target:
    """A target of thousands of parameters gives one range for them all."""
    return replace(target, domain=target.domain * (dim // len(target.domain)))


def value_into(name: str, objective: Objective) -> list[Stage]:
    """The stages that put the value in another row."""
    return [
        replace(item, stores=tuple(store._replace(row=name) for store in item.stores))
        for item in objective.stages("value")
    ]


def validating(held_out: Objective) -> list[Stage]:
    """After a run's last step. Like its gaps, a diverged run's loss is infinite."""
    lost = (row("diverged_at") >= 0) | (row(VALIDATION) != row(VALIDATION))
    worst = stage("diverged runs", {VALIDATION: np.where(lost, math.inf, row(VALIDATION))})
    return [*value_into(VALIDATION, held_out), worst]
