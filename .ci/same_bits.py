"""Fail unless two stored results hold the same runs, bit for bit."""

import sys

import numpy as np
import pandas as pd

import sweep


def bits(runs: pd.DataFrame) -> pd.DataFrame:
    """Processors differ in the sign that they give a NaN, so all NaNs count as one."""
    floats = runs.select_dtypes("floating").astype(float)
    return runs.assign(
        **{name: np.where(x.isna(), np.nan, x).view(np.int64) for name, x in floats.items()}
    )


one, other = (bits(sweep.load(path).runs) for path in sys.argv[1:])
differing = int((one != other).any(axis=1).sum())
print(f"{' and '.join(sys.argv[1:])}: {differing:,} of {len(one):,} runs differ")
sys.exit(bool(differing or one.empty))
