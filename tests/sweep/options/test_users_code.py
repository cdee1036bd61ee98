"""Users' functions and optimizers, from Python and from plug-ins."""

import functools
import math
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sweep

PLUGIN = """\
import sweep

@sweep.optimizer
def creep(x, g, k, *, pace=sweep.Parameter(0.25, "(0, 1)")):
    return x - 1 * pace * g

@sweep.function(box=(-2, 2))
def bowl(x, y):
    return x**2 + y**2
"""
SCALE = 1.0


def plugin(source=PLUGIN, name="mine.py"):
    Path(name).write_text(source, encoding="utf-8")
    return name


def first_step(**options):
    study = {"func": "sphere", "opt": "sgd", "start": (1, 1), "steps": 1}
    return sweep.run(**study | options).runs["end_x"].tolist()


def bowl(x, y):
    return SCALE * (x**2 + y**2)


def creep(x, g, k, *, pace=0.25):
    return x - pace * g


@pytest.mark.parametrize("func", [bowl, lambda x: np.sum(x**2), "x^2 + y^2", "x1^2 + x2^2"])
def test_a_users_function_runs_as_the_built_in_does(func):
    study = {"opt": "adam", "grid": 3, "steps": 200, "box": "-5.12:5.12"}
    own, built_in = sweep.run(func=func, optimum=(0, 0), **study), sweep.run(func="sphere", **study)
    pd.testing.assert_frame_equal(own.runs.iloc[:, 1:], built_in.runs.iloc[:, 1:])


def norm(x):
    return np.sum(x**2)


@pytest.mark.parametrize(
    ("formula", "known", "options", "dim"),
    [
        (norm, {}, {}, 2),
        (norm, {}, {"box": (-1, 1)}, 2),
        (norm, {}, {"box": [(-1, 1)] * 3}, 3),
        (norm, {}, {"random": None, "start": (1, 2, 3)}, 3),
        (norm, {}, {"dim": 5}, 5),
        (norm, {"box": [(-1, 1)] * 3}, {}, 3),
        (norm, {"optimum": [(0, 0, 0)]}, {}, 3),
        (norm, {"min_dim": 3}, {}, 3),
        (lambda x: x**2, {}, {}, 1),
        (lambda x: x**2, {"box": (-1, 1)}, {}, 1),
    ],
)
def test_the_dimension_of_a_function_of_one_argument(cli, formula, known, options, dim):
    sweep.function(lambda x: formula(x), name="own", **known)
    result = sweep.run(**{"func": "own", "opt": "sgd", "random": 1, "steps": 1} | options)
    assert result.runs.filter(like="end_").shape == (1, dim)
    assert cli(f"{result.command} --no-plots --out out").status == 0
    assert sweep.load("out").runs.equals(result.runs)


def test_a_rule_may_key_its_axes_however_it_is_named():
    renamed = sweep.optimizer(name="Slow.Walk")(functools.partial(creep))
    for rule in (creep, renamed, "slow.walk", lambda x, g, k, *, pace=1: x - pace * g):
        assert first_step(opt={rule: {"pace": [0.5, 1]}, "sgd": None}) == [0, -1, 0.98]
    assert first_step(opt=creep, pace=0.125) == [0.75]


def test_a_method_can_be_registered():
    class Model:
        def loss(self, x, y):
            return 2 * bowl(x, y)

    sweep.function(Model().loss)
    assert first_step(func="loss", lr=0.25) == [0]


