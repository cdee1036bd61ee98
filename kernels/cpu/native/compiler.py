"""Compile a kernel's source with Numba. The compile policy is here and nowhere else."""

from typing import Any

from llvmlite import ir
from llvmlite.binding.newpassmanagers import NewPassManager
from numba import types
from numba.core import cgutils, codegen, compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from .emit import DOUBLE, INT64
from .lanes import NAMESPACE
from .routines import ROUTINES


def _run_passes(manager: tuple[Any, Any], code: Any) -> None:
    passes, builder = manager
    passes.run(code, builder)
    # llvmlite's pass managers inherit a destructor that does nothing, ahead of this one.
    NewPassManager._dispose(passes)
    passes.detach()


class _Library(codegen.JITCodeLibrary):
    """Numba's optimisation passes, with nothing left in memory afterwards."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                _run_passes(self._codegen._function_pass_manager(), function)

    def _optimize_final_module(self) -> None:
        _run_passes(self._codegen._module_pass_manager(), self._final_module)

    def _finalize_final_module(self) -> None:
        """Not handed to Numba's own engine, which would keep it until the process ends."""


def _flags() -> Any:
    # No fastmath: it would drop the divergence checks and let a lane's position change its bits.
    flags = compiler.Flags()
    flags.error_model, flags.nrt, flags.no_rewrites = "numpy", False, True
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    # Numba's SSA pass takes time quadratic in a kernel's loops, and LLVM does the same job.
    flags.enable_ssa = False
    return flags


def _entry(library: Any, compiled: Any) -> Any:
    """A module with ``kernel``, for C callers, and ``linked``, which the loader checks.

    Numba's own wrapper reports errors through symbols that exist only once Numba is imported.
    """
    context, body = compiled.target_context, compiled.fndesc
    module = library.create_ir_module("entry")
    signature = ir.FunctionType(ir.VoidType(), [INT64] * len(body.argtypes))
    kernel = ir.Function(module, signature, "kernel")
    builder = ir.IRBuilder(kernel.append_basic_block())
    callee = context.declare_function(module, body)
    context.call_conv.call_function(builder, callee, body.restype, body.argtypes, kernel.args)
    builder.ret_void()
    outside = cgutils.get_or_insert_function(module, ir.FunctionType(DOUBLE, [DOUBLE]), "cos")
    ir.GlobalVariable(module, outside.type, "linked").initializer = outside
    return module


@global_compiler_lock
def optimised_ir(source: str) -> str:
    """The LLVM IR of the source's ``kernel``, whose arguments are all int64."""
    namespace = {"__name__": "generated", **NAMESPACE, **ROUTINES}
    exec(compile(source, "<kernel>", "exec"), namespace)
    kernel = namespace["kernel"]
    arguments = (types.int64,) * kernel.__code__.co_argcount
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _Library(target.codegen(), "kernel")
    compiled = compiler.compile_extra(
        typing, target, kernel, arguments, types.void, _flags(), {}, library
    )
    library.add_ir_module(_entry(library, compiled))
    library.get_function(compiled.fndesc.llvm_func_name).linkage = "internal"
    library.finalize()
    return library.get_llvm_str()
