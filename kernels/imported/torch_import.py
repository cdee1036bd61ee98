"""torch's optimizers, and functions that are written with its operations."""

import contextlib
import functools
import io
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ..definitions import State, Value
from ..trace.elements import Elements
from ..trace.symbols import from_elements, row, symbol
from .original import Arguments, Floats, Original, Shapes, Translation, ValueAndGradient
from .pytorch.joining import bound, loads
from .pytorch.machine import Machine, build_machine, state_row
from .pytorch.notes import Notes, noting
from .pytorch.snapshot import Leaf, holder
from .pytorch.standins import TorchShadow
from .pytorch.steps import SCHEDULED, Stepper, argument_row, joined, pieces, probe_rows, take_step
from .pytorch.tensor import Tensor


def original_type(code: Any) -> type[Original] | None:
    is_optimizer = isinstance(code, type) and issubclass(code, torch.optim.Optimizer)
    return TorchOriginal if is_optimizer else None


def on_symbols(formula: Callable[..., Any]) -> Callable[..., Value]:
    def traced(*args: Value, **constants: Value) -> Value:
        notes = Notes(differentiating=True)
        with noting(notes):
            result = TorchShadow()(formula)(*map(Tensor, args), **constants)
        if notes.refusal:
            raise notes.refusal
        return result.array if isinstance(result, Tensor) else result

    return traced


def on_numbers(formula: Callable[..., Any]) -> Callable[..., Value]:
    def computed(*args: Value, **constants: Value) -> Value:
        with _in_float64():
            result = formula(*(torch.tensor(np.asarray(arg, float)) for arg in args), **constants)
            return torch.as_tensor(result).detach().numpy()[()]

    return computed


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """What the code prints would come once for each path and each replayed step."""
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        yield


@contextlib.contextmanager
def _in_float64() -> Iterator[None]:
    """So that numbers which the code makes with no dtype do not round."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        with _quietly(), torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_default_dtype(before)


class TorchOriginal(Original):
    library = "torch"
    takes_parameters = True

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._counters: dict[Shapes, Mapping[Leaf, int]] = {}

    def construct(self, shapes: Shapes, arguments: Mapping[str, float]) -> Any:
        with _in_float64():
            return self._constructed(shapes, np.ones(sum(map(math.prod, shapes))), arguments)[1]

    def unnamed_step_size(self) -> float | None:
        def used(**given: float) -> float:
            return float(self.construct(((2, 2),), {**self.floats, **given}).param_groups[0]["lr"])

        with contextlib.suppress(Exception):  # what the constructor refuses is reported later
            usual = used()
            nudged = {used(**{key: 0.999 * value or 1e-3}) for key, value in self.floats.items()}
            if nudged <= {usual} and used(lr=usual / 2) == usual / 2:
                return usual
        return None

    def _constructed(self, shapes: Shapes, x: Floats, arguments: Mapping[str, float]) -> Any:
        params = [torch.nn.Parameter(torch.tensor(piece)) for piece in pieces(x, shapes)]
        plain = {name: float(value) for name, value in arguments.items()}
        return params, self.code(list(params), **self.keywords(plain))

    def translate(self, shapes: Shapes) -> Translation:
        notes = Notes()
        with noting(notes), _quietly():
            stepper = Stepper(self, shapes)
            machine = build_machine(stepper)
        self._counters[shapes] = machine.counters
        rule = _Rule(machine, len(shapes), stepper.lr_name)
        return Translation(rule.step, rule.state, notes.float32)

    def run(
        self,
        shapes: Shapes,
        start: Floats,
        arguments: Mapping[str, float],
        clock: Sequence[int],
        function: ValueAndGradient,
    ) -> Floats:
        def point() -> Floats:
            return np.concatenate([p.detach().numpy().ravel() for p in params])

        def closure(*_: Any, **__: Any) -> torch.Tensor:
            value, gradient = function(point())
            for p, piece in zip(params, pieces(np.asarray(gradient), shapes), strict=True):
                p.grad = torch.tensor(piece)
            return torch.tensor(float(value))

        points = [np.array(start, float)]
        with _in_float64():
            params, optimizer = self._constructed(shapes, points[0], arguments)
            for before, k in zip([0, *clock], clock, strict=False):
                if k != before + 1:
                    self._skip(shapes, (params, optimizer), before + 1, k)
                take_step(optimizer, closure)
                points.append(point())
        return np.array(points)

    def _skip(self, shapes: Shapes, root: Any, due: int, k: int) -> None:
        """Move the counters on, so that step k comes where step ``due`` would."""
        if shapes not in self._counters:
            self.translate(shapes)
        for leaf, offset in self._counters[shapes].items():
            with contextlib.suppress(LookupError, AttributeError):  # not in this form of the state
                container, key = holder(root, leaf.path, root[0])
                if container[key] == due + offset:
                    container[key] += k - due


class _Rule:
    """A machine with only the state that bears on x."""

    def __init__(self, machine: Machine, arrays: int, lr_name: str | None) -> None:
        self._outputs, self._lr_name = dict(machine.outputs), lr_name
        initial = dict(machine.initial)
        self._rows: dict[Any, str] = {k: state_row(k) for k in self._outputs if isinstance(k, Leaf)}
        if lr_name:  # a step gets lr under the schedule, so lr as it was given is kept as state
            self._rows["lr"] = argument_row(lr_name)
            self._outputs["lr"] = initial["lr"] = row(argument_row(lr_name)).elements
        self._moved = [("x", n) for n in range(arrays)]
        live = self._live()
        self._points = sorted(key for key in live if key[0] == "point")
        self._kept = [key for key in self._rows if key in live]
        self.state = [State(functools.partial(_initial, initial[key])) for key in self._kept]

    def _live(self) -> set[Any]:
        sources = {name: key for key, name in self._rows.items()}
        points = [key for key in self._outputs if key[0] == "point"]
        sources |= {name: key for key in points for name in probe_rows(key[1])}
        live, new = set[Any](), set[Any](self._moved)
        while new:
            live |= new
            read = loads(node for key in new for node in self._outputs[key].nodes)
            new = {sources[name] for name in read if name in sources} - live
        return live

    def step(
        self, x: Value, g: Value, k: Value, state: Sequence[Value], f: Value, arguments: Arguments
    ) -> Sequence[Value]:
        given = _inputs(x, g, arguments) | {"step": symbol(k).elements, "value": f.value.elements}
        if self._lr_name:
            given[SCHEDULED] = given[argument_row(self._lr_name)]
        given |= {self._rows[key]: s.elements for key, s in zip(self._kept, state, strict=True)}

        def output(key: Any) -> Value:
            return from_elements(bound(self._outputs[key], given))

        for key in self._points:
            point, (value, gradient) = output(key), probe_rows(key[1])
            given |= {value: f(point).elements, gradient: f.gradient(point).elements}
        return joined([output(key) for key in self._moved]), *map(output, self._kept)


def _inputs(x: Value, g: Value, arguments: Arguments) -> dict[str, Elements]:
    given = {"x": x, "g": g} | {argument_row(name): value for name, value in arguments.items()}
    return {name: symbol(value).elements for name, value in given.items()}


def _initial(value: Elements, x: Value, g: Value, arguments: Arguments) -> Value:
    return from_elements(bound(value, _inputs(x, g, arguments)))
