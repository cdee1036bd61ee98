"""How a budget of gradient evaluations is shared among rounds, settings and starts."""

import math
from dataclasses import dataclass

from ..kernels import InputError

LEAST_RUNS, MOST_RUNS = 4096, 10**8
_LEAST_COSTLY_RUNS = 1024  # for an optimizer whose step is several evaluations
_LEAST_TRAINING_RUNS = 128
_TRAINING_SECONDS = 24  # of one core, by the estimate that is the same on every machine
_DEFAULT_EVALUATIONS = 6 * 10**8  # in two dimensions; a run's cost grows with them
_DEFAULT_RUNS = (4 * LEAST_RUNS, 300_000)
_FINAL_SHARE = 0.16
_FIRST_ROUND_SHARES = 3  # it covers the whole space


@dataclass(frozen=True)
class Rung:
    settings: int
    starts: int


@dataclass(frozen=True)
class Allocation:
    """Successive halving: each rung of a round passes its best to one with more starts."""

    budget: int
    rounds: tuple[tuple[Rung, ...], ...]
    final: Rung
    training: bool = False

    @property
    def runs(self) -> int:
        rungs = [self.final, *(rung for rungs in self.rounds for rung in rungs)]
        return sum(rung.settings * rung.starts for rung in rungs)

    @property
    def settings(self) -> int:
        return sum(rungs[0].settings for rungs in self.rounds)


def allocate(
    budget: int | None, steps: int, dim: int, costliest: int = 1, seconds: float | None = None
) -> Allocation:
    """For one evaluation a step. ``costliest`` is the most that any optimizer's step takes.

    With data a run costs far more, so the default follows ``seconds``: one run of each search.
    """
    fewest, costly = LEAST_RUNS, _LEAST_COSTLY_RUNS
    if seconds is not None:
        fewest = costly = _LEAST_TRAINING_RUNS
    least = max(fewest, costly * costliest)
    if budget is None and seconds is not None:
        budget = (
            max(_power_of_two(min(_TRAINING_SECONDS / seconds, _DEFAULT_RUNS[0])), least) * steps
        )
    if budget is None:
        runs = _DEFAULT_EVALUATIONS * 2 // (max(dim, 2) * steps)
        budget = max(min(max(runs, _DEFAULT_RUNS[0]), _DEFAULT_RUNS[1]), least) * steps
    runs = budget // steps
    if runs < least:
        each = f"{costly:,} runs of {steps:,} steps of {costliest:,} evaluations"
        each = each if least > fewest else f"{fewest:,} runs of {steps:,} steps"
        raise InputError(
            f"--budget: {budget:,} gradient evaluations are too few to judge by. The minimum is "
            f"{least * steps}, which is {each}."
        )
    if runs > MOST_RUNS:
        raise InputError(
            f"--budget: {budget:,} is past the limit. Give at most {MOST_RUNS * steps}, which is "
            f"{MOST_RUNS:,} runs of {steps:,} steps."
        )
    return spread(budget, runs, seconds is not None)


def spread(budget: int, runs: int, training: bool = False) -> Allocation:
    """Of a budget that pays for so many runs."""
    most = _power_of_two(min(max(runs / 256, 32), 16_384))
    fewest = _power_of_two(max(math.sqrt(most) / 2, 8))
    starts: tuple[int, ...] = (fewest, _power_of_two(math.sqrt(fewest * most)), most)
    last = 4 * most
    if training and runs < LEAST_RUNS:
        most = _power_of_two(max(runs / 128, 2))  # initialisations differ less than starts do
        starts, last = (max(most // 4, 1), most), 2 * most
    final = Rung(int(_FINAL_SHARE * runs) // last, last)
    count = min(max(int(math.log2(runs)) - 9, 4), 10)
    shares = [_FIRST_ROUND_SHARES, *[1] * (count - 1)]
    a_rung = (runs - final.settings * final.starts) / (sum(shares) * len(starts))
    rounds = tuple(tuple(Rung(int(share * a_rung) // n, n) for n in starts) for share in shares)
    return Allocation(budget, rounds, final, training)


def _power_of_two(value: float) -> int:
    return 2 ** int(math.log2(max(value, 1)))
