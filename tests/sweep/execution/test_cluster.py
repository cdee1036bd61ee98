import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from unittest.mock import Mock

import pytest

import sweep
from sweep import kernels
from sweep.execution import cluster
from sweep.study import jobs
from tests.sweep import processes as p
from tests.sweep.processes import SMALL, SPLIT

distributed = pytest.importorskip("distributed")

FAILS = """
from sweep.kernels.cpu.batch import Batch
def fail(*_):
    raise RuntimeError("this machine is broken")
Batch.finish = fail
"""


class Cluster:
    """Processes on loopback, each in a folder of its own, away from the client's files."""

    def __init__(self, stack, folders):
        self._stack, self._folders = stack, folders
        home = folders.mktemp("scheduler")
        # A scheduler needs no basinsweep, so this one is given none that it could import.
        (home / "sweep.py").write_text("raise ImportError")
        ports = ("--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", "at.json")
        self.scheduler = self._start(home, "scheduler", *ports)

        def address():
            with contextlib.suppress(OSError, ValueError):
                return json.loads((home / "at.json").read_text())["address"]

        self.address = p.wait_until(address)

    def _start(self, home, *args):
        args = ("-m", "dask", *args, "--host", "127.0.0.1", "--no-dashboard")
        env = os.environ | {"TMPDIR": str(home)}
        return self._stack.enter_context(
            p.spawned(*args, cwd=home, env=env, stderr=subprocess.DEVNULL)
        )

    def worker(self, *args, home=None):
        args += ("--no-nanny", "--nthreads", "1", "--dashboard-address", "127.0.0.1:0")
        return self._start(home or self._folders.mktemp("worker"), "worker", self.address, *args)

    def client(self, workers):
        client = distributed.Client(self.address, set_as_default=False)
        p.wait_until(lambda: len(client.nthreads()) == workers)
        return client


