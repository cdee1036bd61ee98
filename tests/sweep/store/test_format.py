"""A stored result must open for ever. Mend the reader, never the stored files."""

import dataclasses
import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.analysis import Tuned
from sweep.store import format as stored_format
from sweep.store.format import (
    FINDINGS,
    FORMAT,
    PLAN,
    STARTS,
    Key,
    Object,
    decode,
    encode,
    fingerprint,
    upgraded,
)
from tests.sweep import processes as p

STORED = Path(__file__).parents[1] / "stored"
BY_PARAMETER = ("axes", "valid")
RUNS = {"exact": 8, "grid": 272, "crossed": 18}
OUTCOMES = """value gap distance best_gap tail_gap tail_max_gap tail_max_distance first_hit settled
    status diverged_at basin"""
STATISTICS = """runs success_rate success_low success_high near_rate hit_rate diverged_rate
    median_steps ert median_gap median_tail_gap p90_tail_gap median_distance rank"""


@pytest.fixture(params=range(1, FORMAT + 1))
def number(request, _in_an_empty_folder):
    shutil.copytree(STORED / f"v{request.param}", "old")
    return request.param


def manifest(folder):
    return json.loads(Path(folder, "study.json").read_text())


def read_plan(stored):
    return decode(PLAN, upgraded(stored)["plan"])


def includes(data, stored):
    """A later release may add keys, but must read each stored one as it was meant."""
    if isinstance(stored, dict):
        return all(key in data and includes(data[key], item) for key, item in stored.items())
    if isinstance(stored, list):
        return len(data) == len(stored) and all(map(includes, data, stored))
    return data == stored


@pytest.mark.parametrize("name", [*RUNS, "random"])
def test_the_study_and_its_summary_are_read_as_stored(name, number):
    stored = manifest(f"old/{name}")
    assert stored["format"] == number
    assert includes(encode(PLAN, read_plan(stored)), stored["plan"])
    summary = sweep.load(f"old/{name}").summary
    assert [column for column in summary if column in STATISTICS.split()] == STATISTICS.split()
    text = pd.read_csv(f"old/{name}/summary.csv", dtype=object)
    np.testing.assert_array_equal(summary[text.columns[2:]], text.iloc[:, 2:].map(float))


@pytest.mark.parametrize("name", RUNS)
def test_the_runs_are_read_as_stored(name, number):
    result = sweep.load(f"old/{name}")
    assert len(result.runs) == RUNS[name]
    first = ["start_x", "start_y", "end_x", "end_y", *OUTCOMES.split()]
    assert [column for column in result.runs if column in first] == first
    p.assert_same_bits(result.runs, pd.read_parquet(f"old/{name}/runs"))


@pytest.mark.parametrize("name", RUNS)
def test_the_plan_still_says_which_runs_each_part_holds(name, number):
    plan = read_plan(manifest(f"old/{name}"))
    for chunk, part in zip(plan, p.parts(f"old/{name}"), strict=True):
        runs, pair = pd.read_parquet(part), plan.pairs[chunk.pair]
        points = plan.study.functions[pair.function].starts.take(chunk.starts)
        rates = plan.study.optimizers[pair.optimizer].axes["lr"].values
        expected = [(rates[setting], *point) for setting in chunk.settings for point in points]
        np.testing.assert_array_equal(runs[["lr", "start_x", "start_y"]], expected)
    assert len(p.parts("old/grid")) == 2  # one setting, in pieces


def test_stored_paths_follow_gradient_descent_on_booth(number):
    result = sweep.load("old/exact")
    paths, grid = result.record.paths, result.record.contours["booth"]
    path = paths.query("optimizer == 'sgd' and start == 0")
    step = np.eye(2) - 0.05 * np.array([[10, 8], [8, 10]])
    expected = [np.add((1, 3), np.linalg.matrix_power(step, k) @ (-9, 5)) for k in range(21)]
    np.testing.assert_allclose(path[["x", "y"]], expected, rtol=1e-12)
    np.testing.assert_allclose(result.runs.loc[2, ["end_x", "end_y"]].tolist(), expected[-1])
    x, y = np.meshgrid(grid.x, grid.y)
    np.testing.assert_allclose(grid.values, (x + 2 * y - 7) ** 2 + (2 * x + y - 5) ** 2)


