"""Turns pictures into files' contents: in this process, or for a large batch in several."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib

from ..figures.choice import function_pictures
from ..figures.picture import HoverMap, Picture, render
from ..record import Record

# A new process takes about as long to start as this many figures take to draw.
PICTURES_A_PROCESS = 8


@dataclass(frozen=True)
class Rendered:
    files: dict[str, bytes]  # by format
    hover: tuple[HoverMap, ...]


def _rendered(picture: Picture, formats: Sequence[str]) -> Rendered:
    drawing = picture.draw()
    return Rendered({name: render(drawing.figure, name) for name in formats}, drawing.hover)


def _rendered_elsewhere(
    source: Callable[[], Record],
    function: str,
    kinds: Sequence[str],
    formats: Sequence[str],
    style: Mapping[Any, Any],
) -> list[Rendered]:
    pictures = {picture.kind: picture for picture in function_pictures(source(), function)}
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        return [_rendered(pictures[kind], formats) for kind in kinds]


def render_all(
    pictures: Sequence[Picture], formats: Sequence[str], jobs: int
) -> Iterator[Rendered]:
    """In order. Figures hold the interpreter's lock, so stored functions go to other processes."""
    groups = [
        [*group] for _, group in itertools.groupby(pictures, lambda p: (p.source, p.function))
    ]
    away = [group for group in groups if group[0].source]
    jobs = min(jobs, len(away), sum(map(len, away)) // PICTURES_A_PROCESS)
    if jobs < 2:
        yield from (_rendered(picture, formats) for picture in pictures)
        return
    from joblib import Parallel, delayed

    style = {key: matplotlib.rcParams[key] for key in matplotlib.rcParams if "backend" not in key}
    drawn = Parallel(jobs, return_as="generator", batch_size=1)(
        delayed(_rendered_elsewhere)(
            group[0].source, group[0].function, [each.kind for each in group], formats, style
        )
        for group in away
    )
    for group in groups:
        yield from next(drawn) if group[0].source else (_rendered(p, formats) for p in group)
    next(drawn, None)  # lets joblib finish
