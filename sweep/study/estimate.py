"""What a study will need, in time, memory and disk, and whether this machine has it."""

import contextlib
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..kernels import MEASUREMENTS, OUTCOMES, InputError, has_avx512
from ..options.columns import STATISTICS
from .jobs import Job
from .plan import Plan
from .starts import Random

_LIBRARY_BYTES = 320e6
_SUMMARY_COPIES = 3  # in memory, while it is ranked and written
_SUMMARY_FILES = 1.5  # its CSV and Parquet, against its size in memory
_TALLY_BYTES = 32  # a run, to find exact quantiles of a setting that spans chunks
_COMPRESSED_BYTES = 20  # a run's keys, parameters and step counts
_DRAWN_SETTINGS = 24  # of one function: about as many as its figures show
_SECONDS_A_BYTE = 5e-9  # to write it, and read it back for figures
_NEGLIGIBLE_BYTES = 50e6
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
        runs, dim = pair.settings * pair.starts, job.program.dim
        outcome_bytes, split = 8 * (len(OUTCOMES) + dim), pair.chunks_a_setting > 1
        seconds += runs * job.seconds_a_run
        spilled = max(spilled, _TALLY_BYTES * pair.starts * split)
        if study.keeps_runs:
            held += runs * outcome_bytes
            starts = dim if isinstance(job.starts, Random) else 0  # others repeat, and compress
            written += runs * (8 * (len(MEASUREMENTS) + dim + starts) + _COMPRESSED_BYTES)
        elif stored:
            written += _TALLY_BYTES * runs if split else 8 * len(STATISTICS) * pair.settings
            again = min(pair.settings, shown) * pair.starts
            seconds += again * job.seconds_a_run
            replayed += again * outcome_bytes
    memory = _LIBRARY_BYTES + _SUMMARY_COPIES * summary + (0 if stored else held)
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


def check_memory(what: str, size: float, way_out: str) -> None:
    if size > _NEGLIGIBLE_BYTES:
        import psutil

        if size > (free := psutil.virtual_memory().available):
            raise InputError(
                f"{what} needs about {size_text(size)} of memory, and {size_text(free)} is free. "
                f"{way_out}."
            )


def check_resources(needs: Estimate, out: Path | None) -> None:
    if needs.memory > _LIBRARY_BYTES + _NEGLIGIBLE_BYTES:
        way_out = "Sweep fewer settings" if out else "Use fewer runs, or store them with out=DIR"
        check_memory("this study", needs.memory, way_out)
    if out and needs.disk > _NEGLIGIBLE_BYTES:
        way_out = "Use fewer runs, choose another --out, or keep less with --summary-only"
        _check_disk(needs.disk - _stored_already(out), out, way_out)
    if needs.scratch > _NEGLIGIBLE_BYTES:
        way_out = "Use fewer starts, or set TMPDIR to a larger disk"
        _check_disk(needs.scratch, Path(tempfile.gettempdir()), way_out)


def check_together(studies: Sequence[tuple[Estimate, Path | None]]) -> None:
    """A batch's results all stay, on disk or in memory."""
    way_out = "Split the batch, or keep less with --summary-only"
    check_memory("this batch", sum(needs.memory - _LIBRARY_BYTES for needs, _ in studies), way_out)
    disks: dict[int, tuple[float, Path]] = {}
    for needs, out in studies:
        if out:
            device = _existing(out).stat().st_dev
            disks[device] = disks.get(device, (0,))[0] + needs.disk - _stored_already(out), out
    for size, out in disks.values():
        if size > _NEGLIGIBLE_BYTES:
            _check_disk(size, out, way_out, "this batch")


def _existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def _stored_already(out: Path) -> int:
    """Parts from an earlier attempt are either reused or removed."""
    total = 0
    for file in (*out.glob("*/*-*.parquet"), *out.glob("*/*-*.npz")):
        with contextlib.suppress(OSError):  # another process may be at work
            total += file.stat().st_size
    return total


def _check_disk(size: float, folder: Path, way_out: str, what: str = "this study") -> None:
    existing = _existing(folder)
    if size > (free := shutil.disk_usage(existing).free):
        raise InputError(
            f"{what} needs about {size_text(size)} more of disk, and {size_text(free)} is free "
            f"at {existing}. {way_out}."
        )
