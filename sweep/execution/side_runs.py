"""Studies that serve another one: reruns and baselines, kept in memory and never shown."""

import numpy as np
import pandas as pd

from ..kernels import Columns
from ..store.parts import MemoryParts
from ..study.jobs import build_jobs
from ..study.study import Code, Study
from .execute import Execution, Workers


def run_quietly(study: Study, code: Code, workers: Workers) -> tuple[pd.DataFrame, Columns]:
    """The summary, and the outcomes of all runs in order."""
    plan, jobs = build_jobs(study, code)
    parts = MemoryParts(plan)
    summary = Execution(plan, jobs, workers, quiet=True).summary(parts)
    names = study.outcomes
    pieces = list(parts.read(plan, names))
    return summary, {name: np.concatenate([piece[name] for piece in pieces]) for name in names}
