"""The line-search methods as a textbook writes them, with inner loops, for reference paths.

Each yields its point after every trial. BFGS's matrix is SciPy's, and L-BFGS builds the same
matrix from its last ten pairs.
"""

import itertools

import numpy as np
from scipy.optimize import BFGS


def search(problem, x, direction, t):
    """Yield x after each failed trial. Return the accepted t, or None if rounding hides it."""
    value, gradient = problem.value(x), problem.gradient(x)
    while True:
        point = x + t * direction
        slope, rise = gradient @ (point - x), problem.value(point) - value
        if rise < 1e-4 * min(slope, 0):
            return t
        yield x
        if value + slope >= value:
            return None
        parabola = np.polynomial.Polynomial([0, slope, rise - slope])
        t *= np.clip(parabola.deriv().roots()[0], 0.1, 0.5)


def descent(problem, x, lr, turn):
    """``turn(g, pairs, d, memory)`` gives the next direction and its first trial."""
    while True:
        yield x  # the first evaluation is of x itself
        g, pairs = problem.gradient(x), []
        d, t, memory = -g, lr / max(np.abs(g).max(), 1e-30), {"origin": g}
        while t := (yield from search(problem, x, d, t)):
            s, x = t * d, x + t * d
            y, g = problem.gradient(x) - g, problem.gradient(x)
            yield x
            if s @ y > 1e-30:
                pairs.append((s, y))
                d, t = turn(g, pairs, d, memory)
            else:
                t *= 4


def armijo(problem, x, lr):
    while True:
        yield x
        g = problem.gradient(x)
        t = lr / max(np.abs(g).max(), 1e-30)
        while t := (yield from search(problem, x, -g, t)):
            s, x = -t * g, x - t * g
            y, g = problem.gradient(x) - g, problem.gradient(x)
            yield x
            t = lr * (s @ y) / (y @ y) if s @ y > 1e-30 else 4 * t


def cg(problem, x, lr):
    def turn(g, pairs, d, memory):
        (s, y), origin, factor = pairs[-1], memory["origin"], 1
        if abs(g @ d) <= 0.1 * abs(origin @ d):
            d = max(0, g @ (g - origin) / (origin @ origin)) * d - g
            d, memory["origin"], factor = d if g @ d < 0 else -g, g, lr
        curvature = (s @ y) / (s @ s)
        return d, -factor * (g @ d) / (curvature * (d @ d)) if d.any() else 0

    return descent(problem, x, lr, turn)


def quasi_newton(problem, x, lr, remembered):
    def turn(g, pairs, d, memory):
        s, y = pairs[-1 if remembered else 0]
        matrix = BFGS(min_curvature=0, init_scale=(s @ y) / (y @ y))
        matrix.initialize(len(g), "inv_hess")
        for s, y in pairs[-remembered:]:
            matrix.update(s, y)
        return -matrix.dot(g), lr

    return descent(problem, x, lr, turn)


def newton(problem, x, lr):
    steepest = False
    while True:
        g, hessian = problem.gradient(x), problem.hessian(x)
        bound = max(np.abs(np.c_[hessian, g]).sum(axis=1))
        lowest = np.linalg.eigvalsh(hessian)[0]
        enough = [bound / 4**n for n in range(8) if bound / 4**n > -lowest]
        shift = 0 if lowest > 0 else 2 * min(enough)
        d = -g / bound if steepest else -np.linalg.solve(hessian + shift * np.eye(len(x)), g)
        t = yield from search(problem, x, d, lr)
        steepest = not t and not steepest
        if t:
            x = x + t * d
            yield x


METHODS = {
    "armijo": armijo,
    "cg": cg,
    "bfgs": lambda *given: quasi_newton(*given, remembered=0),
    "lbfgs": lambda *given: quasi_newton(*given, remembered=10),
    "newton": newton,
}


def path(name, problem, start, steps, lr):
    return [
        x.tolist() for x in itertools.islice(METHODS[name](problem, np.array(start), lr), steps)
    ]
