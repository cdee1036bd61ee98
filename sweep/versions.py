"""Which code made a result."""

import functools
import hashlib
import platform
from importlib import metadata
from pathlib import Path

from . import __version__, kernels

_LIBRARIES = ("numpy", "numba", "llvmlite", "pandas", "pyarrow", "matplotlib")
_DECIDES_PARTS = ["execution/frames.py", "store/parts.py"]
_DECIDES_PARTS += ["study/jobs.py", "study/plan.py", "study/starts.py", "study/study.py"]


@functools.cache
def library_versions() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    return {"basinsweep": __version__, "python": platform.python_version(), **versions}


@functools.cache
def engine_digest() -> str:
    """Differs between any two installations that could store different parts or tallies."""
    engine = Path(kernels.__file__).parent
    # Not editors' lock files or notebook checkpoints, which one machine has and another lacks.
    files = sorted(engine.glob("**/[!.]*.py"), key=Path.as_posix)
    files = [file for file in files if ".ipynb_checkpoints" not in file.parts]
    files += [engine.with_name("analysis") / "stats" / "summary.py"]
    files += [Path(__file__).parent / name for name in _DECIDES_PARTS]
    text = "".join(file.read_text(encoding="utf-8") for file in files)
    return hashlib.sha256(text.encode()).hexdigest()
