import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import sweep

BAD_INPUT = {
    "--grid 4": "--func is required",
    "bukin": "Did you mean --func bukin",
    "tracee": "Did you mean 'trace'",
    "--func bukn": "--func: unknown function 'bukn'. Did you mean 'bukin'",
    "--func '1/2x + y'": r"--func: .*position 4.*Add brackets",
    "--func x^2 + y^2": "formula goes in quotes",
    "--func bukin --opt adm": "--opt: unknown optimizer 'adm'. Did you mean 'adam'",
    "--func bukin --eta 1": "--eta: no option.*Did you mean 'eta0'",
    "--func bukin --no-plot": "--no-plot: no option.*Did you mean 'no_plots'",
    "--func bukin --optimizer adam": "Did you mean 'opt'",
    "--func bukin --animate": "--animate is an option of the trace command",
    "--func bukin --eta0": "--eta0: it needs a value, such as",
    "--func bukin --eta0 --lr 1": "--eta0: it needs a value",
    "--func bukin --grid --steps 3": "--grid needs a value: --grid N",
    "--func bukin --lr 1 --lr 2": "--lr is given twice.*list",
    "--func bukin --lr 0.001:0.1": "--lr: .*whole numbers.*log20",
    "--func bukin --lr nan": "--lr: 'nan' is not a finite number. An axis is written",
    "--func bukin --beta1 0.5,1": r"--beta1: 1 is out of range for adam. Give values in \[0, 1\)",
    "--func bukin --eps 0": r"--eps: 0 is out of range.*\(0, inf\)",
    "--func bukin --eps 1e-60 --dtype float32": "--eps: float32 cannot hold 1e-60. Use --dtype",
    "--func bukin --weight-decay 1e-310": "--weight-decay: float64 cannot hold 1e-310. Give 0",
    "--func bukin --start 1e60,0 --dtype float32": "--start: float32 cannot hold",
    "--func bukin --opt sgd --eta0 1": "--eta0: no chosen optimizer.*--opt: dmadam",
    "--func bukin --lion.lr 1": "--lion.lr: lion is not among.*Add it to --opt",
    "--func bukin --adam.eta0 1": "--adam.eta0: adam has no eta0. It has lr",
    "--func bukin --decay 0.1": "--decay.*Add --schedule exp",
    "--func bukin --schedule cos": "--schedule.*Did you mean 'cosine'",
    "--func bukin --condition 3": "--condition belongs to quadratic",
    "--func quadratic --condition 3,-4": "--condition: give values in",
    "--func bukin --start 1,2,3": "--start: .*3 coordinate.*Give 2",
    "--func sphere --start 1,2,3": "--start: .*set --dim",
    "--func bukin --start 1,2 --grid 4": "--grid and --start.*Keep one",
    "--func bukin --x 1:3": "give --x and --y together",
    "--func bukin --box 1:0": "--box: .*HI must be above LO",
    "--func bukin --box 0:1,0:1,0:1": "--box: 3 ranges.*one for all",
    "--func bukin --dim 3": "--dim: bukin has 2.*Leave --dim out",
    "--func bukin --optimum 0,0": "--optimum is for formulas.*Leave it out",
    "--func sphere --domain 1:2 --project": "--domain: .*no minimiser.*Widen",
    "--func sphere --dim 3 --plane 1,4": "--plane: give two different",
    "--func bukin --steps 0": "--steps: .*give 1 or more",
    "--func bukin --steps 9 --warmup 10": "--warmup: .*at most 9",
    "--func bukin --plugin none.py": "--plugin: cannot read none.py",
    "--func bukin --steps 1e12": "--steps: .*limit: give at most 1,000,000,000",
    "--func bukin --steps 1e8 --dtype float32": "--steps: .*limit.*float64",
    "--func sphere --dim 1001": "--dim: .*at most 1,000",
    "--func bukin --lr 1:1e9": "--lr: 1,000,000,000 values are past the limit",
    "--func bukin --grid 100000": "10,000,000,000 starts are past the limit.*coarser",
    "--func bukin --lr 1:9999 --eta0 1:9999": "settings are past the limit.*Shorten an axis",
    "--func bukin --lr 1:9999 --grid 9999": "runs are past the limit.*fewer",
    "trace --func bukin --grid 64": "limit.*Trace fewer",
    "trace --func x^2": "Give one with --start",
    "trace --func sphere --dim 3 --plane 1,3": "--plane slices a --grid",
    "trace --row 3": "give its folder and its row",
    "report nowhere": "nowhere is not a result folder",
    ".": "not a study file.*use report",
}


@pytest.mark.parametrize(("command", "message"), BAD_INPUT.items(), ids=BAD_INPUT)
def test_bad_input_gives_one_message_before_any_write(cli, command, message):
    printed = cli(command)
    assert (printed.status, printed.out, printed.err.count("\n")) == (2, "", 1)
    assert re.search(message, printed.err)
    assert not any(Path().iterdir())


