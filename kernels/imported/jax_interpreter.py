"""Run a jaxpr, JAX's record of a computation, on our symbols."""

import contextlib
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend import core

from ..definitions import Value
from ..errors import InputError
from ..trace.symbols import Scalar, Symbol, symbol
from .jax_primitives import PRIMITIVES, select

EVALUATION = "basinsweep_evaluation"  # the name of the call that stands for the study's function
_MOST_TURNS = 1000  # of a loop, each of which is written out
_NOT_THE_AUTHORS = (str(Path(jax.__file__).parent / "_"), str(Path(__file__).parents[1]))
_LIBRARIES = {Path(jax.__file__).parents[1] / name for name in ("jax", "optax")}
_CALLS = (
    "jit",
    "pjit",
    "closed_call",
    "core_call",
    "remat2",
    "checkpoint",
    "custom_jvp_call",
    "custom_vjp_call",
)
# JAX gives these derivatives of their own, which their formulas do not have at 0.
_WITH_OWN_DERIVATIVES: dict[str, Callable[..., Value]] = {
    "logaddexp": np.logaddexp,
    "relu": lambda a: np.where(a <= 0, 0.0, a),
}


def place(frames: Iterable[tuple[str, int | None]]) -> str:
    """The first of these files and lines that is neither JAX's, Python's nor ours."""
    python = sysconfig.get_path("stdlib")
    for file, line in frames:
        in_python = file.startswith(python) and "-packages" not in file
        if not (in_python or file.startswith((*_NOT_THE_AUTHORS, "<frozen"))):
            return f"{Path(file).name}, line {line}: "
    return ""


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    """Turn a failure under JAX into one line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[::-1]
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0].rstrip('.')}."
        raise InputError(place((each.filename, each.lineno) for each in frames) + cause) from error


class _Refusal(InputError):
    """It has its line already."""


class Interpreter:
    """``evaluate`` gives the value and the gradient of the study's function at a point.

    ``differentiated`` says that a gradient will be taken of the results.
    """

    def __init__(
        self,
        evaluate: Callable[[Value], Sequence[Value]] | None = None,
        differentiated: bool = False,
    ) -> None:
        self._evaluate, self._differentiated = evaluate, differentiated

    def __call__(self, closed: Any, *inputs: Value) -> list[Value]:
        jaxpr, constants = getattr(closed, "jaxpr", closed), getattr(closed, "consts", ())
        variables = (*jaxpr.constvars, *jaxpr.invars)
        pairs = zip(variables, (*constants, *inputs), strict=True)
        values = {variable: _typed(value, variable.aval) for variable, value in pairs}

        def read(atom: Any) -> Value:
            return _typed(atom.val, atom.aval) if isinstance(atom, core.Literal) else values[atom]

        for equation in _needed(jaxpr):
            try:
                with np.errstate(all="ignore"):
                    results = self._apply(equation, [*map(read, equation.invars)])
            except _Refusal:
                raise
            except InputError as error:
                frames = getattr(equation.source_info.traceback, "frames", ())
                where = place((frame.file_name, frame.line_num) for frame in frames)
                raise _Refusal(f"{where}{error}") from None
            for variable, result in zip(equation.outvars, results, strict=True):
                values[variable] = _typed(result, variable.aval)
        return [*map(read, jaxpr.outvars)]

    def _apply(self, equation: Any, inputs: list[Value]) -> Sequence[Value]:
        name, given = equation.primitive.name, equation.params
        kinds = [atom.aval.dtype for atom in (*equation.invars, *equation.outvars)]
        varies = any(isinstance(value, Symbol) for value in inputs)
        if given.get("name") == EVALUATION and self._evaluate:
            return self._evaluate(*inputs)
        if name in ("custom_jvp_call", "custom_vjp_call") and varies and self._differentiated:
            source = given["call_jaxpr"].jaxpr.debug_info
            if _LIBRARIES.isdisjoint(Path(source.func_filename or "").parents):
                raise InputError(
                    f"`{source.func_name}` has a custom derivative, which cannot be compiled."
                )
            if source.func_name in _WITH_OWN_DERIVATIVES:
                return [_WITH_OWN_DERIVATIVES[source.func_name](*inputs)]
        if name in _CALLS:
            return self(given.get("jaxpr") or given["call_jaxpr"], *inputs)
        if name in ("cond", "scan", "while"):
            return getattr(self, f"_{name}")(*inputs, **given)
        if name.startswith(("random_", "threefry")) and varies:
            raise InputError(f"`{name}` draws random numbers. For gradient noise, use --noise.")
        if name not in PRIMITIVES or not all(map(_is_held, kinds)):
            if not varies:
                results = equation.primitive.bind(*inputs, **given)
                return results if equation.primitive.multiple_results else [results]
            odd = "".join({f" in {kind}" for kind in kinds if not _is_held(kind)})
            raise InputError(f"`{name}`{odd} cannot be compiled.")
        whole = all(kind.kind in "iu" for kind in kinds[: len(inputs)])
        result = _on_whole_numbers(name, inputs, kinds) if whole and inputs else None
        result = PRIMITIVES[name](*inputs, **given) if result is None else result
        return result if isinstance(result, list) else [result]

    def _cond(self, which: Value, *inputs: Value, branches: Any, **_: Any) -> list[Value]:
        if not isinstance(which, Symbol):
            return self(branches[int(which)], *inputs)
        sides = [self(branch, *inputs) for branch in branches]
        return [select(which, *cases) for cases in zip(*sides, strict=True)]

    def _scan(self, *inputs: Value, jaxpr: Any, length: int, **given: Any) -> list[Value]:
        if length > _MOST_TURNS:
            raise InputError(f"`scan` takes {length:,} turns; the limit is {_MOST_TURNS:,}.")
        first, count = given["num_consts"], given["num_carry"]
        carry, rows = inputs[first : first + count], {}
        for turn in range(length)[:: -1 if given["reverse"] else 1]:
            now = (array[turn] for array in inputs[first + count :])
            results = self(jaxpr, *inputs[:first], *carry, *now)
            carry, rows[turn] = tuple(results[:count]), results[count:]
        return [*carry, *map(np.stack, zip(*map(rows.__getitem__, range(length)), strict=True))]

    def _while(self, *inputs: Value, cond_jaxpr: Any, body_jaxpr: Any, **given: Any) -> Any:
        middle, last = given["cond_nconsts"], given["cond_nconsts"] + given["body_nconsts"]
        carry: Sequence[Value] = inputs[last:]
        for _ in range(_MOST_TURNS):
            (more,) = self(cond_jaxpr, *inputs[:middle], *carry)
            if isinstance(more, Symbol):
                break
            if not more:
                return carry
            carry = self(body_jaxpr, *inputs[middle:last], *carry)
        raise InputError(
            "`while_loop` cannot be compiled unless its turns are the same in every run, and "
            f"under {_MOST_TURNS:,}."
        )


def rounds_through_float32(jaxpr: Any) -> bool:
    made = (variable.aval for equation in _needed(jaxpr) for variable in equation.outvars)
    rounds = any(getattr(each, "dtype", None) == np.float32 for each in made)
    return rounds or any(map(rounds_through_float32, core.subjaxprs(jaxpr)))


def _needed(jaxpr: Any) -> list[Any]:
    """What the results do not depend on, such as printing, need not be understood."""
    wanted, needed = set(map(id, jaxpr.outvars)), []
    for equation in reversed(jaxpr.eqns):
        if not wanted.isdisjoint(map(id, equation.outvars)):
            wanted.update(map(id, equation.invars))
            needed.append(equation)
    return needed[::-1]


def _is_held(kind: Any) -> bool:
    """Whether float64 can stand for that type."""
    plain = isinstance(kind, np.dtype) and kind.kind in "biuf"
    return plain and (kind.kind != "f" or kind.itemsize >= 4)


def _typed(value: Value, aval: Any) -> Value:
    """A symbol if it depends on the run, and otherwise an array of the type that JAX gives it."""
    if isinstance(value, Symbol):
        if (known := value.known) is None:
            value = value if value.shape else value.item()
            return value != 0 if aval.dtype == bool and not value.boolean else value
        value = known
    return np.asarray(value).astype(aval.dtype) if isinstance(aval.dtype, np.dtype) else value


def _on_whole_numbers(name: str, inputs: Sequence[Value], kinds: Sequence[Any]) -> Value | None:
    """These keep a step count as ``k`` plus a constant, so that its powers are cheap."""
    first, last = inputs[0], inputs[-1]
    if name == "div":
        return np.trunc(first / last)
    if name == "convert_element_type" and kinds[-1].kind != "b":
        return first
    if not isinstance(first, Scalar) or isinstance(last, Symbol) or last.shape:
        return None
    if name == "lt" and last == np.iinfo(kinds[0]).max >= 2**31 - 1:
        return np.True_  # a guard against overflow, which no run is long enough to meet
    return (
        shifted(first, int(last) * (1 if name == "add" else -1)) if name in ("add", "sub") else None
    )


def shifted(count: Value, by: float) -> Value:
    node = symbol(count).node
    if node.op == "add" and node.args[1].op == "constant":
        count, by = Scalar(node.args[0]), by + node.args[1].detail
    return count + by if by else count
