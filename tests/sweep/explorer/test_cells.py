"""A view's cells are those of its command, and what a page asks for is checked."""

import json
from pathlib import Path

import numpy as np
import pytest

import sweep
from sweep.explorer import cells
from sweep.explorer.launch import FieldError, Launch
from sweep.explorer.replies import Replies
from sweep.explorer.view import read_view
from tests.sweep.explorer.views import asking, maps_of, run_command, side
from tests.sweep.processes import PLUGIN

COLUMNS = ("status", "basin", "settled", "gap", "value")
HIMMELBLAU = {"func": "himmelblau", "opt": "sgdm,adam"}
LR, MOMENTUM = side("lr", 1e-4, 1, log=True), side("momentum", 0, 1)
NARROW = 1.5 * 13 * 2.0**-52
VIEWS = {
    "starts": (HIMMELBLAU, asking(values={"adam.lr": 0.3, "sgdm.momentum": 0})),
    "swapped": (HIMMELBLAU, asking(x=side("y", 0.1, 4, log=True), y=side("x", -3, 1))),
    "parameters": (HIMMELBLAU, asking(x=LR, y=MOMENTUM, values={"x": -1.5})),
    "parameters swapped": (HIMMELBLAU, asking(x=MOMENTUM, y=LR)),
    "start across": (HIMMELBLAU, asking(x=side("y", -5, 5), y=LR)),
    "start up": (HIMMELBLAU, asking(x=LR)),
    "at the limit": (
        HIMMELBLAU,
        asking(x=side("x", 1, 1 + NARROW), y=side("lr", 1, 1 + NARROW, True)),
    ),
    "noise": ({**HIMMELBLAU, "opt": "sgdm", "seed": 5}, asking(values={"sgdm.noise": 0.5})),
    "slice": (
        {"func": "rosenbrock", "dim": 3, "opt": "adam"},
        asking(x=side("x3", -2, 2), y=side("x1", -1, 2), values={"x2": 0.25}),
    ),
    "variant": (
        {"func": "himmelblau", "opt": {"Slow, b=0.5": {"base": "adam", "beta1": 0.5}}},
        asking(values={"Slow, b=0.5.lr": 0.01}),
    ),
    "data": (
        {"func": "logistic", "opt": "sgdm", "features": 101, "batch": 8, "first_start": 2},
        asking(x=LR, y=MOMENTUM, steps=10),
    ),
    "one variable": ({"func": "x^4 - x^2", "box": "-2:2", "opt": "adam"}, asking(y=LR)),
}


def unchecked():
    pass


@pytest.mark.parametrize("name", VIEWS)
def test_cells_have_the_bits_of_their_command(name, monkeypatch):
    monkeypatch.setattr(cells, "_FIRST_LEVEL_SECONDS", 0)  # through every level, in small tiles
    monkeypatch.setattr(cells, "_TILE_RUNS", (5, 5) if name == "starts" else (20, 20))
    options, asked = VIEWS[name]
    view = read_view(Launch(None, options), asked)
    first, *_, last = cells.levels(view, COLUMNS, unchecked)
    assert (first.stride, last.stride, last.progress) == (4, 1, 1)
    runs = run_command(view.command()).runs
    names = [s.name if s.name in runs else f"start_{s.name}" for s in view.sides]
    for coarse, got, wanted in zip(first.maps, last.maps, maps_of(runs, *names), strict=True):
        for column in COLUMNS:
            whole = np.broadcast_to(wanted[column], (13, 13))
            np.testing.assert_array_equal(got[column], whole)
            np.testing.assert_array_equal(coarse[column], whole[::4, ::4])
    for column, edges in zip(names, (asked["x"], asked["y"]), strict=True):
        warp = np.log if edges["log"] and name != "at the limit" else np.asarray
        low, high, placed = map(
            warp, (edges["low"], edges["high"], np.unique(runs[column].dropna()))
        )
        assert np.abs((placed - low) / (high - low) * 13 - np.arange(13) - 0.5).max() < 0.7


def test_a_target_that_the_cells_beat_moves_as_in_run():
    well = "0.01*(x^2+y^2) - exp(-1e7*((x-1.234)^2+(y-2.2)^2))"
    asked = asking(x=side("x", 1.2339, 1.2341), y=side("y", 2.1999, 2.2001), colour="gap")
    replies = Replies(Launch(None, {"func": well, "opt": "adam", "lr": 1e-5}))
    *_, picture = replies.map(asked, unchecked)
    np.testing.assert_allclose(picture["optima"], [[1.234, 2.2]], atol=1e-5)
    (point,) = replies.point(asked | {"cell": [0, 0], "map": 0}, unchecked)
    gap = run_command(picture["command"]).runs["gap"][0]
    assert dict(point["rows"])["final gap"] == f"{gap:.6g}" and gap >= 0


@pytest.fixture(scope="module")
def launch():
    return Launch(None, HIMMELBLAU)


