"""Threads outlive a study for a moment. That must never hold up, or leak into, a user's program."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sweep.execution.threads import ordered_map
from tests.sweep import processes as p

PROGRAM = """
import multiprocessing, joblib
from sweep.execution.threads import ordered_map

def total(_=None):
    return sum(ordered_map(abs, range(10), 2, lambda: None))

def in_child(method):
    child = multiprocessing.get_context(method).Process(target=total)
    child.start()
    child.join()
    return child.exitcode

if __name__ == "__main__":
    assert total() == 45
    assert {}
"""


def squares(count, threads):
    return list(ordered_map(lambda n: n * n, range(count), threads, lambda: None))


@pytest.mark.parametrize(
    "check",
    [
        "in_child('spawn') == 0",
        "in_child('fork') == 0",
        "joblib.Parallel(2)([joblib.delayed(total)()] * 2) == [45, 45]",
    ],
    ids=["spawn", "fork", "joblib"],
)
def test_child_processes_use_threads_and_exit(check):
    Path("program.py").write_text(PROGRAM.format(check))
    subprocess.run([sys.executable, "program.py"], check=True, timeout=p.TIMEOUT)


def test_callers_share_threads_which_then_leave(monkeypatch):
    monkeypatch.setattr("sweep.execution.threads._LINGER_SECONDS", 0.001)
    before = set(threading.enumerate())
    with ThreadPoolExecutor(4) as callers:
        found = list(callers.map(squares, range(200), [3, 3, 3, 5] * 50))
    assert found == [[n * n for n in range(count)] for count in range(200)]
    p.wait_until(lambda: set(threading.enumerate()) <= before)


def test_work_runs_only_a_little_ahead_of_its_reader():
    started = []
    results = ordered_map(started.append, range(1000), 2, lambda: None)
    next(results)
    results.close()
    assert 1 <= len(started) <= 8


def test_ctrl_c_is_noticed_when_it_does_not_wake_the_waiting_thread():
    """A signal may land on any thread, or just before the main one goes to sleep."""
    halted, waited_out = threading.Event(), []

    def work(_):
        time.sleep(0.1)
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        waited_out.append(not halted.wait(5))

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(ordered_map(work, [0], 2, halted.set))
    finally:
        signal.signal(signal.SIGINT, before)
    assert waited_out == [False]
