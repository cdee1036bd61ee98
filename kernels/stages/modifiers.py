"""What a study can switch on for any optimizer: schedules, noise, clipping and projection."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..definitions import Value
from ..trace import graph
from ..trace.elements import Elements
from ..trace.symbols import from_elements, operation, row, rows
from .stage import STEP, Stage, stage
from .target import Box

# Each gives the factor on the step size at step k; `given` reads steps and decay.
SCHEDULES: dict[str, Callable[[Value, Callable[[str], Value]], Value]] = {
    "constant": lambda k, given: 1.0,
    "inv-sqrt": lambda k, given: 1 / np.sqrt(k),
    "cosine": lambda k, given: 0.5 * (1 + np.cos(math.pi * (k - 1) / given("steps"))),
    "exp": lambda k, given: (given("decay") ** (1 / given("steps"))) ** (k - 1),
}


@dataclass(frozen=True)
class Modifiers:
    schedule: str = "constant"
    warmup: bool = False
    noise: bool = False
    clip: bool = False
    project: bool = False

    def step_factor(self, given: Callable[[str], Value]) -> Value | None:
        if self.schedule == "constant" and not self.warmup:
            return None
        factor = SCHEDULES[self.schedule](STEP, given)
        return factor * np.minimum(STEP / given("warmup"), 1.0) if self.warmup else factor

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
