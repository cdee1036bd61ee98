"""The path figure as a GIF in which the paths grow."""

from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from ..atomic import replacing
from ..record import Record
from ..stats.selection import pick_function
from .lettering import literal
from .paths import draw_paths

FRAMES = 48
FRAME_MS, LAST_FRAME_MS = 90, 2000
DPI = 80


def animate_paths(record: Record, file: str | PathLike[str], function: str | None = None) -> None:
    """Write a GIF of the recorded paths. It slows down for the early steps, which move most."""
    drawing, strokes = draw_paths(record, pick_function(record, function))
    figure = drawing.figure
    figure.set_dpi(DPI)
    clock = figure.text(0.99, 0.985, "", ha="right", va="top", **literal())
    canvas = FigureCanvasAgg(figure)

    def snapshot() -> Image.Image:
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

    # Only the paths change, so the rest is drawn once and each frame starts from a copy.
    whole = [np.asarray(stroke.line.get_xydata()) for stroke in strokes]
    for stroke in strokes:
        stroke.line.set_animated(True)
        stroke.end.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    last = max(stroke.steps[-1] for stroke in strokes)
    frames = []
    for step in np.unique(np.ceil(last * np.linspace(0, 1, FRAMES) ** 3)):
        canvas.restore_region(background)
        for stroke, points in zip(strokes, whole, strict=True):
            shown = points[: stroke.steps.searchsorted(step, "right")]
            stroke.line.set_data(*shown.T)
            stroke.end.set_data(*shown[-1:].T)
            figure.draw_artist(stroke.line)
            if stroke.end.get_clip_on() or len(shown) == len(points):
                figure.draw_artist(stroke.end)
        clock.set_text(f"step {step:.0f}")
        figure.draw_artist(clock)
        frames.append(snapshot())
    # With one palette nothing flickers, and a frame stores only what changed.
    palette = frames[-1].quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    with replacing(Path(file)) as draft:
        first.save(
            draft,
            "gif",
            save_all=True,
            append_images=rest,
            duration=durations,
            loop=0,
            optimize=False,
        )
