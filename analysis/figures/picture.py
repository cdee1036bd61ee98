"""What the report is handed: figures that are drawn on demand, and what lies under the pointer."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from ..record import Floats, Record

# Without dates and random ids, the same figure gives the same bytes.
VECTOR_METADATA: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
FORMATS = ("png", *VECTOR_METADATA)


@dataclass(frozen=True)
class HoverMap:
    """The cells of one heatmap panel. They are equal in size and fill ``rectangle``.

    Cell ``[row, column]`` is at ``(x[column], y[row])``; row 0 is at the BOTTOM of the panel.
    Where a map has more cells than pixels, these are the cells that its pixels show.
    """

    # left, top, width, height, as fractions of the saved image from its top left corner
    rectangle: tuple[float, float, float, float]
    label: str
    x_name: str
    y_name: str
    x: Floats
    y: Floats
    # Arrays of shape (len(y), len(x)): floats (NaN for empty, perhaps infinite) or strings.
    outcomes: Mapping[str, NDArray[Any]]
    pixels: tuple[int, int] | None = None  # the rectangle's width and height in the saved image
    parameters: tuple[str, ...] = ()  # outcomes that name a setting, and so are never rounded
    best: tuple[int, int] | None = None  # the column and row under the best setting's marker


@dataclass(frozen=True)
class Drawing:
    figure: Figure
    hover: tuple[HoverMap, ...] = ()


@dataclass(frozen=True)
class Picture:
    """A figure that suits a study. Nothing is read or drawn until ``draw`` is called."""

    stem: str  # a safe file name without its extension, unique within the study
    function: str | None  # None when it compares functions
    title: str
    caption: str
    draw: Callable[[], Drawing]
    in_report: bool = True  # False if it shows a table of the report again: it is only a file
    source: Callable[[], Record] | None = None  # its study's ``Record.reopen``
    kind: str = ""  # which of its function's figures it is


def render(figure: Figure, format: str = "png") -> bytes:
    """The whole figure, uncropped, as the contents of a PNG, PDF or SVG file."""
    if format not in FORMATS:
        raise ValueError(f"unknown figure format {format!r}; choose from {', '.join(FORMATS)}")
    file = io.BytesIO()
    if format == "png":
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        image.save(file, "png", compress_level=2, dpi=(figure.dpi, figure.dpi))
    else:
        # Journals refuse matplotlib's default Type 3 fonts.
        with matplotlib.rc_context(
            {"pdf.fonttype": 42, "svg.hashsalt": "basinsweep", "savefig.bbox": None}
        ):
            figure.savefig(file, format=format, metadata=VECTOR_METADATA[format])
    return file.getvalue()
