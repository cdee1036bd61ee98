"""One call of an optimizer's ``step`` on stand-ins, along one path through its branches."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...definitions import Value
from ...trace.elements import Elements
from ...trace.symbols import Scalar, row, rows, symbol
from ..original import Original, Shapes
from .notes import refuse
from .snapshot import Leaves, Snapshot
from .standins import TorchShadow
from .tensor import Tensor

MAX_CLOSURE_CALLS = 8
# The names of the rows that stand for a step's inputs, besides x, g and value.
SCHEDULED = "scheduled lr"


def argument_row(name: str) -> str:
    return f"argument {name}"


def probe_rows(number: int) -> tuple[str, str]:
    """For the value and the gradient at one of the points that a step asks about."""
    return f"value {number}", f"gradient {number}"


def pieces(vector: Any, shapes: Shapes) -> Iterator[Any]:
    """The arrays that were flattened and joined to make the vector."""
    ends = np.cumsum([math.prod(shape) for shape in shapes]).tolist()
    for shape, start, end in zip(shapes, [0, *ends], ends, strict=False):
        yield vector[start:end].reshape(shape)


def switches(optimizer: Any) -> bool:
    """Whether it trains at one point and is judged at another."""
    return all(callable(getattr(optimizer, name, None)) for name in ("train", "eval"))


def take_step(optimizer: Any, closure: Callable[..., Any]) -> None:
    """What a training loop does, for stand-ins and for the original alike."""
    if switches(optimizer):
        optimizer.train()
    loss, takes = closure(), inspect.signature(optimizer.step).parameters
    if "loss" in takes:
        optimizer.step(loss=loss)
    elif "closure" in takes:
        optimizer.step(closure=closure)
    else:
        optimizer.step(*[closure][: len(takes)])
    if switches(optimizer):
        optimizer.eval()


@dataclass(frozen=True)
class Outcome:
    after: Snapshot
    moved: Sequence[Elements]  # each parameter array
    points: Sequence[Elements]  # where it called the closure, other than at x
    constructed: Leaves = field(default_factory=dict)


class Stepper:
    """Raises what the optimizer's code raises. ``constructing`` then tells where it was."""

    def __init__(self, original: Original, shapes: Shapes) -> None:
        self.original, self.shadow, self.constructing = original, TorchShadow(), False
        self.shapes, self._dim = shapes, sum(map(math.prod, shapes))
        self._code = self.shadow(original.code)
        self._params = [Tensor(piece) for piece in pieces(rows("x", self._dim), shapes)]
        for p in self._params:
            p.requires_grad = True
        arguments = {name: row(argument_row(name)) for name in original.floats}
        self.lr_name = next((n for n in ("lr", "learning_rate") if n in arguments), None)
        fixed = self.shadow(dict(original.fixed))
        self._given = Snapshot((self._params, original.keywords(arguments) | fixed), self._params)

    def first(self) -> Outcome:
        self.constructing = True
        params, keywords = self._given.restore({})
        optimizer = self._code(list(params), **keywords)
        self.constructing = False
        return self._stepped(optimizer, self.snapshot(optimizer).leaves)

    def later(self, before: Snapshot, leaves: Mapping[Any, Elements]) -> Outcome:
        params, optimizer = before.restore(leaves)
        for p, piece in zip(params, pieces(rows("x", self._dim), self.shapes), strict=True):
            p.write(piece)
        return self._stepped(optimizer, {})

    def snapshot(self, optimizer: Any) -> Snapshot:
        return Snapshot((self._params, optimizer), self._params)

    def _stepped(self, optimizer: Any, constructed: Leaves) -> Outcome:
        points: list[Elements] = []

        def closure(*_: Any, **__: Any) -> Tensor:
            value, gradient = self._evaluated(points, switches(optimizer))
            for p, piece in zip(self._params, pieces(gradient, self.shapes), strict=True):
                p.grad = Tensor(piece)
            return Tensor(value)

        unscheduled = [self._schedule(group) for group in optimizer.param_groups]
        take_step(optimizer, closure)
        for undo in unscheduled:
            undo()
        for p in self._params:
            p.grad = None
        moved = [p.array.elements for p in self._params]
        return Outcome(self.snapshot(optimizer), moved, points, constructed)

    def _evaluated(self, points: list[Elements], away: bool) -> tuple[Value, Value]:
        """``away`` is for those that are at x on their first step only: one evaluation serves."""
        point = joined([p.array for p in self._params]).elements
        if point == rows("x", self._dim).elements and not away:
            return row("value"), rows("g", self._dim)
        if point not in points:
            points.append(point)
        if len(points) > MAX_CLOSURE_CALLS:
            refuse(
                f"it calls the closure at more than {MAX_CLOSURE_CALLS} points in a step, as a "
                "line search or an inner loop does."
            )
        value, gradient = probe_rows(points.index(point))
        return row(value), rows(gradient, self._dim)

    def _schedule(self, group: dict[str, Any]) -> Callable[[], None]:
        """Scale a group's lr for this step, as torch's schedulers do. Returns the way back."""
        if self.lr_name is None or not isinstance(group.get("lr"), Scalar):
            return lambda: None
        own, given, scheduled = group["lr"], row(argument_row(self.lr_name)), row(SCHEDULED)
        factor = np.where(scheduled == given, 1.0, scheduled / given)
        group["lr"] = during = scheduled if own.node is given.node else own * factor

        def undo() -> None:
            group["lr"] = own if group["lr"] is during else group["lr"] / factor

        return undo


def joined(arrays: Sequence[Value]) -> Value:
    flat = [np.ravel(symbol(each)) for each in arrays]
    return np.concatenate(flat) if len(flat) > 1 else flat[0]
