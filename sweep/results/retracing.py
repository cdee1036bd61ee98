"""Trace a stored run again from its row."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..execution.frames import frame
from ..kernels import FUNCTIONS, OPTIMIZERS, Catalogue, InputError, outcomes_of, split
from ..options.addresses import untrusted_in
from ..options.catalogue import registered
from ..options.declarations import (
    DECLARED,
    OWN,
    START_FORMS,
    Variant,
    Words,
    as_chosen,
    blaming,
    flag,
    flattened,
    from_words,
    name_of,
    owner_key,
    table_name,
)
from ..options.imports import stored_import
from ..options.parsing import read_options
from ..study.commands import varied
from ..study.plan import Chunk
from ..study.starts import Floats, Initialised
from ..study.study import StudyFunction, StudyOptimizer
from .contents import Contents
from .preparation import Prepared, prepare

# A stored plug-in's path is only a record: the caller must name the file to run it.
_NOT_REPEATED = (*START_FORMS, "plugin", "summary_only", "repeats", "first_repeat", "paired")
_WHOLE_ROW = "give one whole row of this result's runs, or its position."


def row_at(contents: Contents, chunks: Iterable[Chunk], position: int) -> Any:
    """A row of the runs that these chunks hold."""
    study, first = contents.plan.study, 0
    if contents.parts is None:
        raise InputError("--row: this study kept only its summary. Use trace with --start.")
    for chunk in chunks:
        if 0 <= position - first < len(chunk):
            if chunk not in contents.parts:
                raise InputError(f"--row: run {position} is unfinished. Finish the study first.")
            (columns,) = contents.parts.read([chunk], study.run_columns)
            return frame(study, columns).iloc[position - first]
        first += len(chunk)
    raise InputError(f"--row: this result has rows 0 to {first - 1:,}, not {position}.")


def prepare_retrace(
    contents: Contents, row: Any, given: Mapping[str, Any], stored: bool = False
) -> Prepared:
    """``given`` may name code again, and say where and how to write, but cannot change the run."""
    given = flattened(given)
    named_again = given.pop("opt", None)
    for key in given:
        if key != "plugin" and (key not in DECLARED or DECLARED[key].write):
            raise InputError(f"--row repeats a stored run as it was. Leave out {flag(key)}.")
    if isinstance(row, Integral):
        row = row_at(contents, contents.plan, int(row))
    elif isinstance(row, pd.DataFrame) and len(row) == 1:
        row = row.iloc[0]
    elif hasattr(row, "_asdict"):
        row = row._asdict()
    repeated, end = _repeated(contents, row, named_again)
    needs_plugin = "plugin" in contents.words() and "plugin" not in given
    # In a result stored by 0.1.0, all copies of a start met the first one's noise.
    for draw in dict.fromkeys([_draw(contents, row), 0]):
        with blaming("give this study's --plugin again" if needs_plugin else "--row"):
            options = read_options(repeated | {"first_repeat": draw} | given, known_code(contents))
            prepared = prepare(options, stored=stored, traced=True, earlier=contents.plan.study)
        last = prepared.traced[0].iloc[-1]
        if np.array_equal([last[name] for name in end], list(end.values()), equal_nan=True):
            return prepared
    raise InputError(
        f"{row['optimizer']} on {row['function']} no longer ends where this row does, so its "
        "code has changed since the study ran. "
        + ("Give its --plugin again." if needs_plugin else "Run the study again.")
    )


def trained_arrays(contents: Contents, row: Any, given: Mapping[str, Any]) -> dict[str, Floats]:
    """Where a run of a problem with named arrays ended, from running it again."""
    given = flattened(given)
    repeated, _ = _repeated(contents, row, given.pop("opt", None))
    repeated["first_repeat"] = _draw(contents, row)
    prepared = prepare(read_options(repeated | given, known_code(contents)))
    (job,), (objective,) = prepared.jobs, prepared.code.objectives
    if not objective.shapes:
        raise InputError(f"{row['function']} has no named arrays. Read the row's end_ columns.")
    run = outcomes_of(job.program, job.budget, *job.inputs(range(1), range(1)))
    if not np.array_equal(run["value"][0], row["value"], equal_nan=True):
        raise InputError("this run no longer ends as it did, so its code or data has changed.")
    arrays = split(run["end"][:, 0], objective.shapes)
    return dict(zip(dict(objective.shapes), arrays, strict=True))


def _draw(contents: Contents, row: Any) -> int:
    """Which of its point's streams of noise the row's run met."""
    study = contents.plan.study
    function = next(item for item in study.functions if item.name == row["function"])
    starts, drawn = function.starts, function.batch or "noise" in study.parameters
    if not drawn or (starts.origins is None and not starts.first_repeat):
        return 0
    if not all(name in row for name in study.start_columns):
        raise InputError(_WHOLE_ROW)
    lap = int(row.get("repeat", 0)) - starts.first_repeat
    position = lap * starts.count + int(row["start"])
    return int(starts.draws(range(position, position + 1))[0])


def known_code(contents: Contents) -> Catalogue:
    """The study's own definitions, or those of this process that it can have used."""
    if contents.options:
        return contents.options.catalogue
    known = registered()
    if "plugin" in contents.words():
        return known
    return Catalogue(  # without a plug-in, a built-in's name meant the built-in
        {name: item for name, item in known.own_functions.items() if name not in FUNCTIONS},
        {name: item for name, item in known.own_optimizers.items() if name not in OPTIMIZERS},
    )


