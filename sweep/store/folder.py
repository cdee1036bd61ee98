"""An output folder: whose it is, who may write in it now, and which files in it are ours.

``study.json`` marks the folder and lists every file written there with its checksum. A file that
is not on that list as it stands is someone else's, and is never replaced or removed. Damage
looks the same as an edit, so a changed file that the result cannot do without is moved aside.
"""

import contextlib
import itertools
import json
import os
import re
import shutil
import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..kernels import InputError
from .format import FORMAT
from .lock import LOCK, is_lock, locked
from .part_files import PartFiles

MANIFEST = "study.json"
# A merged report holds nothing that cannot be drawn again, so any may replace another.
MERGED = {"kind": "merged report", "fingerprint": "merged"}
_DRAFTS = ".basinsweep-drafts"
# What a file manager leaves in a folder that was only looked at.
_LITTER = re.compile(r"\.DS_Store|\._.*|\.localized|\.directory|Thumbs\.db|[dD]esktop\.ini")
_PART_SUFFIXES = {"runs": "parquet", "tallies": "npz"}
_DATA, _ASIDE = "data", "set-aside"
_FIELDS = {"format": int, "kind": str, "fingerprint": str, "finished": bool, "files": dict}


def read_manifest(path: Path) -> dict[str, Any]:
    file = path / MANIFEST
    try:
        manifest = json.loads(file.read_bytes())
        ours = manifest["product"] == "basinsweep"
        newer = ours and manifest["format"] > FORMAT
        sound = ours and (newer or _is_sound(manifest))
    except OSError as error:
        raise InputError(f"{path} is not a result folder: {MANIFEST}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        sound = False
    if not sound:
        raise InputError(
            f"{file} is damaged, or was not written by basinsweep. Use another folder."
        )
    if newer:
        raise InputError(f"{path} has format {manifest['format']}. Upgrade basinsweep to read it.")
    return manifest


def _is_sound(manifest: Mapping[str, Any]) -> bool:
    if not all(isinstance(manifest[key], kind) for key, kind in _FIELDS.items()):
        return False
    return all(
        isinstance(checksums, list) and not Path(name).anchor and ".." not in Path(name).parts
        for name, checksums in manifest["files"].items()
    )


def _is_reachable(root: Path, name: str) -> bool:
    """Whether only real folders, or none yet, lie between the root and that name."""
    parents = [root / parent for parent in Path(name).parents[:-1]]
    return not any(path.is_symlink() or (path.exists() and not path.is_dir()) for path in parents)


def check_claim(path: Path, fingerprint: str, overwrite: bool) -> dict[str, Any] | None:
    """Refuse a folder that may not be written, without touching it. Returns its manifest."""
    try:
        names = {entry.name for entry in path.resolve().iterdir()} - {_DRAFTS}
    except FileNotFoundError:
        return None
    except RuntimeError:
        raise InputError(f"--out: {path} is a link that leads back to itself.") from None
    except OSError as error:
        raise InputError(f"--out: cannot use {path}: {error.strerror}.") from None
    contents = {name for name in names if not (is_lock(name) or _LITTER.fullmatch(name))}
    if not contents:
        return None
    if MANIFEST not in contents or (path / MANIFEST).is_symlink():
        raise InputError(
            f"--out: {path} holds files that basinsweep did not write, such as {min(contents)}. "
            "Choose a new or empty folder."
        )
    manifest = read_manifest(path)
    if manifest["fingerprint"] != fingerprint and not overwrite:
        raise InputError(
            f"--out: {path} holds a different study, or this one from other code. Choose another "
            "folder, or add --overwrite to replace it."
        )
    for name in (*_PART_SUFFIXES, _DATA) if overwrite or not manifest["finished"] else ():
        if not _is_reachable(path, f"{name}/file"):
            raise InputError(f"--out: {path / name} is a link or a file. Move it away.")
    return manifest


@contextlib.contextmanager
def claim(path: Path, identity: Mapping[str, Any], overwrite: bool = False) -> Iterator["Folder"]:
    """The folder, locked. ``identity`` has a ``fingerprint``, and goes into the manifest."""
    check_claim(path, identity["fingerprint"], overwrite)
    with contextlib.ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(path))
        except OSError as error:
            raise InputError(f"--out: cannot write in {path}: {error.strerror}.") from None
        stack.callback(shutil.rmtree, path / _DRAFTS, ignore_errors=True)
        shutil.rmtree(path / _DRAFTS, ignore_errors=True)
        (path / _DRAFTS).mkdir()
        folder = Folder(path, check_claim(path, identity["fingerprint"], overwrite) or {})
        if overwrite and folder.manifest:
            # An interrupted command resumes when it is repeated, even with --overwrite in it.
            same = folder.manifest["fingerprint"] == identity["fingerprint"]
            folder.clear(keep_parts=same and not folder.manifest["finished"])
        fresh = {"product": "basinsweep", "format": FORMAT, "kind": "study", "finished": False}
        folder.manifest = fresh | {"files": {}} | folder.manifest
        folder.note(**identity)
        yield folder


