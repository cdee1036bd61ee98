"""Problems with data: against JAX, time against size, and memory at the limits.

The peer is ``jit(vmap(scan))`` with a thread for each core. It takes the same minibatches, and
measures the whole loss at the same steps. Its best block size is chosen for each case, and neither
that nor compilation is timed.
"""

import functools
import itertools
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import sweep
from sweep.kernels import measuring_steps, split
from sweep.options.catalogue import find_functions
from sweep.options.parsing import read_options
from sweep.study.resolve import resolve

from .commands import environment
from .jax_peer import _under_jax, jax, jnp
from .timing import heading, line, running, seconds, side_by_side

STEPS = 500
BLOCKS = (4, 16, 64, 256)
_AT_THE_LIMITS = """
import numpy as np, sweep
X = np.random.default_rng(0).standard_normal((100_000, 399))
net = lambda w, v, X, y: np.mean((np.tanh(X @ w.T) @ v - y) ** 2)
net = sweep.function(net, shapes={"w": (50, 399), "v": 50}, data=(X, X[:, 0]))
sweep.run(func=net, opt="adam", lr="1e-4,1e-3", batch=32, steps=100, quiet=True)
"""


def network(w0: Any, w1: Any, X: Any, y: Any) -> Any:
    return np.mean((np.tanh(2**0.5 * (X @ w0) / 4) @ w1 / 16 - y) ** 2)


def two_layers(w0: Any, w1: Any, w2: Any, X: Any, y: Any) -> Any:
    return np.mean((np.maximum(np.maximum(X @ w0, 0.0) @ w1, 0.0) @ w2 - y) ** 2)


def _regression(code: Any, rows: int, **shapes: tuple[int, ...]) -> Any:
    generator = np.random.default_rng(0)
    data = generator.normal(size=(rows, shapes["w0"][0])), generator.normal(size=rows)
    return sweep.function(code, shapes=shapes, data=data)


def cases() -> dict[str, dict[str, Any]]:
    """The kernels were not tuned on the last two."""
    return {
        "Logistic, 1,000 x 20": {"func": "logistic", "random": 1024},
        "The same, batches of 32": {"func": "logistic", "batch": 32, "random": 16_384},
        "16-16-1 tanh network, 272 rows": {
            "func": _regression(network, 272, w0=(16, 16), w1=(16,)),
            "random": 256,
        },
        "Least squares, 500 x 50": {
            "func": "least-squares",
            "rows": 500,
            "features": 50,
            "random": 1024,
        },
        "10-24-12-1 ReLU network, 2,000 rows, batches of 64": {
            "func": _regression(two_layers, 2000, w0=(10, 24), w1=(24, 12), w2=(12,)),
            "batch": 64,
            "random": 512,
        },
    }


def peer(options: dict[str, Any]) -> Callable[[int], Any]:
    """Gives each run's last loss, from a block size."""
    study, code = resolve(read := read_options(options))
    (function,), (loss,) = study.functions, code.objectives
    (definition,) = find_functions(read.func, None, read.catalogue)
    given = {n: function.constants[n] for n in definition.formula.__kwdefaults__ or ()}
    formula = functools.partial(_under_jax(definition.formula), **given)
    data = [jnp.array(array) for array in loss.data.training.arrays(slice(None))]
    starts, lr, batch = (
        function.starts.take(range(function.starts.count)),
        options["lr"],
        function.batch,
    )

    def whole(arrays: Any) -> Any:
        return formula(*arrays, *data)

    def moved(arrays: Any, slopes: Any) -> Any:
        return [array - lr * slope for array, slope in zip(arrays, slopes, strict=True)]

    def full_step(state: Any, _: None) -> Any:
        value, slopes = jax.value_and_grad(whole)(state[0])
        return (moved(state[0], slopes), jnp.fmin(state[1], value)), None

    def minibatch_step(arrays: Any, rows: Any) -> Any:
        slopes = jax.grad(lambda own: formula(*own, *(column[rows] for column in data)))(arrays)
        return moved(arrays, slopes), None

    def run(arrays: Any) -> Any:
        if not batch:
            (arrays, best), _ = jax.lax.scan(full_step, (arrays, jnp.inf), length=STEPS)
            return whole(arrays), best
        order, values = sweep.minibatches(len(data[0]), batch, STEPS), []
        for first, last in itertools.pairwise([0, *measuring_steps(len(data[0]), batch, STEPS)]):
            arrays, _ = jax.lax.scan(minibatch_step, arrays, order[first:last])
            values.append(whole(arrays))
        return values[-1], jnp.min(jnp.array(values))

    compiled = jax.jit(jax.vmap(lambda x: run(split(x, loss.shapes))))

    def in_blocks(size: int, runs: int | None = None) -> Any:
        blocks = np.split(starts[:runs], len(starts[:runs]) // size)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.concatenate(list(pool.map(lambda x: np.array(compiled(x)[0]), blocks)))

    return in_blocks


def _best_block(in_blocks: Any, runs: int) -> int:
    """By the time for one block on each core."""
    cores = os.cpu_count() or 1
    sizes = [size for size in BLOCKS if size * cores <= runs] or BLOCKS[:1]
    calls = [functools.partial(in_blocks, size, size * cores) for size in sizes]
    return sizes[int(np.argmin(np.divide(side_by_side(*calls, repeats=1), sizes)))]


def _against_jax() -> None:
    columns = ("Case", "Runs", "Ours (s)", "JAX (s)", "Block", "Ratio", "Losses differ by")
    heading(f"{STEPS} steps of SGD in float64", *columns)
    ratios = []
    for label, case in cases().items():
        options = {"opt": "sgd", "lr": 0.02, "steps": STEPS} | case
        in_blocks = peer(options)
        size = _best_block(in_blocks, case["random"])
        theirs = functools.partial(in_blocks, size)
        our_time, peer_time = side_by_side(running(**options), theirs, repeats=2)
        ratios.append(peer_time / our_time)
        values = sweep.run(**options | {"random": size}, quiet=True).runs["value"]
        error = float(np.max(abs(values / in_blocks(size, size) - 1)))
        line(label, case["random"], our_time, peer_time, size, ratios[-1], error)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}x")


def _scaling() -> None:
    heading("A step of a tanh network", "Rows", "Parameters", "ns for each row and parameter")
    sizes = [(rows, 16, 16) for rows in (1000, 10_000, 100_000)]
    for rows, features, hidden in (*sizes, (1000, 62, 32), (1000, 199, 100)):
        func = _regression(network, rows, w0=(features, hidden), w1=(hidden,))
        work = rows * (features + 1) * hidden
        steps = max(2, 10**8 // work)
        short, long = (
            running(func=func, opt="sgd", lr=0.01, random=16, steps=n, jobs=1)
            for n in (steps, 3 * steps)
        )
        short()
        each = (seconds(long) - seconds(short)) / (2 * steps * 16)  # without the set-up
        line(f"{rows:,}", f"{(features + 1) * hidden:,}", 1e9 * each / work)


def _memory() -> None:
    heading("At the limits", "Study", "Peak MB, with the caller's own 320 MB of data")
    child = subprocess.Popen([sys.executable, "-c", _AT_THE_LIMITS], env=environment())
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    line("100,000 rows of 400, and 20,000 parameters", round(usage.ru_maxrss / 1024))


def data() -> None:
    _against_jax()
    _scaling()
    _memory()
