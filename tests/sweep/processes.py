"""Real processes that stop at chosen moments, and comparisons with an unbroken run."""

import contextlib
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import sweep
from sweep.kernels.cpu.batch import Batch

TIMEOUT = 120
# Bukin is chaotic, so the least difference in a run shows in its row.
SPLIT = {"func": "bukin", "opt": "adam", "lr": "0.01,0.1", "grid": 64, "steps": 20_000}
WHOLE = {"func": "bukin", "opt": "adam", "lr": "0.01:0.1:lin128", "grid": 8, "steps": 20_000}
RUNS = 8192  # of either: SPLIT has each setting in many parts, WHOLE many settings in each part
SMALL = {"func": "booth", "opt": "sgd,adam", "grid": 4, "steps": 20}

PLUGIN = """
import sweep

@sweep.optimizer
def damped(x, g, k, velocity, *, lr=0.01):
    velocity = {} * velocity + g
    return x - lr * velocity, velocity
"""

EAGER_PROGRESS = (
    "import sweep.execution.progress as p; p._PATIENCE_SECONDS = p._WARM_UP_SECONDS = 0.3"
)

_MAIN = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
{}
from sweep.cli import main
main()
"""
_SIGNAL = """
import fnmatch, itertools
def hook(event, args, count=itertools.count(1)):
    if event == "os.rename" and fnmatch.fnmatch(args[1], {0!r}) and next(count) == {1}:
        os.kill(os.getpid(), signal.{2})
sys.addaudithook(hook)
"""


def flags(study, **more):
    words = []
    for key, value in (study | more).items():
        words += [f"--{key.replace('_', '-')}", *([] if value is True else [str(value)])]
    return shlex.join(words)


def signal_before(pattern, nth=1, name="SIGKILL"):
    """Code for ``started``: a signal just before the nth such file moves into place."""
    return _SIGNAL.format(pattern, nth, name)


@contextlib.contextmanager
def spawned(*args, **how):
    with subprocess.Popen([sys.executable, *args], text=True, **how) as process:
        try:
            yield process
        finally:
            process.kill()


def started(command, prelude="", **how):
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how
    return spawned("-c", _MAIN.format(prelude), *shlex.split(command), **how)


def ended(process):
    """The exit status, and standard error without progress lines."""
    lines = process.communicate(timeout=TIMEOUT)[1].splitlines()
    return process.returncode, [line for line in lines if line and "% done" not in line]


def outcome(command, prelude=""):
    with started(command, prelude) as process:
        return ended(process)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def store(study, out="out", **more):
    return sweep.run(**{"out": out, "no_plots": True, "quiet": True} | study | more)


def parts(out="out"):
    return sorted(Path(out, "runs").glob("*.parquet"))


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def counted_runs(monkeypatch):
    """A list that gains the size of each batch computed in this process, apart from curves'."""
    sizes, finish = [], Batch.finish

    def counting(batch):
        outcomes = finish(batch)
        if not sys._getframe(1).f_code.co_qualname.startswith("watched."):
            sizes.append(len(outcomes["status"]))
        return outcomes

    monkeypatch.setattr(Batch, "finish", counting)
    return sizes


def assert_same_bits(table, expected):
    pd.testing.assert_frame_equal(table, expected, check_exact=True)
    for name in table.select_dtypes(float):
        assert np.array_equal(*(np.signbit(t[name].dropna()) for t in (table, expected)))


def assert_unbroken(study, out="out"):
    """The folder holds what one local thread computes in memory, and no temporary file."""
    result, expected = sweep.load(out), sweep.run(**study, jobs=1, quiet=True)
    assert result.finished
    assert_same_bits(result.summary, expected.summary)
    if not study.get("summary_only"):
        assert_same_bits(result.runs, expected.runs)
        assert_same_bits(pd.read_parquet(Path(out, "runs")), expected.runs)
    assert [path.name for path in Path(out).rglob(".*")] in ([], [".basinsweep-lock"])
    assert not Path(out, "tallies").exists()
