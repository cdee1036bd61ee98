"""Write optimizers.json: paths on Himmelblau from torch, optax and, for DMAdam, mpmath.

From the repository's root, with torch, optax and mpmath installed:

    python -m tests.kernels.optimizers.make_optimizers
"""

import json
from functools import partial
from pathlib import Path

import jax
import mpmath
import optax
import torch

import sweep.kernels.optimizers  # noqa: F401
from sweep.kernels import OPTIMIZERS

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
OPTAX_NAMES = {"lr": "learning_rate", "beta1": "b1", "beta2": "b2"}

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
}
SMALL_STEP = 0.004  # stable for rules whose step grows with the gradient


def himmelblau(x, y):
    return (x**2 + y - 11) ** 2 + (x + y**2 - 7) ** 2


def torch_path(build):
    point = torch.tensor(START, requires_grad=True)
    optimizer = build([point])
    for _ in range(STEPS[-1]):
        optimizer.zero_grad()
        himmelblau(*point).backward()
        optimizer.step()
        yield point.tolist()


def optax_path(name, setting):
    optimizer = getattr(optax, name)(**{OPTAX_NAMES.get(k, k): v for k, v in setting.items()})
    point = jax.numpy.array(START)
    state = optimizer.init(point)
    gradient = jax.jit(jax.grad(lambda p: himmelblau(*p)))
    for _ in range(STEPS[-1]):
        update, state = optimizer.update(gradient(point), state, point)
        point = optax.apply_updates(point, update)
        yield point.tolist()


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
    unusual = {key: UNUSUAL[key] for key in optimizer.parameters}
    if name in ("sgd", "sgdm", "nesterov", "radam"):
        unusual["lr"] = SMALL_STEP
    # Momentum at the default step size is chaotic here, and could not be pinned.
    lr = 0.002 if name in ("sgdm", "nesterov") else optimizer.parameters["lr"].default
    settings = {"defaults": {"lr": lr}, "unusual": unusual}
    if "weight_decay" in unusual:
        settings["weight-decay"] = unusual | {"weight_decay": 0.3}
    # 0 is in every search range, and is an edge for RAdam's rho and for Nesterov in torch.
    if memories := {"momentum", "beta1", "beta2"} & set(unusual):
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
        else:
            path = optax_path(name, setting)
        yield case | {"points": [point for k, point in enumerate(path, 1) if k in STEPS]}


def main():
    # Also the type of NAdam's running product, which otherwise stays in float32.
    torch.set_default_dtype(torch.float64)
    jax.config.update("jax_enable_x64", True)
    mpmath.mp.dps = 40
    header = {
        "versions": {module.__name__: module.__version__ for module in (torch, optax, mpmath)},
        "start": START,
        "steps": STEPS,
    }
    rows = ",\n".join(json.dumps(case) for name in OPTIMIZERS for case in cases(name))
    text = f'{json.dumps(header)[:-1]}, "cases": [\n{rows}\n]}}\n'
    Path(__file__).with_name("optimizers.json").write_text(text)


if __name__ == "__main__":
    main()
