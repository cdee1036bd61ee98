import os
import pty
import select
import signal
import time
from types import SimpleNamespace

import pytest

from sweep.execution import progress
from sweep.execution.progress import Progress
from tests.sweep import processes as p


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, compiled=-1.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(progress, "last_compiling", lambda: min(clock.now, clock.compiled))
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    return clock


def logged(clock, capsys, events, quiet=False):
    bar = Progress(100, quiet)
    for clock.now, method, work in events:
        getattr(bar, method)(work)
    bar.close()
    out, err = capsys.readouterr()
    assert not out
    return err.splitlines()


def test_a_log_gets_an_occasional_line_once_the_work_is_long(clock, capsys):
    events = [(0, "advance", 0), *((second, "advance", 1) for second in range(1, 21))]
    expected = ["4% done, 0:01:36 left", "19% done, 0:01:21 left"]
    assert logged(clock, capsys, events) == expected


def test_a_short_job_logs_nothing(clock, capsys):
    assert not logged(clock, capsys, [(0, "advance", 0), (2, "advance", 10), (3, "advance", 90)])


def test_compiling_does_not_count_towards_the_speed(clock, capsys):
    clock.compiled = 15.5
    events = [(0, "advance", 0.01), (15, "advance", 0), (16, "advance", 0.99), (30, "advance", 33)]
    assert logged(clock, capsys, events) == ["0% done", "34% done, 0:00:28 left"]


def test_quiet_work_shows_nothing(clock, capsys):
    assert not logged(clock, capsys, [(60, "advance", 1)], quiet=True)


def test_resumed_work_counts_as_done_but_not_as_speed(clock, capsys):
    events = [(10, "skip", 50), (10, "advance", 1), (28, "advance", 9)]
    expected = ["60% done, 0:01:20 left"]
    assert logged(clock, capsys, events) == expected


def test_a_terminal_gets_a_bar_and_its_cursor_back():
    screen, terminal = pty.openpty()
    command, env = p.flags(p.SPLIT, steps="1e9"), os.environ | {"TERM": "xterm"}

    def read_until(text, shown=b""):
        deadline = time.monotonic() + p.TIMEOUT
        while text not in shown:
            assert time.monotonic() < deadline, shown[-2000:]
            assert select.select([screen], [], [], p.TIMEOUT)[0]
            shown += os.read(screen, 4096)
        return shown

    with (
        os.fdopen(screen, "rb"),
        os.fdopen(terminal, "wb"),
        p.started(command, p.EAGER_PROGRESS, stderr=terminal, env=env) as process,
    ):
        assert b"% done" not in read_until(b" left")
        process.send_signal(signal.SIGINT)
        assert b"\x1b[?25h" in read_until(b"Interrupted")
        assert process.wait(p.TIMEOUT) == 130
