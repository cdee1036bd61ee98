"""Parts from two installations may be mixed only if both compute the same bits."""

import hashlib

import pytest

import sweep
from sweep.store import format as stored_format
from sweep.versions import ENGINE

# If these bits change, raise ENGINE and add a line. Never edit a line that has been released.
KNOWN_BITS = {1: "fc40ee1980559fc5"}
RUNS = """start_x start_y end_x end_y value gap distance best_gap tail_gap tail_max_gap
    tail_max_distance first_hit settled diverged_at basin"""
SUMMARY = "success_rate near_rate hit_rate diverged_rate median_steps median_gap p90_tail_gap"
# The fingerprint holds each kernel's source, so this needs only what the source calls, and what
# surrounds it: the elementary functions, noise, starts, the driver and the tallies.
PLUGIN = """
import numpy as np
import sweep

@sweep.function(box=(-2, 2), optimum=(0, 0), minimum=0.0)
def mixed(x, y):
    waves = np.sin(3 * x) ** 2 + 1 - np.cos(y) + np.tanh(y) ** 2
    return waves + np.exp(x * x) - 1 + np.log(1 + y * y) + (1 + x * x) ** 1.3 - 1 + y**4
"""


def test_the_engine_number_stands_for_known_bits(tmp_path):
    (tmp_path / "mixed.py").write_text(PLUGIN)
    study = {"plugin": tmp_path / "mixed.py", "func": "mixed", "opt": "sgd", "steps": 150}
    bits = hashlib.sha256()
    for own in ({"grid": 5}, {"random": 12, "repeats": 2, "seed": 3, "dtype": "float32"}):
        result = sweep.run(**study, **own, lr=[0.001, 0.02, 0.3], noise=[0, 0.1])
        assert result.runs["status"].nunique() >= 3
        for table in (result.runs[RUNS.split()], result.summary[SUMMARY.split()]):
            bits.update(table.to_csv(lineterminator="\n").encode())
        bits.update(" ".join(result.runs["status"]).encode())
    assert bits.hexdigest()[:16] == KNOWN_BITS[ENGINE]


def test_another_engine_number_refuses_a_resume(monkeypatch):
    study = {"func": "booth", "opt": "sgd", "grid": 2, "steps": 5, "out": "out", "no_plots": True}
    sweep.run(**study)
    sweep.run(**study)
    monkeypatch.setattr(stored_format, "ENGINE", ENGINE + 1)
    with pytest.raises(sweep.InputError, match="other code"):
        sweep.run(**study)


def test_a_worker_with_another_engine_number_refuses_the_work(monkeypatch):
    pytest.importorskip("distributed")
    from sweep.execution import cluster

    here = cluster._identity()
    monkeypatch.setattr(cluster, "ENGINE", ENGINE + 1)
    with pytest.raises(cluster.ClusterError, match="same one everywhere"):
        cluster._compute(here, None, None, b"")
