"""A result's tables and grids as files. They are data: opening them runs no one's code."""

import functools
import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..analysis import Contours, write_table
from ..kernels import InputError
from .folder import Folder

_TABLE, _CONTOURS = "data/{}.parquet", "data/contours.npz"


def read_file(folder: Folder, name: str) -> io.BytesIO:
    if not folder.is_intact(name):
        raise InputError(
            f"{folder.path / name} is missing or damaged. Run the same study into the same folder "
            "to restore it."
        )
    return io.BytesIO((folder.path / name).read_bytes())


def read_frame(folder: Folder, table: str) -> pd.DataFrame:
    return pd.read_parquet(read_file(folder, _TABLE.format(table)))


def table_reader(folder: Folder, table: str) -> Callable[[], pd.DataFrame] | None:
    """For a table that only some results have."""
    listed = _TABLE.format(table) in folder.manifest["files"]
    return functools.cache(lambda: read_frame(folder, table)) if listed else None


def write_frame(drafts: Path, table: str, frame: pd.DataFrame) -> None:
    path = drafts / _TABLE.format(table)
    path.parent.mkdir(exist_ok=True)
    frame.to_parquet(path, index=False)


def write_summary(drafts: Path, summary: pd.DataFrame) -> None:
    write_frame(drafts, "summary", summary)
    write_table(summary, drafts / "summary.csv")


def has_table(folder: Folder, table: str) -> bool:
    return folder.manifest["finished"] and folder.is_intact(_TABLE.format(table))


def write_paths(drafts: Path, paths: pd.DataFrame, contours: Mapping[str, Contours]) -> None:
    write_frame(drafts, "paths", paths)
    arrays: dict[str, Any] = {
        f"{field}{number}": np.asarray(values)
        for number, grid in enumerate(contours.values())
        for field, values in vars(grid).items()
    }
    np.savez(drafts / _CONTOURS, **arrays)


def read_paths(folder: Folder, functions: list[str]) -> tuple[pd.DataFrame, dict[str, Contours]]:
    arrays, contours = np.load(read_file(folder, _CONTOURS)), {}
    for number, name in enumerate(functions):
        x, y, values, plane = (
            arrays[f"{field}{number}"] for field in ("x", "y", "values", "plane")
        )
        contours[name] = Contours(x, y, values, tuple(plane.tolist()))
    return read_frame(folder, "paths"), contours