def test_a_plugins_parameters_are_flags_with_ranges(cli):
    command = f"--plugin {plugin()} --func bowl --opt creep --start 1,1 --steps 1 --no-plots"
    assert cli(f"{command} --pace 0.125,0.5 --out out").status == 0
    assert sweep.load("out").runs[["pace", "end_x"]].to_numpy().tolist() == [
        [0.125, 0.75],
        [0.5, 0],
    ]
    assert "--creep.pace: 1 is out of range" in cli(f"{command} --creep.pace 1").err
    assert re.search(r"creep +pace=0.25", cli("list --plugin mine.py").out)


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: sweep.optimizer(lambda x, g, k, *, tol=1: x), "'tol' clashes.*Rename"),
        (lambda: sweep.optimizer(lambda x, g, k, *, decay=1: x), "'decay' clashes"),
        (lambda: sweep.function(lambda x, y, *, gap=1: x), "'gap' clashes"),
        (lambda: sweep.function(lambda x, y, *, end_x=1: x), "'end_x' clashes"),
        (lambda: sweep.optimizer(creep, name="ALL"), "built-in.*my-all"),
        (lambda: sweep.optimizer(creep, redundant=["lr"]), "'lr', not a parameter"),
        (lambda: first_step(opt=lambda x, g, k: x if g > 0 else -x), "np.where"),
        (lambda: sweep.function(bowl, optimun=(0, 0)), "Did you mean 'optimum'"),
        (lambda: sweep.function(bowl, box=(1, 0)), "bowl's box"),
        (lambda: sweep.function(bowl, name="a,b"), "Drop commas"),
        (lambda: first_step(func=np.cos), "Wrap it"),
        (lambda: sweep.function("bowl"), "name="),
        (lambda: first_step(func=lambda x, y: math.gamma(x)), "plain number"),
        (lambda: first_step(func=[lambda x, y: x, lambda x, y: y]), "two are named"),
        (lambda: first_step(func=lambda x, y, *, lr=1: lr * x, lr=2), "--sgd.lr"),
        (lambda: first_step(func=sweep.optimizer(lambda x, g, k: x)), "Swap func and opt"),
        (lambda: first_step(func=sweep.function(lambda x, y: bowl(x, y), minimum=1)), "given as 1"),
    ],
)
def test_mistakes_in_a_definition(define, message):
    with pytest.raises(ValueError, match=message):
        define()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "mine.py defines nothing"),
        ("def f(:", "mine.py.*SyntaxError.*line 1"),
        ("\n1 / 0", "mine.py, line 2: ZeroDivisionError"),
        ("raise SystemExit(0)", "mine.py, line 1: SystemExit"),
        (PLUGIN.replace("pace", "tol"), "mine.py, line 3: .*clashes"),
        (PLUGIN, "mine.py and other.py both define"),
    ],
)
def test_mistakes_in_a_plugin(cli, source, message):
    printed = cli(f"list --plugin {plugin(source)} --plugin {plugin(name='other.py')}")
    assert printed.status == 2 and re.search(message, printed.err)


def test_an_edited_plugin_never_gives_the_old_result():
    study = {"plugin": plugin(), "opt": "creep", "no_plots": True}
    assert first_step(**study, out="out") == [0.5]
    plugin(PLUGIN.replace("1 * pace", "2 * pace"))
    assert first_step(**study) == [0]
    with pytest.raises(ValueError, match="--overwrite"):
        first_step(**study, out="out")
    with pytest.raises(ValueError, match="code has changed"):
        sweep.load("out").trace(0, plugin="mine.py")
    assert first_step(**study, out="out", overwrite=True) == [0]
    plugin(PLUGIN.replace("creep", "crawl"))
    with pytest.raises(ValueError, match="unknown optimizer 'creep'"):
        first_step(**study)


def test_an_edited_neighbour_of_a_plugin_counts_too():
    plugin("import neighbour\n" + PLUGIN.replace("1 * pace", "neighbour.GAIN * pace"))
    for gain, end in ((1, 0.5), (2, 0)):
        plugin(f"GAIN = {gain}", "neighbour.py")
        assert first_step(plugin="mine.py", opt="creep") == [end]


def test_a_changed_global_never_gives_the_old_result(monkeypatch):
    study = {"func": sweep.function(lambda x, y: bowl(x, y)), "lr": 0.25, "no_plots": True}
    assert first_step(**study, out="out") == [0.5]
    monkeypatch.setitem(globals(), "SCALE", 2.0)
    assert first_step(**study) == [0]
    with pytest.raises(ValueError, match="--overwrite"):
        first_step(**study, out="out")


def test_a_wrapper_is_not_taken_for_the_function_that_it_wraps():
    inner = sweep.function(lambda x, y: bowl(x, y))
    doubled = functools.wraps(inner)(lambda x, y: 2 * inner(x, y))
    assert first_step(func=doubled, lr=0.25) == [0]


def test_python_code_is_never_taken_for_the_built_in_of_its_name(cli):
    def booth(x, y):
        return bowl(x, y)

    result = sweep.run(func=booth, opt=creep, start=(1, 1), steps=1)
    assert result.trace(0)["x"].tolist() == [1, 0.5]
    assert "cannot read YOUR_CODE.py" in cli(result.command).err


