"""The shell command for a study, or for a variation of it."""

import re
import shlex
import sys
from collections.abc import Mapping

from ..options.declarations import LISTED, MODIFIER_AXES, Words, as_chosen, flag, key_of, owner_key
from ..options.values import comma_list, number_text
from .study import Study


def quoted(word: str) -> str:
    """In double quotes where it can be, since sh, cmd.exe and PowerShell all read those alike."""
    if shlex.quote(word) == word and "%" not in word:
        return word
    if sys.platform != "win32":
        return shlex.quote(word) if re.search(r'[$`"!\\\n]', word) else f'"{word}"'
    # cmd.exe expands %name% even in quotes, but not %"name"%. A backslash before a quote doubles.
    pieces = word.split("%") if re.search(r"%\w+[%:]", word) else [word]
    escaped = (re.sub(r'(\\+)(?="|\Z)', r"\1\1", piece).replace('"', '""') for piece in pieces)
    return "%".join(f'"{piece}"' for piece in escaped)


def command_line(words: Words, command: str = "") -> str:
    parts = ["python", "-m", "sweep", *command.split()]
    for key, texts in words.items():
        if texts is True:
            parts.append(flag(key))
            continue
        # A variant's name may hold commas or odd brackets, and then needs a flag to itself.
        joined = key in ("func", "opt") and comma_list(_listed(texts)) == texts
        for text in [_listed(texts)] if joined else texts:
            parts += [flag(key), text]
    return " ".join(map(quoted, parts))


def _listed(texts: list[str]) -> str:
    """``x^2,2*x`` would be refused as a decimal comma."""
    return (", " if any(text[:1].isdigit() for text in texts[1:]) else ",").join(texts)


def varied(
    study: Study, words: Words, function: str | None, changes: Mapping[str, str] | None
) -> Words:
    """The words for one of the study's functions, with some options replaced."""
    words = dict(words)
    if function is not None:
        chosen = next(item for item in study.functions if item.name == function)
        words["func"] = [as_chosen(chosen.family or function, words.get("func", ()))]
        constants = {name for item in study.functions for name in item.constants}
        for name in constants.difference(chosen.constants, study.parameters):
            words.pop(name, None)
        if not (chosen.training and chosen.training.data):
            words.pop("batch", None)
        words |= {key: [number_text(value)] for key, value in chosen.listed.items()}
        if "paired" in words:  # its own lists now have one value each
            lists = {*constants, *LISTED}
            words["paired"] = [t for t in words["paired"] if lists.isdisjoint(t.split(","))]
    for key, text in (changes or {}).items():
        owner, _, name = (key := key_of(key)).rpartition(".")
        takers = [
            owner_key(o.name) for o in study.optimizers if name in o.axes or name in MODIFIER_AXES
        ]
        if takers == [owner]:
            words.pop(key, None)
            key = name  # the bare flag reads better, and means the same
        words[key] = [text]
    return words
