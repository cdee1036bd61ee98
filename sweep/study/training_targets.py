"""What runs on a problem with data are judged against. No minimum is searched for."""

import math

from ..kernels import Function, InputError, Target, evaluate
from ..options.catalogue import is_built_in
from ..options.declarations import Options, blaming
from ..options.values import number
from .placement import Placement, known
from .study import StudyFunction
from .tolerances import GAP_TOL, rounding
from .training import training_of

_SAME_VALUE = 1e-6


def with_training_target(placed: Placement, function: Function, options: Options) -> StudyFunction:
    """``function`` has the facts that follow from the constants."""
    domain, box = placed.domain, placed.box
    if not placed.variables:
        domain, box = (sides[:1] if len(set(sides)) == 1 else sides for sides in (domain, box))
    if options.project and placed.default_domain and not (options.box or options.domain):
        raise InputError(f"--project: {function.name} has no domain of its own. Give --domain.")
    minimum = _minimum(placed, function)
    minima = placed.optimum if placed.variables else ()
    tol, success = options.tol or GAP_TOL, options.success or "gap"
    if success == "distance" and not minima:
        raise InputError(f"--success: no minimiser of {function.name} is kept, so use gap.")
    if minimum is None and (options.tol or options.success):
        raise InputError(
            f"--tol is measured from a minimum, and {function.name} has none. Give minimum= to "
            "sweep.function (0 will do for most losses), or leave --tol out to rank by loss."
        )
    target = Target.by_value(domain)
    if minimum is not None:
        if tol < rounding(minimum, options.dtype):
            raise InputError(
                f"--tol: {options.dtype} cannot tell {tol:g} apart at {function.name}'s minimum of "
                f"{minimum:.6g}. Raise it" + ", or use float64." * (options.dtype != "float64")
            )
        sure = is_built_in(placed.function)
        target = Target(
            domain,
            minimum,
            minima,
            len(minima),
            "distance" if success == "distance" else "gap",
            "everywhere" if sure else "unknown",
            isolated=bool(minima),
            resolution=None if sure else min(tol, GAP_TOL),
        )
    return StudyFunction(
        function.name,
        placed.variables,
        placed.constants,
        box,
        target,
        minima_values=(minimum or 0.0,) * len(minima),
        best_found=False,
        tol=tol,
        starts=placed.starts,
        training=training_of(placed.objective),
    )


def _minimum(placed: Placement, function: Function) -> float | None:
    values = evaluate(placed.objective, placed.optimum)[0].tolist() if placed.optimum else []
    if function.minimum is not None:
        with blaming(f"{function.name}'s minimum"):
            values.insert(0, number(known(function.minimum, placed.dim)))
    for value in values:
        if not math.isclose(value, values[0], rel_tol=_SAME_VALUE, abs_tol=_SAME_VALUE * GAP_TOL):
            raise InputError(
                f"--optimum: {function.name} is {value:.12g} there, and its minimum is "
                f"{values[0]:.12g}. Correct one of them."
            )
    return min(values, default=None)
