import json
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest

import sweep
import sweep.api
from sweep import kernels
from sweep.results import publishing
from tests.sweep import processes as p
from tests.sweep.processes import RUNS, SMALL, SPLIT, WHOLE

KILLED = (-signal.SIGKILL, [])


def kept_runs():
    return sum(len(pd.read_parquet(part)) for part in p.parts())


@pytest.mark.parametrize(
    ("file", "nth", "finished"),
    [
        ("*study.json", 1, None),
        ("*/runs/*", 1, False),
        ("*/runs/*", 7, False),
        ("out/data/summary.parquet", 1, False),
        ("out/summary.csv", 1, False),
        ("out/report.html", 1, True),
    ],
)
def test_a_killed_study_resumes_with_only_what_is_missing(file, nth, finished, monkeypatch):
    assert p.outcome(p.flags(SPLIT, out="out"), p.signal_before(file, nth)) == KILLED
    if finished is not None:
        assert sweep.load("out").finished == finished == Path("out/summary.csv").exists()
    kept, computed = kept_runs(), p.counted_runs(monkeypatch)
    assert (0 < kept < RUNS) == (nth > 1)
    p.store(SPLIT, no_plots=not finished)
    assert sum(computed) == RUNS - kept
    assert Path("out/report.html").exists() == bool(finished)
    p.assert_unbroken(SPLIT)


@pytest.mark.parametrize("study", [SPLIT, WHOLE], ids=["split", "whole"])
def test_a_summary_only_study_resumes(study, monkeypatch):
    study = study | {"summary_only": True}
    command = p.flags(study, out="out", jobs=1)
    assert p.outcome(command, p.signal_before("*/tallies/*", 4)) == KILLED
    damaged, *sound = sorted(Path("out/tallies").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:-9])
    computed = p.counted_runs(monkeypatch)
    with pytest.warns(UserWarning, match="set-aside"):
        p.store(study)
    assert sum(computed) == RUNS - len(sound) * computed[0] < RUNS
    computed.clear()
    p.store(study)
    assert not computed
    p.assert_unbroken(study)


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_keeps_parts_even_when_the_command_has_overwrite(jobs, monkeypatch):
    command = p.flags(SPLIT, out="out", jobs=jobs, overwrite=True)
    status, (message,) = p.outcome(command, p.signal_before("*/runs/*", 3, "SIGINT"))
    assert status == 130 and message.startswith("Interrupted")
    assert not Path("out/.basinsweep-drafts").exists()
    kept, computed = kept_runs(), p.counted_runs(monkeypatch)
    p.store(SPLIT, overwrite=True)
    assert 0 < sum(computed) == RUNS - kept < RUNS
    p.assert_unbroken(SPLIT)


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_stops_a_billion_steps(jobs):
    with p.started(p.flags(SPLIT, steps="1e9", jobs=jobs), p.EAGER_PROGRESS) as process:
        assert "% done" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        status, (message,) = p.ended(process)
    assert status == 130 and message.startswith("Interrupted")


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_does_not_wait_for_the_compiler(jobs):
    endless = """
import threading, sweep.kernels.cpu.native.loader as loader
def compile_for_ever(_):
    print("compiling", flush=True)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    threading.Event().wait()
loader._module, loader.cache.read = compile_for_ever, lambda _: None
"""
    with p.started(p.flags(SPLIT, jobs=jobs, quiet=True), endless) as process:
        assert process.stdout.readline() == "compiling\n"
        process.send_signal(signal.SIGINT)
        assert p.ended(process)[0] == 130


@pytest.mark.parametrize(("file", "nth"), [("*/runs/*", 5), ("*/files/figures/*", 1)])
def test_a_failed_write_is_one_message_and_loses_nothing(file, nth, monkeypatch):
    fill_disk = (
        "from resource import *\nos.kill = lambda *_: setrlimit(RLIMIT_FSIZE, (9000, 9000))\n"
    )
    prelude = fill_disk + p.signal_before(file, nth)
    status, (message,) = p.outcome(p.flags(SPLIT, out="out"), prelude)
    assert status == 1 and "File too large" in message and "same command" in message
    assert not Path("out/.basinsweep-drafts").exists()
    kept, computed = kept_runs(), p.counted_runs(monkeypatch)
    p.store(SPLIT)
    assert sum(computed) == RUNS - kept < RUNS
    p.assert_unbroken(SPLIT)


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


DAMAGES = pytest.mark.parametrize(
    "damage",
    [Path.unlink, flip_a_bit, lambda path: path.write_bytes(path.read_bytes()[:100])],
    ids=["deleted", "flipped", "truncated"],
)


@DAMAGES
@pytest.mark.filterwarnings("ignore:damaged or edited")
def test_a_damaged_part_is_never_read_and_is_computed_again(damage, monkeypatch):
    p.store(WHOLE)
    size = len(pd.read_parquet(p.parts()[2]))
    damage(p.parts()[2])
    with pytest.raises(ValueError, match=r"part 2 .* missing or damaged"):
        _ = sweep.load("out").runs
    computed = p.counted_runs(monkeypatch)
    p.store(WHOLE)
    assert computed == [size]
    p.assert_unbroken(WHOLE)


