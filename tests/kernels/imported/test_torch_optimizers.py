"""Translated torch optimizers against their originals, which plain training loops run here."""

import collections
import inspect
import math
import random
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from sweep import kernels
from sweep.kernels.imported.definition import define_import
from sweep.kernels.stages.update import build_update
from sweep.kernels.trace import graph
from tests.kernels.engine import defaults, paths, program

torch = pytest.importorskip("torch")
EXAMPLE = Path(__file__).parents[3] / "examples" / "dmadam_torch.py"
CALLS = 0


class Base(torch.optim.Optimizer):
    """A subclass gives ``update``, for one array."""

    def __init__(self, params, lr=1e-4, rate=0.5):
        super().__init__(params, {"lr": lr, "rate": rate, "count": 0})
        self.first_lr = lr

    @torch.no_grad()
    def step(self, closure=None):
        for group in self.param_groups:
            group["count"] += 1
            for p in group["params"]:
                self.update(p, self.state[p], group)


class Late(Base):
    """Its state changes form: a queue fills, a phase turns, and an average starts at step 9."""

    def update(self, p, state, group):
        recent = state.setdefault("recent", collections.deque(maxlen=2))
        recent.append(p.grad)
        if state.get("phase") != "slow" and p.grad.norm().item() < 100:
            state["phase"] = "slow"
        p.data = p.data - (self.first_lr if "phase" in state else 3 * group["lr"]) * recent[0]
        if group["count"] == 9:
            state["mean"] = p.clone()
        if group["count"] > 9:
            p.copy_(state["mean"].lerp_(p, group["rate"]))


class Averaged(Base):
    """Schedule-Free, which trains at one point and is judged at another."""

    def update(self, p, state, group):
        z = state.setdefault("z", p.clone())
        weight = group["lr"] * (group["count"] > 2)
        self.total = getattr(self, "total", 0.0) + weight
        try:
            share = weight / self.total
        except ZeroDivisionError:
            share = 0
        p.lerp_(z, share).add_(p.grad, alpha=group["lr"] * (group["rate"] * (1 - share) - 1))
        z.sub_(p.grad, alpha=group["lr"])

    def _move(self, weight):
        for p, state in self.state.items():
            p.data.lerp_(state["z"], weight)

    def train(self):
        self._move(1 - self.defaults["rate"])

    def eval(self):
        self._move(1 - 1 / self.defaults["rate"])


class Sharp(torch.optim.Optimizer):
    """SAM around another optimizer, with the loss in its radius."""

    def __init__(self, params, lr=0.01, rho=0.05):
        super().__init__(params, {"lr": lr, "rho": rho})
        self.inner = torch.optim.Adam(self.param_groups, foreach=True)

    @torch.no_grad()
    def step(self, closure):
        (group,), loss = self.param_groups, float(closure())
        norm = torch.stack([p.grad.norm() for p in group["params"]]).norm()
        moves = [p.grad * group["rho"] * math.tanh(loss / 99) / norm for p in group["params"]]
        torch._foreach_add_(group["params"], moves)
        closure()
        torch._foreach_sub_(group["params"], moves)
        self.inner.step()


