"""The stand-in for a tensor gives what torch gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sweep import kernels
from tests.kernels.engine import objective

torch = pytest.importorskip("torch")
from sweep.kernels.imported.torch_import import on_numbers, on_symbols  # noqa: E402

F = torch.nn.functional
TABLE = torch.linspace(0.5, 2, 6, dtype=torch.float64)
# a and b have the shape (2, 3). Each line's last expression is compared.
LINES = """
a.add(b, alpha=0.3).sub(b, alpha=2).addcmul(a, b, value=-2).addcdiv(a, b, value=0.5)
torch.stack([a.lerp(b, 0.2), a.lerp(b, 1.0), torch.lerp(a, b, b.abs())])
a.div(b, rounding_mode="floor") + a.div(b, rounding_mode="trunc") + a % b + a.fmod(b) + a // b
2**a - 1 / b + (-a).clamp(min=0) + b.clip(-0.5, 0.5) + a.clamp_max(b) + a.abs().rsqrt()
(a > 0) * b + (a > b).float().sum() + (~(a > 0) & (b < 1)).to(a.dtype) + (3 * a).long()
a.sum(0) + a.mean(dim=-2) + a.amax(0) + a.sum(dim=()) + a.sum().sum(0) + a.prod(axis=0)
a.norm() + a.norm(1, dim=1, keepdim=True) + a.norm(p=float("inf")) + torch.linalg.norm(a, 1)
torch.linalg.norm(a, dim=0) + torch.linalg.vector_norm(a, 3) + a.dist(b)
a.std() + a.var(0) + a.var(False) + a.std(dim=1, keepdim=True, correction=0) + a.median()
a.max(1).values + a.min(dim=1)[1] + a.max() + torch.max(a, b).sum() + a.argmax()
a.sort(descending=True).values + a.argsort(0) + a.cumsum(1) + a.flip(1) + a.roll(1, 1)
a @ b.T + torch.addmm(a[:, :2], a, b.t(), beta=2, alpha=3) + torch.einsum("ij,kj->ik", a, b)
torch.cat([a.flatten(), b.view(-1)]).split(5)[2] + a.chunk(2, 1)[0].unbind()[1]
a.unsqueeze(1).expand(-1, 2, -1).permute(2, 0, 1).flatten(1).narrow(1, 1, 2).repeat(1, 2)
torch.where(a > 0, a, 2.0) + a.where(b > 0, b) + a.masked_fill(b < 0, 7) + a.sign()
F.softplus(a) + F.logsigmoid(a) + F.silu(a) + a.softmax(1) + F.normalize(a) + F.relu(b)
F.cosine_similarity(a, b) + F.mse_loss(a, b) + F.cross_entropy(a, torch.tensor([2, 0]))
F.binary_cross_entropy_with_logits(a, b.sigmoid(), reduction="none") + TABLE.view(2, 3).erf()
a.view(-1)[1:5].mul_(2); a[1, 2].add_(5); a.t()[0] = b[:, 0]; a[:].neg_(); a
c = a.clone(); c.zero_(); d = a.to(torch.float64); d += 1; a.T.reshape(-1).zero_(); a + c
a[a > 0] = 3; b[b < 0] *= 2; torch.maximum(a, b, out=a); a
torch._foreach_addcdiv_([a], [b], [a], [0.5]); torch._foreach_lerp_([b], [a], 0.1); a + b
torch._foreach_norm([a, b], 1)[1] + torch._foreach_pow(2.0, [a])[0] + max(a[0, 0], b[0, 0])
c = torch.zeros(3, dtype=torch.long); c[:] = 4 * a[0]; c.add_(1) / 2 + torch.arange(3)
a.new_zeros(3) + torch.full((3,), 2) + torch.ones_like(b) + torch.eye(3)[0] + float(a[0, 1])
"""


@pytest.mark.parametrize("line", LINES.strip().splitlines())
def test_an_operation_gives_what_torch_gives(line):
    *statements, last = line.split("; ")
    scope = {"torch": torch, "F": F, "TABLE": TABLE, "__name__": "lines"}
    exec("def code(a, b): " + "; ".join([*statements, f"return {last}"]), scope)
    for a, b in np.random.default_rng(5).normal(size=(3, 2, 2, 3)):
        elements = on_symbols(scope["code"])(a, b).elements
        found = np.reshape([node.detail for node in elements.nodes], elements.shape)
        assert_allclose(found, on_numbers(scope["code"])(a, b), rtol=1e-12, strict=True)


def test_a_function_has_the_value_and_gradient_of_autograd():
    layer = torch.nn.Linear(6, 2, dtype=torch.float64)
    layer.weight.data, layer.bias.data = torch.stack([TABLE, -TABLE.sqrt()]) / 9, TABLE[:2]

    def loss(x):
        y = (TABLE * x).clone()
        y[1:] += x[:-1].detach()
        return torch.tanh(layer(y)).pow(2).sum() + torch.logsumexp(x, dim=0) + x[x > 0].sum()

    point = np.linspace(-1, 1.5, 6)
    x = torch.tensor(point, requires_grad=True)
    (value := loss(x)).backward()
    traced = on_symbols(loss)
    values, gradients = kernels.evaluate(objective(lambda x: traced(x), 6), point[None])
    assert_allclose(values[0], value.item(), rtol=1e-13)
    assert_allclose(gradients[0], x.grad, rtol=1e-12)
