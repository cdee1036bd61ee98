"""Run the user's files, and collect what their decorators define."""

import importlib
import inspect
import sys
import threading
import traceback
import types
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..kernels import Catalogue, InputError
from .catalogue import collecting
from .declarations import definition_of

# Loading changes sys.path and sys.modules, which all threads share.
_loading = threading.RLock()


def load_plugins(paths: Iterable[Path]) -> Catalogue:
    """Run each file afresh. Its definitions are in the result, and nowhere else."""
    catalogue, sources = Catalogue(), dict[tuple[str, str], Path]()
    for path in {path.resolve(): path for path in paths}.values():
        defined = _load(path)
        kinds = {"function": [*defined.own_functions], "optimizer": [*defined.own_optimizers]}
        for kind, name in [(key, name) for key, names in kinds.items() for name in names]:
            if (first := sources.setdefault((kind, name), path)) != path:
                raise InputError(f"{first} and {path} both define the {kind} {name!r}. Rename one.")
        catalogue |= defined
    return catalogue


def run_file(path: Path) -> types.ModuleType:
    """Afresh, as a module that keeps a name of its own, and registers nothing."""
    with _loading, collecting():
        return _execute(path, f"basinsweep_plugin_{abs(hash(path.resolve()))}")


def _load(path: Path) -> Catalogue:
    with _loading, collecting() as decorated:
        defined = _imported(_execute(path, "basinsweep_plugin")) | decorated
    if not (defined.own_functions or defined.own_optimizers):
        raise InputError(f"{path} defines nothing. Add @sweep.function or @sweep.optimizer.")
    return defined


def _imported(module: types.ModuleType) -> Catalogue:
    """Definitions from installed modules, whose decorators run only at their first import."""
    catalogue = Catalogue()
    for item in vars(module).values():
        for code in [*vars(item).values()] if inspect.ismodule(item) else [item]:
            if type(code) is types.FunctionType and (definition := definition_of(code)):
                catalogue.add(definition)
    return catalogue


def _execute(path: Path, name: str) -> types.ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    module = types.ModuleType(name)
    module.__file__, sys.modules[module.__name__] = str(path), module
    try:
        with _importing_from(path.resolve().parent):
            exec(compile(source, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{place}: {cause}") from error
    return module


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """A plug-in may import its neighbours. None is cached, so that edits to them count too."""
    loaded, wrote_none = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        fresh = set(sys.modules) - loaded
        neighbours = {name for name in fresh if _lies_in(folder, name)}
        for name in fresh:
            if name.partition(".")[0] in neighbours:
                del sys.modules[name]
        sys.dont_write_bytecode = wrote_none
        sys.path.remove(str(folder))


def _lies_in(folder: Path, name: str) -> bool:
    spec = getattr(sys.modules[name], "__spec__", None)
    places = [*(spec.submodule_search_locations or [spec.origin])] if spec else []
    return any(place in (str(folder / name), str(folder / f"{name}.py")) for place in places)
