"""Numbered files that appear whole and prove themselves: each has its checksum in its name."""

import contextlib
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any


def checksum(data: Any) -> str:
    return f"{zlib.crc32(data):08x}"


class PartFiles:
    """``tag`` is the study's, so that no other study's files are ever taken for its own.

    ``discard`` takes a file away, given the checksum that it should have.
    """

    def __init__(
        self, path: Path, tag: str, suffix: str, drafts: Path, discard: Callable[[Path, str], None]
    ) -> None:
        self._path, self._tag, self._suffix = path, tag, suffix
        self._drafts, self._discard = drafts, discard
        self._checksums = {int(name[1]): name[2] for name in self._names()}

    def _names(self) -> Iterator[re.Match[str]]:
        pattern = re.compile(rf"{re.escape(self._tag)}-(\d{{9,}})-([0-9a-f]{{8}})\.{self._suffix}")
        files = self._path.glob(f"*.{self._suffix}")
        return filter(None, (pattern.fullmatch(file.name) for file in files))

    def __contains__(self, index: int) -> bool:
        return index in self._checksums

    def _file(self, index: int) -> Path:
        return self._path / f"{self._tag}-{index:09}-{self._checksums[index]}.{self._suffix}"

    def files(self) -> list[Path]:
        return [self._file(index) for index in self._checksums]

    def get(self, index: int) -> bytes | None:
        """None if it is missing or damaged."""
        try:
            data = self._file(index).read_bytes()
        except (KeyError, FileNotFoundError):
            return None
        return data if checksum(data) == self._checksums[index] else None

    def put(self, index: int, data: Any) -> None:
        draft = self._drafts / f"{index}.{self._suffix}"
        draft.write_bytes(data)
        self._path.mkdir(exist_ok=True)
        if index in self:
            self._discard(self._file(index), self._checksums[index])
        self._checksums[index] = checksum(data)
        draft.replace(self._file(index))

    def clear(self) -> None:
        for name in list(self._names()):
            self._discard(self._path / name[0], name[2])
        self._checksums = {}
        with contextlib.suppress(OSError):
            self._path.rmdir()
