"""Optimizers of optax and torch, through the front door."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest

import sweep
from sweep.kernels import InputError, define_function, evaluate
from sweep.kernels.imported.formulas import trace_any_function
from sweep.options.addresses import Address, address_in, address_labelled, untrusted_in
from sweep.options.parsing import read_options
from tests.sweep.processes import assert_same_bits, outcome

START, STEPS = (1.0, 1.5), 25
MINE = """
import optax

def damped(learning_rate=0.01, keep=0.5, nesterov=False):
    assert 0 <= keep < 1, "keep must be under 1"
    memory = [optax.trace(keep, nesterov)] if keep > 0 else []
    return optax.chain(*memory, optax.scale(-{} * learning_rate))
"""


@pytest.fixture
def optax():
    return pytest.importorskip("optax")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def booth(x):
    return (x[0] + 2 * x[1] - 7) ** 2 + (2 * x[0] + x[1] - 5) ** 2


def run(opt, **options):
    options = {"func": "booth", "start": START, "steps": STEPS, "quiet": True} | options
    return sweep.run(opt=opt, **options)


def ends(result):
    return result.runs[["end_x", "end_y"]].to_numpy()


def under_optax(transformation, judged=lambda state, x: x):
    import jax

    def step(carry, _):
        x, state = carry
        value, g = jax.value_and_grad(booth)(x)
        extra = {"value": value, "grad": g, "value_fn": booth}
        update, state = transformation.update(g, state, x, **extra)
        return (x + update, state), None

    with jax.enable_x64(True):
        x = jax.numpy.array(START)
        carry = jax.jit(step)((x, transformation.init(x)), None)[0]
        x, state = jax.lax.scan(step, carry, length=STEPS - 1)[0]
        return np.array(judged(state, x))


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("optax:lamb", Address("optax", "lamb", "")),
        ("torch.optim:SGD(betas=(1, 2))", Address("torch.optim", "SGD", "(betas=(1, 2))")),
        (r"C:\my files\a.py:Mine", Address(r"C:\my files\a.py", "Mine", "")),
        ("sweep:adam", None),
        ("adam", None),
    ],
)
def test_addresses(text, address):
    assert address_in(text) == address


def test_a_label_finds_its_address():
    chosen = ["adam", "optax:adam", "torch.optim:Adam", "mine.py:Adam"]
    labels = ("optax-adam", "torch-adam", "torch-adam-2", "torch-sgd", "adam")
    found = [address_labelled(label, chosen) for label in labels]
    assert [each and str(each) for each in found] == [*chosen[1:], None, None]


def test_what_a_stored_result_may_not_import():
    assert untrusted_in({"opt": ["adam", "optax:lamb"], "mine.base": ["torch.optim:SGD"]}) is None
    for words in ({"opt": ["adam,other:Adam"]}, {"mine.base": ["other:Adam"]}):
        assert str(untrusted_in(words)) == "other:Adam"


def test_a_missing_library_is_one_message():
    with pytest.raises(InputError, match=r"--opt: cannot import no_such_library.*Install it"):
        run("no_such_library:Adam")


def test_every_float_is_an_axis_and_others_are_fixed(optax):
    import jax

    table = {"lr": [0.01, 0.1], "decay": 0.8, "momentum": [0.0, 0.5], "centered": True}
    result = run({optax.rmsprop: table})
    assert not jax.config.jax_enable_x64
    assert result.runs["optimizer"].unique().tolist() == ["optax-rmsprop"]
    for row, end in zip(result.runs.itertuples(), ends(result), strict=True):
        original = optax.rmsprop(row.lr, row.decay_rate, momentum=row.momentum, centered=True)
        np.testing.assert_allclose(end, under_optax(optax.chain(original)), rtol=1e-10)
    assert result.trace(3).iloc[-1][["x", "y"]].tolist() == ends(result)[3].tolist()
    with pytest.raises(InputError, match="centered is not a float"):
        run({optax.rmsprop: {"centered": "0,1"}})


def test_none_in_a_table_reaches_the_constructor(optax):
    (chosen,) = read_options({"opt": {optax.adafactor: {"clipping_threshold": None}}}).opt
    assert chosen.imported.address == "optax:adafactor(clipping_threshold=None)"


def test_the_loss_the_eval_point_and_a_schedule(optax):
    free = optax.contrib.schedule_free_sgd
    polyak = optax.polyak_sgd(0.05)
    expected = [
        under_optax(polyak),
        under_optax(free(0.01), optax.contrib.schedule_free_eval_params),
    ]
    result = run([polyak, functools.partial(free, 0.01)])
    np.testing.assert_allclose(ends(result), expected, rtol=1e-6)
    cosine = optax.adam(optax.cosine_decay_schedule(0.1, STEPS))
    result = run("optax:adam", lr=0.1, schedule="cosine")
    np.testing.assert_allclose(ends(result)[0], under_optax(cosine), rtol=1e-6)


def test_a_transformation_may_call_the_function(optax):
    import jax

    def sharp(learning_rate=0.02, rho=0.1):
        def update(g, state, x, *, value_fn, **_):
            value, ahead = jax.value_and_grad(value_fn)(x + rho * g)
            return -learning_rate * ahead / (1 + 0.01 * value), state

        return optax.GradientTransformationExtraArgs(lambda x: (), update)

    np.testing.assert_allclose(ends(run(sharp))[0], under_optax(sharp()), rtol=1e-11)


def test_a_file_its_checks_its_edits_and_what_a_stored_result_may_run(optax, cli):
    Path("studies").mkdir()
    Path("studies/mine.py").write_text(MINE.format(1.0))
    Path("studies/a.toml").write_text(
        'func = "booth"\nstart = "1,1.5"\nsteps = 25\nno_plots = true\n'
        '[opt."mine.py:damped"]\nkeep = "0,0.5"\nnesterov = true\n'
    )
    assert cli("run studies/a.toml --out out").status == 0
    stored = sweep.load("out")
    expected = [under_optax(optax.sgd(0.01, keep, nesterov=True)) for keep in (None, 0.5)]
    np.testing.assert_allclose(ends(stored), expected, rtol=1e-11)
    assert optax.__version__ in json.dumps(json.loads(Path("out/study.json").read_text()))
    assert cli(f"{stored.command} --out again --no-plots").status == 0
    assert_same_bits(sweep.load("again").runs, stored.runs)
    assert "keep must be under 1" in cli("run studies/a.toml --keep 0.5,1").err
    assert cli("trace out --row 1 --no-plots --opt studies/mine.py:damped").status == 0

    Path("studies/mine.py").write_text("open('ran', 'w').close()" + MINE.format(2.0))
    assert "Add --opt" in cli("trace out --row 1 --no-plots").err
    with pytest.raises(InputError, match="may not run"):
        sweep.load("out").curves(sample=1)
    assert not Path("ran").exists()
    assert "--overwrite" in cli("run studies/a.toml --out out").err


def test_a_stored_import_opens_without_its_library(optax):
    run("optax:adam", lr=0.1, schedule="cosine", out="out", no_plots=True)
    barred = "sys.modules.update(dict.fromkeys(['jax', 'optax', 'torch']))"
    assert outcome("report out", barred)[0] == 0


def _unfaithful(optax, wrong_from):
    """Its traced form differs from the original, which gets Python's own floats."""
    import jax.numpy as jnp

    def descent(learning_rate=0.01):
        late = 2.0 if isinstance(learning_rate, float) else 1.0
        return optax.scale_by_schedule(
            lambda count: -learning_rate * jnp.where(count + 1 >= wrong_from, late, 1.0)
        )

    return descent


