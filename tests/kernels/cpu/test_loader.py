"""Loaded kernels: what they link to, when they are released, and a fork while one compiles."""

import ctypes
import functools
import gc
import os
import weakref

import llvmlite.binding as llvm
import numpy as np
import pytest
from numba.core.registry import cpu_target

from sweep.kernels.cpu import driver
from sweep.kernels.cpu.driver import Place, Steps
from sweep.kernels.cpu.native import loader
from sweep.kernels.cpu.source import Source
from tests.kernels.cpu.test_native import answer, launch

ADDS = """
CELL = Row(offset=0, lanes=1, bits=64, base="group")
def kernel(groups, count, stride, line, k, scratch, tables):
    store(groups, CELL, 0, load(groups, CELL, 0) + {})
"""


def adding(number):
    return Source(ADDS.format(float(number)), {})


@pytest.fixture
def room_for_one(monkeypatch):
    monkeypatch.setattr(loader, "_loaded", functools.lru_cache(1)(loader._loaded.__wrapped__))


def test_a_kernel_is_released_past_the_bound_but_not_while_it_runs(room_for_one, monkeypatch):
    engines, cell = [], np.zeros(1)
    link, (run, own) = loader._link, driver._driver(8)

    def watched_link(code):
        address = link(code)
        engines.append(weakref.ref(address.owner))
        return address

    def watched_run(*arguments):
        assert [engine() is not None for engine in engines] == [True] * 3
        run(*arguments)

    monkeypatch.setattr(loader, "_link", watched_link)
    monkeypatch.setattr(driver, "_driver", lambda _: (watched_run, own))
    script = [Steps([adding(1), adding(20), adding(300)], 1, 1)]
    driver.drive(script, Place(cell.ctypes.data, 8, 8, 0), 1, 1, 8)
    assert cell[0] == 321
    assert [engine() is not None for engine in engines] == [False, False, True]


def test_compiling_keeps_nothing():
    class Heap(ctypes.Structure):
        _fields_ = [(name, ctypes.c_size_t) for name in [*"abcdefg", "in_use", *"hi"]]

    heap = getattr(ctypes.CDLL(None), "mallinfo2", None) or pytest.skip("needs glibc")
    heap.restype = Heap

    def kept(numbers):
        for number in numbers:
            loader._module(adding(number).text)
        gc.collect()
        return heap().in_use, len(cpu_target.target_context.codegen()._engine._defined_symbols)

    (before, symbols), (after, symbols_after) = kept(range(3)), kept(range(3, 13))
    assert symbols_after == symbols
    assert (after - before) / 10 < 30_000  # Numba's own route keeps ten times this


def test_a_missing_symbol_is_reported():
    module = llvm.parse_assembly("""
        declare double @cos(double)
        declare void @basinsweep_has_no_such_function()
        @linked = global ptr @cos
        define void @kernel() {
            call void @basinsweep_has_no_such_function()
            ret void
        }""")
    with pytest.raises(OSError, match="C library lacks"):
        loader._link(loader._target_machine().emit_object(module))


def test_the_driver_needs_nothing_from_numba():
    module = loader._module(driver._source(32))
    outside = {item.name for item in module.functions if item.is_declaration}
    assert {name for name in outside if not name.startswith("llvm.")} == {"cos"}


FORK = """
import os, signal, threading, time
from sweep.kernels.cpu.native import loader
compiling, module = threading.Event(), loader._module
def slowly(source):
    compiling.set()
    time.sleep(0.2)
    return module(source)
loader._module = slowly
threading.Thread(target=loader.address, args=["def kernel(a): pass"]).start()
compiling.wait()
if not os.fork():
    signal.alarm(60)
    os._exit(not loader.address("def kernel(b): pass"))
print(os.wait()[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_a_child_forked_while_another_thread_compiles_can_compile(tmp_path):
    assert answer(launch(tmp_path, FORK)) == b"0\n"
