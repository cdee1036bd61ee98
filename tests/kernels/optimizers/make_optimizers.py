"""Write optimizers.json: paths on Himmelblau from each optimizer's reference implementation.

An optimizer that optax has under the same name needs no entry here. From the repository's root,
with torch, optax, mpmath, scipy, schedulefree, prodigyopt and timm installed:

    python -m tests.kernels.optimizers.make_optimizers
"""

import importlib.metadata
import importlib.util
import json
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import jax
import mpmath
import numpy as np
import optax
import prodigyopt
import schedulefree
import torch
from scipy.optimize import rosen, rosen_der, rosen_hess

from sweep.kernels import OPTIMIZERS
from tests.kernels.optimizers import line_searches, optax_rules

START = (-1.0, 4.5)
STEPS = (1, 2, 7, 25, 60)  # RAdam changes its rule at step 6

# The libraries' own defaults, so that ours are checked against them.
TORCH = {
    "sgd": torch.optim.SGD,
    "adagrad": torch.optim.Adagrad,
    "sgdm": partial(torch.optim.SGD, momentum=0.9),
    "nesterov": partial(torch.optim.SGD, momentum=0.9, nesterov=True),
    "rmsprop": torch.optim.RMSprop,
    "adadelta": torch.optim.Adadelta,
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "amsgrad": partial(torch.optim.Adam, amsgrad=True),
    "adamax": torch.optim.Adamax,
    "nadam": torch.optim.NAdam,
    "radam": torch.optim.RAdam,
    "rprop": torch.optim.Rprop,
}
LIBRARIES = ("torch", "optax", "mpmath", "scipy", "schedulefree", "prodigyopt", "timm")

# Far enough from every default to show. Longer steps amplify rounding near the minimum.
UNUSUAL = {
    "lr": 0.07,
    "momentum": 0.6,
    "beta1": 0.7,
    "beta2": 0.85,
    "eps": 0.02,
    "eps_root": 0.03,
    "eta0": 5.0,
    "momentum_decay": 0.3,
    "eta_minus": 0.3,
    "eta_plus": 1.5,
    "step_min": 0.001,
    "step_max": 0.2,
    "weight_decay": 0.0,
    "beta3": 0.95,
    "alpha": 0.4,
    "period": 3,
    "rho": 0.2,
    "d0": 0.01,
}
SMALL_STEP = 0.004  # stable for rules whose step grows with the gradient


def himmelblau(x, y):
    return (x**2 + y - 11) ** 2 + (x + y**2 - 7) ** 2


def cautious_adamw(params, **setting):
    # Only timm's optimizers are wanted, and its __init__ files import torchvision.
    for package in ("timm", "timm.optim"):
        if package not in sys.modules:
            spec = importlib.util.find_spec(package)
            sys.modules[package] = importlib.util.module_from_spec(spec)
    return importlib.import_module("timm.optim.adamw").AdamWLegacy(params, caution=True, **setting)


# The authors' own code, or the usual one where optax has none.
AUTHORS = {
    "schedule-free-sgd": schedulefree.SGDScheduleFree,
    "schedule-free-adamw": schedulefree.AdamWScheduleFree,
    "prodigy": partial(prodigyopt.Prodigy, use_bias_correction=True),
    "cautious-adamw": cautious_adamw,
}


def authors_path(name, setting):
    setting = dict(setting)
    if "beta2" in setting:
        setting["betas"] = setting.pop("beta1"), setting.pop("beta2")
    elif "beta1" in setting:
        setting["momentum"] = setting.pop("beta1")
    return torch_path(partial(AUTHORS[name], **setting))


def torch_path(build):
    point = torch.tensor(START, requires_grad=True)
    optimizer = build([point])
    for _ in range(STEPS[-1]):
        getattr(optimizer, "train", list)()  # Schedule-Free's two points
        optimizer.zero_grad()
        himmelblau(*point).backward()
        optimizer.step()
        getattr(optimizer, "eval", list)()
        yield point.tolist()


def optax_path(name, setting):
    function = jax.jit(lambda p: himmelblau(*p))
    optimizer = optax_rules.transformation(name, setting, function, 0.0)
    point = jax.numpy.array(START)
    state = optimizer.init(point)
    for _ in range(STEPS[-1]):
        value, gradient = jax.value_and_grad(function)(point)
        update, state = optimizer.update(gradient, state, point, value=value)
        point = optax.apply_updates(point, update)
        yield optax_rules.judged(state, point).tolist()