def test_python_raises_the_same_message(cli):
    with pytest.raises(ValueError) as raised:
        sweep.run(func="bukin", weight_decay=-1)
    assert cli("--func bukin --weight-decay -1").err == f"Error: {raised.value}\n"


def test_help_and_refusals_import_no_large_library():
    script = """if True:
        import sys
        from sweep.cli import status_of
        for command in sys.argv[1:]:
            status_of(command.split())
        print(*{"numba", "pandas", "matplotlib"} & set(sys.modules), end="are loaded")
    """
    commands = ["--help", "run --help", "trace --help", "list", *BAD_INPUT]
    commands.remove("report nowhere")
    done = subprocess.run([sys.executable, "-c", script, *commands], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "are loaded"


@pytest.mark.parametrize("command", ["", "-h", "run -h", "--func bukin --help", "Trace --help"])
def test_help(cli, command):
    printed = cli(command)
    assert printed.status == 0 and printed.out.startswith("Usage: python -m sweep")


LONG_FORMULA = " + ".join(f"{n}*(x - y/{n})^2" for n in range(1, 12))
MANY_AXES = "--lr 0.0123456,0.1 --beta1 0.123456,0.9 --beta2 0.987654,0.9 --eps 1.23456e-9,1e-8"


@pytest.mark.parametrize(
    "command",
    [
        "list",
        "run --help",
        f"--func booth {MANY_AXES} --weight-decay 0,0.0123456 --grid 2 --no-plots",
        f"--func '{LONG_FORMULA}' --opt sgd --grid 2 --no-plots",
    ],
    ids=["list", "help", "many axes", "long formula"],
)
def test_output_fits_100_columns(cli, command):
    lines = [line for line in cli(command).out.splitlines() if "python -m sweep" not in line]
    assert len(lines) > 10 and max(map(len, lines)) <= 100


def test_names_ignore_case_and_separators_and_narrow_axes_win(cli):
    words = "--FUNC Goldstein_Price --opt 'ADAM, sgd' --Adam.LR=0.5 --lr 1e-6 --Weight_Decay 0.1"
    assert cli(f"RUN {words} --grid 1 --No_Plots --out out").status == 0
    rows = sweep.load("out").summary[["function", "optimizer", "lr", "weight_decay"]]
    assert rows.to_numpy().tolist() == [
        ["goldstein-price", "adam", 0.5, 0.1],
        ["goldstein-price", "sgd", 1e-6, 0.1],
    ]


@pytest.mark.parametrize(
    "study",
    [
        {
            "func": "booth",
            "opt": {"adam": {"lr": [0.1, 1 / 3]}, "sgd": {}},
            "start": [(-8, 0.1)] * 2,
        },
        {"func": ["-hypot(x, y) + x^2 + y^2", "sphere"], "box": (-3, 2), "grid": (2, 3)},
        {"func": "x^2 + y^2", "optimum": (0, 0), "success": "gap", "tol": 0.3, "x": "1:2", "y": -1},
        {"func": "quadratic", "condition": 3, "dim": 3, "random": 5, "seed": 2**60 + 1},
        {"func": "sphere", "dim": 3, "grid": 2, "plane": (3, 1), "through": (1, 2, 3)},
        {"func": "bukin", "grid": 2, "schedule": "exp", "decay": "0.1:1:log3", "project": True},
    ],
)
def test_the_command_of_a_result_repeats_it(cli, study):
    result = sweep.run(**{"opt": "sgd", "steps": 20} | study)
    assert cli(f"{result.command} --no-plots --out out").status == 0
    pd.testing.assert_frame_equal(sweep.load("out").runs, result.runs, check_exact=True)


def test_a_suggested_command_keeps_one_optimizers_modifier_to_itself():
    result = sweep.run(func="booth", opt={"sgd": {"clip": [1, 2]}, "adam": {}}, grid=1, steps=5)
    assert result.record.command(None, {"sgd.clip": "2:9"}).endswith(" --sgd.clip 2:9")


def test_a_dry_run_describes_and_writes_nothing(cli, capsys):
    printed = cli("--func bukin --eta0 1:10:lin5000 --dry-run --out out")
    assert printed.status == 0 and "1, 1.0018, ..., 10 (5,000 values)" in printed.out
    assert re.search("Runs: 20,496,384;.*\nTime: .*\nMemory: .*\nDisk: ", printed.out)
    assert not sweep.run(func="bukin", eta0="1:10:lin5000", dry_run=True, out="out").finished
    assert "Runs: 20,496,384" in capsys.readouterr().out
    assert not any(Path().iterdir())
