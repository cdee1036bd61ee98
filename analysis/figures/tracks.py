"""Recorded paths as arrays to draw, each with its style and its label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..record import Box, Floats, FunctionInfo, Record
from ..stats.labels import rows_of, setting_label
from ..stats.reading import spread
from ..stats.selection import Settings, pick_optimizers, pick_rows
from ..stats.summary import Columns
from .scales import HUGE
from .styles import Style, setting_styles

MOST_SETTINGS = 24
MOST_TRACKS = 96
MOST_POINTS = 4000


@dataclass(frozen=True)
class Track:
    """One run's path."""

    style: Style  # with the label of its setting
    columns: Columns  # step, value, gap and distance
    points: Floats  # (count, 2): its place on the map
    diverged: bool


def read_tracks(
    record: Record,
    function: FunctionInfo,
    plane: tuple[str, str],
    optimizer: str | None,
    setting: Settings,
) -> list[Track]:
    """The paths of the settings asked for, placed by the two columns in ``plane``."""
    if record.paths is None:
        raise ValueError("the result holds no paths; record some with trace")
    paths = record.paths[record.paths["function"] == function.name]
    groups = paths.groupby(["optimizer", "setting"], observed=True, sort=False).indices
    if setting is None:
        rows = rows_of(
            record, function.name, optimizer and pick_optimizers(record, optimizer)[0].name
        )
    else:
        rows = pick_rows(record, function, optimizer, setting, MOST_SETTINGS)
    keys = pd.MultiIndex.from_frame(rows[["optimizer", "setting"]])
    rows = rows[keys.isin(list(groups))] if groups else rows.iloc[:0]
    if rows.empty:
        raise ValueError(f"the result holds no such path on {function.name}")
    rows = rows.iloc[spread(len(rows), MOST_SETTINGS)]
    tracks = []
    for row, style in zip(rows.to_dict("records"), setting_styles(record, rows), strict=True):
        own = paths.iloc[groups[row["optimizer"], row["setting"]]]
        starts = list(own.groupby([k for k in ("start", "repeat") if k in own]).indices.values())
        chosen = spread(len(starts), MOST_TRACKS // len(rows))
        runs = [_until_lost(own.iloc[starts[i]]) for i in chosen]
        lost = [run["status"].iloc[-1] == "diverged" for run in runs]
        label = setting_label(record.optimizers[row["optimizer"]], row)
        if len(runs) == 1 and lost[0]:
            label += f" (diverged at step {runs[0]['step'].iloc[-1]})"
        elif any(lost):
            label += f" ({sum(lost)} of {len(runs)} diverged)"
        for run, diverged in zip(runs, lost, strict=True):
            run = run.iloc[_thinned(len(run))]
            columns = {k: run[k].to_numpy(float) for k in ("step", "value", "gap", "distance")}
            points = run[list(plane)].to_numpy(float)
            tracks.append(Track(style | {"label": label}, columns, points, diverged))
    return tracks


def _until_lost(run: pd.DataFrame) -> pd.DataFrame:
    """A diverged run stands still from then on, which is nothing to draw."""
    if "diverged_at" not in run or np.isnan(lost := run["diverged_at"].iloc[0]):
        return run
    run = run.iloc[: np.count_nonzero(run["step"] < lost) + 1]
    return run.assign(step=run["step"].clip(upper=int(lost)))


def _thinned(count: int) -> np.ndarray:
    """Every early step, where a path moves most, and then a spread that ends on the last."""
    early = min(count, MOST_POINTS // 2)
    later = np.linspace(early - 1, count - 1, MOST_POINTS // 2).round().astype(int)
    return np.union1d(np.arange(early), later)


def visible_points(track: Track, view: Box) -> Floats:
    """A track's points; those of a diverged one stop where it leaves ``view`` for good."""
    low, high = np.array(view).T
    points = track.points.clip(-HUGE, HUGE)
    inside = np.flatnonzero(((points >= low) & (points <= high)).all(axis=1))
    if not track.diverged or not len(inside):
        return points
    last = inside[-1]
    if last + 1 == len(points) or np.isnan(points[last + 1]).any():
        return points[: last + 1]
    move = points[last + 1] - points[last]
    room = np.where(move > 0, high, low) - points[last]
    part = np.min(room[move != 0] / move[move != 0])
    return np.vstack([points[: last + 1], points[last] + part * move])
