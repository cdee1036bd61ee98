"""Write functions.json: values away from the optimum, from other people's implementations.

From the repository's root, with argmin-testfunctions-py, botorch and pymoo installed:

    python -m tests.kernels.functions.make_functions
"""

import json
from pathlib import Path

import argmin_testfunctions_py as argmin
import numpy as np
import torch
from botorch import test_functions as botorch
from pymoo.problems.single.schwefel import Schwefel
from pymoo.problems.single.zakharov import Zakharov

import sweep.kernels.functions  # noqa: F401
from sweep.kernels import FUNCTIONS

ARGMIN = {
    "sphere": argmin.sphere,
    "booth": argmin.booth,
    "matyas": argmin.matyas,
    "goldstein-price": argmin.goldsteinprice,
    "himmelblau": argmin.himmelblau,
    "mccormick": argmin.mccormick,
    "easom": argmin.easom,
    "levi-n13": argmin.levy_n13,
    "schaffer-n2": argmin.schaffer_n2,
}


def value(name, point):
    dim = len(point)
    if name in ARGMIN:
        return ARGMIN[name](point.tolist())
    if name == "quadratic":  # no library has this scaling
        return sum(100 ** (i / (dim - 1)) * x * x / 2 for i, x in enumerate(point))
    if name == "schwefel":
        # pymoo rounds the constant to 418.9829; the excess is the one that pycma subtracts.
        return Schwefel(dim).evaluate(point).item() - 1.27275661e-5 * dim
    if name == "zakharov":
        return Zakharov(dim).evaluate(point).item()
    problem = getattr(botorch, name.title().replace("-", ""))
    problem = problem(dim=dim) if FUNCTIONS[name].vector else problem()
    return problem(torch.tensor(point)).item()


def cases(name):
    function = FUNCTIONS[name]
    generator = np.random.default_rng(0)
    # Easom is 0 to the last bit over most of its box.
    low, high = (1.0, 5.0) if name == "easom" else np.transpose(function.box)
    for dim in (2, 7, 1000) if function.vector else (2, 2, 2):
        pattern = generator.uniform(low, high, min(dim, 7)).round(3)  # repeats to fill the point
        result = value(name, np.resize(pattern, dim))
        yield {"function": name, "dim": dim, "pattern": pattern.tolist(), "value": result}


def main():
    torch.set_default_dtype(torch.float64)
    names = [name for name, function in FUNCTIONS.items() if not function.trains]
    rows = ",\n".join(json.dumps(case) for name in names for case in cases(name))
    Path(__file__).with_name("functions.json").write_text(f"[\n{rows}\n]\n")


if __name__ == "__main__":
    main()
