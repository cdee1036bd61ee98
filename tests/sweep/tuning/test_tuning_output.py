"""The tune command's checks, files, figures and lines of PyTorch."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import sweep
from sweep.kernels.cpu.batch import Batch
from sweep.options.columns import STATISTICS

SMALL = {"steps": 100, "budget": 5e5, "random": 64}
PLUGIN = """import sweep
@sweep.optimizer
def half(x, g, k, *, rate=0.1):
    return x - rate * g / 2
"""


@pytest.mark.parametrize(
    "options",
    [
        {"func": "booth", "opt": "sgdm,dmadam", "schedule": "exp", "warmup": 5, "noise": 0.01},
        {"func": "quadratic,sphere", "condition": 9, "dim": 3, "opt": "sgd", "seed": 7},
        {"func": "x^2 + 3*y^2", "box": "-1:2", "opt": "half", "plugin": "mine.py", "tol": 1e-5},
        {"func": "beale", "opt": "sgd", "clip": "0.1:9", "project": True, "dtype": "float32"},
    ],
)
def test_best_toml_repeats_the_figures(options, monkeypatch):
    Path("mine.py").write_text(PLUGIN)
    best = sweep.tune(**options, **SMALL, out="tuned", no_plots=True).best
    monkeypatch.chdir("tuned")
    again = pd.concat([result.best for result in sweep.run_batch("best.toml")], ignore_index=True)
    columns = [name for name in again if name not in ("function", "optimizer", "setting")]
    assert set(STATISTICS) < set(columns)
    pd.testing.assert_frame_equal(
        again[columns], best[columns], check_dtype=False, check_exact=True
    )


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--func booth --budget 1000", "The minimum is 8192000"),
        ("--func booth --budget 1e17", "past the limit"),
        ("--func booth --by median_gaps", "median_gap"),
        ("--func booth --noise 0:1", "--noise: noise is part of the problem"),
        ("--func booth --momentum 0.5:1", "--momentum: 1 is out of range"),
        ("--func booth --lr 0.1:nan", "--lr"),
        ("--func booth --decay 0.1:1", "--schedule exp"),
        ("--func booth --opt sgd --lr 0.1", "nothing is left to tune"),
        ("--func booth --grid 1024", "run best.toml"),
        ("--func x^2-y^2", "no minimum"),
    ],
)
def test_bad_input_is_refused_before_any_write(cli, tmp_path, flags, said):
    printed = cli(f"tune {flags}")
    assert (printed.status, printed.out) == (2, "")
    assert said in printed.err
    assert not list(tmp_path.iterdir())


def test_help_and_option_errors_import_nothing_heavy():
    script = (
        "import sys; from sweep.cli import status_of\n"
        "assert status_of(['tune', '--help']) == 0\n"
        "assert status_of(['tune', '--func', 'booth', '--budget', '5']) == 2\n"
        "assert not {'numba', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_python_and_dry_runs_write_nothing(cli, tmp_path):
    assert "lr 1e-08 to 10 (log)" in cli("tune --func booth --opt sgd --dry-run").out
    tuning = sweep.tune(func="booth", opt="sgd", **SMALL)
    assert "sgd default" in tuning._repr_html_()
    assert not list(tmp_path.iterdir())


def test_the_command_writes_a_folder_that_report_redraws(cli, monkeypatch):
    Path("study.toml").write_text('func = "booth"\nopt = "sgd,sgdm"\nsteps = 100\nrandom = 64')
    printed = cli("tune study.toml --budget 5e5 --out tuned --tables md --no-plots")
    assert max(map(len, printed.out.splitlines())) <= 100
    assert "torch.optim.SGD(params, lr=" in printed.out
    assert "not moving" in Path("tuned/tables/booth.md").read_text(encoding="utf-8")
    assert not Path("tuned/report.html").exists()
    assert "--overwrite" in cli("tune study.toml --budget 6e5 --out tuned").err
    monkeypatch.setattr(Batch, "finish", lambda *_: pytest.fail("a run was computed"))
    assert cli("report tuned").status == 0
    assert "Tuning on booth" in Path("tuned/report.html").read_text(encoding="utf-8")
    assert Path("tuned/figures/booth-sensitivity.png").is_file()


def test_the_gains_figure_sets_the_winner_beside_its_default():
    tuning = sweep.tune(func="booth", opt="sgd", **SMALL)
    rates = tuning.summary.set_index("kind")["success_rate"]
    *_, winner, default = tuning.plot_gains().axes[0].lines
    assert (winner.get_xdata()[0], default.get_xdata()[0]) == (rates["tuned"], rates["default"])
    assert rates["tuned"] > rates["default"]


def test_the_sensitivity_figure_marks_each_best_value():
    tuning = sweep.tune(func="booth", opt="sgdm", **SMALL)
    best = tuning.best.iloc[0]
    lr, momentum = (axes.lines[-1].get_xdata()[0] for axes in tuning.plot_sensitivity().axes)
    assert (10**lr, 1 - 10**-momentum) == pytest.approx((best["lr"], best["momentum"]))


def test_torch_lines_hold_the_setting_its_schedule_and_its_clipping():
    study = {"func": "booth", "opt": "sgd,dmadam", "schedule": "exp", "warmup": 4, "clip": 5}
    tuning = sweep.tune(**study, **SMALL)
    best = tuning.best.set_index("optimizer").loc["sgd"]
    ((name, lines),) = tuning.torch().items()
    assert name == "sgd" and lines[:2] == [
        "import torch",
        f"optimizer = torch.optim.SGD(params, lr={best['lr']}, weight_decay=0.0)",
    ]
    assert f"({best['decay']} ** (1 / 100)) ** k * min((k + 1) / 4, 1))" in lines[2]
    assert "5.0 / norm" in lines[3]
