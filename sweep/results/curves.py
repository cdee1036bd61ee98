"""The curves of a study's settings, from the code that ran it or from that code prepared again."""

from typing import Any

import pandas as pd

from ..analysis import best_settings
from ..execution.curves import LARGEST_SAMPLE, compute_curves
from ..execution.threads import core_count
from ..kernels import InputError
from ..options import values
from ..options.addresses import untrusted_in
from ..options.declarations import blaming, flattened, from_words
from ..options.parsing import read_options
from ..study.targets import judged_as
from .contents import Contents
from .preparation import Prepared, prepare
from .retracing import known_code


def run_curves(prepared: Prepared, rows: pd.DataFrame, sample: int | None = None) -> pd.DataFrame:
    """The curves of these summary rows."""
    if sample is not None:
        with blaming("sample"):
            sample = values.whole(1, LARGEST_SAMPLE)(sample)
    study = prepared.plan.study
    functions = {item.name: number for number, item in enumerate(study.functions)}
    optimizers = {item.name: number for number, item in enumerate(study.optimizers)}
    keys = zip(rows["function"], rows["optimizer"], rows["setting"], strict=True)
    chosen = [(functions[f], optimizers[o], int(setting)) for f, o, setting in keys]
    return compute_curves(
        study, prepared.jobs, chosen, prepared.options.jobs or core_count(), sample
    )


def best_curves(prepared: Prepared, summary: pd.DataFrame) -> pd.DataFrame:
    each = len(summary) // len(prepared.plan.study.functions)
    by_function = (summary.iloc[first : first + each] for first in range(0, len(summary), each))
    return run_curves(prepared, pd.concat(map(best_settings, by_function)))


def rerun_stored_curves(
    contents: Contents, plugin: Any, rows: pd.DataFrame, sample: int | None
) -> pd.DataFrame:
    """A stored plug-in's path is only a record: the caller must name the file to run it."""
    stored = flattened(from_words(contents.words()))  # so that no spelling hides a key
    if address := untrusted_in(stored):
        raise InputError(
            f"these curves were not stored, and a stored result may not run {address} by "
            "itself. Run the study again, which resumes it, and ask that result."
        )
    needs_plugin = stored.pop("plugin", None) and plugin is None
    with blaming(
        "give this study's plugin= again" if needs_plugin else "these curves need a rerun"
    ):
        prepared = prepare(read_options(stored | {"plugin": plugin}, known_code(contents)))
    if prepared.fingerprint != contents.fingerprint:
        raise InputError(
            "these curves were not stored, and the study's code has changed since it ran. "
            + ("Give its plugin= again." if needs_plugin else "Run the study again.")
        )
    if any(function.lower_points for function in contents.plan.study.functions):
        prepared = prepared.retargeted(judged_as(prepared.plan.study, contents.plan.study))
    return run_curves(prepared, rows, sample)
