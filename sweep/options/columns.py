"""The names of the columns that do not depend on the study."""

from ..analysis import columns_with
from ..kernels import OUTCOMES

KEYS = ("function", "optimizer", "setting")
STATISTICS, CAVEATS, VALUES = (columns_with(present=n) for n in ("always", "caveat", "value"))
VALIDATION = columns_with(present="validation")
FIXED_COLUMNS = (
    *KEYS,
    "start",
    "repeat",
    "step",
    *OUTCOMES,
    "tail_value",
    "validation_loss",
    *columns_with(),
    "rank",
)