@pytest.mark.parametrize(("wrong_from", "steps"), [(1, 50), (150, 200), (50_000, 10**6)])
def test_a_mismatch_is_refused_however_late(optax, wrong_from, steps):
    message = rf"after step {wrong_from}|after step \d{{5,7}}"
    with pytest.raises(InputError, match=rf"({message}) is \S+ in Python and \S+ compiled"):
        run(_unfaithful(optax, wrong_from), steps=steps)


def test_refusals_name_the_line(optax):
    with pytest.raises(InputError, match=r"optax-lbfgs: linesearch.py, line \d+: `while_loop`"):
        run("optax:lbfgs")
    with pytest.raises(InputError, match=r"\.py, line \d+: `random_\w+` draws random numbers"):
        run("optax:noisy_sgd(key=0)")


def test_float32_in_the_original_is_said(optax, cli):
    printed = cli("--func booth --opt optax:lion --mu-dtype float32 --start 1,1 --no-plots")
    assert printed.status == 0
    assert "optax-lion rounds through float32" in printed.err + printed.out


def test_a_function_in_jax(optax):
    import jax.numpy as jnp

    def in_jax(x):
        return jnp.sum((jnp.array([[1.0, 2], [2, 1]]) @ x - jnp.array([7.0, 5])) ** 2)

    result = run("adam", func=in_jax, dim=2)
    np.testing.assert_allclose(result.runs["value"], run("adam").runs["value"], rtol=1e-10)


