"""A recommendation in forms that run: a study file, and lines for PyTorch."""

from collections.abc import Mapping, Sequence
from typing import Any

import tomli_w

from ..kernels import Modifiers, Optimizer
from ..options.declarations import Options, as_chosen, from_words
from ..study.study import Study

_CLIP = """\
def clip(optimizer, *_):  # clip_grad_norm_ would add 1e-6 to the norm
    grads = [p.grad for group in optimizer.param_groups for p in group["params"]]
    grads = [g for g in grads if g is not None]
    norm = torch.linalg.vector_norm(torch.cat([g.flatten() for g in grads]))
    for g in grads:
        g.mul_(({clip} / norm).clamp(max=1))"""


def torch_lines(rule: Optimizer, values: Mapping[str, float], study: Study) -> list[str]:
    """Statements that set up ``optimizer`` for ``params``. None where torch has no equivalent."""
    factor = Modifiers(study.schedule, study.warmup > 0).factor_text
    # Rprop reads lr only once, so no scheduler moves it.
    if rule.torch is None or study.project or (factor and "Rprop" in rule.torch):
        return []
    try:
        lines = [f"optimizer = {rule.torch.format(**values)}"]
    except (KeyError, IndexError, ValueError, AttributeError):  # a plug-in's, with a wrong field
        return []
    if factor:
        factor = factor.format(steps=study.steps, warmup=study.warmup, **values)
        lines.append(
            f"scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda k: {factor})"
            "  # step it after each optimizer.step()"
        )
    if "clip" in values:
        lines += [_CLIP.format(clip=values["clip"]), "optimizer.register_step_pre_hook(clip)"]
    uses_math = any("math." in line for line in lines)
    return [*["import math"] * uses_math, "import torch", *lines]


def study_table(options: Options, recommended: Sequence[str]) -> dict[str, Any]:
    """The keys of a study file that runs those optimizers as ``options`` do."""
    table = {k: v for k, v in from_words(options.words()).items() if k not in options.axes}
    table["func"] = table["func"][0]
    table |= {key: int(table[key]) for key in table if type(getattr(options, key)) is int}
    if options.plugin:  # in a study file they would be sought beside it
        table["plugin"][: len(options.plugin)] = [str(path.resolve()) for path in options.plugin]
    own: dict[str, dict[str, float]] = {name: {} for name in recommended}
    table["opt"] = {as_chosen(name, options.opt): axes for name, axes in own.items()}
    for key, axis in options.axes.items():
        owner, _, name = key.rpartition(".")
        if not owner or owner in recommended:
            (own[owner] if owner else table)[name] = float(axis.values[0])
    return table


def study_file(tables: Sequence[Mapping[str, Any]], command: str) -> str:
    lines = [f"Found by: {command}", "To repeat the measurement: python -m sweep run best.toml"]
    text = tomli_w.dumps(tables[0] if len(tables) == 1 else {"study": tables})
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    return "".join(f"# {line}\n" for line in printable) + "\n" + text
