"""``sweep.run``, summary included, against other ways of doing the same work."""

import functools
import itertools
import statistics
from collections.abc import Iterable
from typing import Any

import numpy as np

from sweep.kernels import CLASSIC, DEFAULT_OPTIMIZERS, FUNCTIONS

from . import everyday_peers
from .jax_peer import FIRST_RULES, NEW_RULES, lbfgs_peer, tuned_peer
from .timing import heading, line, running, side_by_side

STARTS = 32_768
# At their default step sizes SGD and SGDM diverge on these, and diverged runs cost us nothing.
STABLE_LR = {"beale": 1e-6, "goldstein-price": 1e-9}


def _against_jax(
    title: str, cases: Iterable[dict[str, Any]], starts: int = STARTS, sizes: tuple[int, ...] = ()
) -> None:
    heading(title, "Case", "Ours (s)", "JAX (s)", "Ratio", "Diverged", "Tail gap, ours / JAX")
    ratios = []
    for case in cases:
        options = {"random": starts, "seed": 7} | case
        ours, peer = running(**options), tuned_peer(sizes, **options)
        our_time, peer_time = side_by_side(ours, peer, repeats=3)
        ratios.append(peer_time / our_time)
        row, theirs = ours().iloc[0], np.quantile(peer(), 0.5, method="higher")
        label = " ".join(str(v) if k in ("func", "opt") else f"{k}={v}" for k, v in case.items())
        gaps = f"{row['median_tail_gap']:.3g} / {theirs:.3g}"
        line(label, our_time, peer_time, ratios[-1], f"{row['diverged_rate']:.0%}", gaps)
    mean = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean {mean:.2f}x, lowest {min(ratios):.2f}x, highest {max(ratios):.2f}x")


def classic() -> None:
    stable, diverging = [], []
    for func, opt in itertools.product(CLASSIC, DEFAULT_OPTIMIZERS):
        case: dict[str, Any] = {"func": func, "opt": opt}
        if func in STABLE_LR and opt in ("sgd", "sgdm"):
            diverging.append(case)
            case = case | {"lr": STABLE_LR[func]}
        stable.append(case)
    _against_jax(f"Six functions by five optimizers, {2 * STARTS:,} starts", stable, 2 * STARTS)
    _against_jax("Where many runs diverge", diverging)


def optimizers() -> None:
    others = [name for name in FIRST_RULES if name not in DEFAULT_OPTIMIZERS]
    functions = itertools.cycle(("himmelblau", "matyas", "three-hump-camel"))
    cases = [{"func": next(functions), "opt": name, "lr": 1e-3} for name in others]
    _against_jax("The other optimizers", cases)


def new_rules() -> None:
    # At their own step sizes the two built on plain descent diverge, which costs us nothing.
    steps = {name: {"lr": 1e-3} for name in ("sam", "schedule-free-sgd")}
    rules = [{"opt": name, **steps.get(name, {})} for name in NEW_RULES if name != "lbfgs"]
    for problem, starts, sizes in (
        ({"func": "himmelblau"}, 16_384, (512,)),
        ({"func": "styblinski-tang", "dim": 20}, 2048, (16, 128)),
    ):
        title = f"Newer rules in {problem.get('dim', 2)} dimensions, {starts:,} starts"
        _against_jax(title, [problem | rule for rule in rules], starts, sizes)
    _lbfgs()


def _lbfgs() -> None:
    """optax stops at about convergence, after which its line search would fail at length."""
    heading("L-BFGS on Rosenbrock, ns an evaluation", "Dimensions", "Ours", "JAX", "Ratio")
    for dim, count, iterations, sizes in ((2, 16_384, 25, (64, 512)), (20, 2048, 100, (16, 128))):
        starts = np.random.default_rng(7).uniform(*FUNCTIONS["rosenbrock"].box, (count, dim))
        peers = [lbfgs_peer("rosenbrock", starts, iterations, size) for size in sizes]
        ours = running(func="rosenbrock", opt="lbfgs", dim=dim, random=count, steps=500)
        our_time, *times = side_by_side(ours, *peers, repeats=3)
        our_cost, their_cost = 1e9 * our_time / (500 * count), 1e9 * min(times) / peers[0]()
        line(dim, our_cost, their_cost, their_cost / our_cost)


def dimensions() -> None:
    pairs = (("sphere", "sgdm"), ("rosenbrock", "adam"), ("styblinski-tang", "dmadam"))
    cases = [
        {"func": func, "opt": opt, "dim": dim, "random": starts}
        for dim, starts in ((10, 4096), (100, 512), (1000, 64))
        for func, opt in pairs
    ]
    _against_jax("10 to 1,000 dimensions", cases)


def features() -> None:
    waves = itertools.product(("rastrigin", "ackley"), DEFAULT_OPTIMIZERS)
    cases: list[dict[str, Any]] = [{"func": f, "opt": o, "random": 8192} for f, o in waves]
    _against_jax("Transcendental functions", cases)
    extras = (
        {"noise": 0.1, "random": 8192},
        {"clip": 1},
        {"schedule": "cosine"},
        {"steps": 20, "random": 2**20},
        {"random": 1024},
    )
    base = {"func": "himmelblau", "opt": "adam"}
    _against_jax("Options, short runs and a small study", [base | extra for extra in extras])


def everyday() -> None:
    heading("Batched Adam loops, 8,192 starts", "Function", "Ours (s)", "NumPy", "torch.optim")
    starts = np.random.default_rng(0).uniform(-5, 5, (8192, 2))
    loops = [everyday_peers.numpy_adam, everyday_peers.torch_adam][: 1 + everyday_peers.HAS_TORCH]
    for func in everyday_peers.GRADIENTS:
        peers = [functools.partial(loop, func, starts, 2000) for loop in loops]
        ours, *theirs = side_by_side(running(func=func, opt="adam", random=8192), *peers, repeats=2)
        line(func, ours, *(f"{took / ours:.0f}x" for took in theirs))
