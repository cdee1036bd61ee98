"""The peer: optax under ``jax.jit(vmap(scan))``, keeping the same statistics at each step.

In its favour: the best block size and layout are chosen for each case, tail statistics run only
in the tail, and neither compilation, nor making starts, nor any table is timed.
"""

import itertools
import math
import os
import types
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

# One thread a core, each with its own block, beats XLA's own threading here.
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"

import jax
import jax.numpy as jnp
import numpy as np
import optax

from sweep.kernels import FUNCTIONS, OPTIMIZERS
from sweep.options.parsing import read_options
from sweep.study.resolve import resolve
from tests.kernels.optimizers import optax_rules

from .timing import side_by_side

jax.config.update("jax_enable_x64", True)
_THREADS = ThreadPoolExecutor(os.cpu_count())

_OPTAX: dict[str, Callable[[Any], Any]] = {
    "sgd": optax.sgd,
    "adagrad": lambda lr: optax.adagrad(lr, initial_accumulator_value=0.0, eps=1e-20),
    "sgdm": lambda lr: optax.sgd(lr, momentum=0.9),
    "nesterov": lambda lr: optax.sgd(lr, momentum=0.9, nesterov=True),
    "rmsprop": lambda lr: optax.rmsprop(lr, decay=0.99, eps_in_sqrt=False),
    "adamw": lambda lr: optax.adamw(lr, weight_decay=0.01),
    **{
        name: getattr(optax, name)
        for name in [
            "adam",
            "adadelta",
            "amsgrad",
            "adamax",
            "nadam",
            "radam",
            "rprop",
            "adabelief",
            "yogi",
            "lion",
        ]
    },
}


# Those that torch or the DMAdam experiment defines, and those that optax itself does.
FIRST_RULES = [name for name in OPTIMIZERS if name in _OPTAX or name.startswith("dmadam")]
NEW_RULES = [name for name in OPTIMIZERS if name not in FIRST_RULES and optax_rules.in_optax(name)]


def _under_jax(code: Any) -> Any:
    """The same formula or rule, with ``np`` meaning ``jax.numpy``."""
    return types.FunctionType(code.__code__, code.__globals__ | {"np": jnp})


def _transformation(name: str, parameters: dict[str, float]) -> Any:
    if name.startswith("optax-"):
        return getattr(optax, name.removeprefix("optax-"))(parameters["lr"])
    if name in _OPTAX:
        return _OPTAX[name](parameters["lr"])
    own = {key: parameters[key] for key in OPTIMIZERS[name].parameters}
    rule = _under_jax(OPTIMIZERS[name].rule)

    def init(point: Any) -> Any:
        return jnp.zeros(()), *(jax.tree.map(jnp.zeros_like, point) for _ in "mv")

    def update(gradient: Any, state: Any, point: Any) -> Any:
        k = state[0] + 1
        moved = jax.tree.map(
            lambda x, g, m, v: rule(0.0, g, k, m, v, **own), point, gradient, *state[1:]
        )
        step, m, v = jax.tree.transpose(jax.tree.structure(point), None, moved)
        return step, (k, m, v)

    return optax.GradientTransformation(init, update)


def _chain(study: Any, value_of: Callable[[Any], Any]) -> Any:
    (optimizer,) = study.optimizers
    parameters = optimizer.values(range(1))
    links = []
    if "noise" in parameters:
        links.append(optax.add_noise(parameters["noise"] ** 2, 0.0, key=0))
    if "clip" in parameters:
        links.append(optax.clip_by_global_norm(parameters["clip"]))
    if optimizer.name in NEW_RULES:
        setting, minimum = {"lr": parameters["lr"]}, study.functions[0].target.minimum
        return optax_rules.transformation(optimizer.name, setting, value_of, minimum)
    links.append(_transformation(optimizer.name, parameters))
    if study.schedule == "cosine":
        links.append(optax.scale_by_schedule(optax.cosine_decay_schedule(1.0, study.steps)))
    return optax.chain(*links)


