"""The thread's floating-point mode, in which kernels treat subnormal numbers as 0.

Momentum that decays passes through them, and there each operation can take a hundred cycles.
"""

from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .emit import INT32, INT64

_PROCESSOR = llvm.get_process_triple().partition("-")[0]
_X86, _ARM = _PROCESSOR == "x86_64", _PROCESSOR in ("aarch64", "arm64")
# x86 has one flag for results and one for inputs, in MXCSR; Arm has one for both, in FPCR.
FLUSHING = 0x8040 if _X86 else 1 << 24


def _call(builder: Any, name: str, returned: Any, *args: Any) -> Any:
    signature = ir.FunctionType(returned, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _bytes(builder: Any, place: Any) -> Any:
    return builder.bitcast(place, cgutils.voidptr_t)


@intrinsic
def get_mode(_: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not _X86:
            return _call(builder, "llvm.aarch64.get.fpcr", INT64) if _ARM else INT64(0)
        place = cgutils.alloca_once(builder, INT32)
        _call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), _bytes(builder, place))
        return builder.zext(builder.load(place), INT64)

    return types.int64(), lower


@intrinsic
def set_mode(_: Any, mode: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if _ARM:
            _call(builder, "llvm.aarch64.set.fpcr", ir.VoidType(), values[0])
        elif _X86:
            place = cgutils.alloca_once_value(builder, builder.trunc(values[0], INT32))
            _call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), _bytes(builder, place))

    return types.void(types.int64), lower