def test_the_report_is_redrawn_without_computing_a_run(monkeypatch, number):
    computed = p.counted_runs(monkeypatch)
    page = sweep.report("old").read_text(encoding="utf-8")
    assert all(name in page for name in ("booth", "himmelblau", "2*y^2", "sphere"))
    figures = " ".join(path.name for path in Path("old/figures").iterdir())
    assert "exact-paths" in figures and "grid-basins" in figures and not computed
    assert manifest("old")["format"] == number


def test_a_tuning_is_redrawn_with_its_findings(number):
    shutil.copytree(STORED / f"v{number}-tuning", "tuned")
    page = sweep.report("tuned").read_text(encoding="utf-8")
    lr = sweep.load("tuned/best-booth").summary["lr"].item()
    assert 0.05 < lr < 2 / 18 and f"torch.optim.SGD(params, lr={lr}" in page
    assert "Luck check" in page and Path("tuned/figures/booth-sensitivity.png").is_file()


def test_the_newest_format_is_still_what_is_written():
    """Keys may be added, but dropping or moving one calls for a new format number."""
    sweep.run_batch(STORED / f"v{FORMAT}.toml", out="new", quiet=True)

    def keys(data):
        if isinstance(data, dict):
            return {key: keys(item) for key, item in data.items() if key not in BY_PARAMETER}
        return [keys(item) for item in data if isinstance(item, dict)] if type(data) is list else 0

    for name in manifest(STORED / f"v{FORMAT}")["studies"]:
        new, old = manifest(f"new/{name}"), manifest(STORED / f"v{FORMAT}" / name)
        assert new["format"] == FORMAT and includes(keys(new["plan"]), keys(old["plan"]))
        assert new.keys() >= old.keys() and new["files"].keys() >= old["files"].keys()
        for file, checksums in new["files"].items():
            assert checksums == [f"{zlib.crc32(Path('new', name, file).read_bytes()):08x}"]


def test_format_2_keeps_repeats():
    runs = sweep.load(STORED / "v2/repeats").runs
    assert runs["repeat"].tolist() == [0, 0, 1, 1, 2, 2] and runs["value"].nunique() == 6


def test_no_field_is_left_out_of_the_format():
    """One that was would be lost on loading, and two studies that differ in it would be mixed."""
    objects = [item for item in vars(stored_format).values() if isinstance(item, Object)]
    tables = (pd.DataFrame, pd.DataFrame | None)  # these have files of their own
    for item in (*objects, *STARTS.values()):
        fields = dataclasses.fields(Tuned if item is FINDINGS else item.build)
        names = {field.name for field in fields if field.type not in tables and field.compare}
        assert {key.attribute or name for name, key in item.keys.items()} == names


def test_keys_from_a_later_release_are_passed_over(number):
    def extended(data):
        return data | {"later": [1]} if data.keys() & {"name", "steps", "kind", "holds"} else data

    before, file = sweep.load("old/exact").runs, Path("old/exact/study.json")
    file.write_text(json.dumps(json.loads(file.read_text(), object_hook=extended)))
    assert file.read_text().count('"later"') >= 7
    p.assert_same_bits(sweep.load("old/exact").runs, before)


def test_a_column_that_was_not_stored_reads_as_empty(number):
    (runs,) = sweep.load("old/exact").record.read_runs("booth", "sgd", [1], ["later", "start"])
    assert runs["later"].isna().all() and runs["start"].tolist() == [0, 1]


def test_a_result_keeps_its_own_columns_when_a_release_adds_one(number, monkeypatch):
    before = sweep.load("old/exact").runs
    monkeypatch.setattr(stored_format.Study, "run_columns", (*before, "later"))
    p.assert_same_bits(sweep.load("old/exact").runs, before)


def test_a_new_optional_key_changes_a_fingerprint_only_when_it_is_used(monkeypatch):
    plan = read_plan(manifest(STORED / "v2/exact"))
    before = fingerprint(plan, [])
    monkeypatch.setitem(stored_format.STUDY.keys, "later", Key(int, 20, attribute="steps"))
    assert fingerprint(plan, []) == before
    monkeypatch.setitem(stored_format.STUDY.keys, "later", Key(int, 0, attribute="steps"))
    assert fingerprint(plan, []) != before


@pytest.mark.parametrize("change", [lambda s: s.pop("steps"), lambda s: s.update(steps="many")])
def test_a_missing_or_garbled_key_is_damage(number, change):
    stored = manifest("old/exact")
    change(stored["plan"]["study"])
    Path("old/exact/study.json").write_text(json.dumps(stored))
    with pytest.raises(sweep.InputError, match="damaged"):
        sweep.load("old/exact")
