"""A TOML file of one study, or of several that inherit its top-level keys.

Options come in layers: the top level, a ``[[study]]`` table, then flags. Later ones win.
"""

import functools
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..kernels import Catalogue, Function, InputError, Optimizer, is_import
from . import limits, values
from .addresses import address_in
from .catalogue import find_functions, find_optimizers
from .declarations import (
    DECLARED,
    START_FORMS,
    Options,
    blaming,
    entries,
    flag,
    flattened,
    key_of,
    read_declared,
)
from .imports import beside
from .parsing import read_options, why_unused
from .variants import bases_in, chosen_bases

# A later way of placing starts displaces each earlier key that is not listed beside it.
_GOES_WITH = {
    "grid": ("plane", "through"),
    "x": ("y", "plane", "through"),
    "y": ("x", "plane", "through"),
    "start": (),
    "random": (),
}


@dataclass(frozen=True)
class Layer:
    """Options by standard key, with the place and the spellings that messages should give."""

    place: str
    given: Mapping[str, Any]
    written: Mapping[str, str]  # by flag
    known: Catalogue | None = None  # what the whole file and the flags define

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name the file, and its keys where a message has their flags."""
        with blaming(self.place):
            try:
                yield
            except InputError as error:
                message = re.sub(
                    r"(?<!\S)--\S*\w", lambda word: self.written.get(word[0], word[0]), str(error)
                )
                raise InputError(message) from error.__cause__

    def under(self, later: "Layer") -> "Layer":
        given = {key: value for key, value in self.given.items() if not later.displaces(key)}
        written = {flag(key): self.written[flag(key)] for key in given} | dict(later.written)
        return Layer(later.place or self.place, given | dict(later.given), written, later.known)

    def displaces(self, key: str) -> bool:
        """Whether an earlier key is contradicted: given again, a narrower axis, or other starts."""
        forms = _GOES_WITH.keys() & self.given.keys() if key in START_FORMS else ()
        again = key in self.given or key.rpartition(".")[2] in self.given
        return again or any(key not in _GOES_WITH[form] for form in forms)

    @functools.cached_property
    def _chosen(self) -> tuple[Options, list[Function], list[Optimizer]]:
        with self.blamed():
            given = {key: self.given.get(key) for key in ("func", "opt", "schedule", "plugin")}
            chosen = read_options(given | chosen_bases(self.given), self.known)
            own = {key: text for key, text in self.given.items() if key.endswith(".schedule")}
            chosen = replace(chosen, own=own)
            with blaming("--func"):
                functions = find_functions(chosen.func, None, chosen.catalogue)
            with blaming("--opt"):
                rules = find_optimizers(chosen.opt, chosen.catalogue)
        return chosen, functions, rules

    @property
    def imports(self) -> list[Any]:
        with self.blamed():
            chosen = read_declared({"opt": DECLARED["opt"]}, self.given).get("opt", ())
        return [item for item in chosen if address_in(item) or is_import(item)]

    def takes(self, axis: str) -> bool:
        return why_unused(axis, *self._chosen) is None


def read_study_file(path: Path, flags: Mapping[str, Any]) -> list[Layer]:
    """Each study's options, with the flags on top."""
    with blaming(str(path)):
        shared = _parsed(path)
        keys = [key for key in shared if key_of(key) == "study"]
        tables = [table for key in keys for table in values.listed(shared.pop(key))]
        if not all(isinstance(table, dict) for table in tables):
            raise InputError(f"{keys[0]}: write each study as a [[study]] table.")
    top, typed = _layer(shared, path, ""), Layer("", flattened(flags), {})
    own = [_layer(table, path, f", study {n}") for n, table in enumerate(tables, 1)]
    own = own or [_layer({}, path, "")]
    known = _check_each_key([top, *own], typed)
    typed, *own = (replace(layer, known=known) for layer in (typed, *own))
    written = [top.under(layer) for layer in own]
    return [
        _without_others_axes(study.under(typed), typed, layer, study, written)
        for layer, study in zip(own, written, strict=True)
    ]


def _parsed(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(limits.STUDY_FILE_BYTES + 1)
        if len(data) > limits.STUDY_FILE_BYTES:
            raise InputError(
                f"a study file may hold {limits.STUDY_FILE_BYTES:,} bytes. Write long axes as "
                'ranges, such as "1e-4:1:log1000".'
            )
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text. Save it as UTF-8.") from None
    try:
        return tomllib.loads(text + "\n")  # so that a fault in the last line has a line number
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'bad TOML: {error}. Give each key once, and quote names and axes: eta0 = "1:10".'
        ) from None


def _layer(table: Mapping[str, Any], path: Path, part: str) -> Layer:
    with blaming(f"{path}{part}"):
        given = flattened(table)
        written = {flag(key): spelling for key, spelling, _ in entries(table)}
        if "plugin" in given:  # beside the file, wherever the command is run from
            with blaming(written["--plugin"]):
                files = DECLARED["plugin"].read(given["plugin"])
            given["plugin"] = [path.parent / file for file in files]
        if "opt" in given or bases_in(given):
            with blaming(written.get("--opt", "opt")):
                given = beside(path.parent, given)
            written = {flag(key): written.get(flag(key), key) for key in given}
    return Layer(f"{path}{part}", given, written)


def _check_each_key(layers: Sequence[Layer], typed: Layer) -> Catalogue:
    """Even one that a later layer displaces. Plug-ins go first: any may bring a shared axis."""
    known = read_options({k: v for k, v in typed.given.items() if k in DECLARED}).catalogue
    # So may an import, in any layer.
    imports = [item for layer in (*layers, typed) for item in layer.imports]
    bases = {key: base for layer in (*layers, typed) for key, base in bases_in(layer.given).items()}
    for plugins in (True, False):
        for layer in layers:
            with layer.blamed():
                given = {k: v for k, v in layer.given.items() if (k == "plugin") == plugins}
                given = {"opt": imports} | given if imports and not plugins else given
                known = read_options(given if plugins else bases | given, known).catalogue
    return known


def _without_others_axes(
    final: Layer, typed: Layer, table: Layer, study: Layer, studies: Sequence[Layer]
) -> Layer:
    """Drop the file's axes that are meant for other studies, or for what flags have replaced.

    An axis that is meant for nothing stays, and so is refused like any other.
    """
    given = dict(final.given)
    for key in [key for key in given if key not in DECLARED and key not in typed.given]:
        audience = [study] if key in table.given else studies
        if not final.takes(key) and any(other.takes(key) for other in audience):
            del given[key]
    if "paired" in given and "paired" not in typed.given:  # it goes with the axes that it pairs
        dropped = {key.rpartition(".")[2] for key in final.given.keys() - given.keys()}
        dropped -= {key.rpartition(".")[2] for key in given}
        groups = (
            [key for key in group if key.rpartition(".")[2] not in dropped]
            for group in DECLARED["paired"].read(given["paired"])
        )
        given["paired"] = [group for group in groups if len(group) > 1]
    if "func" not in given:
        raise InputError(f'{final.place}: func is missing. Add a line such as func = "bukin".')
    return Layer(final.place, given, final.written)
