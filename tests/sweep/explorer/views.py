"""Views as a page asks for them, and the cells that their commands give."""

import shlex

import numpy as np

import sweep
from sweep.cli.flags import typed_options
from sweep.kernels import STATUSES


def side(name, low, high, log=False):
    return {"name": name, "low": low, "high": high, "log": log}


def asking(**changes):
    view = {"x": side("x", -5, 5), "y": side("y", -4, 5), "steps": 200, "cells": 13}
    return view | {"values": {}, "colour": "status"} | changes


def run_command(command):
    words = shlex.split(command)
    assert words[:4] == ["python", "-m", "sweep", "run"]
    return sweep.run(**typed_options({}, {}, words[4:])[0], quiet=True)


def maps_of(runs, across, up):
    """Each optimizer's columns as [row, column], sorted by the values in the runs table."""
    maps = []
    for _, own in runs.groupby("optimizer", observed=True):
        own = own.assign(status=np.array([STATUSES.index(name) for name in own["status"]]))
        own = own.sort_values([up, across])
        shape = [own[name].nunique(dropna=False) for name in (up, across)]
        maps.append({name: own[name].to_numpy().reshape(shape) for name in own})
    return maps
