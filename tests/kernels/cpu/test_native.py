"""The cache of machine code, and what that code is made of."""

import os
import pickle
import platform
import re
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest

from sweep.kernels import OPTIMIZERS, clear_cache, outcomes_of
from sweep.kernels.cpu.native import cache, loader
from sweep.options.parsing import read_options
from sweep.results.preparation import prepare
from tests.kernels.engine import program

KEY, CODE = "a" * 40, bytes(range(256))
RUN = """
from sweep.kernels import OPTIMIZERS
from tests.kernels.engine import defaults, paths, program
adam = OPTIMIZERS["adam"]
compiled = program(adam, "sin(x) * tanh(y) + log(1 + exp(x)) + abs(y)^1.5", noise=True)
print(paths(compiled, [(1, 2)], defaults(adam) | {"noise": 0.1}, 200)[0, -1].tobytes().hex())
"""
on_avx2 = pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64") or not llvm.get_host_cpu_features().get("avx2"),
    reason="reads or runs AVX2 instructions",
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BASINSWEEP_CACHE", str(tmp_path))
    return tmp_path


def launch(folder, script=RUN, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"BASINSWEEP_CACHE": str(folder)} | environment,
        stdout=subprocess.PIPE,
    )


def answer(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return output


@pytest.fixture(scope="module")
def first_runs(tmp_path_factory):
    """The folder that two processes filled at once, and their answers."""
    folder = tmp_path_factory.mktemp("cache")
    return folder, [answer(process) for process in [launch(folder), launch(folder)]]


def test_concurrent_first_runs_agree_and_leave_whole_entries(first_runs, monkeypatch):
    folder, (one, other) = first_runs
    monkeypatch.setenv("BASINSWEEP_CACHE", str(folder))
    assert one == other
    assert {path.suffix for path in folder.iterdir()} == {".o", ".py"}
    assert all(cache.read(path.stem) for path in folder.iterdir())


def test_a_damaged_entry_is_compiled_again_and_the_rest_are_reused(first_runs):
    folder, answers = first_runs
    damaged, *whole = sorted(folder.glob("*.o"), key=lambda path: path.stat().st_size)
    files = [path.stat().st_ino for path in whole]
    damaged.write_bytes(bytes(damaged.stat().st_size))
    assert answer(launch(folder)) == answers[0]
    assert any(damaged.read_bytes())
    assert [path.stat().st_ino for path in whole] == files


@on_avx2
def test_another_processor_and_no_usable_cache_give_the_same_bits(first_runs, tmp_path):
    (tmp_path / "file").touch()
    process = launch(tmp_path / "file" / "cache", NUMBA_CPU_NAME="haswell")
    assert answer(process) == first_runs[1][0]


PICKLED_JOB = """
import pickle, sys
from sweep.kernels.cpu import layout
layout.ROW_BYTES = 32 if layout.ROW_BYTES == 128 else 128
from tests.kernels.cpu.test_native import noisy_job
sys.stdout.buffer.write(pickle.dumps(noisy_job("{dtype}")))
"""


def noisy_job(dtype):
    options = {"func": "rastrigin", "opt": "adam", "noise": 0.1, "random": 77, "dtype": dtype}
    (job,) = prepare(read_options(options)).jobs
    return job


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_job_laid_out_for_another_processor_is_the_same_job(dtype):
    """As when a cluster mixes processors, or a study is resumed on another machine."""
    ours = noisy_job(dtype)
    theirs = pickle.loads(answer(launch("", PICKLED_JOB.format(dtype=dtype))))
    assert theirs.program.layout.lanes != ours.program.layout.lanes
    assert theirs.program.digest == ours.program.digest
    here, there = (
        outcomes_of(job.program, job.budget, *job.inputs(range(1), range(77)))
        for job in (ours, theirs)
    )
    np.testing.assert_equal(there, here)


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: b"",
        lambda entry: entry[:-1],
        lambda entry: entry[:99] + bytes([entry[99] ^ 1]) + entry[100:],
    ],
)
def test_damage_is_a_miss(folder, damage):
    cache.write(KEY, CODE, "source")
    assert cache.read(KEY) == CODE
    path = folder / f"{KEY}.o"
    path.write_bytes(damage(path.read_bytes()))
    assert cache.read(KEY) is None


def test_an_entry_under_another_name_is_a_miss(folder):
    cache.write(KEY, CODE, "source")
    (folder / f"{KEY}.o").rename(folder / f"{'b' * 40}.o")
    assert cache.read("b" * 40) is None


def test_the_least_recently_used_go_when_it_is_full(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 1000)
    keys = [digit * 40 for digit in "0123"]
    for age, key in enumerate(keys[:3]):
        cache.write(key, CODE, "")
        os.utime(folder / f"{key}.o", (age, age))
    cache.read(keys[0])
    cache.write(keys[3], CODE, "")
    assert [cache.read(key) for key in keys] == [CODE, None, CODE, CODE]


def test_clearing_removes_only_its_own_files(folder):
    cache.write(KEY, CODE, "source")
    (folder / f".{KEY}.oab_d1234").touch()  # as a killed writer leaves
    others = {folder / "notes.py", folder / f"{KEY}.txt", folder / f"{'b' * 40}.o"}
    for path in others:
        path.mkdir() if path.suffix == ".o" else path.touch()
    assert clear_cache() > len(CODE)
    assert set(folder.iterdir()) == others


ASSEMBLY = """
from sweep.kernels.cpu.native.loader import assembly
from tests.kernels.cpu.test_native import hot_sources
print("@@@".join(map(assembly, hot_sources())))
"""


def hot_sources():
    return [source.text for source in program(OPTIMIZERS["adam"], "ackley", 7).step]


@on_avx2
@pytest.mark.parametrize("processor", ["this", "haswell"])
def test_the_hot_path_is_packed(processor):
    if processor == "this":
        listings = list(map(loader.assembly, hot_sources()))
    else:
        listings = answer(launch("", ASSEMBLY, NUMBA_CPU_NAME=processor)).decode().split("@@@")
    # The first function is the kernel's body; Numba's wrappers follow it.
    update, function = (text.partition(".Lfunc_end")[0] for text in listings)
    for text in (update, function):
        assert re.search(r"vdivpd.*[yz]mm", text)
        assert re.search(r"vsqrtpd.*[yz]mm", text)
        assert not re.search(r"v(div|sqrt|mul)sd", text)
    assert "call" not in update
    # Huge angles alone leave for the C library.
    assert set(re.findall(r"\b(?:sin|cos|sincos|exp|log|pow|fma)\b", function)) <= {"sin", "cos"}
