"""Which folder may import which, and where files go."""

import ast
import importlib
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = {"sweep": "sweep", "kernels": "sweep.kernels", "analysis": "sweep.analysis"}
# Each file or folder may import only those before it.
LAYERS = {
    "sweep": """versions options study execution store results result tuning api reproduction
        explorer cli __main__""",
    "kernels": """errors definitions hashing registry arrays data trace stages training cpu minima
        imported verification functions optimizers""",
    "analysis": "atomic columns record stats text figures report",
}
MOST_LOOSE_FILES = 10


def package_of(file):
    folder, *inner = file.relative_to(ROOT).parent.parts
    return ".".join([PACKAGES[folder], *inner])


def used_by(folder):
    """(file, full dotted name) for each import, and each ``analysis.name``."""
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            match node:
                case ast.Import(names):
                    yield from ((file, alias.name) for alias in names)
                case ast.ImportFrom(module, names, level):
                    source = resolve_name("." * level + (module or ""), package_of(file))
                    yield from ((file, f"{source}.{alias.name}") for alias in names)
                case ast.Attribute(ast.Name("analysis"), name):
                    yield file, f"sweep.analysis.{name}"


@pytest.mark.parametrize(
    ("folder", "libraries"),
    [("kernels", {"pandas", "matplotlib"}), ("analysis", {"numba", "llvmlite"})],
)
def test_kernels_and_analysis_stand_alone(folder, libraries):
    banned, own = {*PACKAGES, *libraries}, f"{PACKAGES[folder]}."
    used = [(file, name) for file, name in used_by(folder) if not name.startswith(own)]
    assert used
    assert [(file, name) for file, name in used if name.split(".")[0] in banned] == []


@pytest.mark.parametrize("package", ["sweep.kernels", "sweep.analysis"])
def test_sweep_uses_only_their_exports(package):
    exports = {f"{package}.{name}" for name in importlib.import_module(package).__all__}
    used = [(file, name) for file, name in used_by("sweep") if name.startswith(f"{package}.")]
    assert used
    assert [(file, name) for file, name in used if name not in exports] == []


def test_every_package_folder_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {package_of(file) for folder in PACKAGES for file in (ROOT / folder).rglob("*.py")}
    assert set(listed) == found


@pytest.mark.parametrize("folder", PACKAGES)
def test_imports_run_one_way(folder):
    layers, prefix = LAYERS[folder].split(), f"{PACKAGES[folder]}."
    parts = {file.relative_to(ROOT / folder).parts[0] for file in (ROOT / folder).rglob("*.py")}
    assert {part.removesuffix(".py") for part in parts} <= {"__init__", *layers}
    backwards = []
    for file, name in used_by(folder):
        user = file.relative_to(ROOT / folder).parts[0].removesuffix(".py")
        used = name.removeprefix(prefix).split(".")[0] if name.startswith(prefix) else None
        if user in layers and used in layers[layers.index(user) + 1 :]:
            backwards.append(f"{file.relative_to(ROOT)} imports {name}")
    assert backwards == []


@pytest.mark.parametrize("folder", PACKAGES)
def test_few_files_lie_loose(folder):
    loose = [file.name for file in (ROOT / folder).glob("[!.]*") if file.is_file()]
    assert 0 < len(loose) <= MOST_LOOSE_FILES


@pytest.mark.parametrize("folder", PACKAGES)
def test_the_tests_mirror_the_folders(folder):
    tests = ROOT / "tests" / folder
    tested = {file.relative_to(tests).parts[0] for file in tests.rglob("test_*.py")}
    assert tested == {file.parent.name for file in (ROOT / folder).glob("*/__init__.py")}


def test_only_the_store_changes_the_disk():
    """Others hand a path among its drafts to ``analysis``, which writes figures and tables."""
    writes = {"write_text", "write_bytes", "mkdir", "unlink", "rmtree", "to_parquet", "to_csv"}
    writes |= {"savez", "TemporaryFile", "TemporaryDirectory"}
    writers = {
        file.parent.name
        for file in (ROOT / "sweep").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr in writes
    }
    assert writers == {"store"}


def test_kernels_and_analysis_number_the_statuses_alike():
    names = ("sweep.kernels", "sweep.analysis.stats.reading")
    first, second = (importlib.import_module(name).STATUSES for name in names)
    assert first == second