def line_search_cases(name):
    def under_numpy(derivative):
        compiled = jax.jit(derivative(lambda p: himmelblau(*p)))
        return lambda p: np.array(compiled(p))

    plain = SimpleNamespace(
        value=lambda p: himmelblau(*p),
        gradient=under_numpy(jax.grad),
        hessian=under_numpy(jax.hessian),
    )
    # Long enough to fill L-BFGS's memory, and wide enough to be compiled as loops.
    valley = SimpleNamespace(value=rosen, gradient=rosen_der, hessian=rosen_hess)
    far = {"function": "rosenbrock", "start": [-1.2, 1.0, 0.5, 2.0, -0.3]}
    for label, problem, lr, place in (
        ("defaults", plain, 1.0, {}),
        ("unusual", plain, 0.7, {}),
        ("valley", valley, 1.0, far),
    ):
        # In the valley, Barzilai and Borwein's steps soon amplify rounding.
        steps = STEPS[-2] if place and name == "armijo" else STEPS[-1]
        path = line_searches.path(name, problem, place.get("start", START), steps, lr)
        yield {"optimizer": name, "case": label, "setting": {"lr": lr}, **place} | kept(path)


def kept(path):
    return {"points": [point for k, point in enumerate(path, 1) if k in STEPS]}


def dmadam_path(fixed, lr, eta0=None, beta2=0.999, eps=1e-8, weight_decay=0.0):
    """The equations of docs/optimizers.md, simplified by algebra and run at 40 digits."""
    eta0 = eta0 or (0.9 if fixed else 3.0)
    beta2 = mpmath.mpf(beta2)
    x, m, v = [mpmath.mpf(value) for value in START], [0, 0], [0, 0]
    for k in range(1, STEPS[-1] + 1):
        gradient = [mpmath.diff(himmelblau, x, order) for order in ((1, 0), (0, 1))]
        for i, g in enumerate(gradient):
            g += weight_decay * x[i]
            m[i] = m[i] / mpmath.sqrt(k + 1) + lr * g
            v[i] += (g * g - v[i]) * (1 - beta2 if fixed else 1 / mpmath.sqrt(k)) + eps
            if fixed:
                x[i] -= eta0 * m[i] / (mpmath.sqrt(v[i] / (1 - beta2 ** (k + 1))) + eps)
            else:
                x[i] -= eta0 * m[i] / mpmath.sqrt(k * (v[i] + eps))
        yield [float(value) for value in x]


def cases(name):
    optimizer = OPTIMIZERS[name]
    unusual = {key: UNUSUAL.get(key, 0.7 * p.default) for key, p in optimizer.parameters.items()}
    if name in ("sgd", "sgdm", "nesterov", "radam", "schedule-free-sgd", "sam", "polyak"):
        unusual["lr"] = SMALL_STEP
    if name in ("adopt", "dog"):  # their eps shows only beside the gradient's size
        unusual["eps"] = 100.0
    # Momentum at the default step size is chaotic here, and could not be pinned.
    lr = 0.002 if name in ("sgdm", "nesterov") else optimizer.parameters["lr"].default
    settings = {"defaults": {"lr": lr}, "unusual": unusual}
    if "weight_decay" in unusual:
        settings["weight-decay"] = unusual | {"weight_decay": 0.3}
    # 0 is in every search range, and is an edge for RAdam's rho and for Nesterov in torch.
    memories = {"momentum", "beta1", "beta2"} & set(unusual)
    if name.startswith("schedule-free"):  # both references divide by beta1
        memories -= {"beta1"}
    if memories:
        settings["no-memory"] = unusual | {"lr": SMALL_STEP} | dict.fromkeys(memories, 0.0)

    for label, setting in settings.items():
        case = {"optimizer": name, "case": label, "setting": setting}
        if name in TORCH and label == "defaults":
            path = torch_path(partial(TORCH[name], **setting))
        elif name in TORCH:
            case["torch"] = call = optimizer.torch.format(**setting)
            path = torch_path(eval(f"lambda params: {call}"))
        elif name.startswith("dmadam"):
            path = dmadam_path(name == "dmadam-fixed", **setting)
        elif name == "cautious-adamw":
            path = authors_path(name, setting)
        else:
            path = optax_path(name, setting)
        yield case | kept(path)
        if name in AUTHORS and name != "cautious-adamw" and label != "no-memory":
            yield case | {"case": f"{label}-authors"} | kept(authors_path(name, setting))


def main():
    # Also the type of NAdam's running product, which otherwise stays in float32.
    torch.set_default_dtype(torch.float64)
    jax.config.update("jax_enable_x64", True)
    mpmath.mp.dps = 40
    header = {
        "versions": {name: importlib.metadata.version(name) for name in LIBRARIES},
        "start": START,
        "steps": STEPS,
    }
    makers = dict.fromkeys(line_searches.METHODS, line_search_cases)
    rows = ",\n".join(json.dumps(c) for name in OPTIMIZERS for c in makers.get(name, cases)(name))
    text = f'{json.dumps(header)[:-1]}, "cases": [\n{rows}\n]}}\n'
    Path(__file__).with_name("optimizers.json").write_text(text)


if __name__ == "__main__":
    main()
