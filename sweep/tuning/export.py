"""A recommendation in forms that run: a study file, and lines for PyTorch."""

from collections.abc import Mapping, Sequence
from typing import Any

import tomli_w

from ..kernels import ImportedOptimizer, Optimizer
from ..options.addresses import from_anywhere
from ..options.declarations import Options, as_chosen, from_words, owner_key
from ..options.parsing import parameters_of
from ..options.variants import bases_in
from ..study.study import Study, StudyOptimizer

_CLIP = """\
def clip(optimizer, *_):  # clip_grad_norm_ would add 1e-6 to the norm
    grads = [p.grad for group in optimizer.param_groups for p in group["params"]]
    grads = [g for g in grads if g is not None]
    norm = torch.linalg.vector_norm(torch.cat([g.flatten() for g in grads]))
    for g in grads:
        g.mul_(({clip} / norm).clamp(max=1))"""


def torch_lines(rule: Optimizer, optimizer: StudyOptimizer, study: Study) -> list[str]:
    """Statements that set up ``optimizer`` for ``params``. None where torch has no equivalent.

    An import is set up in its own library.
    """
    values, warmup = optimizer.values(range(1)), study.warmup_of(optimizer)
    if values.keys() - parameters_of(rule):  # one array has values of its own
        return []
    factor = study.modifiers(optimizer).factor_text
    factor = factor.format(**{**values, "steps": study.steps, "warmup": warmup})
    if not isinstance(rule, ImportedOptimizer):
        lines = _equivalent(rule, values, bool(factor)) if not study.project else []
        return lines and _in_torch(lines, values, factor)
    left_out = ["--project"] * study.project + ["the schedule"] * bool(
        factor and "lr" not in values
    )
    notes, factor = [f"# without {what}" for what in left_out], factor * ("lr" in values)
    if rule.imported.original.library == "torch":
        return _in_torch(rule.imported.lines(values), values, factor) + notes
    return _in_optax(rule, values, factor) + notes


def _equivalent(rule: Optimizer, values: Mapping[str, float], scheduled: bool) -> list[str]:
    # Rprop reads lr only once, so no scheduler moves it.
    if rule.torch is None or (scheduled and "Rprop" in rule.torch):
        return []
    try:
        return [f"optimizer = {rule.torch.format(**values)}"]
    except (KeyError, IndexError, ValueError, AttributeError):  # a plug-in's, with a wrong field
        return []


def _in_torch(constructing: Sequence[str], values: Mapping[str, float], factor: str) -> list[str]:
    lines = [line for line in constructing if line != "import torch.optim"]
    if factor:
        lines.append(
            f"scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda k: {factor})"
            "  # step it after each optimizer.step()"
        )
    if "clip" in values:
        lines += [_CLIP.format(clip=values["clip"]), "optimizer.register_step_pre_hook(clip)"]
    uses_math = any("math." in line for line in lines)
    return [*["import math"] * uses_math, "import torch", *lines]


def _in_optax(rule: ImportedOptimizer, values: Mapping[str, float], factor: str) -> list[str]:
    factor = factor.replace("math.", "jnp.").replace("min(", "jnp.minimum(")
    rate = {rule.imported.names["lr"]: f"lambda k: {values['lr']} * {factor}"} if factor else {}
    lines = ["import optax", *["import jax.numpy as jnp"] * ("jnp." in factor)]
    lines += rule.imported.lines(values, **rate)
    if "clip" in values:
        clip = f"optax.clip_by_global_norm({values['clip']})"
        lines.append(f"optimizer = optax.chain({clip}, optimizer)")
    return [*dict.fromkeys(lines)]


def study_table(options: Options, recommended: Sequence[str]) -> dict[str, Any]:
    """The keys of a study file that runs those optimizers as ``options`` do."""
    words = from_words(options.words())
    words |= {
        key: value for key, value in vars(options).items() if key in words and type(value) is int
    }
    words |= {key: [*own] for key, own in options.lists.items()} | dict(options.own)
    words |= {key: axis.values.tolist() for key, axis in options.axes.items()}
    words |= {key: from_anywhere(base) for key, base in bases_in(words).items()}
    own: dict[str, dict[str, Any]] = {owner_key(name): {} for name in recommended}
    table: dict[str, Any] = {}
    for key, value in words.items():
        owner, _, name = key.rpartition(".")
        alone = (key == "func" or key in options.axes) and len(value) == 1
        if not owner or owner in own:
            (own[owner] if owner else table)[name] = value[0] if alone else value
    if options.plugin:  # in a study file they would be sought beside it
        table["plugin"][: len(options.plugin)] = [str(path.resolve()) for path in options.plugin]
    table["opt"] = {
        from_anywhere(as_chosen(name, options.opt)): own[owner_key(name)] for name in recommended
    }
    return table


def study_file(tables: Sequence[Mapping[str, Any]], command: str) -> str:
    lines = [f"Found by: {command}", "To repeat the measurement: python -m sweep run best.toml"]
    text = tomli_w.dumps(tables[0] if len(tables) == 1 else {"study": tables})
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    return "".join(f"# {line}\n" for line in printable) + "\n" + text
