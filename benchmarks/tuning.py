"""``sweep.tune`` beside Optuna's TPE at equal wall time.

TPE calls the same engine over the same ranges, and gets as many seconds as the whole of
``sweep.tune`` took, its fresh measurements included. Both winners are then run from starts that
neither has seen. The search was designed on other functions.
"""

import math
import time
from collections import Counter
from typing import Any

import numpy as np
import optuna

import sweep
from sweep.analysis import compare_runs, format_number, format_rate
from sweep.execution.execute import Workers
from sweep.execution.threads import core_count
from sweep.tuning.measuring import measure
from sweep.tuning.preparation import prepare_tuning

from .timing import heading, line

FUNCTIONS = ("rosenbrock", "himmelblau", "ackley", "six-hump-camel", "dixon-price")
OPTIMIZERS = ("sgdm", "adam")
JUDGING = {"random": 4096, "seed": 2**40}
SEEDS, TRIAL_STARTS = 3, 1024


def score(figures: dict[str, Any], steps: int) -> float:
    """The summary's ranking as one number, lowest best."""
    if figures["success_low"][0] >= 0.01:
        quickness = figures["median_steps"][0] / (steps + 1) / figures["runs"][0]
        return float(quickness - figures["success_rate"][0])
    return math.log1p(min(max(figures["p90_tail_gap"][0], 0), 1e300))


def by_tune(function: str, optimizer: str, seed: int) -> tuple[dict[str, float], float]:
    began = time.perf_counter()
    ranges = sweep.tune(func=function, opt=optimizer, seed=seed, quiet=True).ranges
    return dict(zip(ranges["parameter"], ranges["best"], strict=True)), time.perf_counter() - began


def by_tpe(
    function: str, optimizer: str, seed: int, seconds: float
) -> tuple[dict[str, float], int]:
    request = prepare_tuning(None, {"func": function, "opt": optimizer, "seed": seed})
    (space,), workers = request.spaces, Workers(core_count())

    def objective(trial: optuna.Trial) -> float:
        setting = {
            d.name: float(d.values(np.array([trial.suggest_float(d.name, *d.ends)]))[0])
            for d in space.dimensions
        }
        trial.set_user_attr("setting", setting)
        tried = space.at(np.array([[*setting.values()]]))
        (figures,) = measure(request.study, request.code, workers, [tried], TRIAL_STARTS, "search")
        return score(figures, request.options.steps)

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial(
        {d.name: float(d.warp(v)) for d, v in zip(space.dimensions, space.default, strict=True)}
    )
    study.optimize(objective, timeout=seconds)
    return study.best_trial.user_attrs["setting"], len(study.trials)


def described(result: sweep.Result) -> str:
    row = result.summary.iloc[0]
    if row["success_low"] < 0.01:
        return f"p90 gap {format_number(row['p90_tail_gap'])}"
    return f"{format_rate(row['success_rate'])} in {format_number(row['median_steps'])} steps"


def tuning() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    columns = ("Function", "Optimizer", "Seed", "Seconds", "TPE trials", "tune", "TPE", "tune is")
    heading("tune and TPE, in the same time", *columns)
    outcomes: Counter[str] = Counter()
    for function in FUNCTIONS:
        for optimizer in OPTIMIZERS:
            sweep.tune(func=function, opt=optimizer, budget=2e7, quiet=True)  # compiles for both
            for seed in range(SEEDS):
                ours, seconds = by_tune(function, optimizer, seed)
                theirs, trials = by_tpe(function, optimizer, seed, seconds)
                first, second = (
                    sweep.run(func=function, opt={optimizer: setting}, **JUDGING)
                    for setting in (ours, theirs)
                )
                test = compare_runs(first.runs, second.runs)
                outcomes[test.outcome] += 1
                said = "tied" if test.outcome == "tie" else f"{test.outcome} on {test.criterion}"
                cells = (function, optimizer, seed, seconds, trials)
                line(*cells, described(first), described(second), said)
    print(f"\nBetter {outcomes['better']}, tied {outcomes['tie']}, worse {outcomes['worse']}.")
