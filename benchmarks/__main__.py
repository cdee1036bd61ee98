"""``python -m benchmarks [NAME ...]``, from the repository's root."""

import importlib
import os
import platform
import sys

from sweep.versions import library_versions

# The name of each benchmark, and the module that has it as a function.
BENCHMARKS = {
    **dict.fromkeys(("classic", "optimizers", "dimensions", "features", "everyday"), "against"),
    **dict.fromkeys(("shapes", "own_code", "stages"), "itself"),
    "new_rules": "against",
    "bound": "bound",
    "data": "data",
    "commands": "commands",
    "tuning": "tuning",
    "explorer": "explorer",
    **dict.fromkeys(("memory", "storing", "cluster"), "scale"),
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark {unknown.pop()!r}; choose from {', '.join(BENCHMARKS)}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, {library_versions()}")
    for name in names or ["classic"]:
        getattr(importlib.import_module(f"benchmarks.{BENCHMARKS[name]}"), name)()


if __name__ == "__main__":
    main(sys.argv[1:])
