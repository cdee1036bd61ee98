"""Losses over data, and short training runs, against torch."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax

from sweep import kernels
from sweep.kernels.cpu.points import hessian_products

torch = pytest.importorskip("torch")
F = torch.nn.functional

RANDOM = np.random.default_rng(0)
ROWS = 211  # a prime, so the last block is another length
X, LABELS = RANDOM.normal(size=(ROWS, 6)), RANDOM.integers(5, size=ROWS)
IDS, TARGETS = RANDOM.integers(9, size=(ROWS, 2)), RANDOM.normal(size=ROWS)
NET = {"w": (7, 6), "b": (7,), "v": (5, 7)}


def net(w, b, v, X, y):
    logits = np.tanh(X @ w.T + b) @ v.T
    return -np.mean(log_softmax(logits, axis=1)[np.arange(len(y)), y]) + 0.01 * np.sum(w**2)


def torch_net(w, b, v, X, y):
    return F.cross_entropy(torch.tanh(F.linear(X, w, b)) @ v.T, y) + 0.01 * (w**2).sum()


def embedding(table, scale, ids, y):
    return ((scale * (table[ids[:, 0]] * table[ids[:, 1]]).sum(1) - y) ** 2).mean()


def matrices(w, b, v, X, y):
    """Quicker to compile than the net."""
    return ((X @ w.T + b - y[:, None]) ** 2).mean() + ((v - 1) ** 4).sum()


def rmse(w, X, y):
    return ((X @ w - y) ** 2).mean() ** 0.5


def flooded(w, X, y):
    """A mean wherever runs start, and not once they have trained."""
    return abs(((X @ w - y) ** 2).mean() - 0.01)


def centred(w, X, y):
    return ((X @ w - (X @ w).mean() - y) ** 2).mean()


def total(w, X, y):
    return ((X @ w - y) ** 2).sum()


def differenced(w, X, y):
    errors = X @ w - y
    return (errors[1:] * errors[:-1]).mean()


def traced(code, shapes, data, batch=None, validation=None):
    function = kernels.define_function(code, shapes=shapes, data=data)
    formula = kernels.Formula(function, kernels.read_shapes(shapes), {})
    return kernels.trace_loss(formula, kernels.read_data(data, validation), batch)


def in_torch(code, shapes, data, rows=slice(None)):
    def loss(x):
        arrays = kernels.split(x, kernels.read_shapes(shapes))
        return code(*arrays, *(torch.tensor(array[rows]) for array in data))

    return loss


@pytest.mark.parametrize(
    ("ours", "theirs", "shapes", "data"),
    [
        (net, torch_net, NET, (X, LABELS)),
        (embedding, embedding, {"table": (9, 6), "scale": ()}, (IDS, TARGETS)),
        (rmse, rmse, {"w": 6}, (X, TARGETS)),
    ],
)
def test_values_and_gradients(ours, theirs, shapes, data):
    loss = traced(ours, shapes, data)
    points = RANDOM.normal(size=(3, loss.dim)) * [[0.3], [1], [500]]  # huge logits too
    for point, value, gradient in zip(points, *kernels.evaluate(loss, points), strict=True):
        x = torch.tensor(point, requires_grad=True)
        expected = in_torch(theirs, shapes, data)(x)
        expected.backward()
        assert_allclose(value, expected.item(), rtol=1e-12)
        assert_allclose(gradient, x.grad, rtol=1e-10, atol=1e-12 * x.grad.abs().max())


@pytest.mark.parametrize("code", [rmse, flooded, centred, total, differenced])
def test_what_is_not_a_mean_over_rows_is_not_cut_into_blocks(code):
    assert not traced(code, {"w": 6}, (X, TARGETS)).in_blocks
    assert traced(net, NET, (X, LABELS)).in_blocks


def test_curvature_is_summed_over_the_blocks():
    many = RANDOM.normal(size=(600, 6))
    loss = traced(lambda w, X: np.mean((X @ w) ** 2), {"w": 6}, many)
    assert loss.in_blocks
    assert_allclose(hessian_products(loss, np.ones((6, 6)), np.eye(6)), many.T @ many / 300)


def test_new_data_of_the_same_shape_has_the_same_kernels_and_another_digest():
    first, second = (traced(rmse, {"w": 6}, (X, y)) for y in (TARGETS, -TARGETS))
    assert first.without_data == second.without_data
    assert first.digest != second.digest


def program(loss, optimizer, **more):
    target, modifiers = kernels.Target.by_value(((-5.0, 5.0),)), more.pop("modifiers", {})
    rule = kernels.OPTIMIZERS.get(optimizer, optimizer) if isinstance(optimizer, str) else optimizer
    compiled = kernels.build_program(
        loss, target, rule, kernels.Modifiers(**modifiers), "float64", **more
    )
    return compiled, {name: parameter.default for name, parameter in rule.parameters.items()}


@pytest.mark.parametrize(
    ("batch", "ours", "theirs", "shapes"),
    [(None, matrices, matrices, {"w": (2, 6), "b": (2,), "v": (2, 3)}), (24, net, torch_net, NET)],
)
def test_training_with_a_step_size_for_one_array(batch, ours, theirs, shapes):
    steps, data, held_out = 80, (X, LABELS), (X[:9] + 1, LABELS[:9])
    loss = traced(ours, shapes, data, batch, held_out)
    assert batch or loss.in_blocks
    options = {"of_arrays": ["lr_b"], "modifiers": {"schedule": "cosine"}}
    compiled, defaults = program(loss, "adam", **options)
    starts, draws = RANDOM.normal(size=(3, loss.dim)), np.array([2, 0, 2])
    parameters = defaults | {"lr": 0.02, "lr_b": 0.1, kernels.DRAW: draws}
    runs = kernels.outcomes_of(compiled, kernels.Budget(steps, 1.0, seed=5), starts, parameters)
    for run, start in enumerate(starts):
        w, b, v = (torch.tensor(a, requires_grad=True) for a in kernels.split(start, loss.shapes))
        adam = torch.optim.Adam([{"params": [w, v]}, {"params": [b], "lr": 0.1}], lr=0.02)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, steps)
        order = kernels.minibatch_rows(ROWS, 24, range(1, steps + 1), 5, draws[run])
        for rows in order if batch else [slice(None)] * steps:
            adam.zero_grad()
            theirs(w, b, v, *(torch.tensor(array[rows]) for array in data)).backward()
            adam.step()
            schedule.step()
        end = torch.cat([array.detach().ravel() for array in (w, b, v)])
        assert_allclose(runs["end"][:, run], end, atol=1e-9, rtol=0)
        for column, own in (("value", data), ("validation_loss", held_out)):
            assert_allclose(runs[column][run], in_torch(theirs, shapes, own)(end), rtol=1e-9)


def test_every_epoch_takes_each_row_once_in_a_new_order():
    for rows, batch in itertools.product((1, 7, 100, 20_000), (1, 5, 64)):
        steps = -(-3 * rows // batch)
        whole = kernels.minibatch_rows(rows, batch, range(1, steps + 1), 3, 0)
        epochs = whole.ravel()[: 3 * rows].reshape(3, rows)
        assert (np.sort(epochs) == np.arange(rows)).all()
        assert rows < 100 or np.mean(epochs[0] == epochs[1]) < 0.1
        later = range(steps // 2 + 1, steps + 1)
        assert_array_equal(kernels.minibatch_rows(rows, batch, later, 3, 0), whole[steps // 2 :])


def test_the_rule_sees_one_minibatch_in_a_step_and_statistics_see_all_rows():
    def probing(x, g, k, *, f, lr=0.1):
        return x - lr * f.gradient(x - lr * g) * f.value

    y = RANDOM.normal(size=40)
    loss = traced(lambda w, y: np.mean((w - y) ** 2) / 2, {"w": ()}, y, batch=20)
    compiled, defaults = program(loss, kernels.define_optimizer(probing))
    runs = kernels.outcomes_of(compiled, kernels.Budget(200, 1.0), np.ones((1, 1)), defaults)
    w, values = 1.0, {}
    for step, rows in enumerate(kernels.minibatch_rows(40, 20, range(1, 201), 0, 0), 1):
        w -= 0.1 * 0.9 * (w - y[rows].mean()) * np.mean((w - y[rows]) ** 2) / 2
        values[step] = np.mean((w - y) ** 2) / 2
    assert_allclose(runs["end"], w, rtol=1e-12)
    assert_allclose(runs["tail_gap"], (values[194] + values[200]) / 2, rtol=1e-12)  # 3 epochs apart

    growing, _ = program(loss, "sgd")
    parameters = {"lr": 1e100, "weight_decay": 0.0}
    runs = kernels.outcomes_of(growing, kernels.Budget(200, 1.0), np.ones((1, 1)), parameters)
    assert 4 not in kernels.measuring_steps(40, 20, 200)
    assert runs["diverged_at"] == 4


@pytest.mark.parametrize("name", ["muon", "lamb"])
def test_each_array_is_treated_as_in_optax(name):
    optax, jax = pytest.importorskip("optax"), pytest.importorskip("jax")
    # A tall matrix that takes loops, a vector, and a wide matrix that is written out.
    shapes, data = {"w": (7, 6), "b": (7,), "v": (2, 3)}, (X[:12], TARGETS[:12])
    loss = traced(matrices, shapes, data)
    compiled, defaults = program(loss, name)
    start, parameters = RANDOM.normal(size=loss.dim), defaults | {"lr": 0.05, "weight_decay": 0.1}
    runs = kernels.outcomes_of(compiled, kernels.Budget(8, 1.0), start[None], parameters)
    with jax.enable_x64():
        theirs = (optax.contrib.muon if name == "muon" else optax.lamb)(0.05, weight_decay=0.1)
        arrays = kernels.split(start, loss.shapes)
        state, update = theirs.init(arrays), jax.jit(theirs.update)
        for _ in range(8):
            x = torch.tensor(np.concatenate([*map(np.ravel, arrays)]), requires_grad=True)
            in_torch(matrices, shapes, data)(x).backward()
            slopes = kernels.split(x.grad.numpy(), loss.shapes)
            moves, state = update(slopes, state, arrays)
            arrays = [array + np.array(move) for array, move in zip(arrays, moves, strict=True)]
    assert_allclose(runs["end"][:, 0], np.concatenate([*map(np.ravel, arrays)]), atol=1e-9, rtol=0)
