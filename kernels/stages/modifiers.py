"""What a study can switch on for any optimizer: schedules, noise, clipping and projection."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..definitions import Value
from ..trace import graph
from ..trace.elements import Elements
from ..trace.symbols import from_elements, operation, row, rows
from .stage import STEP, Stage, stage
from .target import Box

# The factor on the step size after k steps. As text, since `tune` also exports it to PyTorch.
SCHEDULES = {
    "constant": "1.0",
    "inv-sqrt": "1 / math.sqrt(k + 1)",
    "cosine": "0.5 * (1 + math.cos(math.pi * k / {steps}))",
    "exp": "({decay} ** (1 / {steps})) ** k",
}
_WARMUP = "min((k + 1) / {warmup}, 1)"


@dataclass(frozen=True)
class Modifiers:
    schedule: str = "constant"
    warmup: bool = False
    noise: bool = False
    clip: bool = False
    project: bool = False

    @property
    def factor_text(self) -> str:
        """Empty if the step size is constant."""
        scheduled = [SCHEDULES[self.schedule]] * (self.schedule != "constant")
        return " * ".join([*scheduled, *[_WARMUP] * self.warmup])

    def step_factor(self, given: Callable[[str], Value]) -> Value | None:
        if not self.factor_text:
            return None
        text = re.sub(r"{(\w+)}", r"given('\1')", self.factor_text)
        names = {"math": np, "min": np.minimum, "given": given, "k": STEP - 1}
        return eval(text, names)

    def on_gradient(self, name: str, dim: int, dtype: str) -> list[Stage]:
        """Every gradient of one step gets the same noise, as it would get the same minibatch."""
        stages = []
        if self.noise:
            places = Elements.by_place((dim,), lambda place: graph.node("number", [place]))
            noise = row("noise") * operation("normal", row("key"), STEP, from_elements(places))
            stages.append(stage("gradient noise", {name: rows(name, dim) + noise}))
        if self.clip:
            stages += _clipping(name, rows(name, dim), dtype)
        return stages

    def on_point(self, name: str, domain: Box) -> list[Stage]:
        if not self.project:
            return []
        x = rows(name, len(domain))
        projected = np.clip(x, *np.array(domain).T)
        return [stage("projection", {name: np.where(abs(x) < math.inf, projected, x)})]


def _clipping(name: str, g: Value, dtype: str) -> list[Stage]:
    """g min(1, limit / |g|). Groups that are well under the limit skip the root and division."""
    limit, squares = row("clip"), np.sum(g**2)

    def shrunk(chosen: Value, unit: float) -> Value:
        norm = np.sqrt(np.sum((g * unit) ** 2))
        return g * np.where(chosen & (norm > limit * unit), limit * unit / norm, 1.0)

    overflows, tiny = squares == math.inf, 2.0 ** -(np.finfo(dtype).maxexp * 5 // 8)
    return [
        stage("norm clipping", {name: shrunk(~overflows, 1.0)}, squares >= 0.99 * limit * limit),
        stage("the same, where the squares overflow", {name: shrunk(overflows, tiny)}, overflows),
    ]