@DAMAGES
@pytest.mark.parametrize("summary_only", [False, True])
@pytest.mark.filterwarnings("ignore:damaged or edited")
def test_a_damaged_summary_is_never_read_and_is_restored(damage, summary_only, monkeypatch):
    study = SMALL | {"summary_only": summary_only}
    p.store(study)
    damage(Path("out/data/summary.parquet"))
    with pytest.raises(ValueError, match="missing or damaged"):
        _ = sweep.load("out").summary
    computed = p.counted_runs(monkeypatch)
    p.store(study)
    assert sum(computed) == 32 * summary_only
    p.assert_unbroken(study)


def test_an_unfinished_result_never_passes_for_complete(cli):
    p.store(SMALL, no_plots=False)
    command = p.flags(SPLIT, out="out", overwrite=True, jobs=1)
    assert p.outcome(command, p.signal_before("*/runs/*", 4)) == KILLED
    assert not {"summary.csv", "report.html", "figures"} & {f.name for f in Path("out").iterdir()}
    assert json.loads(Path("out/study.json").read_text())["finished"] is False
    result = sweep.load("out")
    assert not result.finished and "UNFINISHED" in repr(result)
    with pytest.warns(UserWarning, match=f"unfinished result: {kept_runs():,} of 8,192"):
        runs = result.runs
    p.assert_same_bits(runs, sweep.run(**SPLIT).runs[: kept_runs()])
    for use in (lambda: result.summary, lambda: result.best, result.report, result.plot_basins):
        with pytest.raises(ValueError, match="unfinished"):
            use()
    p.store(SMALL, "other")
    for command in ("report out", "report other out --out merged"):
        printed = cli(command)
        assert printed.status == 2 and "unfinished" in printed.err
    assert not list(Path().rglob("*.html"))
    assert cli(printed.err.partition("run: ")[2] + " --no-plots").status == 0
    p.assert_unbroken(SPLIT)


@pytest.mark.parametrize(
    "change",
    [{"steps": 21}, {"lr": 0.5}, {"grid": 5}, {"tol": 0.5}, {"dtype": "float32"}, {"noise": 1}],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_study_is_never_mixed_with_old_parts(change):
    p.store(SMALL)
    before = p.files_in("out")
    with pytest.raises(ValueError, match="different study"):
        p.store(SMALL | change)
    assert p.files_in("out") == before
    p.store(SMALL | change, overwrite=True)
    p.assert_unbroken(SMALL | change)


def test_an_edited_plugin_is_never_mixed_with_old_parts():
    study = SMALL | {"opt": "damped", "plugin": "mine.py"}
    Path("mine.py").write_text(p.PLUGIN.format(0.5))
    old = p.store(study).runs
    Path("mine.py").write_text(p.PLUGIN.format(0.6))
    with pytest.raises(ValueError, match="different study"):
        p.store(study)
    assert not p.store(study, overwrite=True).runs.equals(old)
    p.assert_unbroken(study)


def test_only_the_same_arithmetic_may_reuse_parts():
    for name in ("sweep", "kernels", "analysis"):  # a copy here comes first on a process's path
        shutil.copytree(Path(kernels.__file__).parent.with_name(name), name)
    p.store(SMALL)
    command = p.flags(SMALL, out="out", no_plots=True)
    assert p.outcome(command) == (0, [])
    with Path("sweep/versions.py").open("a") as file:
        file.write("ENGINE += 1\n")
    status, (message,) = p.outcome(command)
    assert status == 2 and "other code" in message


def test_a_second_process_is_refused_while_the_first_writes(cli):
    command = p.flags(SPLIT, out="out", no_plots=True, jobs=1)
    with p.started(command, p.signal_before("*/runs/*", 3, "SIGSTOP")) as first:
        p.wait_until(lambda: len(p.parts()) == 2)
        for second in (command, p.flags(SMALL, out="out", overwrite=True)):
            printed = cli(second)
            assert printed.status == 2 and "another process" in printed.err
        p.wait_until(lambda: first.send_signal(signal.SIGCONT) or first.poll() is not None)
        assert p.ended(first) == (0, [])
    p.assert_unbroken(SPLIT)


def test_a_study_is_not_drawn_into_a_folder_that_another_has_taken(monkeypatch):
    publish = publishing.publish

    def overtaken(*args):
        monkeypatch.setattr(publishing, "publish", publish)
        p.store(SMALL, steps=21, overwrite=True)
        publish(*args)

    monkeypatch.setattr(publishing, "publish", overtaken)
    with pytest.raises(ValueError, match="different study"):
        p.store(SMALL, summary_only=True, no_plots=False)
    assert not Path("out/report.html").exists()


def test_an_unfinished_batch_has_no_report(cli, monkeypatch):
    Path("b.toml").write_text('out="out"\n[[study]]\nfunc="booth"\n[[study]]\nfunc="beale"\n')

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sweep.results.publishing.publish", interrupt)
    assert cli("run b.toml --grid 2").status == 130
    printed = cli("report out")
    assert printed.status == 2 and "out is unfinished" in printed.err
