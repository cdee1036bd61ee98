"""An import's speed against three other ways: python -m benchmarks.import_speed

A study's fixed cost, which is mostly translating and checking, is timed apart from its steps.
"""

import functools
from typing import Any

import numpy as np

from .everyday_peers import torch_adam
from .jax_peer import tuned_peer
from .timing import heading, line, running, side_by_side

STARTS, PEER_STARTS, STEPS, LR = 2**19, 8192, 2000, 0.1
# An import, and the built-in that is the same rule written by hand.
PAIRS = {
    "optax:adam": "adam",
    "optax:lion": "lion",
    "optax:adamax": "adamax",
    "torch.optim:Adam": "adam",
    "torch.optim:RMSprop": "rmsprop",
}


def _ours(opt: str) -> tuple[float, float]:
    """The fixed seconds, and the nanoseconds for one run's step."""
    study = functools.partial(running, func="booth", opt=opt, lr=LR, steps=STEPS)
    fixed, whole = side_by_side(study(random=64), study(random=STARTS), repeats=2)
    return fixed, (whole - fixed) / (STARTS * STEPS) * 1e9


def _peer(opt: str) -> Any:
    if opt.startswith("optax:"):
        return tuned_peer(func="booth", opt=opt, lr=LR, steps=STEPS, random=PEER_STARTS)
    starts = np.random.default_rng(0).uniform(-10, 10, (PEER_STARTS, 2))
    return functools.partial(torch_adam, "booth", starts, STEPS) if "Adam" in opt else None


def main() -> None:
    columns = ("Fixed (s)", "ns a step", "Time against by hand", "Faster than its own library")
    heading("Imports on Booth", "Import", *columns)
    by_hand = functools.cache(_ours)
    for opt, built_in in PAIRS.items():
        (fixed, ours), ratio = _ours(opt), ""
        if peer := _peer(opt):
            (took,) = side_by_side(peer, repeats=2)
            ratio = f"{took / (PEER_STARTS * STEPS) * 1e9 / ours:.1f}x"
        line(opt, fixed, ours, f"{ours / by_hand(built_in)[1]:.2f}x", ratio)


if __name__ == "__main__":
    main()
