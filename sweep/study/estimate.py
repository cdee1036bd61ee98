"""What a study will need, in time, memory and disk."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..kernels import MEASUREMENTS, OUTCOMES, has_avx512
from ..options.columns import STATISTICS
from .jobs import Job
from .plan import Plan
from .starts import Initialised, Random

LIBRARY_BYTES = 320e6
_SUMMARY_COPIES = 3  # in memory, while it is ranked and written
_SUMMARY_FILES = 1.5  # its CSV and Parquet, against its size in memory
_TALLY_BYTES = 32  # a run, to find exact quantiles of a setting that spans chunks
_COMPRESSED_BYTES = 20  # a run's keys, parameters and step counts
_DRAWN_SETTINGS = 24  # of one function: about as many as its figures show
_SECONDS_A_BYTE = 5e-9  # to write it, and read it back for figures
_SLOWER_WITHOUT_AVX512 = 2.5


@dataclass(frozen=True)
class Estimate:
    core_seconds: float
    memory: float
    disk: float  # in the result's folder, at its fullest
    scratch: float  # in the temporary folder


def on_this_processor(seconds: float) -> float:
    """A job's own time assumes AVX-512 everywhere, since the cut into chunks depends on it."""
    return seconds if has_avx512() else _SLOWER_WITHOUT_AVX512 * seconds


def estimate(plan: Plan, jobs: Sequence[Job], stored: bool, drawn: bool = True) -> Estimate:
    study = plan.study
    summary = 8.0 * study.settings * (len(STATISTICS) + len(study.parameters) + 2)
    shown = -(-_DRAWN_SETTINGS // len(study.optimizers)) if drawn else 1
    seconds = held = written = spilled = replayed = 0.0
    for pair, job in zip(plan.pairs, jobs, strict=True):
        runs, dim = pair.settings * pair.starts, job.program.dim * job.keeps_points
        outcome_bytes, split = 8 * (len(OUTCOMES) + dim), pair.chunks_a_setting > 1
        seconds += runs * job.seconds_a_run
        spilled = max(spilled, _TALLY_BYTES * pair.starts * split)
        if study.keeps_runs:
            held += runs * outcome_bytes
            starts = (
                dim if isinstance(job.starts, Random | Initialised) else 0
            )  # others repeat, and compress
            written += runs * (8 * (len(MEASUREMENTS) + dim + starts) + _COMPRESSED_BYTES)
        elif stored:
            written += _TALLY_BYTES * runs if split else 8 * len(STATISTICS) * pair.settings
            again = min(pair.settings, shown) * pair.starts
            seconds += again * job.seconds_a_run
            replayed += again * outcome_bytes
    memory = LIBRARY_BYTES + _SUMMARY_COPIES * summary + (0 if stored else held)
    data = {job.program.data.digest: job.program.data.nbytes for job in jobs if job.program.data}
    memory += sum(data.values())
    disk = written + _SUMMARY_FILES * summary if stored else 0
    seconds = on_this_processor(seconds) + _SECONDS_A_BYTE * (disk + replayed)
    return Estimate(seconds, memory, disk, max(spilled, replayed))


def size_text(size: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{max(size / 1e6, 1):.0f} MB"


def duration_text(seconds: float) -> str:
    for unit, scale in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * scale:
            return f"{seconds / scale:,.0f} {unit}"
    return f"{seconds:.0f} seconds" if seconds >= 2 else "a second"
