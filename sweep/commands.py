"""The shell command for a study, or for a variation of it."""

import shlex
from collections.abc import Mapping

from .options import MODIFIER_AXES, Words, as_chosen, flag
from .study import Study


def command_line(words: Words, command: str = "") -> str:
    parts = ["python", "-m", "sweep", *command.split()]
    for key, texts in words.items():
        if texts is True:
            parts.append(flag(key))
            continue
        for text in [_listed(texts)] if key in ("func", "opt") else texts:
            parts += [flag(key), text]
    return shlex.join(parts)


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
    for key, text in (changes or {}).items():
        owner, _, name = key.rpartition(".")
        takers = [o.name for o in study.optimizers if name in o.axes or name in MODIFIER_AXES]
        if takers == [owner]:
            words.pop(key, None)
            key = name  # the bare flag reads better, and means the same
        words[key] = [text]
    return words
