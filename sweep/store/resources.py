"""Whether this machine has the memory and the disk that a study needs."""

import contextlib
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..kernels import InputError
from ..study.estimate import LIBRARY_BYTES, Estimate, size_text

_NEGLIGIBLE_BYTES = 50e6


def check_memory(what: str, size: float, way_out: str) -> None:
    if size > _NEGLIGIBLE_BYTES:
        import psutil

        if size > (free := psutil.virtual_memory().available):
            raise InputError(
                f"{what} needs about {size_text(size)} of memory, and {size_text(free)} is free. "
                f"{way_out}."
            )


def check_resources(needs: Estimate, out: Path | None) -> None:
    if needs.memory > LIBRARY_BYTES + _NEGLIGIBLE_BYTES:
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
    check_memory("this batch", sum(needs.memory - LIBRARY_BYTES for needs, _ in studies), way_out)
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
