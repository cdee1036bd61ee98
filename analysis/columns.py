"""The summary's columns. ``stats/summary.py`` computes them, and all else reads this table."""

from typing import Literal, NamedTuple


class Column(NamedTuple):
    heading: str = ""  # in a ranked table; without one, the table leaves the column out
    # "caveat": where a minimum is not known to hold everywhere. "value": where there is no target.
    present: Literal["always", "caveat", "value", "validation"] = "always"
    words: str = ""  # in a figure, where the column's own name will not do
    wide_only: bool = False  # too much for a terminal
    higher_is_better: bool = False
    resampled: bool = True  # a tuning finds its interval so; success has Wilson's already
    of_successes: bool = False  # what a success costs, which says nothing if it was a fluke


SUMMARY_COLUMNS = {
    "runs": Column(resampled=False),
    "success_rate": Column("Success", higher_is_better=True, resampled=False),
    "success_low": Column("95% low", wide_only=True, higher_is_better=True, resampled=False),
    "success_high": Column("95% high", wide_only=True, higher_is_better=True, resampled=False),
    "near_rate": Column("Near", wide_only=True, higher_is_better=True),
    "hit_rate": Column("Hit", wide_only=True, higher_is_better=True),
    "diverged_rate": Column("Diverged"),
    "median_steps": Column("Steps", words="median steps to converge", of_successes=True),
    "evaluations_per_step": Column(resampled=False),
    "median_evaluations": Column(
        "Evaluations", words="median evaluations to converge", of_successes=True
    ),
    "ert": Column(
        "ERT", words="expected running time, in evaluations", wide_only=True, of_successes=True
    ),
    "median_gap": Column(),
    "median_tail_gap": Column("Tail gap"),
    "p90_tail_gap": Column("p90 gap"),
    "median_distance": Column("Distance"),
    "min_gap": Column(present="caveat", resampled=False),
    "outside_rate": Column(present="caveat", resampled=False),
    "undefined_rate": Column(present="caveat", resampled=False),
    "median_tail_value": Column("Tail value", "value"),
    "p90_tail_value": Column("p90 value", "value"),
    "median_value": Column("Median value", "value", resampled=False),
    "median_validation_loss": Column("Validation", "validation"),
    "p90_validation_loss": Column("p90 validation", "validation", wide_only=True),
}


def columns_with(**facts: object) -> tuple[str, ...]:
    """As in ``columns_with(wide_only=True)``."""
    items = SUMMARY_COLUMNS.items()
    return tuple(name for name, column in items if facts.items() <= column._asdict().items())
