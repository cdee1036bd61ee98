"""Studies that serve another one: reruns and baselines, kept in memory and never shown."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..kernels import Columns
from ..study.jobs import build_jobs
from ..study.study import Code, Study, StudyFunction, StudyOptimizer
from .execute import Execution, Workers
from .memory import MemoryParts


def narrowed(
    study: Study, code: Code, function: StudyFunction, optimizers: Sequence[StudyOptimizer]
) -> tuple[Study, Code]:
    """The study of one function. It may have other starts, and the optimizers other settings."""
    objective = code.objectives[[item.name for item in study.functions].index(function.name)]
    rules = {item.name: rule for item, rule in zip(study.optimizers, code.rules, strict=True)}
    return (
        dataclasses.replace(study, functions=(function,), optimizers=tuple(optimizers)),
        Code((objective,), tuple(rules[item.name] for item in optimizers)),
    )


def run_quietly(
    study: Study, code: Code, workers: Workers, with_runs: bool = True
) -> tuple[pd.DataFrame, Columns]:
    """The summary, and the outcomes of all runs in order."""
    plan, jobs = build_jobs(study, code)
    parts, names = MemoryParts(plan), study.outcomes if with_runs else ()
    summary = Execution(plan, jobs, workers, quiet=True).summary(parts if with_runs else None)
    pieces = list(parts.read(plan, names)) if with_runs else []
    return summary, {name: np.concatenate([piece[name] for piece in pieces]) for name in names}
