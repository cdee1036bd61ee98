"""Paints a map's cells onto whole pixels, so that the report can tell which cell a pixel shows."""

from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.image import AxesImage
from matplotlib.transforms import IdentityTransform
from numpy.typing import NDArray


class CellImage(AxesImage):
    """RGBA cells, lowest row first. A pixel shows the cell at its centre; a PDF keeps every cell.

    Where cells outnumber pixels, the ``marked`` one (column, row) is sure to get its pixel.
    """

    marked: tuple[int, int] | None = None

    def pixels(self, side: int) -> tuple[int, NDArray[np.intp]]:
        """Along x (0) or y (1): the first pixel in view, and the cell of each from there on."""
        assert self.axes is not None
        count = self.get_size()[1 - side]
        corners = self.axes.transData.transform(np.reshape(self.get_extent(), (2, 2)).T)
        start, stop = (round(edge) for edge in corners[:, side])
        low, high = (round(edge) for edge in self.axes.bbox.get_points()[:, side])
        first, last = max(low, min(start, stop)), min(high, max(start, stop))
        offsets, length = np.arange(first, last) - start, stop - start
        cells = (2 * offsets + 1) * count // (2 * length)
        if self.marked is not None and count > length > 0:
            cell = self.marked[side]
            cells[offsets == (2 * cell + 1) * length // (2 * count)] = cell
        return first, cells

    def make_image(self, renderer: Any, magnification: float = 1.0, unsampled: bool = False) -> Any:
        if unsampled or not isinstance(renderer, RendererAgg):
            return super().make_image(renderer, magnification, unsampled)
        (left, columns), (bottom, rows) = self.pixels(0), self.pixels(1)
        image = np.asarray(self.get_array()).take(rows, axis=0).take(columns, axis=1)
        return image if image.size else None, left, bottom, IdentityTransform()
