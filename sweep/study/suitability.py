"""Which optimizers can run on a study's functions."""

import dataclasses
from collections.abc import Sequence

from ..kernels import OPTIMIZERS, InputError, Optimizer, trace_rule
from .study import Code, Study, StudyFunction


def obstacle(rule: Optimizer, functions: Sequence[StudyFunction]) -> str | None:
    """Why it cannot run on them all, in words that follow its name."""
    for function in functions:
        dim = function.dim
        if rule.max_dim is not None and dim > rule.max_dim:
            return f"takes up to {rule.max_dim:,} dimensions, not {dim:,}"
        asks = function.target.minimum is None and "f" in rule.asks
        if asks and trace_rule(rule, dim).needs_minimum:
            return f"needs a known minimum, and {function.name} has none"
    return None


def is_everything(rules: Sequence[Optimizer]) -> bool:
    """Whether they are ``all``, which a command may have written out."""
    return OPTIMIZERS.keys() <= {rule.name for rule in rules}


def suited(study: Study, code: Code, asked: Sequence[Optimizer]) -> tuple[Study, Code]:
    """Without the optimizers that cannot run, if all were ``asked`` for. Otherwise a refusal."""
    kept = []
    for optimizer, rule in zip(study.optimizers, code.rules, strict=True):
        if (reason := obstacle(rule, study.functions)) is None:
            kept.append((optimizer, rule))
        elif not is_everything(asked):
            raise InputError(f"--opt: {rule.name} {reason}. Choose another optimizer.")
    optimizers, rules = zip(*kept, strict=True)
    return dataclasses.replace(study, optimizers=optimizers), dataclasses.replace(code, rules=rules)
