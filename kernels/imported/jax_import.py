"""Translate optax transformations, and functions that are written with ``jax.numpy``."""

import contextlib
import functools
import inspect
import math
import operator
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..definitions import State, Value
from ..errors import InputError
from ..trace.branches import every_path
from ..trace.symbols import Symbol, row, rows
from .jax_arguments import Argument, Decisions, Formula, taken
from .jax_interpreter import Interpreter, refusing, rounds_through_float32, shifted
from .jax_training import evaluation_point, split, stepped
from .libraries import is_transformation
from .original import Arguments, Floats, Original, Shapes, Translation, ValueAndGradient

_MOST_PATHS = 32
# A leaf of the state: its path in the tree, and its shape.
_Slot = tuple[str, tuple[int, ...]]


@contextlib.contextmanager
def _in_float64() -> Iterator[None]:
    """For this thread alone."""
    with jax.enable_x64(True), jax.default_device("cpu"), jax.debug_nans(False):
        yield


@dataclass(frozen=True)
class _Record:
    """A transformation's jaxprs, on one path through the branches on its arguments."""

    start: Any  # (arguments, x) -> the state's leaves
    step: Any  # (arguments, leaves, x, value, g) -> (leaves, x, the judged point)
    slots: list[_Slot]
    counters: dict[int, float]  # the leaves that count steps, and where they start
    judges_elsewhere: bool


class Optax(Original):
    library = "optax"

    def __init__(self, code: Any, fixed: Mapping[str, Any], floats: Mapping[str, float]) -> None:
        super().__init__(code, fixed, floats)
        self._paths = functools.cache(self._every_path)
        self._compiled = functools.lru_cache(maxsize=64)(self._compile)
        self._function: ValueAndGradient

    @staticmethod
    def defaults(code: Any) -> dict[str, Any]:
        """In optax, no learning rate means an unscaled update."""
        rate = inspect.signature(code).parameters.get("learning_rate") if callable(code) else None
        return {"learning_rate": 1.0} if rate and rate.default is None else {}

    def _built(self, arguments: Arguments) -> Any:
        return self.code if is_transformation(self.code) else self.code(**self.keywords(arguments))

    def construct(self, shapes: Shapes, arguments: Mapping[str, float]) -> Any:
        with _in_float64():
            return self._built(arguments)

    def _every_path(self, shapes: Shapes) -> list[tuple[Decisions, _Record]]:
        with refusing(), contextlib.suppress(jax.errors.TracerBoolConversionError):
            return [([], self._record(shapes, None))]
        paths, failures = list[tuple[Decisions, _Record]](), list[InputError]()
        symbols = {name: row(name) for name in self.floats}

        def follow() -> None:
            decisions: Decisions = []

            def decide(formula: Formula) -> bool:
                decisions.append((formula, bool(formula(symbols))))
                return decisions[-1][1]

            if len(paths) > _MOST_PATHS:
                raise InputError(f"its branches on arguments make over {_MOST_PATHS} paths.")
            try:
                with refusing():
                    paths.append((decisions, self._record(shapes, decide)))
            except InputError as error:
                if not isinstance(error.__cause__, ValueError | AssertionError):
                    raise
                failures.append(error)

        every_path(follow)
        if not paths:
            raise failures[0]
        return paths

    def _record(self, shapes: Shapes, decide: Callable[[Formula], bool] | None) -> _Record:
        def built(tracers: Sequence[Any]) -> Any:
            given = dict(zip(self.floats, tracers, strict=True))
            if decide:
                given = {k: Argument(v, operator.itemgetter(k), decide) for k, v in given.items()}
            return self._built(given)

        def start(tracers: Sequence[Any], x: Any) -> Any:
            return built(tracers).init(split(x, shapes))

        def step(tracers: Sequence[Any], *inputs: Any) -> Any:
            return stepped(built(tracers), shapes, self._evaluate, *inputs)

        floats, x = list(self.floats.values()), np.zeros(sum(map(math.prod, shapes)))
        with _in_float64():
            first, state = jax.make_jaxpr(start, return_shape=True)(floats, x)
            # State that starts in float32 or as a whole number may widen at the first steps.
            for _ in range(3):
                record = jax.make_jaxpr(step, return_shape=True)
                jaxpr, (following, *_) = record(floats, state, x, np.float64(0), x)
                if _slots(following) != _slots(state):
                    raise InputError("its state changes shape from one step to the next.")
                if _types(following) == _types(state):
                    break
                state = following
            elsewhere = jax.eval_shape(evaluation_point, state, jax.eval_shape(_split(shapes), x))
            counters = _counters(first, jaxpr, len(floats))
        return _Record(first, jaxpr, _slots(state), counters, elsewhere is not None)

    def translate(self, shapes: Shapes) -> Translation:
        paths = self._paths(shapes)
        records = [record for _, record in paths]
        kept = (s for r in records for n, s in enumerate(r.slots) if n not in r.counters)
        slots = list(dict.fromkeys(kept))
        # Then x is the judged point, and the parameters are the last of the state.
        elsewhere = any(record.judges_elsewhere for record in records)

        def initial(slot: _Slot, x: Value, g: Value, arguments: Arguments) -> Value:
            record = taken(paths, arguments)
            with _in_float64():
                leaves = Interpreter()(record.start, *map(arguments.get, self.floats), x)
            return dict(zip(record.slots, leaves, strict=True)).get(slot, np.zeros(slot[1]))

        def step(
            x: Value, g: Value, k: Value, state: Sequence[Value], f: Value, arguments: Arguments
        ) -> list[Value]:
            record, now = taken(paths, arguments), dict(zip(slots, state, strict=False))
            leaves = [
                shifted(k, record.counters[n] - 1) if n in record.counters else now[slot]
                for n, slot in enumerate(record.slots)
            ]
            at = state[-1] if elsewhere else x
            inputs = (*map(arguments.get, self.floats), *leaves, at, f(at), f.gradient(at))
            with _in_float64():
                *leaves, at, x = Interpreter(lambda p: (f(p), f.gradient(p)))(record.step, *inputs)
            now |= zip(record.slots, leaves, strict=True)
            return [x, *map(now.get, slots), *[at] * elsewhere]

        state = [State(functools.partial(initial, slot)) for slot in slots]
        state += [State(lambda x, g, arguments: x)] * elsewhere
        float32 = any(rounds_through_float32(j.jaxpr) for r in records for j in (r.start, r.step))
        return Translation(step, state, float32)

    def _evaluate(self, x: Floats) -> tuple[float, Floats]:
        return self._function(x)

    def _compile(self, shapes: Shapes, *values: float) -> tuple[Any, Any]:
        built = self._built(dict(zip(self.floats, values, strict=True)))
        step = functools.partial(stepped, built, shapes, self._evaluate)
        quickly: Any = {"compiler_options": {"xla_backend_optimization_level": 0}}
        return jax.jit(lambda x: built.init(split(x, shapes)), **quickly), jax.jit(step, **quickly)

    def run(
        self,
        shapes: Shapes,
        start: Floats,
        arguments: Mapping[str, float],
        clock: Sequence[int],
        function: ValueAndGradient,
    ) -> Floats:
        counters, self._function = taken(self._paths(shapes), arguments).counters, function
        with _in_float64():
            init, step = self._compiled(shapes, *map(arguments.get, self.floats))
            state, x, points = init(start), start, [start]
            for before, k in zip((0, *clock), clock, strict=False):
                if skipped := k - before - 1:
                    leaves, tree = jax.tree.flatten(state)
                    for n in counters:
                        leaves[n] = leaves[n] + skipped
                    state = tree.unflatten(leaves)
                value, g = function(x)
                state, x, judged = step(state, x, np.float64(value), g)
                x = np.asarray(x)
                points.append(np.asarray(judged))
        return np.array(points)


