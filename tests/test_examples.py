"""The examples, and the page that shows them, run as written."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import sweep

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _examples_at_hand(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")


def commands_in(name):
    return re.findall(r"python -m sweep .*", Path("examples", name).read_text(encoding="utf-8"))


def test_the_new_optimizer_is_gradient_descent_when_nu_is_0(cli):
    (command,) = commands_in("new_optimizer.py")
    assert cli(f"{command} --out out --no-plots").status == 0
    runs = sweep.load("out", optimizer="qhm").runs
    plain = sweep.run(func="booth", opt="sgd", lr=0.05).runs
    assert runs["nu"].unique().tolist() == [0, 0.25, 0.5, 0.75, 1]
    assert runs.query("nu == 0")["settled"].tolist() == plain["settled"].tolist()
    assert runs.query("nu == 1")["settled"].tolist() != plain["settled"].tolist()


def test_the_new_functions_are_solved_at_their_minima(cli):
    wells, chain = commands_in("new_function.py")
    assert cli(f"{wells} --opt sgd --out wells --no-plots").status == 0
    assert cli(f"{chain} --opt sgd --out chain --no-plots").status == 0
    runs = sweep.load("wells").runs
    left, _, right = np.sort(np.roots([4, 0, -4, 0.5]))
    np.testing.assert_allclose(runs["end_x"], np.where(runs["basin"] == 0, left, right))
    assert (runs["status"] == np.where(runs["basin"] == 0, "converged", "stalled")).all()
    np.testing.assert_allclose(sweep.load("chain").runs.filter(like="end_"), np.ones((256, 10)))


def test_the_batch(cli):
    (command,) = commands_in("study.toml")
    assert cli(f"{command} --no-plots").status == 0
    classic, own = (sweep.load(f"results/example/{name}").summary for name in ("classic", "own"))
    assert classic["optimizer"].tolist() == (["adam"] * 3 + ["dmadam"] * 3) * 2
    assert own["optimizer"].tolist() == ["qhm"] * 3 + ["sgdm"]
    assert {*classic["runs"], *own["runs"]} == {32 * 32}


def test_the_page_shows_the_files():
    shown = re.findall(r"\.py\):\n\n```python\n(.*?)```", PAGE, re.DOTALL)
    for code, name in zip(shown, ("new_optimizer.py", "new_function.py"), strict=True):
        assert Path("examples", name).read_text(encoding="utf-8").endswith(code)
        assert all(command in PAGE for command in commands_in(name))
