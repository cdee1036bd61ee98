"""Heatmap cells packed for the page; ``hover.js`` unpacks them.

Each distinct array is stored once, deflated. A cell is a 32-bit code, and the codes are stored a
byte plane at a time, which puts the bytes that rarely change side by side.
"""

import base64
import hashlib
import json
import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..figures.picture import HoverMap
from ..record import Floats

# A decimal code is sign << 20 | (exponent + 400) << 10 | mantissa. Exponent field 0 is special.
_EMPTY, _ZERO, _INFINITE = 0, 1, 2
_BIAS = 400
# The digits of numbers, from the fullest form down. With 0 only words are kept, and with None only
# where each cell is. Cells are never dropped, since the pointer would then read a neighbour.
_FORMS = (3, 2, 1, 0, None)
_NARROW = 0.1  # values this close, for their size, would share their leading digits
# A function's first map pays for the arrays that its next ones share, so it may borrow ahead.
_BORROWED_SHARES = 4


class HoverData:
    """The panels of ``count`` pictures in about ``budget`` bytes, packed as they are drawn."""

    def __init__(self, count: int, budget: int) -> None:
        self._share = budget / (count + _BORROWED_SHARES)
        self._pictures: list[list[dict[str, Any]]] = []
        self._arrays: list[str] = []
        self._places: dict[bytes, int] = {}

    def add(self, maps: Sequence[HoverMap]) -> None:
        """Add the next picture. If it is too large it loses digits, and then outcomes."""
        allowed = self._share * (len(self._pictures) + 1 + _BORROWED_SHARES)
        kept = len(self._arrays)
        for digits in _FORMS:
            while len(self._arrays) > kept:  # undo the form that did not fit
                self._arrays.pop()
                self._places.popitem()
            panels = [self._panel(panel, digits) for panel in maps]
            if sum(map(len, self._arrays)) <= allowed:
                break
        self._pictures.append(panels)

    def to_json(self) -> str:
        """JSON with no ``<`` in it, so that no name can close the element that holds it."""
        data = {"pictures": self._pictures, "arrays": self._arrays}
        return json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")

    def _store(self, array: NDArray[Any]) -> int:
        data = array.tobytes()
        key = hashlib.sha1(data, usedforsecurity=False).digest()
        if key not in self._places:
            # Planes hold runs and noise but few repeats, so a search for those only costs time.
            deflater = zlib.compressobj(memLevel=6, strategy=zlib.Z_RLE)
            self._places[key] = len(self._arrays)
            self._arrays.append(
                base64.b64encode(deflater.compress(data) + deflater.flush()).decode()
            )
        return self._places[key]

    def _panel(self, panel: HoverMap, digits: int | None) -> dict[str, Any]:
        outcomes = []
        for name, values in panel.outcomes.items():
            words = values.dtype.kind not in "iuf" or name in panel.parameters
            if digits is None or not (digits or words):
                continue
            codes, reading = _words(values.ravel()) if words else _numbers(values.ravel(), digits)
            planes = codes.astype("<i4").view(np.uint8).reshape(-1, 4).T
            outcomes.append({"name": name, "array": self._store(planes), **reading})
        axes = (panel.x_name, panel.x), (panel.y_name, panel.y)
        return {
            "rectangle": [float(edge) for edge in panel.rectangle],
            "pixels": panel.pixels or (len(panel.x), len(panel.y)),
            "best": panel.best,
            "label": panel.label,
            "axes": [{"name": name, "array": self._store(at.astype("<f8"))} for name, at in axes],
            "outcomes": outcomes,
        }


def _words(values: NDArray[Any]) -> tuple[NDArray[Any], dict[str, Any]]:
    """Codes, with 0 for empty, and how to read them."""
    codes, words = pd.factorize(values)
    texts = [f"{word:.15g}" if isinstance(word, float) else str(word) for word in words]
    return codes + 1, {"kind": "word", "words": texts}


def _numbers(values: NDArray[Any], digits: int) -> tuple[NDArray[Any], dict[str, Any]]:
    values = values.astype(float)
    given = values[~np.isnan(values)]
    if ((given >= 0) & (given < 2**30) & (given == np.floor(given))).all():
        return np.nan_to_num(values + 1), {"kind": "count"}
    finite = given[np.isfinite(given)]
    if len(finite) and given.min() > -np.inf:
        low, high = float(finite.min()), float(finite.max())
        size = max(-low, high)
        if 1e-280 < high - low < _NARROW * size:
            # The digits go to the range of the values: a code counts units above the lowest.
            exponent = math.floor(math.log10(max((high - low) * 10.0**-digits, size * 1e-14)))
            base = math.floor(low / 10.0**exponent)
            units = np.rint(values / 10.0**exponent)
            units -= (values < 1) & (units * 10.0**exponent >= 1)  # as in _decimal
            codes = np.nan_to_num(units - base + _INFINITE + 1, nan=_EMPTY, posinf=_INFINITE)
            return codes, {"kind": "offset", "base": base - _INFINITE - 1, "exponent": exponent}
    return _decimal(values, digits), {"kind": "decimal"}


def _decimal(values: Floats, digits: int) -> NDArray[Any]:
    """Leading digits over the whole range of float64, which float32 or float16 would not span."""
    size = np.abs(values)
    ordinary = (size > 0) & (size < np.inf)
    logarithm = np.log10(np.where(ordinary, size, 1))
    exponent = np.floor(logarithm).astype(np.int32) - (digits - 1)
    mantissa = np.rint(10 ** (logarithm - exponent)).astype(np.int32)
    # A rate just short of 1 must not read as 1.
    mantissa -= (exponent == -digits) & (mantissa == 10**digits)
    special = np.where(size == 0, _ZERO, np.where(size == np.inf, _INFINITE, _EMPTY))
    return np.where(ordinary, (exponent + _BIAS) << 10 | mantissa, special) | (values < 0) << 20
