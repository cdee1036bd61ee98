import shutil
import signal
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.store.part_files import PartFiles
from tests.sweep import processes as p
from tests.sweep.processes import SPLIT, WHOLE

MIXED = {
    "func": ["sphere", "x^2", "x1^2 + x2^2 + x3^2"],
    "opt": "sgd,adam,dmadam",
    "lr": "0.1,10",
    "box": "-2:2",
    "random": 300,
    "steps": 200,
}


def test_pandas_reads_the_same_rows_with_mixed_optimizers_and_dimensions():
    runs = p.store(MIXED).runs
    p.assert_same_bits(pd.read_parquet("out/runs"), runs)
    p.assert_unbroken(MIXED)
    assert {"diverged", "converged"} <= set(runs["status"])
    assert runs.groupby("function", observed=True)["end_x3"].count().tolist() == [0, 0, 1800]


def test_load_reads_only_the_parts_that_are_selected(monkeypatch):
    runs = p.store(MIXED).runs
    read, get = [], PartFiles.get
    monkeypatch.setattr(
        PartFiles, "get", lambda files, index: read.append(index) or get(files, index)
    )
    result = sweep.load("out", function="Sphere", optimizer="adam", columns=["lr", "status", "gap"])
    assert len(result.summary) == 2 and len(result.best) == 1 and not read
    expected = runs.query("function == 'sphere' and optimizer == 'adam'")[["lr", "status", "gap"]]
    p.assert_same_bits(result.runs, expected.reset_index(drop=True))
    assert sum(len(pd.read_parquet(p.parts()[index])) for index in read) == 600
    shutil.rmtree("out/data")
    assert len(sweep.load("out", columns="gap").runs) == len(runs)


def test_quantiles_of_a_setting_in_many_parts_are_exact():
    result = p.store(SPLIT)
    assert len(p.parts()) > 4
    runs = result.runs.groupby("setting")
    np.testing.assert_allclose(result.summary["median_gap"], runs["gap"].median(), rtol=1e-15)
    np.testing.assert_allclose(
        result.summary["p90_tail_gap"], runs["tail_gap"].quantile(0.9), 1e-15
    )


@pytest.mark.parametrize("study", [SPLIT, WHOLE], ids=["split", "whole"])
def test_summary_only_has_the_same_summary_and_figures_but_no_runs(study):
    study = study | {"func": "himmelblau"}
    p.store(study, "full", no_plots=False)
    result = p.store(study, summary_only=True, no_plots=False)
    assert p.files_in("out/figures") == p.files_in("full/figures") != {}
    assert Path("out/summary.csv").read_bytes() == Path("full/summary.csv").read_bytes()
    assert not {"runs", "tallies"} & {path.name for path in Path("out").iterdir()}
    for kept in (result, sweep.load("out")):
        with pytest.raises(ValueError, match="only its summary"):
            _ = kept.runs


def test_a_kill_while_drawing_leaves_nothing_in_the_temporary_folder(monkeypatch):
    monkeypatch.setenv("TMPDIR", scratch := tempfile.mkdtemp(dir=Path.cwd()))
    command = p.flags(p.SMALL, out="out", summary_only=True)
    assert p.outcome(command, p.signal_before("out/report.html"))[0] == -signal.SIGKILL
    assert not list(Path(scratch).iterdir())


@pytest.mark.parametrize("summary_only", [False, True])
@pytest.mark.parametrize(
    "shapes",
    [({"grid": 1100}, {"grid": 2200}), ({"lr": "0.01:0.02:lin64"}, {"lr": "0.01:0.02:lin512"})],
    ids=["one map", "many settings"],
)
def test_memory_does_not_grow_with_the_runs(shapes, summary_only):
    study = p.SMALL | {"opt": "sgd", "grid": 64, "jobs": 1, "summary_only": summary_only}
    p.store(study)
    peaks = []
    for shape in shapes:
        tracemalloc.start()
        runs = p.store(study | shape, overwrite=True).summary["runs"].sum()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    shutil.rmtree("out")
    assert peaks[1] - peaks[0] < 4 * runs  # bytes; one column of them would take 8 each
