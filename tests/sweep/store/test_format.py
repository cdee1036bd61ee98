"""A result stored in format 1 must open for ever. Mend the reader, never the stored files."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.store.description import describe, plan_from
from tests.sweep import processes as p

STORED = Path(__file__).parents[1] / "stored"
BY_PARAMETER = ("axes", "valid")
RUNS = {"exact": 8, "grid": 272, "crossed": 18}
OUTCOMES = """value gap distance best_gap tail_gap tail_max_gap tail_max_distance first_hit settled
    status diverged_at basin"""
STATISTICS = """runs success_rate success_low success_high near_rate hit_rate diverged_rate
    median_steps ert median_gap median_tail_gap p90_tail_gap median_distance rank"""


@pytest.fixture(autouse=True)
def _copy(_in_an_empty_folder):
    shutil.copytree(STORED / "v1", "v1")


def manifest(folder):
    return json.loads(Path(folder, "study.json").read_text())


def includes(data, stored):
    """A later release may add keys, but must read each stored one as it was meant."""
    if isinstance(stored, dict):
        return all(key in data and includes(data[key], item) for key, item in stored.items())
    if isinstance(stored, list):
        return len(data) == len(stored) and all(map(includes, data, stored))
    return data == stored


@pytest.mark.parametrize("name", [*RUNS, "random"])
def test_the_study_and_its_summary_are_read_as_stored(name):
    stored = manifest(f"v1/{name}")
    assert stored["format"] == 1
    assert includes(describe(plan_from(stored["plan"])), stored["plan"])
    summary = sweep.load(f"v1/{name}").summary
    assert [column for column in summary if column in STATISTICS.split()] == STATISTICS.split()
    text = pd.read_csv(f"v1/{name}/summary.csv", dtype=object)
    np.testing.assert_array_equal(summary.iloc[:, 2:], text.iloc[:, 2:].map(float))


@pytest.mark.parametrize("name", RUNS)
def test_the_runs_are_read_as_stored(name):
    result = sweep.load(f"v1/{name}")
    assert len(result.runs) == RUNS[name]
    assert list(result.runs)[-16:] == ["start_x", "start_y", "end_x", "end_y", *OUTCOMES.split()]
    p.assert_same_bits(result.runs, pd.read_parquet(f"v1/{name}/runs"))


@pytest.mark.parametrize("name", RUNS)
def test_the_plan_still_says_which_runs_each_part_holds(name):
    plan = plan_from(manifest(f"v1/{name}")["plan"])
    for chunk, part in zip(plan, p.parts(f"v1/{name}"), strict=True):
        runs, pair = pd.read_parquet(part), plan.pairs[chunk.pair]
        points = plan.study.functions[pair.function].starts.take(chunk.starts)
        rates = plan.study.optimizers[pair.optimizer].axes["lr"].values
        expected = [(rates[setting], *point) for setting in chunk.settings for point in points]
        np.testing.assert_array_equal(runs[["lr", "start_x", "start_y"]], expected)
    assert len(p.parts("v1/grid")) == 2  # one setting, in pieces


def test_stored_paths_follow_gradient_descent_on_booth():
    result = sweep.load("v1/exact")
    paths, grid = result.record.paths, result.record.contours["booth"]
    path = paths.query("optimizer == 'sgd' and start == 0")
    step = np.eye(2) - 0.05 * np.array([[10, 8], [8, 10]])
    expected = [np.add((1, 3), np.linalg.matrix_power(step, k) @ (-9, 5)) for k in range(21)]
    np.testing.assert_allclose(path[["x", "y"]], expected, rtol=1e-12)
    np.testing.assert_allclose(result.runs.loc[2, ["end_x", "end_y"]].tolist(), expected[-1])
    x, y = np.meshgrid(grid.x, grid.y)
    np.testing.assert_allclose(grid.values, (x + 2 * y - 7) ** 2 + (2 * x + y - 5) ** 2)


def test_the_report_is_redrawn_without_computing_a_run(monkeypatch):
    computed = p.counted_runs(monkeypatch)
    page = sweep.report("v1").read_text(encoding="utf-8")
    assert all(name in page for name in ("booth", "himmelblau", "2*y^2", "sphere"))
    figures = " ".join(path.name for path in Path("v1/figures").iterdir())
    assert "exact-paths" in figures and "grid-basins" in figures and not computed


def test_a_tuning_is_redrawn_with_its_findings():
    shutil.copytree(STORED / "v1-tuning", "tuned")
    page = sweep.report("tuned").read_text(encoding="utf-8")
    lr = sweep.load("tuned/best-booth").summary["lr"].item()
    assert 0.05 < lr < 2 / 18 and f"torch.optim.SGD(params, lr={lr}" in page
    assert "Luck check" in page and Path("tuned/figures/booth-sensitivity.png").is_file()


def test_format_1_is_still_what_is_written():
    """Keys may be added, but dropping or moving one calls for a new format number."""
    sweep.run_batch(STORED / "v1.toml", out="new", quiet=True)

    def keys(data):
        if isinstance(data, dict):
            return {key: keys(item) for key, item in data.items() if key not in BY_PARAMETER}
        return [keys(item) for item in data if isinstance(item, dict)] if type(data) is list else 0

    for name in (*RUNS, "random"):
        new, old = manifest(f"new/{name}"), manifest(f"v1/{name}")
        assert new["format"] == 1 and includes(keys(new["plan"]), keys(old["plan"]))
        assert new.keys() >= old.keys() and new["files"].keys() >= old["files"].keys()
        for file, checksums in new["files"].items():
            assert checksums == [f"{zlib.crc32(Path('new', name, file).read_bytes()):08x}"]
