"""How many of a library's optimizers run unmodified: python -m benchmarks.imports [MODULE ...]

Each runs at its defaults on a vector, through the same translation and replay as in any study.
"""

import importlib
import inspect
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

import sweep

LIBRARIES = ("torch.optim", "optax", "pytorch_optimizer")


def optimizers_in(library: str) -> Iterator[tuple[str, Any]]:
    module = importlib.import_module(library)
    if library == "optax":
        yield from _optax(module)
        return
    from torch.optim import Optimizer

    for name, code in vars(module).items():
        if inspect.isclass(code) and issubclass(code, Optimizer) and code is not Optimizer:
            yield name, code


def _optax(optax: Any) -> Iterator[tuple[str, Any]]:
    """Those with a learning rate of their own, and wrappers of another optimizer."""
    for name, code in [*vars(optax).items(), *vars(optax.contrib).items()]:
        inner = getattr(code, "func", code)
        if not inspect.isfunction(inner) or name.startswith("scale_by"):
            continue
        taken = inspect.signature(inner).parameters
        in_contrib = inner.__module__.startswith("optax.contrib")
        if inner.__module__.endswith(".alias") or (in_contrib and taken.keys() & _OF_AN_OPTIMIZER):
            yield name, code


_OF_AN_OPTIMIZER = {"learning_rate", "base_optimizer", "optimizer"}


def count(library: str) -> str:
    accepted, slowest, found = 0, 0.0, dict(optimizers_in(library))
    for name, code in found.items():
        began = time.process_time()
        try:
            sweep.run(func="beale", opt=code, start=(1.0, 1.0), quiet=True)
            accepted, slowest = accepted + 1, max(slowest, time.process_time() - began)
        except sweep.InputError as error:
            print(f"  {name} is refused. {error}", flush=True)
    return (
        f"{library}: {accepted} of {len(found)}; the slowest took {slowest:.1f} processor seconds"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for library in sys.argv[1:] or LIBRARIES:
        try:
            print(count(library), flush=True)
        except ModuleNotFoundError as error:
            print(f"{library}: {error}")
