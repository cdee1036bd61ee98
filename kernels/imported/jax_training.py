"""How a training loop uses an optax transformation. It is both translated and replayed."""

import math
import sys
from collections.abc import Callable, Iterator
from inspect import signature
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .jax_interpreter import EVALUATION
from .original import Shapes, ValueAndGradient


def split(x: Any, shapes: Shapes) -> Any:
    """One array is given as it is, and several as a list."""
    parts = jnp.split(x, np.cumsum([*map(math.prod, shapes)])[:-1]) if shapes[1:] else [x]
    arrays = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    return arrays if shapes[1:] else arrays[0]


def joined(arrays: Any) -> Any:
    return jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(arrays)])


def stepped(
    transformation: Any,
    shapes: Shapes,
    function: ValueAndGradient,
    state: Any,
    x: Any,
    value: Any,
    g: Any,
) -> tuple[Any, Any, Any]:
    """The new state, the new parameters, and the point that is judged."""
    gradients = split(g, shapes)
    extra = {"value": value, "grad": gradients, "value_fn": _differentiable(function)}
    taken = signature(transformation.update).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in taken.values()):
        extra = {name: extra[name] for name in extra if name in taken}
    updates, state = transformation.update(gradients, state, split(x, shapes), **extra)
    x = x + joined(updates)
    judged = evaluation_point(state, split(x, shapes))
    return state, x, x if judged is None else joined(judged)


def evaluation_point(state: Any, parameters: Any) -> Any:
    """Optax's ``eval()`` is ``..._eval_params(state, params)`` beside a state's class."""
    for part in _parts(state):
        module = sys.modules.get(type(part).__module__)
        for name, code in getattr(module, "__dict__", {}).items():
            if (
                name.endswith("eval_params")
                and getattr(code, "__module__", None) == part.__module__
            ):
                try:
                    return code(part, parameters)
                except AttributeError:  # it is for another class
                    continue
    return None


def _parts(state: Any) -> Iterator[Any]:
    if hasattr(state, "__module__") and not isinstance(state, jax.Array):
        yield state
    for child in jax.tree.leaves(state, is_leaf=lambda node: node is not state):
        if child is not state:
            yield from _parts(child)


def _differentiable(function: ValueAndGradient) -> Callable[[Any], Any]:
    # In words of 32 bits: a callback's thread is outside our 64-bit mode, and would round.
    def on_words(words: Any) -> Any:
        value, gradient = function(np.array(words).view(np.float64).ravel())
        return np.append(value, gradient).view(np.uint32).reshape(-1, 2)

    def evaluation(x: Any) -> tuple[Any, Any]:
        shape = jax.ShapeDtypeStruct((len(x) + 1, 2), np.uint32)
        words = jax.pure_callback(on_words, shape, jax.lax.bitcast_convert_type(x, np.uint32))
        both = jax.lax.bitcast_convert_type(words, np.float64)
        return both[0], both[1:]

    evaluation.__name__ = EVALUATION
    value = jax.custom_jvp(lambda x: jax.jit(evaluation)(x)[0])

    @value.defjvp
    def slope(points: Any, directions: Any) -> tuple[Any, Any]:
        at, gradient = jax.jit(evaluation)(*points)
        return at, gradient @ directions[0]

    return lambda parameters: value(joined(parameters))
