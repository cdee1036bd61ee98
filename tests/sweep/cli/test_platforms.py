"""What Windows, macOS and cluster file systems do differently, imitated here."""

import errno
import fcntl
import os
import shlex
import socket
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sweep
from sweep.store import lock
from sweep.study import commands
from tests.sweep import processes as p
from tests.sweep.processes import SMALL

COMMAND = p.flags(SMALL, out="out", no_plots=True)


@pytest.mark.parametrize("name", [".DS_Store", "Thumbs.db", "desktop.ini", "._out"])
def test_a_file_managers_litter_does_not_make_a_folder_someone_elses(cli, name):
    Path("out").mkdir()
    Path("out", name).write_text("theirs")
    assert cli(COMMAND).status == 0
    assert Path("out", name).read_text() == "theirs"


@pytest.mark.parametrize("held", ["summary.csv", "data/*", "runs/*"])
def test_overwrite_removes_nothing_while_a_file_is_open(cli, monkeypatch, held):
    cli(COMMAND)
    before, held = p.files_in("out"), max(Path("out").glob(held))

    def as_on_windows(change):
        def changed(*paths, **how):
            if held.resolve() in [Path(path).resolve() for path in paths]:
                raise PermissionError(errno.EACCES, "in use")
            return change(*paths, **how)

        return changed

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, as_on_windows(getattr(os, name)))
    printed = cli(f"{COMMAND} --overwrite")
    assert printed.status == 2 and f"{held.name} is open in another program" in printed.err
    assert p.files_in("out") == before


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def no_flock(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", flock)


def test_without_flock_there_is_still_one_writer(cli, no_flock):
    assert cli(COMMAND).status == 0
    with lock.locked(Path("out")):
        assert "another process is writing" in cli(COMMAND).err
    assert cli(COMMAND).status == 0
    assert [path.name for path in Path("out").glob(".*")] == [lock.LOCK]


def test_without_flock_a_killed_writer_does_not_hold_the_folder(tmp_path, no_flock, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "here")
    ended, remote = (tmp_path / f"{lock.LOCK}-{h}-999999999-{'0' * 32}" for h in ("here", "node7"))
    ended.touch()
    remote.touch()
    with pytest.raises(sweep.InputError, match="on node7"), lock.locked(tmp_path):
        pass
    os.utime(remote, (time.time() - 121,) * 2)
    with lock.locked(tmp_path):
        assert not ended.exists() and not remote.exists()


def test_without_flock_a_writer_shows_that_it_is_alive(tmp_path, no_flock, monkeypatch):
    monkeypatch.setattr(lock, "_TOUCH_SECONDS", 0.01)
    with lock.locked(tmp_path):
        (marker,) = tmp_path.glob(f"{lock.LOCK}-*")
        os.utime(marker, (0, 0))
        deadline = time.monotonic() + p.TIMEOUT
        while not marker.stat().st_mtime:
            assert time.monotonic() < deadline
            time.sleep(0.01)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.text("x1 ^*()'\"$`\\%!&;,η\n", max_size=6), min_size=5, max_size=20))
def test_a_posix_shell_reads_back_the_words(words):
    line = " ".join(map(commands.quoted, words))
    printed = subprocess.run(["sh", "-c", rf"printf '%s\0' {line}"], capture_output=True).stdout
    assert printed.decode().split("\0")[:-1] == shlex.split(line) == words


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("-4:4,0:1", "-4:4,0:1"),
        ("x^2 + (y-1)^2", '"x^2 + (y-1)^2"'),
        ("x%2", '"x%2"'),
        ("my files\\", '"my files\\\\"'),
        ("a%PATH%b", '"a"%"PATH"%"b"'),
        ('a"&b', '"a""&b"'),
    ],
)
def test_words_are_quoted_for_cmd(word, expected, monkeypatch):
    monkeypatch.setattr(commands, "sys", SimpleNamespace(platform="win32"))
    assert commands.quoted(word) == expected


def test_a_pipe_that_lacks_a_character_does_not_end_the_command():
    command, env = COMMAND.replace("out out", "out wη"), os.environ | {"PYTHONIOENCODING": "cp1252"}
    with p.started(command, env=env, encoding="cp1252") as process:
        assert "w\\u03b7" in process.communicate()[0]
    assert process.returncode == 0 and sweep.load("wη").finished


def test_arrays_are_stored_under_their_own_names_in_numpy_2_0(monkeypatch):
    """Its ``savez`` takes every keyword for an array."""
    names, savez = [], np.savez
    monkeypatch.setattr(np, "savez", lambda file, **k: (names.extend(k), savez(file, **k)))
    sweep.run(**SMALL, out="tallies", summary_only=True, no_plots=True)
    sweep.trace(func="booth", opt="sgd", steps=20, out="paths", no_plots=True)
    assert "x0" in names and "allow_pickle" not in names
