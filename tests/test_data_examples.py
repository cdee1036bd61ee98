"""The examples with data run as written."""

import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import sweep

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_fractal_with_one_sample(capsys):
    fractal = runpy.run_path(str(EXAMPLES / "fractal.py"))
    rows, columns = np.indices((256, 256))
    assert fractal["dimension"](rows < 0.6 * columns + 50) == pytest.approx(1, abs=0.1)
    assert fractal["dimension"](np.random.default_rng(0).random((256, 256)) < 0.5) > 1.95
    ratios = fractal["losses"](1, 32)
    assert ratios[0, 0] < 1 < ratios[-1, -1]
    fractal["main"](["--samples", "1", "--side", "32", "--views", "2"])
    assert f"{np.mean(ratios < 1):.1%} trained" in capsys.readouterr().out
    assert Path("fractal.png").exists()


def test_tuning_on_the_wines_beats_the_default(cli):
    pytest.importorskip("sklearn")
    shutil.copytree(EXAMPLES, "examples")
    (command,) = re.findall(r"python -m sweep .*", (EXAMPLES / "wine.py").read_text())
    printed = cli(f"{command} --budget 76800 --out out --no-plots")
    assert printed.status == 0, printed.err
    tuned = sweep.load("out/best-wine").summary["median_validation_loss"]
    options = {"plugin": "examples/wine.py", "func": "wine", "batch": 16, "steps": 300}
    untuned = sweep.run(**options, opt="sgd,adam").summary["median_validation_loss"]
    assert (tuned <= untuned).all()
    assert tuned[0] < untuned[0] / 2
    assert tuned.max() < 0.15