def test_derivatives_that_jax_defines_by_hand(optax):
    import jax

    def probe(x, g, k, *, f):
        return np.stack([g[0], f.hessian()[1, 1]])

    def kinked(x):
        return jax.nn.relu(x[0]) + jax.nn.softplus(x[1])

    result = run(probe, func=sweep.function(kinked, dim=2, minimum=0), start=[0, 0], steps=1)
    assert ends(result).tolist() == [[0, 0.25]]

    @jax.custom_jvp
    def rounded(x):
        return jax.numpy.round(x)

    rounded.defjvp(lambda at, along: (at[0].round(), along[0]))
    with pytest.raises(InputError, match=r"line \d+: `rounded` has a custom derivative"):
        run("sgd", func=lambda x: (rounded(x) ** 2).sum(), dim=2)


def test_a_custom_derivative_in_torch_is_refused(torch):
    class Rounded(torch.autograd.Function):
        forward = staticmethod(lambda context, x: x.round())
        backward = staticmethod(lambda context, seed: seed)

    rounded = Rounded.apply
    for loss in (lambda x: torch.sum(Rounded.apply(x) ** 2), lambda x: torch.sum(rounded(x) ** 2)):
        with pytest.raises(InputError, match="custom derivative"):
            run("sgd", func=loss, dim=2)


def test_activations_of_torch(torch):
    from torch.nn import functional

    def loss(x):
        return (
            functional.elu(x) + functional.gelu(x) * functional.gelu(x, approximate="tanh")
        ).sum()

    x = torch.tensor([-0.7, 0.4], dtype=torch.float64, requires_grad=True)
    _, objective = trace_any_function(define_function(loss), 2, {})
    values, gradients = evaluate(objective, [x.tolist()])
    np.testing.assert_allclose(values[0], loss(x).item(), rtol=1e-13)
    np.testing.assert_allclose(gradients[0], torch.autograd.grad(loss(x), x)[0], rtol=1e-13)


def test_a_loss_over_data_in_jax(optax):
    data = np.random.default_rng(0).normal(size=(6, 2)), np.array([0, 1, 1, 0, 1, 0])

    @sweep.function(shapes={"w": (2, 2)}, data=data)
    def softmax(w, rows, labels):
        return optax.softmax_cross_entropy_with_integer_labels(rows @ w, labels).mean()

    w = np.array([[0.3, -0.2], [0.5, 0.1]])
    result = run("sgd", func=softmax, start=[w.ravel()], lr=1e-30, steps=1)
    scores = data[0] @ w
    expected = np.mean(np.logaddexp(*scores.T) - scores[range(6), data[1]])
    assert result.runs["value"].item() == pytest.approx(expected, rel=1e-12)


def test_arguments_that_a_class_passes_on(torch):
    class Passing(torch.optim.SGD):
        def __init__(self, params, unused=1.0, **kwargs):
            super().__init__(params, **{"lr": 0.02} | kwargs)

    result = run({Passing: {"momentum": [0.5]}})
    assert set(result.runs["lr"]) == {0.02}
    np.testing.assert_allclose(ends(result), ends(run("sgdm", lr=0.02, momentum=0.5)), rtol=1e-10)


def test_a_step_size_that_follows_another_argument_stays_so(torch):
    class Derived(torch.optim.SGD):
        def __init__(self, params, curvature=50.0, lr=None):
            super().__init__(params, lr=1 / curvature if lr is None else lr)

    result = run({Derived: {"curvature": 100.0}})
    np.testing.assert_allclose(ends(result), ends(run("sgd", lr=0.01)), rtol=1e-10)


def test_an_original_that_raises_is_blamed_in_its_own_library(torch):
    class Mixed(torch.optim.SGD):
        def step(self):
            (p,) = self.param_groups[0]["params"]
            p.data -= p.grad.float() @ torch.eye(2, dtype=torch.float64)

    with pytest.raises(InputError, match=r"torch-mixed fails on its own, in torch .*same dtype"):
        run(Mixed)


def test_tune_prints_lines_that_construct_the_winner(torch):
    options = {"func": "booth", "steps": 40, "budget": 200_000, "random": 16, "quiet": True}
    tuning = sweep.tune(opt={torch.optim.RMSprop: {"centered": True}}, **options)
    (lines,) = tuning.torch().values()
    x = torch.zeros(2)
    exec("\n".join(lines), scope := {"params": [x]})
    group, best = scope["optimizer"].param_groups[0], tuning.best.iloc[0]
    assert (group["lr"], group["alpha"], group["centered"]) == (best["lr"], best["alpha"], True)


def test_plain_studies_import_neither_library():
    check = (
        "import atexit; atexit.register(lambda: os._exit(len({'jax', 'torch'} & {*sys.modules})))"
    )
    assert outcome("--func booth --opt adam --start 1,1 --no-plots --quiet", check)[0] == 0
