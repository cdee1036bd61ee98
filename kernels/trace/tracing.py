"""Run a user's code on symbols, and turn whatever goes wrong into one message."""

import dis
import functools
import linecache
import traceback
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

from ..definitions import Value
from ..errors import InputError
from . import graph
from .branches import Outputs, TooManyPaths, every_path
from .elements import Elements
from .graph import Node
from .shadow import Shadow, is_library
from .symbols import symbol

# Up to 15 s of compiling. Those that expand to long SIMD code count as several.
MAX_OPERATIONS = 5000
MAX_KEPT = 2**21  # numbers in a run's intermediate arrays
_ELEMENTARY = "sin cos tan arcsin arccos arctan arctan2 exp expm1 log log1p sinh cosh tanh"
_COUNTS_AS = dict.fromkeys(_ELEMENTARY.split(), 20) | {"power": 60}
_COUNTS_AS |= {"index": 0, "array": 10, "reduce": 5}
_PACKAGE = __package__.rpartition(".")[0]
# Code that cannot be edited between two tracings. An import is defined anew for each study.
_UNCHANGING = tuple(f"{_PACKAGE}.{name}." for name in ("functions", "optimizers", "imported"))

# Calls the code with fresh symbols, since the code may write to them.
Call = Callable[[Callable[..., Value]], Value]


def traced(name: str, code: Callable[..., Value], inputs: Hashable, call: Call) -> list[Elements]:
    """The value, or each of the tuple of values, that ``call`` gets from ``code``.

    A user's code is traced every time, since it or anything that it reads may have been edited.
    """
    if not getattr(code, "__globals__", {}).get("__name__", "").startswith(_UNCHANGING):
        return _trace(name, lambda: call(Shadow()(code)), twice=True)
    remembered = _memory(code, inputs)
    remembered[:] = remembered or _trace(name, lambda: call(code), twice=False)
    return remembered


@functools.lru_cache(maxsize=256)
def _memory(code: Callable[..., Value], inputs: Hashable) -> list[Elements]:
    return []


def _trace(name: str, run: Callable[[], Value], twice: bool) -> list[Elements]:
    undefined: list[Exception] = []

    def path() -> Outputs:
        try:
            return _outputs(run())
        except Exception as error:
            if not _is_meant(error):
                raise
            undefined.append(error)
            return None

    try:
        outputs = every_path(path)
        if outputs is None:
            raise undefined[0]
        again = every_path(path) if twice else outputs
    except Exception as error:
        raise InputError(f"{name}{_place(error)}: {_cause(error)}") from error
    if outputs != again:
        raise InputError(
            f"{name} gives another result each time it is called. Draw random numbers outside "
            "it; for gradient noise use --noise."
        )
    check_size(name, [node for output in outputs for node in output.nodes])
    return list(outputs)


class _NothingReturned(InputError):
    pass


def _outputs(returned: Value) -> list[Elements]:
    if returned is None:
        raise _NothingReturned("it returns None, where a real number is needed. Add a return.")
    values = returned if isinstance(returned, tuple) else (returned,)
    found = (symbol(value).elements for value in values)
    return [Elements(each.shape, tuple(map(graph.as_number, each.nodes))) for each in found]


def _is_meant(error: Exception) -> bool:
    """Whether Python would fail there too, so that the code is not defined on this path."""
    if isinstance(error, _NothingReturned | UnboundLocalError):
        return True
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or not _is_users(last.tb_frame) or error.__context__:
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def check_size(name: str, roots: Sequence[Node]) -> None:
    nodes = graph.ordered(roots)
    if (count := sum(map(_size, nodes))) > MAX_OPERATIONS:
        raise InputError(
            f"{name} has {count:,} operations, past the limit of {MAX_OPERATIONS:,} (sin, exp and "
            f"the like count as {_COUNTS_AS['sin']}, a fractional power as {_COUNTS_AS['power']}). "
            "Write it with whole arrays, slices and np.sum: they compile to loops, while Python's "
            "loops write out every term."
        )
    if (kept := sum(node.detail[0] for node in nodes if node.op in graph.ARRAYS)) > MAX_KEPT:
        raise InputError(
            f"{name}'s intermediate arrays hold {kept:,} numbers, past the limit of {MAX_KEPT:,}."
        )


def _size(node: Node) -> int:
    if node.op == "whole_power":
        return abs(node.detail).bit_length()
    return _COUNTS_AS.get(node.op, 1)


def _is_users(frame: FrameType) -> bool:
    return not is_library(frame.f_globals.get("__name__", ""))


def _frames(error: Exception) -> list[tuple[FrameType, int]]:
    """From the innermost of the user's own frames on; empty if there is none."""
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [number for number, (frame, _) in enumerate(frames) if _is_users(frame)]
    return frames[own[-1] :] if own else []


def _place(error: Exception) -> str:
    frames = _frames(error)
    return f" ({Path(frames[0][0].f_code.co_filename).name}, line {frames[0][1]})" if frames else ""


def _cause(error: Any) -> str:
    frames = _frames(error)
    line = linecache.getline(frames[0][0].f_code.co_filename, frames[0][1]) if frames else ""
    if isinstance(error, TooManyPaths) and line.split()[:1] == ["while"]:
        return (
            "a while on a value cannot be compiled. Write a for loop of fixed length, and keep "
            "what has finished with np.where(done, old, new)."
        )
    for frame, _ in frames[1:]:
        module = frame.f_globals.get("__name__", "")
        if not module.startswith(_PACKAGE) and module.partition(".")[0] != "numpy":
            public = ".".join(part for part in module.split(".") if not part.startswith("_"))
            return f"this call into {public} cannot be compiled. Write it with NumPy operations."
    if isinstance(error.__cause__, InputError):  # NumPy wraps a failed conversion
        error = error.__cause__
    if isinstance(error, InputError):
        return str(error)
    return f"{type(error).__name__}: {str(error).rstrip('.')}."
