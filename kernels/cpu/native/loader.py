"""Give the address of a kernel's machine code: from memory, from the cache, or compiled now."""

import ctypes
import functools
import hashlib
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from importlib import metadata
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from . import cache

MAX_LOADED = 256  # past this many kernels, the least recently used are released
_POLL_SECONDS = 0.05
_MATH_H = """acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor
    fma fmax fmin fmod hypot ldexp lgamma log log10 log1p log2 nearbyint pow remainder rint round
    sin sinh sqrt tan tanh tgamma trunc"""
_loading, _compiling = threading.Lock(), threading.Lock()
_last_compiling = float("-inf")


@functools.cache
def arithmetic_digest() -> str:
    """Changes whenever the meaning of a kernel's source could."""
    here = Path(__file__).parent
    files = [*sorted(here.glob("[!.]*.py")), here.parents[1] / "hashing.py"]
    texts = [file.read_text(encoding="utf-8") for file in files]
    return hashlib.sha256("".join(texts).encode()).hexdigest()


@functools.cache
def _processor() -> tuple[str, str]:
    """This processor's name and features, or those that Numba has been told to target."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, os.environ.get("NUMBA_CPU_FEATURES", "")
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def has_avx512() -> bool:
    return "+avx512f" in _processor()[1].split(",")


def _target_machine() -> Any:
    name, features = _processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(name, features, opt=3, reloc=relocation, jit=True)


@functools.cache
def _toolchain() -> str:
    versions = (metadata.version("numba"), llvmlite.__version__)
    return repr((arithmetic_digest(), versions, llvm.get_process_triple(), _processor()))


def _key(source: str) -> str:
    return hashlib.sha256((_toolchain() + source).encode()).hexdigest()[:40]


def _module(source: str) -> Any:
    from .compiler import optimised_ir

    # In a context of its own, as LLVM's shared one never frees a constant.
    return llvm.parse_assembly(optimised_ir(source), llvm.create_context())


def assembly(source: str) -> str:
    return _target_machine().emit_assembly(_module(source))


class Address(int):
    """An address whose memory, that of its ``owner``, stays for as long as this object is held."""

    owner: Any

    def __new__(cls, address: int, owner: Any) -> "Address":
        new = super().__new__(cls, address)
        new.owner = owner
        return new


@functools.lru_cache(maxsize=MAX_LOADED)
def _loaded(source: str) -> list[Address]:
    """Empty until the kernel is loaded."""
    return []


def address(source: str, waiting: Callable[[], None] = lambda: None) -> Address:
    """``waiting`` is called often while the kernel compiles, and may raise to give up."""
    loaded = _loaded(source)
    if not loaded:
        with _loading:
            if not loaded:
                loaded.append(_link(_code(source, waiting)))
    return loaded[0]


def last_compiling() -> float:
    """When a thread last waited for the compiler, by ``time.monotonic``."""
    return _last_compiling


def _compiled(source: str, waiting: Callable[[], None]) -> bytes:
    """On a thread of its own: LLVM cannot be interrupted, but it can be left behind."""
    global _last_compiling
    code: Future[bytes] = Future()

    def compile_it() -> None:
        try:
            with _compiling:
                code.set_result(_target_machine().emit_object(_module(source)))
        except BaseException as error:
            code.set_exception(error)

    waiting()
    threading.Thread(target=compile_it, daemon=True).start()
    while not code.done():
        wait([code], _POLL_SECONDS)
        _last_compiling = time.monotonic()
        if not code.done():
            waiting()
    return code.result()


def _code(source: str, waiting: Callable[[], None]) -> bytes:
    key = _key(source)
    code = cache.read(key)
    if code is None:
        code = _compiled(source, waiting)
        cache.write(key, code, source)
    return code


@functools.cache
def _c_functions() -> dict[str, int]:
    """Windows has two C libraries. Left alone, LLVM takes the older until Numba is imported."""
    if sys.platform != "win32":
        return {}
    library = ctypes.CDLL("ucrtbase")
    names = (name + suffix for name in _MATH_H.split() for suffix in ("", "f"))
    found = {name: getattr(library, name) for name in names if hasattr(library, name)}
    return {name: ctypes.cast(item, ctypes.c_void_p).value or 0 for name, item in found.items()}


def _link(code: bytes) -> Address:
    for name, function in _c_functions().items():
        llvm.add_symbol(name, function)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    # If one symbol is missing LLVM says nothing and fills in none, so this one stands for all.
    if not ctypes.c_void_p.from_address(engine.get_global_value_address("linked")).value:
        raise OSError("a compiled kernel calls a function that this system's C library lacks")
    return Address(engine.get_function_address("kernel"), engine)


if hasattr(os, "register_at_fork"):
    # A fork waits for the compiler, or the child would inherit locks that no thread will release.
    # The hooks before a fork run last to first.
    for _lock in (llvm.ffi.lib._lock._lock, _compiling, _loading):
        os.register_at_fork(
            before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
        )
