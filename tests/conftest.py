"""Keep tests apart from each other, from the checkout and from the user's kernel cache."""

import gc
import os
import shlex
import shutil
import tempfile
from dataclasses import dataclass

import pytest
from hypothesis import settings

from sweep.cli import status_of
from sweep.options.catalogue import REGISTERED

QUIET_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
SLOWEST_FILES = ["test_cluster", "test_losses", "test_docs", "test_resume", "test_optimizers"]
SLOWEST_FILES += ["test_update", "test_reproduction", "test_native", "test_arrays", "test_data"]
SLOWEST_FILES += ["test_streaming", "test_report", "test_page", "test_functions", "test_imports"]
SLOWEST_FILES += ["test_numpy_meaning", "test_rules", "test_same_bits", "test_data_examples"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_configure(config):
    if hasattr(config, "workerinput"):  # an xdist worker inherits the environment set below
        return
    config.option.loadscopereorder = False  # or xdist would start the files with the most tests
    cache, patch = tempfile.TemporaryDirectory(prefix="basinsweep-tests-"), pytest.MonkeyPatch()
    patch.setenv("BASINSWEEP_CACHE", cache.name)
    patch.setenv("PYTHONPATH", str(config.rootpath), prepend=os.pathsep)  # for subprocesses
    config.add_cleanup(cache.cleanup)
    config.add_cleanup(patch.undo)


def pytest_collection_modifyitems(items):
    """Start the slowest files first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: item.path.stem not in SLOWEST_FILES)


def pytest_collection_finish():
    """Compiling makes many objects, and each full collection would walk all of torch and JAX."""
    gc.freeze()
    gc.set_threshold(*gc.get_threshold()[:2], 100)


@pytest.fixture(scope="session", autouse=True)
def _outside_the_checkout(tmp_path_factory):
    """For fixtures that outlive one test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("fixtures"))
        yield


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _restored_catalogues():
    saved = [(own, dict(own)) for own in (REGISTERED.own_functions, REGISTERED.own_optimizers)]
    yield
    for own, entries in saved:
        own.clear()
        own.update(entries)


@dataclass(frozen=True)
class Printed:
    status: int
    out: str
    err: str

    @property
    def prose(self):
        """Standard output without its line wrapping."""
        return " ".join(self.out.split())


@pytest.fixture
def cli(capsys):
    """Run a command in this process, with or without its leading ``python -m sweep``."""

    def run(command):
        capsys.readouterr()
        status = status_of(shlex.split(command.strip().removeprefix("python -m sweep")))
        return Printed(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET_FLAGS)