def _repeated(
    contents: Contents, row: Any, named_again: Any
) -> tuple[dict[str, Any], dict[str, float]]:
    """The options of the row's run alone, and as much of its end point as the row holds."""
    study = contents.plan.study
    try:
        function = {item.name: item for item in study.functions}[row["function"]]
        optimizer = {item.name: item for item in study.optimizers}[row["optimizer"]]
        start = _start(function, row)
        setting = {name: float(row[name]) for name in optimizer.shown}
    except (KeyError, IndexError, TypeError, ValueError):
        raise InputError(_WHOLE_ROW) from None
    words = varied(study, contents.words(), function.name, None)
    # A stored constant called Plugin or adam.base would otherwise be read as that option.
    constants = (key for key in function.constants if key.isidentifier() and key == key.lower())
    kept = {*DECLARED, *constants}.difference(_NOT_REPEATED)
    live = contents.options  # in the process that ran the study, Python functions are at hand
    if named_again and not optimizer.libraries:
        raise InputError("--row repeats a stored run as it was. Leave out --opt.")
    with blaming("--row"):
        chosen = (
            _code_named(optimizer.name, live.opt)
            if live
            else _stored(optimizer, words, named_again)
        )
    owner = table_name(chosen) if optimizer.libraries else optimizer.name
    setting |= {name: getattr(optimizer, name) for name in OWN}
    setting = {f"{owner}.{name}": value for name, value in setting.items()}
    run = {
        "func": _code_named(function.family or function.name, live.func if live else words["func"]),
        "opt": chosen,
    }
    options = from_words({key: words[key] for key in words if key in kept}) | run | start | setting
    if not function.variables:
        return options, {"value": row["value"]} if "value" in row else {}
    return options, {
        name: row[f"end_{name}"] for name in function.variables if f"end_{name}" in row
    }


def _stored(optimizer: StudyOptimizer, words: Words, named_again: Any) -> Any:
    """What repeats a stored optimizer, running no code that the caller has not named."""
    name, typed = optimizer.name, words.get("opt", ())
    if optimizer.base:
        name, typed = optimizer.base, words[f"{owner_key(optimizer.name)}.base"]
    imported = optimizer.libraries or untrusted_in({"opt": name})
    chosen = stored_import(name, typed, named_again) if imported else as_chosen(name, typed)
    return Variant(optimizer.name, chosen) if optimizer.base else chosen


def _start(function: StudyFunction, row: Any) -> dict[str, Any]:
    """By its coordinates, or where the row has none, by its number."""
    if function.variables:
        return {"start": [[row[f"start_{name}"] for name in function.variables]]}
    starts, number = function.starts, int(row["start"])
    if isinstance(starts, Initialised):
        return {"random": 1, "first_start": starts.first + number}
    return {"start": starts.take(range(number, number + 1)).tolist()}


def _code_named(name: str, chosen: Sequence[Any]) -> Any:
    codes = (code for code in chosen if not isinstance(code, str) and name_of(code) == name)
    return next(codes, as_chosen(name, chosen))