def test_a_plugin_belongs_to_the_call_that_named_it():
    for gain in (1, 2):
        Path(f"{gain}").mkdir()
        plugin(f"GAIN = {gain}", f"{gain}/neighbour.py")
        source = "import neighbour\n" + PLUGIN.replace("1 * pace", "neighbour.GAIN * pace")
        plugin(source, f"{gain}/mine.py")
    with ThreadPoolExecutor(4) as pool:
        ends = pool.map(lambda n: first_step(plugin=f"{n}/mine.py", opt="creep"), [1, 2] * 12)
    assert list(ends) == [[0.5], [0]] * 12
    result = sweep.run(plugin="1/mine.py", func="sphere", opt="creep", start=(1, 1), steps=1)
    with pytest.raises(ValueError, match="unknown optimizer 'creep'"):
        first_step(opt="creep")
    assert result.trace(0)["x"].tolist() == [1, 0.5]


def test_a_plugin_may_take_its_definitions_from_an_installed_module(monkeypatch):
    Path("site").mkdir()
    plugin(PLUGIN, "site/installed_rules.py")
    monkeypatch.syspath_prepend("site")
    for source in ("import installed_rules", "from installed_rules import creep") * 2:
        assert first_step(plugin=plugin(source), opt="creep") == [0.5]


def test_a_users_definition_wins_over_a_built_in_except_in_a_group(cli):
    plugin(PLUGIN.replace("creep", "sgd").replace("bowl", "booth"))
    assert first_step(plugin="mine.py", func="booth") == [0.5]
    study = {"func": "classic", "start": (1, 1), "steps": 1, "no_plots": True}
    grouped = sweep.run(plugin="mine.py", **study, out="out")
    assert grouped.runs.equals(sweep.run(**study).runs)
    row = grouped.runs.query("function == 'booth' and optimizer == 'sgd'").index[0]
    for path in (grouped.trace(row), sweep.load("out").trace(row, plugin="mine.py")):
        assert path["x"].tolist() == [1, 1.16]
    assert cli(f"{grouped.record.command('booth')} --no-plots --out again").status == 0
    assert sweep.load("again", optimizer="sgd").runs["end_x"].tolist() == [1.16]


def test_a_tuning_of_a_built_in_is_not_repeated_on_the_plugin_that_took_its_name():
    plugin(PLUGIN.replace("creep", "sgd").replace("bowl", "booth"))
    study = {"func": "sweep:booth", "opt": "sweep:sgd", "steps": 200, "random": 16}
    sweep.tune(plugin="mine.py", **study, no_plots=True, out="out")
    ends = sweep.run("out/best.toml").runs[["end_x", "end_y"]]
    assert ends.median().tolist() == pytest.approx([1, 3], abs=0.01)


def test_a_name_taken_in_python_changes_neither_commands_nor_stored_runs(cli):
    first_step(out="out", no_plots=True)
    sweep.optimizer(functools.partial(creep), name="sgd")
    result = sweep.run(func="sphere", opt="sgd", start=(1, 1), steps=1)
    assert result.runs["end_x"].tolist() == [0.5] and "YOUR_CODE.py" in result.command
    assert sweep.load("out").trace(0)["x"].tolist() == [1, 0.98]
    assert first_step(opt={"sweep:sgd": {"lr": 0.5}}) == [0]


@pytest.mark.parametrize("name", ["<script>[b]", "$(a) `b` 'c'", "100%s_{0}", "=1+1", "../../up"])
def test_odd_names_stay_text(cli, name):
    source = PLUGIN.replace("optimizer\n", f"optimizer(name={name!r})\n")
    plugin(source.replace("function(", f"function(name={name!r}, "))
    result = sweep.run(plugin="mine.py", func=name, opt={name: {"pace": [0.1, 0.2]}}, grid=2)
    assert shlex.split(result.command)[3:5] == ["--func", name]
    printed = cli(f"{result.command} --no-plots --tables csv")
    (folder,) = Path("results").iterdir()
    assert f"{name}: 2 settings" in printed.out and re.fullmatch("[a-z0-9-]+", folder.name)
    assert sweep.load(folder).runs.equals(result.runs)
    assert len([*Path().rglob("*.csv")]) == len([*folder.rglob("*.csv")]) == 2
