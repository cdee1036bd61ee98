"""The shell command for a study, or for a variation of it."""

import re
import shlex
import sys
from collections.abc import Mapping

from ..options.declarations import MODIFIER_AXES, Words, as_chosen, flag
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
        for text in [_listed(texts)] if key in ("func", "opt") else texts:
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
        words["func"] = [as_chosen(function, words.get("func", ()))]
        own = next(item.constants for item in study.functions if item.name == function)
        for name in {name for item in study.functions for name in item.constants} - set(own):
            if name not in study.parameters:
                words.pop(name, None)
        training = next(item.training for item in study.functions if item.name == function)
        if not (training and training.data):
            words.pop("batch", None)
    for key, text in (changes or {}).items():
        owner, _, name = key.rpartition(".")
        takers = [o.name for o in study.optimizers if name in o.axes or name in MODIFIER_AXES]
        if takers == [owner]:
            words.pop(key, None)
            key = name  # the bare flag reads better, and means the same
        words[key] = [text]
    return words