def _split(shapes: Shapes) -> Callable[[Any], Any]:
    return functools.partial(split, shapes=shapes)


def _slots(state: Any) -> list[_Slot]:
    leaves = jax.tree_util.tree_leaves_with_path(state)
    return [(jax.tree_util.keystr(path), leaf.shape) for path, leaf in leaves]


def _types(state: Any) -> list[Any]:
    return [leaf.dtype for leaf in jax.tree.leaves(state)]


def _counters(start: Any, step: Any, arguments: int) -> dict[int, float]:
    """The leaves of the state that are whole numbers, and go up by one at every step."""

    def symbols(jaxpr: Any) -> list[Value]:
        return [rows(f"input{n}", aval.shape) for n, aval in enumerate(jaxpr.in_avals)]

    firsts, olds = Interpreter()(start, *symbols(start)), symbols(step)
    news = Interpreter(lambda point: (np.sum(point), point))(step, *olds)
    return {
        n: float(first)
        for n, (first, old, new) in enumerate(zip(firsts, olds[arguments:], news, strict=False))
        if not isinstance(first, Symbol) and first.shape == () and first.dtype.kind in "iu"
        if isinstance(new, Symbol) and new.elements == (old + 1).elements
    }


def original_type(code: Any) -> type[Original] | None:
    if is_transformation(code):
        return Optax
    if "optax" not in sys.modules or not inspect.isfunction(code):
        return None
    signature = inspect.signature(code)
    if "Transformation" in str(signature.return_annotation):
        return Optax
    needed = [name for name, each in signature.parameters.items() if each.default is each.empty]
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        return Optax if is_transformation(code(**dict.fromkeys(needed, 0.5))) else None
    return Optax if "optax" in code.__code__.co_names else None


def on_symbols(formula: Callable[..., Any]) -> Callable[..., Value]:
    def translated(*inputs: Value, **constants: float) -> Value:
        with _in_float64(), refusing():
            record = jax.make_jaxpr(lambda *args: jnp.asarray(formula(*args, **constants)))
            jaxpr = record(*(np.zeros(np.shape(x)) for x in inputs))
            return Interpreter(differentiated=True)(jaxpr, *inputs)[0]

    return translated


def on_numbers(formula: Callable[..., Any]) -> Callable[..., Value]:
    def called(*inputs: Value, **constants: float) -> Value:
        with _in_float64():
            return np.asarray(formula(*map(jnp.asarray, inputs), **constants))

    return called
