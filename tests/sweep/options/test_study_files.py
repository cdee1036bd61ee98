import codecs
import re
from pathlib import Path

import pandas as pd
import pytest

import sweep

STUDY = """\
func = "goldstein-price"
grid = 3
steps = 20
weight_decay = 0.1

[opt.adam]
lr = [0.01, 0.1]

[opt.sgd]
"""
BATCH = """\
func = "booth"
grid = 2
steps = 20
lr = 0.02
eta0 = [1, 2]

[[study]]
name = "first"
opt = "dmadam"

[[study]]
name = "../Second"
func = "sphere"
opt = "sgd"
start = [1, 2]
"""


def written(content, name="study.toml"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.parametrize(
    "content",
    [
        STUDY,
        codecs.BOM_UTF8 + STUDY.encode(),
        STUDY.replace("\n", "\r\n"),
        STUDY.upper(),
        STUDY.replace("weight_decay", "Weight-Decay").replace("n-p", "n P"),
        "[[Study]]\n" + STUDY.replace("[opt", "[Study.opt"),
    ],
    ids=["plain", "BOM", "CRLF", "upper case", "separators", "one table"],
)
def test_a_file_gives_the_table_that_keywords_give(content):
    opt = {"adam": {"lr": [0.01, 0.1]}, "sgd": {}}
    expected = sweep.run(func="goldstein-price", grid=3, steps=20, weight_decay=0.1, opt=opt)
    pd.testing.assert_frame_equal(sweep.run(written(content)).runs, expected.runs, check_exact=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Stepz = 3", ": Stepz: no option.*Did you mean 'steps'"),
        ("Weight_Decay = -1", ": Weight_Decay: -1 is out of range"),
        ("[opt.adam]\nbeta_1 = 0.5", ": opt.adam.beta_1: .*Did you mean 'beta1'"),
        ("[opt.adam]\nsteps = 5", ": opt.adam.steps: .*above the optimizers' tables"),
        ("[opt.adm]", ": opt: unknown optimizer 'adm'. Did you mean 'adam'"),
        ("[opt]\nadam = 1", ": opt.adam must be a table"),
        ("[stuyd]", ": stuyd: no option"),
        ("[[stuyd]]\ngrid = 3", ": stuyd: no option.*Did you mean 'study'"),
        ("study = 3", r": study: .*\[\[study\]\]"),
        ("lr = 1\nLR = 2", ": lr and LR are the same option"),
        ("lr = true", ": lr: True is not a number"),
        ("project = 'false'", ": project: .*without quotes"),
        ("grid = 2\nrandom = 3", ": grid and random both place starts"),
        ("eta0 = 1:10", ': bad TOML: .*line 2.*eta0 = "1:10"'),
        ("steps =", ": bad TOML: .*line 2"),
        ("#" * 2**20, ": .*1,048,576 bytes"),
        ("[[study]]\n[[study]]\nTOL = 0", ", study 2: TOL: 0 must be above 0"),
        ("steps = 0\n[[study]]\nsteps = 1", ": steps: 0 is too small"),
        ("eta0 = 1\n[[study]]\nopt = 'sgd'\n[[study]]\nopt = 'adam'", ", study 1: eta0: no chosen"),
        ("[[study]]\n[[study]]\nopt = 'sgd'\neta0 = 1", ", study 2: eta0: no chosen"),
        ("[[study]]\nout = 'a/../b'\n[[study]]\nout = 'b'", ": two studies share a folder"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_is_named_as_the_file_has_it_before_any_study_runs(cli, content, message):
    printed = cli(written(f"func = 'booth'\n{content}"))
    assert printed.status == 2 and re.match(f"Error: study.toml{message}", printed.err)
    assert [path.name for path in Path().iterdir()] == ["study.toml"]


def test_an_empty_file_and_other_encodings_are_refused(cli):
    assert "study.toml: func is missing" in cli(written("")).err
    assert "Save it as UTF-8" in cli(written(STUDY.encode("utf-16"))).err


def test_a_fault_in_a_flag_names_the_flag(cli):
    assert "--weight-decay: -1 is out" in cli(f"{written(STUDY)} --weight-decay -1").err
    assert "--eta0: no chosen" in cli("study.toml --eta0 1").err


def test_studies_inherit_the_keys_that_apply_to_them():
    first, second = sweep.run_batch(written(BATCH))
    assert first.summary[["lr", "eta0", "runs"]].to_numpy().tolist() == [[0.02, 1, 4], [0.02, 2, 4]]
    assert second.runs[["function", "lr", "start_y"]].to_numpy().tolist() == [["sphere", 0.02, 2]]
    assert "eta0" not in second.runs
    with pytest.raises(ValueError, match="run_batch"):
        sweep.run("study.toml")


def test_a_shared_decay_or_constant_goes_to_the_studies_that_have_it():
    top = "opt = 'sgd'\ngrid = 1\nsteps = 5\ndecay = 0.5\ncondition = 4\n"
    tables = "[[study]]\nfunc = 'booth'\nschedule = 'exp'\n[[study]]\nfunc = 'quadratic'"
    first, second = (result.command for result in sweep.run_batch(written(top + tables)))
    assert first.endswith("exp --decay 0.5") and second.endswith("--steps 5 --condition 4")


@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        ({"lr": 0.5}, [["adam", 0.5, 9], ["sgd", 0.5, 9]]),
        ({"opt": "sgd"}, [["sgd", 0.01, 9]]),
        ({"opt": "adam", "random": 5}, [["adam", 0.01, 5], ["adam", 0.1, 5]]),
    ],
)
def test_flags_displace_what_they_contradict(flags, rows):
    summary = sweep.run(written(STUDY), **flags).summary
    assert summary[["optimizer", "lr", "runs"]].to_numpy().tolist() == rows


def test_a_dry_run_of_any_study_holds_back_the_batch(cli):
    printed = cli(written(BATCH + "dry_run = true"))
    assert printed.out.count("Time:") == 2 and "Saved" not in printed.out
    assert not Path("results").exists()


def test_a_batch_goes_into_one_folder_and_studies_of_one_name_are_numbered(cli):
    assert cli(f"{written(BATCH)} --out all --no-plots").status == 0
    folders = sorted(path.parent for path in Path().glob("*/*/study.json"))
    assert [sweep.load(folder).record.name for folder in folders] == ["first", "../Second"]
    assert cli("study.toml --out same --name n --no-plots").status == 0
    assert [len(sweep.load(f"same/n-{number}").summary) for number in (1, 2)] == [2, 1]


def test_reports_are_rebuilt_and_merged_from_stored_runs_alone(cli, monkeypatch):
    marker = (
        "open('ran', 'w').close()\nimport sweep\nsweep.function(lambda x, y: x*x + y*y, name='own')"
    )
    written(marker, "own.py")
    for name, func in (("a", "own --plugin own.py"), ("b", "booth")):
        assert cli(f"--func {func} --opt sgd --random 9 --no-plots --out {name}").status == 0
    Path("ran").unlink()
    monkeypatch.delattr("sweep.kernels.cpu.batch.Batch.finish")
    assert cli("report a").status == cli("report a b ./a --out both").status == 0
    alone, both = (Path(name, "report.html").read_text("utf-8") for name in ("a", "both"))
    assert "--func own" in alone and "--func booth" not in alone
    assert "--func own" in both and "--func booth" in both
    assert "--plugin again" in cli("trace a --row 0").err
    assert "one of the results to merge" in cli("report a b --out b").err
    assert not Path("ran").exists()