def _one_run(study: Any, as_scalars: bool) -> Callable[[Any], Any]:
    (function,) = study.functions
    definition, target = FUNCTIONS[function.name], function.target
    formula, tail = _under_jax(definition.formula), math.ceil(study.steps / 20)
    minimiser = np.array(target.minima[0])

    def coordinates(array: Any) -> Any:
        return tuple(array) if as_scalars else array

    def value_of(point: Any) -> Any:
        if not definition.vector:
            return formula(*point)
        return formula(jnp.stack(point) if as_scalars else point, **function.constants)

    chain = _chain(study, value_of)

    def squared(a: Any, b: Any) -> Any:
        return sum(jax.tree.leaves(jax.tree.map(lambda p, q: jnp.sum((p - q) ** 2), a, b)))

    def finite(tree: Any) -> Any:
        floats = [
            leaf for leaf in jax.tree.leaves(tree) if jnp.issubdtype(leaf.dtype, jnp.floating)
        ]
        return jax.tree.reduce(jnp.logical_and, [jnp.isfinite(leaf).all() for leaf in floats])

    def observed(run: dict[str, Any], k: Any) -> dict[str, Any]:
        value, gradient = jax.value_and_grad(value_of)(run["x"])
        if (x := optax_rules.judged(run["state"], run["x"])) is not run["x"]:
            value = value_of(x)
        alive, gap = run["alive"] & jnp.isfinite(value), value - target.minimum
        within = alive & (squared(x, coordinates(minimiser)) <= function.tol**2)
        return run | {
            "g": gradient,
            "gap": gap,
            "alive": alive,
            "lived": jnp.where(alive, k, run["lived"]),
            "best": jnp.where(alive & (gap < run["best"]), gap, run["best"]),
            "first_hit": jnp.where(within & (run["first_hit"] < 0), k, run["first_hit"]),
            "last_miss": jnp.where(within, run["last_miss"], k),
        }

    def step(run: dict[str, Any], k: Any) -> tuple[dict[str, Any], None]:
        value = run["gap"] + target.minimum
        updates, state = chain.update(run["g"], run["state"], run["x"], value=value)
        new = optax.apply_updates(run["x"], updates)
        x = jax.tree.map(lambda a, b: jnp.where(run["alive"], a, b), new, run["x"])
        alive = run["alive"] & finite((new, state))
        return observed(run | {"x": x, "state": state, "alive": alive}, k), None

    def tail_step(before: dict[str, Any], k: Any) -> tuple[dict[str, Any], None]:
        run, _ = step(before, k)
        distance = squared(run["x"], coordinates(minimiser))
        return run | {
            "tail_gap": run["tail_gap"] + run["gap"] / tail,
            "max_gap": jnp.maximum(run["max_gap"], run["gap"]),
            "max_distance": jnp.maximum(run["max_distance"], distance),
            "path": run["path"] + jnp.sqrt(squared(run["x"], before["x"])),
        }, None

    def one_run(start: Any) -> Any:
        x = coordinates(start)
        run = {"x": x, "state": chain.init(x), "alive": True, "best": jnp.inf}
        if "noise" in study.parameters:  # under one key, vmap would draw once for all runs
            key = jax.random.key(jax.lax.bitcast_convert_type(start[0], jnp.int64))
            run["state"] = optax.tree_utils.tree_set(run["state"], rng_key=key)
        run = observed(run | dict.fromkeys(("lived", "first_hit", "last_miss"), -1), 0)
        ks = jnp.arange(1, study.steps + 1)
        run, _ = jax.lax.scan(step, run, ks[:-tail])
        run |= dict.fromkeys(("tail_gap", "max_gap", "max_distance", "path"), jnp.zeros(()))
        run, _ = jax.lax.scan(tail_step, run, ks[-tail:])
        return {name: value for name, value in run.items() if name not in ("state", "g")}

    return one_run


def tuned_peer(sizes: tuple[int, ...] = (), **options: Any) -> Callable[[], Any]:
    """A call that runs the study of these options, and gives each run's tail gap.

    ``sizes`` are the block sizes to try.
    """
    study, _ = resolve(read_options(options))
    placed = study.functions[0].starts
    starts = np.ascontiguousarray(placed.take(range(placed.count)))
    dim, cores = starts.shape[1], os.cpu_count() or 1
    sizes = sizes or ((256, 512, 1024) if dim <= 10 else (4, 16, 64, 256))
    # LAMB takes each leaf's norm, so on scalars it would be another method.
    layouts = {False, dim == 2 and study.optimizers[0].name != "lamb"}

    def over(blocks: Any, compiled: Any) -> Callable[[], Any]:
        def tail_gaps(block: Any) -> Any:
            runs = jax.block_until_ready(compiled(block))
            return np.where(runs["alive"], runs["tail_gap"], np.inf)

        return lambda: np.concatenate(list(_THREADS.map(tail_gaps, blocks)))

    trials = []
    for as_scalars, size in itertools.product(layouts, sizes):
        if size * cores <= len(starts):
            compiled = jax.jit(jax.vmap(_one_run(study, as_scalars)))
            blocks = [jnp.asarray(block) for block in starts.reshape(-1, size, dim)]
            (took,) = side_by_side(over(blocks[:cores], compiled), repeats=2)
            trials.append((took / size, over(blocks, compiled)))
    return min(trials, key=lambda trial: trial[0])[1]


def lbfgs_peer(func: str, starts: Any, iterations: int, size: int) -> Callable[[], int]:
    """A call that runs ``optax.lbfgs``, keeping no statistics, and counts its evaluations."""
    value_of, solver = _under_jax(FUNCTIONS[func].formula), optax.lbfgs()

    def iteration(carried: Any, _: None) -> tuple[Any, Any]:
        x, state = carried
        value, g = optax.value_and_grad_from_state(value_of)(x, state=state)
        updates, state = solver.update(g, state, x, value=value, grad=g, value_fn=value_of)
        return (x + updates, state), optax.tree.get(state, "num_linesearch_steps")

    def one_run(x: Any) -> Any:
        (x, _), trials = jax.lax.scan(iteration, (x, solver.init(x)), length=iterations)
        return x, 1 + trials.sum()

    compiled = jax.jit(jax.vmap(one_run))
    blocks = [jnp.asarray(block) for block in starts.reshape(-1, size, starts.shape[1])]
    return lambda: sum(_THREADS.map(lambda block: int(compiled(block)[1].sum()), blocks))