@pytest.fixture
def empty(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        shared = Cluster(stack, tmp_path_factory)
        shared.worker(), shared.worker()
        shared.client(2).close()
        yield shared


def busy_threads(client):
    return sum(client.run(lambda dask_worker: len(dask_worker.active_threads)).values())


def test_workers_need_no_plugin_and_give_the_same_bits(shared, cli, monkeypatch):
    Path("mine.py").write_text(p.PLUGIN.format(0.5))
    study = SPLIT | {"opt": "damped,adam", "plugin": "mine.py", "noise": 0.1, "steps": 1000}
    # Chunks alone are counted: the client still checks the plug-in, and samples the curves.
    here = Mock(wraps=jobs.outcomes_of)
    monkeypatch.setattr(jobs, "outcomes_of", here)
    printed = cli(p.flags(study, out="out", scheduler=shared.address, no_plots=True, quiet=True))
    assert (printed.status, printed.err, here.call_count) == (0, "", 0)
    p.assert_unbroken(study)
    assert here.called  # as it would have been, had the first study stayed here


def test_a_client_stays_open_and_is_left_holding_nothing(shared):
    study = p.WHOLE | {"func": lambda x, y: abs(x * y - 1) + x**2, "box": "-2:2", "steps": 500}
    with shared.client(2) as client:
        for _ in range(2):
            p.assert_same_bits(sweep.run(**study, scheduler=client).runs, sweep.run(**study).runs)
        p.wait_until(lambda: not any(client.has_what().values()))
    with pytest.raises(ValueError, match="open"):
        sweep.run(**SMALL, scheduler=client)


def test_a_workers_address_is_not_taken_for_the_schedulers(shared):
    with shared.client(2) as client, pytest.raises(ValueError, match="worker's address"):
        sweep.run(**SMALL, scheduler=min(client.nthreads()))


def test_ctrl_c_stops_a_billion_steps_on_the_workers_too(shared):
    command = p.flags(SPLIT, steps="1e9", scheduler=shared.address)
    with shared.client(2) as client, p.started(command) as process:
        p.wait_until(lambda: busy_threads(client) == 2)
        process.send_signal(signal.SIGINT)
        status, (message,) = p.ended(process)
        assert status == 130 and message.startswith("Interrupted")
        p.wait_until(lambda: not busy_threads(client))


def test_a_study_outlives_its_only_worker_and_resumes_after_its_scheduler(empty):
    first = empty.worker()
    empty.client(1).close()
    # One chunk at a time, and a pause at the third and ninth, so that the kills fall mid-run.
    pauses = "".join(p.signal_before("*/runs/*", nth, "SIGSTOP") for nth in (3, 9))
    study = SPLIT | {"steps": 50_000}  # 16 chunks
    with p.started(p.flags(study, out="out", scheduler=empty.address, jobs=2), pauses) as process:
        for victim in (first, empty.scheduler):
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            victim.kill()
            victim.wait()
            if victim is first:
                empty.worker()
            process.send_signal(signal.SIGCONT)
        status, lines = p.ended(process)
    assert status == 1 and len(lines) == 1 and "scheduler has stopped" in lines[0], "\n".join(lines)
    assert len(p.parts()) >= 9 and not sweep.load("out").finished
    p.store(study)
    p.assert_unbroken(study)


def test_a_worker_killed_in_a_chunk_changes_no_row(empty):
    dies = "import os, sweep.kernels.cpu.batch as b\nb.Batch.finish = lambda _: os._exit(9)\n"
    doomed, _ = empty.worker("--preload", dies), empty.worker()
    with empty.client(2) as client:
        p.store(SPLIT, scheduler=client)
    assert doomed.wait(p.TIMEOUT) == 9
    p.assert_unbroken(SPLIT)


@pytest.mark.parametrize(
    ("form", "listens"),
    [
        ("tcp://{}", False),
        ("tcp://{}", True),
        ("http://{}", False),
        ("tls://{}", False),
        ("{}x", False),
    ],
    ids=["closed", "not dask", "unknown scheme", "no certificate", "bad port"],
)
def test_an_unreachable_scheduler_is_one_message(form, listens):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if listens:
            closed.listen()
        address = form.format(f"127.0.0.1:{closed.getsockname()[1]}")
        hurry = "import sweep.execution.cluster as c; c.CONNECT_SECONDS = 0.3"
        status, (message,) = p.outcome(p.flags(SMALL, out="out", scheduler=address), hurry)
    assert status == 2 and f"cannot reach {address}" in message
    assert not Path("out").exists()


def test_no_worker_and_then_a_silent_scheduler_end_the_wait(empty, cli, monkeypatch):
    monkeypatch.setattr(cluster, "SILENT_SECONDS", 1)
    printed = cli(p.flags(SMALL, out="out", scheduler=empty.address, quiet=True))
    notice, message = printed.err.splitlines()
    assert printed.status == 1 and "Waiting" in notice and "no worker" in message
    with empty.client(0) as client:
        empty.scheduler.send_signal(signal.SIGSTOP)
        with pytest.raises(OSError, match="scheduler has stopped"):
            sweep.run(**SMALL, scheduler=client)
        empty.scheduler.send_signal(signal.SIGCONT)


def test_a_chunk_that_keeps_failing_is_one_message(empty):
    empty.worker("--preload", FAILS)
    empty.client(1).close()
    status, (message,) = p.outcome(p.flags(SPLIT, out="out", scheduler=empty.address))
    assert status == 1 and "keeps failing" in message and "this machine is broken" in message
    assert not sweep.load("out").finished


def test_a_worker_with_other_code_is_refused_whenever_it_joins(empty, tmp_path_factory, cli):
    home = tmp_path_factory.mktemp("other")
    for name in ("sweep", "kernels", "analysis"):
        shutil.copytree(Path(kernels.__file__).parent.with_name(name), home / name)
    with (home / "sweep/versions.py").open("a") as file:
        file.write("ENGINE += 1\n")
    with p.started(p.flags(SMALL, out="late", scheduler=empty.address)) as process:
        assert "Waiting" in process.stderr.readline()
        p.wait_until(Path("late/study.json").exists)
        empty.worker(home=home)
        status, (message,) = p.ended(process)
    assert status == 1 and "Install the same" in message and not p.parts("late")
    printed = cli(p.flags(SMALL, out="out", scheduler=empty.address))
    assert printed.status == 2 and "Install the same" in printed.err
    assert not Path("out").exists()


def test_a_worker_without_the_package_is_refused(empty, tmp_path_factory):
    home = tmp_path_factory.mktemp("bare")
    (home / "sweep.py").write_text("raise ImportError('no sweep here')")
    empty.worker(home=home)
    empty.client(1).close()
    status, (message,) = p.outcome(p.flags(SMALL, scheduler=empty.address))
    assert status == 2 and "no sweep here" in message
