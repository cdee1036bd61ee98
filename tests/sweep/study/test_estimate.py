import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import sweep
from tests.sweep import processes as p

MAP = {"func": "booth", "opt": "sgd", "grid": 800, "steps": 20}
PEAK_MEMORY = """
import atexit, pathlib
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text(), file=sys.stderr))
"""


def megabytes(printed, label):
    return float(re.search(rf"{label}: about (\d+) MB", printed.out)[1])


def have(monkeypatch, disk=1e15, memory=1e15):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=disk))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=memory))


def test_a_dry_run_shows_the_study_and_does_nothing(cli, monkeypatch):
    computed = p.counted_runs(monkeypatch)
    printed = cli("--func bukin --eta0 1:10 --steps 1e9 --dry-run")
    assert printed.status == 0 and "eta0 = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10" in printed.out
    assert "Runs: 57,344" in printed.out and re.search(r"Time: about \d+ (hours|days)", printed.out)
    assert not computed and not list(Path().iterdir())


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads Linux's peak memory")
@pytest.mark.parametrize(
    "study",
    [
        MAP,
        {"func": "booth", "opt": "adam", "lr": "1e-4:1:log500000", "start": "2,2", "steps": 20},
        {"func": "sphere", "opt": "sgd", "dim": 200, "random": 4096, "steps": 20},
    ],
    ids=["starts", "settings", "dimensions"],
)
def test_estimates_are_within_twice_the_truth(cli, study):
    command = p.flags(study, out="out", no_plots=True, jobs=2)
    printed = cli(f"{command} --dry-run")
    status, lines = p.outcome(command, PEAK_MEMORY)
    memory = next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1e3
    disk = sum(path.stat().st_size for path in Path("out").rglob("*")) / 1e6
    shutil.rmtree("out")
    assert status == 0 and 0.5 < megabytes(printed, "Disk") / disk < 2
    assert 0.5 < megabytes(printed, "Memory") / memory < 2


@pytest.mark.parametrize(
    ("more", "free", "words"),
    [
        ("--grid 4096", {"disk": 1e9}, r"1\.\d GB more of disk, and 1\.0 GB .* --summary-only"),
        ("--grid 4096 --summary-only", {"disk": 1e9}, r"1\.\d GB more of disk, .* TMPDIR"),
        ("--start 1,1 --lr 0.1:1:lin4000000", {"memory": 1e9}, r"GB of memory, .* fewer settings"),
    ],
    ids=["disk", "temporary disk", "memory"],
)
def test_a_study_that_cannot_fit_is_refused_at_once(cli, monkeypatch, more, free, words):
    have(monkeypatch, **free)
    computed = p.counted_runs(monkeypatch)
    printed = cli(f"--func booth --opt sgd {more}")
    assert printed.status == 2 and re.search(words, printed.err)
    assert not computed and not list(Path().iterdir())


def test_a_batch_needs_room_for_all_its_studies(cli, monkeypatch):
    have(monkeypatch, disk=2e9)
    Path("b.toml").write_text('opt="sgd"\ngrid=4096\n[[study]]\nfunc="booth"\n')
    assert cli("run b.toml --dry-run").status == 0
    Path("b.toml").write_text(Path("b.toml").read_text() + '[[study]]\nfunc="beale"\n')
    assert "this batch needs about 3.1 GB" in cli("run b.toml --dry-run").err


def test_runs_that_do_not_fit_in_memory_can_be_stored_and_selected(monkeypatch):
    have(monkeypatch, memory=360e6)
    with pytest.raises(ValueError, match="out=DIR"):
        sweep.run(**MAP)
    p.store(MAP)
    have(monkeypatch, memory=60e6)
    with pytest.raises(ValueError, match="select"):
        _ = sweep.load("out").runs
    assert len(sweep.load("out", columns="gap").runs) == 800**2


def test_a_resumed_study_needs_room_only_for_what_is_missing(monkeypatch):
    p.store(MAP)
    p.parts()[0].unlink()
    have(monkeypatch, disk=30e6)
    assert p.store(MAP).finished
    with pytest.raises(ValueError, match="disk"):
        p.store(MAP, "other")