def remove_result(path: Path) -> None:
    """And its folder, unless that holds something else. What is no result is left alone."""
    with contextlib.suppress(InputError, OSError):
        with claim(path, {"fingerprint": read_manifest(path)["fingerprint"]}) as folder:
            folder.abandon()
        (path / LOCK).unlink()
        path.rmdir()


def _check_closed(paths: Iterable[Path]) -> None:
    """Windows will not remove or replace an open file, and we must know before the first goes."""
    for path in paths:
        try:
            path.replace(path)  # changes nothing, but needs the same access
        except PermissionError:
            raise InputError(
                f"{path} is open in another program, or protected. Close it, and run this again."
            ) from None
        except FileNotFoundError:
            pass


def _checksum(path: Path) -> str | None:
    """None unless it is a plain file."""
    if path.is_symlink() or not path.is_file():
        return None
    total = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
    return f"{total:08x}"


class Folder:
    """Anyone may read one; only the holder of a claim writes."""

    def __init__(self, path: Path, manifest: dict[str, Any]) -> None:
        self.path, self.manifest = path, manifest

    def part_files(self, name: str) -> PartFiles:
        tag = self.manifest["fingerprint"][:8]
        return PartFiles(
            self.path / name, tag, _PART_SUFFIXES[name], self.path / _DRAFTS, self._discard
        )

    def note(self, **facts: Any) -> None:
        self.manifest |= facts
        draft = self.path / _DRAFTS / MANIFEST
        with draft.open("w", encoding="utf-8") as file:
            file.write(json.dumps(self.manifest, indent=1, allow_nan=False))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path / MANIFEST)

    def is_intact(self, name: str) -> bool:
        # Resolved, for readers: tools such as git-annex turn every file into a link.
        found = _checksum((self.path / name).resolve())
        return found is not None and found in self.manifest["files"].get(name, ())

    @contextlib.contextmanager
    def publishing(self) -> Iterator[Path]:
        """A place to write files, which then move into the folder under the same names."""
        drafts = self.path / _DRAFTS / "files"
        drafts.mkdir()
        try:
            yield drafts
            self._move_in(drafts)
        finally:
            shutil.rmtree(drafts, ignore_errors=True)

    def _move_in(self, drafts: Path) -> None:
        files, new = self.manifest["files"], {}
        written = sorted(path for path in drafts.rglob("*") if path.is_file())
        names = {draft.relative_to(drafts).as_posix(): draft for draft in written}
        _check_closed(self._reachable(name for name in names if name in files))
        for name, draft in names.items():
            if self._may_take(name):
                new[name] = [str(_checksum(draft))]
            elif name.startswith(f"{_DATA}/") and not self.is_intact(name):
                raise InputError(f"{self.path / name} is in the way. Move it, and run this again.")
        # Listed before they move, so that a kill in between leaves no file unclaimed.
        either = {name: sorted({*files.get(name, ()), *own}) for name, own in new.items()}
        self.note(files=files | either)
        for name in new:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (drafts / name).replace(self.path / name)
        if either != new:
            self.note(files=files | new)

    def _reachable(self, names: Iterable[str]) -> list[Path]:
        return [self.path / name for name in names if _is_reachable(self.path, name)]

    def _may_take(self, name: str) -> bool:
        """Whether the name is free, holds our own file, or has now been vacated."""
        path, listed = self.path / name, self.manifest["files"].get(name, ())
        if _is_reachable(self.path, name):
            if not os.path.lexists(path) or (_checksum(path) or "") in listed:
                return True
            if listed and name.startswith(f"{_DATA}/"):
                self._set_aside(path)
                return True
        warnings.warn(
            f"{path} is not as basinsweep wrote it, so it was left alone and may be out of date. "
            "Move it away to get a new one.",
            stacklevel=1,
        )
        return False

    def _discard(self, path: Path, checksum: str) -> None:
        if _checksum(path) == checksum:
            path.unlink()
        elif os.path.lexists(path):
            self._set_aside(path)

    def _set_aside(self, path: Path) -> None:
        aside = self.path / _ASIDE
        aside.mkdir(exist_ok=True)
        places = (aside / f"{copy}-{path.name}" for copy in itertools.count(1))
        path.rename(next(place for place in places if not os.path.lexists(place)))
        warnings.warn(f"damaged or edited data was moved to {aside}.", stacklevel=1)

    def clear(self, keep_parts: bool = False) -> None:
        """Remove our files, and forget the study."""
        kept = [] if keep_parts else [self.part_files(name) for name in _PART_SUFFIXES]
        parts = [file for part_files in kept for file in part_files.files()]
        _check_closed([*self._reachable(self.manifest["files"]), *parts])
        self.note(finished=False)
        # The data goes last, as everything else can be made again from it.
        for name in sorted(self.manifest["files"], key=lambda name: name.startswith(f"{_DATA}/")):
            if self._may_take(name):
                (self.path / name).unlink(missing_ok=True)
                if Path(name).parent.name:
                    with contextlib.suppress(OSError):
                        (self.path / name).parent.rmdir()  # only if that leaves it empty
        for part_files in kept:
            part_files.clear()
        self.manifest = {}

    def abandon(self) -> None:
        """Leave the folder free for any study."""
        self.clear()
        (self.path / MANIFEST).unlink()
