"""Flags made from the options' declarations, and those that parameters bring."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from ..kernels import InputError
from ..options.declarations import MODIFIER_AXES, Declaration, flag, key_of

# Parameters are not known until plug-ins are loaded, so their flags are read by `typed_options`.
OPEN_ENDED: dict[str, Any] = {"ignore_unknown_options": True}

AXIS_HELP = "\n".join(
    [
        "\b\nAny optimizer parameter is an axis, and axes cross:",
        "  --lr, --eta0, --momentum, ...  for every chosen optimizer that has it (see `list`)",
        "  --adam.lr                      for one optimizer",
        *(f"  {flag(name):30} {text}" for name, (_, text) in MODIFIER_AXES.items()),
        "\n\b\nAn axis is written:",
        "  3   0.1,0.3,1   1:10   0.8:1.0:0.1   1:10:lin5000   1e-4:1:log25",
    ]
)


def with_flags(declared: Mapping[str, Declaration]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for name, item in reversed(list(declared.items())):
            how: dict[str, Any] = {"metavar": item.metavar, "multiple": True}
            how = how if item.metavar else {"is_flag": True}
            command = click.option(flag(name), name, help=item.help, **how)(command)
        return command

    return decorate


def typed_options(
    declared: Mapping[str, Declaration], known: Mapping[str, Any], rest: Sequence[str] = ()
) -> tuple[dict[str, Any], list[str]]:
    """The options that were typed, as the API takes them, and the words that are not options."""
    typed = {
        key: list(value) if isinstance(value, tuple) else value for key, value in known.items()
    }
    for key, texts in typed.items():
        if isinstance(texts, list) and any(text.startswith("--") for text in texts):
            raise InputError(f"{flag(key)} needs a value: {flag(key)} {declared[key].metavar}")
    words, positional = list(rest), []
    while words:
        if not (parts := re.fullmatch(r"--(.[^=]*)(?:=(.*))?", words[0])):
            positional.append(words.pop(0))
            continue
        apart = parts[2] is None and words[1:] and not words[1].startswith("--")
        typed.setdefault(key_of(parts[1]), []).append(words.pop(1) if apart else parts[2] or "")
        del words[0]
    given = {}
    for key, texts in typed.items():
        repeatable = key in declared and declared[key].repeatable
        if isinstance(texts, list) and len(texts) > 1 and not repeatable:
            raise InputError(f"{flag(key)} is given twice. Give it once; an axis takes a list: 1,2")
        if texts:
            given[key] = texts if texts is True or repeatable else texts[0]
    return given, positional
