"""The built-in functions. Importing this package registers them, in display order."""

from . import classic, scalable, planar, training  # noqa: F401, I001

CLASSIC = ("sphere", "booth", "matyas", "beale", "goldstein-price", "bukin")

__all__ = ["CLASSIC"]