@pytest.fixture(autouse=True)
def _float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def trained(code, keywords, start, shapes, steps, factor):
    parts = torch.tensor(start).split([math.prod(shape) for shape in shapes])
    params = [part.view(s).clone().requires_grad_() for part, s in zip(parts, shapes, strict=True)]
    optimizer, points = code(params, **keywords), [start]
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda done: factor(done + 1))

    def closure():
        optimizer.zero_grad()
        with torch.enable_grad():
            x = torch.cat([p.flatten() for p in params])
            loss = (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()
            loss.backward()
        return loss

    for _ in range(steps):
        getattr(optimizer, "train", list)()
        closure()
        optimizer.step(closure)
        getattr(optimizer, "eval", list)()
        scheduler.step()
        points.append(torch.cat([p.detach().flatten() for p in params]).numpy())
    return np.array(points)


def rule_of(code, shapes=((2,),), **given):
    return define_import(code, given).for_shapes(shapes)


CASES = [
    (torch.optim.Adam, {"amsgrad": True}, {"weight_decay": [0, 0.1]}, ((2,),)),
    (torch.optim.SGD, {"lr": 1e-4, "dampening": 0.2}, {"momentum": [0, 0.9]}, ((5,),)),
    (torch.optim.RMSprop, {"centered": True, "foreach": True}, {"momentum": [0, 0.5]}, ((2,),)),
    (torch.optim.RAdam, {"lr": 1e-4}, {"eps": [1e-8, 1]}, ((2,),)),
    (torch.optim.ASGD, {"lr": 1e-4}, {"lambd": [0, 50]}, ((2,),)),
    (torch.optim.Rprop, {}, {"lr": [0.01, 0.3]}, ((2,),)),
    (torch.optim.Adafactor, {}, {"lr": [0.01, 0.5]}, ((2, 5), (), (2,))),
    (Late, {}, {"lr": [1e-6, 2e-4]}, ((2,),)),
    (Averaged, {}, {"rate": [0.1, 0.9]}, ((2,),)),
    (Sharp, {}, {"rho": [0, 0.1]}, ((1,), (2,))),
]


@pytest.mark.parametrize(
    ("code", "given", "axis", "shapes"), CASES, ids=[c[0].__name__ for c in CASES]
)
def test_a_sweep_under_a_schedule_follows_the_original(code, given, axis, shapes):
    rule, dim = rule_of(code, shapes, **given), sum(map(math.prod, shapes))
    ((name, values),) = axis.items()
    compiled = program(rule, "rosenbrock", dim, swept=(name,), schedule="inv-sqrt", warmup=True)
    start = np.linspace(-1.2, 0.9, dim)
    setting = defaults(rule) | {name: np.array(values, float)}
    for value, path in zip(
        values, paths(compiled, [start] * 2, setting, 16, warmup=3), strict=True
    ):
        keywords = given | {name: float(value)}
        expected = trained(code, keywords, start, shapes, 16, lambda k: min(k / 3, 1) / k**0.5)
        assert_allclose(path, expected, rtol=1e-10, atol=1e-12)
        assert np.ptp(expected, axis=0).max() > 1e-4


def test_each_point_that_is_asked_about_is_charged():
    rules = map(rule_of, (torch.optim.Adam, Averaged, Sharp))
    assert [kernels.trace_rule(rule, 2).evaluations for rule in rules] == [1, 1, 2]


def test_an_import_does_no_more_roots_and_divisions_than_the_built_in():
    def costly(optimizer):
        rule = kernels.trace_rule(optimizer, 2)
        update = build_update(rule, kernels.Modifiers(), ["lr"], ["weight_decay", "momentum"])
        stores = [s for stage in update.phases[0] if stage.when is None for s in stage.stores]
        nodes = graph.ordered(store.value for store in stores)
        ops = sorted(node.op for node in nodes if node.op in ("sqrt", "divide", "power"))
        return ops, len(rule.state)

    assert costly(rule_of(torch.optim.Adam)) == (["divide"] * 2 + ["sqrt"] * 2, 2)
    for code in (torch.optim.Adam, torch.optim.RMSprop):
        assert costly(rule_of(code))[0] == costly(kernels.OPTIMIZERS[code.__name__.lower()])[0]


def test_the_example_gives_the_results_of_the_built_in():
    imported, built_in = rule_of(runpy.run_path(EXAMPLE)["DMAdam"]), kernels.OPTIMIZERS["dmadam"]
    starts = np.random.default_rng(3).uniform(-10, 10, (10, 2))
    setting = defaults(built_in) | {"eta0": np.arange(1.0, 11)}
    found, expected = (
        paths(program(rule, "booth", swept=("eta0",)), starts, setting, 500)
        for rule in (imported, built_in)
    )
    assert_allclose(found, expected, rtol=0, atol=1e-9)


def test_the_reference_skips_its_counters_and_leaves_torch_as_it_was():
    class Clock(Base):
        def update(self, p, state, group):
            state["ticks"] = state.get("ticks", torch.tensor(0.0)) + 1
            p.copy_(torch.tensor([group["count"], state["ticks"] / 3]))

    torch.set_default_dtype(torch.float32)
    original, clock = define_import(Clock).imported.original, [1, 2, 998, 999]
    points = original.run(
        ((2,),), np.ones(2), original.floats, clock, lambda x: (rosen(x), rosen_der(x))
    )
    assert points[1:].tolist() == [[k, k / 3] for k in clock]
    assert (torch.get_default_dtype(), torch.is_grad_enabled()) == (torch.float32, True)


def test_rounding_through_float32_is_noted():
    class Rounds(Base):
        def update(self, p, state, group):
            p.sub_(p.grad.float())

    translations = (define_import(code).imported.translation(((2,),)) for code in (Rounds, Late))
    assert [each.float32 for each in translations] == [True, False]


def test_a_constructor_that_always_raises_gives_its_last_reason():
    with pytest.raises(kernels.InputError, match="only supports 2D"):
        rule_of(torch.optim.Muon)


def noisy(self, p, state, group):
    if group["count"] > 5000:
        p.add_(torch.randn_like(p))  # here


def lucky(self, p, state, group):
    p.mul_(random.random() < 1e-9)  # here


def growing(self, p, state, group):
    history = state.setdefault("history", [])
    history.append(p.grad.clone())  # here
    p.sub_(sum(history))


def halved(self, p, state, group):
    p.sub_(p.grad.bfloat16())  # here


def forgiving(self, p, state, group):
    try:
        p.mul_(torch.linalg.eigh(torch.outer(p, p))[0])  # here
    except Exception:
        p.zero_()


def looping(self, p, state, group):
    for _ in range(group["count"]):  # here
        p.mul_(0.5)


def keyed(self, p, state, group):
    state[f"step {group['count']}"] = p.clone()


def shared(self, p, state, group):
    global CALLS
    CALLS += 1  # here
    p.mul_(0.5 if CALLS < 10**6 else 1.0)


@pytest.mark.parametrize(
    ("update", "cause"),
    [
        (noisy, "randn_like draws random numbers"),
        (lucky, "draws random numbers"),
        (growing, r"state\[p\]\['history'\] keeps changing"),
        (halved, "bfloat16"),
        (forgiving, "eigh cannot be compiled"),
        (looping, "whole number"),
        (keyed, "dictionary's key"),
        (shared, "changes 'CALLS'"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(update, cause):
    lines, first = inspect.getsourcelines(update)
    where = "".join(f"line {first + n}, " for n, line in enumerate(lines) if "# here" in line)
    with pytest.raises(kernels.InputError, match=f"{where}.*{cause}"):
        rule_of(type("Refused", (Base,), {"update": update}))
    assert CALLS == 0
