"""Which code made a result."""

import functools
import platform
from importlib import metadata

from . import __version__

# Raise this when the same study and kernel source would give other parts or tallies: after a change
# to exp, to the driver or to random starts, say. tests/sweep/store/test_engine.py notices.
ENGINE = 1

_LIBRARIES = ("numpy", "numba", "llvmlite", "pandas", "pyarrow", "matplotlib")


@functools.cache
def library_versions() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    return {"basinsweep": __version__, "python": platform.python_version(), **versions}
