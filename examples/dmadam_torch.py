"""DMAdam as an ordinary torch optimizer. Nothing in it knows of basinsweep.

python -m sweep --func booth --opt dmadam,examples/dmadam_torch.py:DMAdam --eta0 1:10
"""

import math

import torch


class DMAdam(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1, eta0=3.0, eps=1e-8):
        if min(lr, eta0) <= 0 or eps < 0:
            raise ValueError("lr and eta0 must be above 0, and eps must not be under 0")
        super().__init__(params, {"lr": lr, "eta0": eta0, "eps": eps})

    @torch.no_grad()
    def step(self, closure=None):
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for p in group["params"]:
                if p.grad is not None:
                    self._update(p, self.state[p], group)
        return loss

    def _update(self, p, state, group):
        if not state:
            state.update(k=0, m=torch.zeros_like(p), v=torch.zeros_like(p))
        state["k"] += 1
        k, m, v, eps = state["k"], state["m"], state["v"], group["eps"]
        eta = group["eta0"] / math.sqrt(k)
        beta = 1 - 1 / math.sqrt(k)
        lambda_ = group["lr"] * math.sqrt(k + 1)
        m.add_(p.grad, alpha=lambda_).div_(math.sqrt(k + 1))
        v.mul_(beta).add_(p.grad**2 + eps / (1 - beta), alpha=1 - beta)
        p.addcdiv_(m, (v + eps).sqrt(), value=-eta)
