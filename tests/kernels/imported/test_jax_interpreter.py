"""A jaxpr on our symbols computes what JAX computes."""

import numpy as np
import pytest

from sweep.kernels import InputError, define_function, evaluate, trace_any_function

jax = pytest.importorskip("jax")
jnp, lax = jax.numpy, jax.lax

MATRIX = np.arange(12.0).reshape(3, 4) / 7 - 0.6
POINTS = np.random.default_rng(0).uniform(-1, 1, (6, 4))


def _elementary(x):
    a, b, c, d = x
    chosen = jnp.where(c > 0, jnp.sqrt(abs(c)), c % 0.3)
    return jax.nn.sigmoid(a) + jnp.clip(b, -0.3, 0.4) ** 3 + chosen + lax.stop_gradient(d) * d


def _moving(x):
    square = jnp.pad(x.reshape(2, 2).T[::-1], ((1, 0), (0, 1)), constant_values=0.5)
    spaced = lax.pad(x, 2.0, [(-1, 2, 1)])
    written = x.at[1].set(x[0] ** 2).at[jnp.array([0, 0, 3])].add(x[1:]).at[2:].multiply(x[:2])
    parts = (square.ravel(), spaced, written, jnp.roll(x, 1), x[jnp.array([3, -1, 0])])
    whole = jnp.concatenate([*parts, jnp.cumsum(x), jnp.tile(x, 2), jnp.diag(x)[1]])
    return whole**2 @ jnp.arange(len(whole))


def _products(x):
    batched = jnp.einsum("bi,bj->bij", x.reshape(2, 2), x.reshape(2, 2) + 1)
    return jnp.linalg.norm(MATRIX @ x) + jnp.max(x) + batched[1, 0, 1] + jnp.var(x)


def _by_the_point(x):
    best = jnp.argmax(x)
    window = lax.dynamic_slice(x, (best,), (2,))
    ranked = jnp.sort(x) @ jnp.arange(4) + best // 2
    return x[best] + window[1] ** 2 + x.at[best].set(0.5)[2] + ranked


def _control(x):
    total, trail = lax.scan(lambda c, v: (c * 0.5 + v**2, c), 0.0, x, reverse=True)
    looped = lax.fori_loop(0, 3, lambda i, v: v * x[i] + i, 1.0)
    return lax.cond(x[0] > 0, lambda: total * 2, lambda: -total) + trail[1] + looped


@pytest.mark.parametrize("formula", [_elementary, _moving, _products, _by_the_point, _control])
def test_values_and_gradients_are_jaxs(formula):
    values, gradients = evaluate(trace_any_function(define_function(formula), 4, {})[1], POINTS)
    with jax.enable_x64(True):
        expected = jax.jit(jax.vmap(jax.value_and_grad(formula)))(POINTS)
    np.testing.assert_allclose(values, expected[0], rtol=1e-12)
    np.testing.assert_allclose(gradients, expected[1], rtol=1e-11, atol=1e-13)


def test_a_refusal_names_the_line_and_the_operation():
    def formula(x):
        return jnp.sum(jax.scipy.special.gammaln(x))

    line = formula.__code__.co_firstlineno + 1
    with pytest.raises(InputError, match=rf"test_jax_interpreter.py, line {line}: `lgamma`"):
        trace_any_function(define_function(formula), 2, {})
