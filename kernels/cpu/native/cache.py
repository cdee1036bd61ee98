"""Machine code on disk, named by a hash of all that shaped it and verified before use.

Numba's own cache misses edits to callees and trusts damaged files. Here a bad entry is a miss,
and an unwritable folder only costs compile time.
"""

import contextlib
import functools
import hashlib
import os
import re
import tempfile
from pathlib import Path

import platformdirs

MAX_BYTES = 200 * 2**20
_OURS = re.compile(r"[0-9a-f]{40}\.(o|py)|\.[0-9a-f]{40}\.(o|py)\w{8}")
_DIGEST_BYTES = 32


def cache_folder() -> Path:
    chosen = os.environ.get("BASINSWEEP_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path("basinsweep") / "kernels"


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def read(key: str) -> bytes | None:
    path = cache_folder() / f"{key}.o"
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # the least recently used go first
    code = entry[_DIGEST_BYTES:]
    return code if entry[:_DIGEST_BYTES] == _digest(key, code) else None


def write(key: str, code: bytes, source: str) -> None:
    """Keep the code, and its source for people to read."""
    folder = cache_folder()
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for suffix, content in (("py", source.encode()), ("o", _digest(key, code) + code)):
            handle, temporary = tempfile.mkstemp(prefix=f".{key}.{suffix}", dir=folder)
            with os.fdopen(handle, "wb") as file:
                file.write(content)
            Path(temporary).replace(folder / f"{key}.{suffix}")
        _trim(MAX_BYTES)


def _entries() -> list[tuple[os.stat_result, Path]]:
    entries = []
    with contextlib.suppress(OSError), os.scandir(cache_folder()) as files:
        for file in files:
            if _OURS.fullmatch(file.name) and file.is_file():
                with contextlib.suppress(OSError):  # another process may remove it first
                    entries.append((file.stat(), Path(file.path)))
    return entries


def _trim(limit: int) -> int:
    """Remove the oldest files until the rest fit; return the bytes freed."""
    entries = sorted(_entries(), key=lambda entry: entry[0].st_mtime)
    total, freed = sum(status.st_size for status, _ in entries), 0
    for status, path in entries:
        if limit and total - freed <= limit:
            break
        path.unlink(missing_ok=True)
        freed += status.st_size
    return freed


clear_cache = functools.partial(_trim, 0)
