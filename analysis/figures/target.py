"""Where a figure goes: into the caller's Axes, or into a new figure, perhaps of a given width."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes

NAMED_WIDTHS = {"column": 3.25, "page": 6.75}  # inches, in a two-column paper
NARROWEST, WIDEST = 2.5, 24.0
NARROW_PANELS, WIDE_PANELS = 6, 20  # more would make a figure taller than its page


@dataclass(frozen=True)
class Width:
    inches: float

    @property
    def narrow(self) -> bool:
        return self.inches < 5


AxesLike = Axes | Sequence[Axes] | np.ndarray[Any, Any] | None
WidthLike = float | str | None
Target = AxesLike | Width


def target(ax: AxesLike, width: WidthLike) -> Target:
    """What a plot's ``ax=`` and ``width=`` ask for."""
    if width is None:
        return ax
    if ax is not None:
        raise ValueError("pass ax= or width=, not both: your own Axes already have a size")
    inches = NAMED_WIDTHS.get(width) if isinstance(width, str) else width
    if not (isinstance(inches, Real) and NARROWEST <= float(inches) <= WIDEST):
        raise ValueError(
            f'width= takes "column", "page", or {NARROWEST:g} to {WIDEST:g} inches, not {width!r}'
        )
    return Width(float(inches))


def is_narrow(ax: Target) -> bool:
    return isinstance(ax, Width) and ax.narrow


def given_axes(ax: Target) -> list[Axes] | None:
    if ax is None or isinstance(ax, Width):
        return None
    axes = list(np.ravel(np.asarray(ax, dtype=object)))
    if not axes or not all(isinstance(item, Axes) for item in axes):
        raise ValueError("ax= takes a matplotlib Axes or a sequence of them")
    return axes


def panel_limit(ax: Target, default: int) -> int:
    """How many panels there is room for."""
    if (axes := given_axes(ax)) is not None:
        return len(axes)
    if isinstance(ax, Width):
        return min(default, NARROW_PANELS if ax.narrow else WIDE_PANELS)
    return default
