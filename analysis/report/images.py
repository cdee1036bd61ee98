"""Figures as data addresses, made smaller when there are too many to fit the page."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

_SMALLEST_WIDTH = 400


@dataclass(frozen=True)
class Embedded:
    address: str
    width: int  # in CSS pixels: one to a pixel of the figure, so that no cells are blended
    height: int


def embed(pngs: Sequence[bytes], budget: int) -> list[Embedded]:
    """The images, in ``budget`` bytes of text. Each may use an equal share of what is left."""
    spare = budget * 3 // 4
    found = {}
    # The smallest go first, so that the room they leave passes to the larger ones.
    for done, index in enumerate(sorted(range(len(pngs)), key=lambda index: len(pngs[index]))):
        image = Image.open(io.BytesIO(pngs[index]))
        kind, data, share = "png", pngs[index], spare // (len(pngs) - done)
        if len(data) > share:
            kind, data = _shrunk(image.convert("RGB"), share)
        spare -= len(data)
        address = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
        found[index] = Embedded(address, image.width, image.height)
    return [found[index] for index in range(len(pngs))]


def _shrunk(image: Image.Image, share: int) -> tuple[str, bytes]:
    """A palette keeps edges sharp, so it is tried before lossy compression and fewer pixels."""
    file = io.BytesIO()
    image.quantize(256, Image.Quantize.FASTOCTREE).save(file, "png")
    kind, smaller = "png", image
    while file.tell() > share and smaller.width >= _SMALLEST_WIDTH:
        kind, file = "webp", io.BytesIO()
        smaller.save(file, kind, quality=70, method=2)
        if file.tell() > share:
            scale = 0.95 * (share / file.tell()) ** 0.5 * smaller.width / image.width
            width = max(round(image.width * scale), min(_SMALLEST_WIDTH, smaller.width - 1))
            smaller = image.resize((width, max(1, image.height * width // image.width)))
    return kind, file.getvalue()