@pytest.mark.parametrize(
    ("changes", "field", "message"),
    [
        ({"func": "bukn"}, "func", "Did you mean 'bukin'"),
        ({"func": "x^2 +"}, "func", "x\\^2"),
        ({"func": "all"}, "func", "all"),
        ({"func": "mine.py:loss"}, "func", "mine.py"),
        ({"opt": ["mine.py:Rule"]}, "opt", "unknown optimizer"),
        ({"opt": ["mine:Rule"]}, "opt", "unknown optimizer"),
        ({"opt": []}, "opt", "from 1"),
        ({"steps": 10**6}, "steps", "at most 100,000"),
        ({"cells": 2048}, "cells", "at most 1,448"),
        ({"values": {"adam.beta1": 1}}, "adam.beta1", r"^1 is out of range.*\[0, 1\)"),
        ({"values": {"adam.lr": "0.1,0.2"}}, "adam.lr", "not a number"),
        ({"x": side("momentum", 0, 2)}, "x", "out of range"),
        ({"x": side("x", -1, 1, log=True)}, "x", "above 0"),
        ({"x": side("x", 1, 1 + 1e-15)}, "x", "float64"),
        ({"x": side("y", 0, 1)}, "y", "both axes"),
        ({"y": side("plugin", 0, 1)}, "y", "no coordinate or parameter"),
    ],
)
def test_a_mistake_names_its_field(launch, changes, field, message, monkeypatch):
    Path("mine.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    with pytest.raises(FieldError, match=message) as caught:
        read_view(launch, asking(**changes, plugin="mine.py"))
    assert caught.value.field == field and not Path("ran").exists()


def test_a_stored_study_opens_at_its_best_setting_and_never_runs_its_plugin():
    Path("mine.py").write_text(PLUGIN.format(0.5))
    options = {"func": "himmelblau", "opt": "damped", "lr": "1e-5,1e-4,0.01", "steps": 90}
    result = sweep.run(**options, grid=4, box="0:2", plugin="mine.py", out="kept", no_plots=True)
    with pytest.raises(sweep.InputError, match="again with --plugin"):
        Launch("kept", {})
    replies = Replies(Launch("kept", {"plugin": "mine.py"}))
    (problem,) = replies.problem({}, unchecked)
    controls = {control["key"]: control for control in problem["controls"]}
    assert controls["damped.lr"]["value"] == result.best.lr.item() == 0.01
    assert (controls["x"]["low"], controls["x"]["high"], problem["steps"]["value"]) == (0, 2, 90)
    assert "--plugin mine.py" in next(replies.map(asking(), unchecked))["command"]
    assert Launch("kept", {"opt": "adam", "plugin": "mine.py"}).first == ("himmelblau", ("adam",))


def test_swept_parameters_from_one_start_are_the_first_axes():
    options = {"opt": "sgdm", "lr": "1e-3:1:log5", "momentum": "0:0.9:lin4", "start": "1,2"}
    (problem,) = Replies(Launch(None, options)).problem({}, unchecked)
    spans = {c["key"]: (c["low"], c["high"], c["scale"]) for c in problem["controls"]}
    assert problem["firstAxes"] == ["lr", "momentum"]
    assert (spans["sgdm.lr"], spans["sgdm.momentum"]) == ((1e-3, 1, "log"), (0, 0.9, "linear"))
    assert [control["value"] for control in problem["controls"][:2]] == [1, 2]


def test_a_problem_with_data_starts_from_the_chosen_initialisation():
    view = read_view(Launch(None, VIEWS["data"][0]), VIEWS["data"][1])
    assert "--random 1" in view.command() and "--first-start 2" in view.command()


def test_paths_are_those_of_trace(launch):
    (paths,) = Replies(launch).paths(asking(picked=[0.5, -1]), unchecked)
    traced = sweep.trace(**HIMMELBLAU, start=(0.5, -1), steps=200)
    for track, (_, own) in zip(paths["tracks"], traced.groupby("optimizer"), strict=True):
        assert [track[key] for key in ("x", "y", "error")] == own[
            ["x", "y", "gap"]
        ].T.values.tolist()


@pytest.mark.parametrize(
    "words",
    [
        {"opt": ["adam,mine.py:Rule"]},
        {"opt": ["adam", "own"], "own.base": ["mine.py:Rule"]},
        {"Plugin": ["mine.py"]},
    ],
)
def test_a_stored_study_cannot_name_code_to_run(words):
    Path("mine.py").write_text("open('ran', 'w')")
    sweep.run(**HIMMELBLAU, grid=2, steps=5, out="kept", no_plots=True)
    manifest = json.loads((file := Path("kept/study.json")).read_text())
    file.write_text(json.dumps(manifest | {"options": manifest["options"] | words}))
    with pytest.raises(sweep.InputError, match="again"):
        Launch("kept", {})
    assert Launch("kept", {"opt": "sgdm"}).first == ("himmelblau", ("sgdm",))
    assert not Path("ran").exists()
