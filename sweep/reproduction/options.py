"""The few options that a fixed experiment takes."""

from collections.abc import Mapping
from typing import Any

from ..kernels import InputError
from ..options.declarations import REPORT_OPTIONS, Options, flag, flattened
from ..options.parsing import read_options
from ..store.folder import check_claim

OPTIONS = (*REPORT_OPTIONS, "no_plots", "jobs", "quiet")
# Everything is computed afresh each time, so any reproduction may replace another.
IDENTITY = {"kind": "reproduction", "fingerprint": "reproduction"}


def read_reproduction(given: Mapping[str, Any]) -> Options:
    for key in flattened(given):
        if key not in OPTIONS:
            raise InputError(f"{flag(key)} does not apply: the experiment's settings are fixed.")
    options = read_options(given)
    if options.out:
        check_claim(options.out, IDENTITY["fingerprint"], options.overwrite)
    return options
