"""The names of the columns that do not depend on the study."""

from ..kernels import OUTCOMES

KEYS = ("function", "optimizer", "setting")
STATISTICS = (
    *("runs", "success_rate", "success_low", "success_high", "near_rate", "hit_rate"),
    *("diverged_rate", "median_steps", "ert", "median_gap", "median_tail_gap", "p90_tail_gap"),
    "median_distance",
)
# Only where a minimum is not known to hold everywhere.
CAVEATS = ("min_gap", "outside_rate", "undefined_rate")
# Only where a function has no target.
VALUES = ("median_value", "median_tail_value", "p90_tail_value")
FIXED_COLUMNS = (
    *KEYS,
    "start",
    "repeat",
    "step",
    *OUTCOMES,
    "tail_value",
    *STATISTICS,
    *CAVEATS,
    *VALUES,
    "rank",
)
