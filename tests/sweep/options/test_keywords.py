"""``help`` and editors show the options that the functions take."""

import inspect
import typing
from types import SimpleNamespace

import pytest

import sweep
from sweep.options.declarations import DECLARED
from sweep.options.keywords import Command
from sweep.options.parsing import read_options


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    return {item.name: item.default for item in parameters if item.kind is item.KEYWORD_ONLY}


def test_editors_are_shown_every_option():
    call = SimpleNamespace(__module__=Command.__module__, __qualname__="Command.__call__")
    spelled_out, _ = typing.get_overloads(call)
    assert set(keywords(spelled_out)) == set(DECLARED), "list it in sweep/options/keywords.py"


@pytest.mark.parametrize(
    ("name", "own"), [("run", []), ("trace", ["animate"]), ("tune", ["budget", "by", "shared"])]
)
def test_help_shows_every_option_with_its_text(name, own):
    function = getattr(sweep, name)
    assert list(keywords(function)) == [*own, *DECLARED]
    assert all(f"{key}: {item.help}" in function.__doc__ for key, item in DECLARED.items())


def test_the_defaults_shown_are_the_real_ones():
    assert read_options(keywords(sweep.run)) == read_options({})
