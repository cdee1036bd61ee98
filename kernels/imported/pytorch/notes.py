"""What a translation notes on its way, and how it refuses."""

import builtins
import contextlib
import contextvars
import dis
import linecache
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from ...errors import InputError
from ...trace.shadow import is_library
from ...trace.symbols import DIVIDING, Scalar

VARYING_KEY = "a number that varies between runs or steps cannot be in a dictionary's key."


@dataclass
class Notes:
    differentiating: bool = False  # the code is a function's, so detach() matters
    detached: set[Any] = field(default_factory=set)  # memories that stand for views, as copies
    float32: bool = False
    refusal: InputError | None = None  # kept, since the code may catch it and go another way


NOTES: contextvars.ContextVar[Notes] = contextvars.ContextVar("notes")


@contextlib.contextmanager
def noting(notes: Notes) -> Iterator[None]:
    tokens: list[Any] = [NOTES.set(notes), DIVIDING.set(_dividing)]
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        for token in tokens:
            token.var.reset(token)


def _dividing(divisor: Any) -> None:
    """Branch on a division by zero, where the code is ready to catch it."""
    frame = sys._getframe(2)
    if "ZeroDivisionError" not in frame.f_code.co_names or not is_translated(frame):
        return
    guarded = dis.Bytecode(frame.f_code).exception_entries  # type: ignore[attr-defined]
    caught = any(entry.start <= frame.f_lasti < entry.end for entry in guarded)
    if caught and isinstance(divisor, Scalar | float | int) and divisor == 0:
        raise ZeroDivisionError("float division by zero")


def refuse(reason: str) -> NoReturn:
    error, notes = InputError(reason), NOTES.get()
    notes.refusal = notes.refusal or _at([*traceback.walk_stack(sys._getframe())][::-1], reason)
    raise error


def is_left_alone(module: str) -> bool:
    """torch's own optimizers are translated like any others."""
    return is_library(module) and not f"{module}.".startswith("torch.optim.")


def is_translated(frame: FrameType) -> bool:
    return frame.f_builtins is not vars(builtins)  # a Shadow's copy has its own


def place(file: str, line: int) -> str:
    code = linecache.getline(file, line).strip()
    return f"{Path(file).name}, line {line}" + (f", `{code:.80}`" if code else "")


def located(error: Exception) -> InputError:
    """The error as a refusal that names the optimizer's line."""
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    if "unhashable type: 'Scalar'" in cause:
        cause = VARYING_KEY
    return _at(list(traceback.walk_tb(error.__traceback__)), cause)


def _at(stack: list[tuple[FrameType, int]], cause: str) -> InputError:
    frames = [pair for pair in stack if is_translated(pair[0])]
    where = f"{place(frames[-1][0].f_code.co_filename, frames[-1][1])}: " if frames else ""
    return InputError(where + cause.rstrip(".") + ".")


def fails_too(error: Exception) -> bool:
    """Whether the original would raise it as well, so that no run can take this path and go on."""
    if isinstance(error, ZeroDivisionError):
        return True
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or not is_translated(last.tb_frame) or error.__context__:
        return False
    raised = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    absent = isinstance(error, KeyError | UnboundLocalError) or "'NoneType' object" in str(error)
    return raised or absent
