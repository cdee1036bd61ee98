"""optax's form of a built-in, from our names for its parameters. The benchmarks use it too."""

import jax
import optax

_NAMES = {"lr": "learning_rate", "beta1": "b1", "beta2": "b2", "beta3": "b3"}


def _builder(name):
    name = {"polyak": "polyak_sgd"}.get(name, name.replace("-", "_"))
    return getattr(optax, name, None) or getattr(optax.contrib, name, None)


def in_optax(name):
    return _builder(name) is not None


def transformation(name, setting, function, minimum):
    """Its update takes ``value=``. Parameters that ``setting`` omits keep optax's defaults."""
    given = {_NAMES.get(key, key): value for key, value in setting.items()}
    if name == "polyak":
        return optax.polyak_sgd(given["learning_rate"], f_min=minimum)
    if name == "sam":
        return _sam(function, **given)
    if name == "lookahead":
        return _lookahead(**given)
    if name == "prodigy" and "d0" in given:
        given |= {"betas": (given.pop("b1"), given.pop("b2")), "estim_lr0": given.pop("d0")}
    if name == "dog" and "d0" in given:
        given["init_step"] = "heuristic", given.pop("d0")
    return optax.with_extra_args_support(_builder(name)(**given))


def judged(state, point):
    """Schedule-Free's answer is not the point that it updates."""
    if isinstance(state, optax.contrib.ScheduleFreeState):
        return optax.contrib.schedule_free_eval_params(state, point)
    return point


def _sam(function, learning_rate, rho=0.05):
    uphill = optax.chain(optax.contrib.normalize(), optax.sgd(rho))
    inner = optax.contrib.sam(optax.sgd(learning_rate), uphill, opaque_mode=True)

    def update(gradient, state, point, **_):
        return inner.update(gradient, state, point, grad_fn=lambda p, _: jax.grad(function)(p))

    return optax.GradientTransformationExtraArgs(inner.init, update)


def _lookahead(period=5, alpha=0.5, **adam):
    """With the slow point kept in the state."""
    inner = optax.lookahead(optax.adam(**adam), int(period), alpha)

    def init(point):
        return inner.init(optax.LookaheadParams.init_synced(point)), point

    def update(gradient, state, point, **_):
        state, slow = state
        moves, state = inner.update(gradient, state, optax.LookaheadParams(point, slow))
        return moves.fast, (state, optax.apply_updates(slow, moves.slow))

    return optax.GradientTransformationExtraArgs(init, update)
