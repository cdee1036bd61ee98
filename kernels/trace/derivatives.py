"""The derivative of each operation, and where it needs guarding against 0 times infinity."""

import math
from collections.abc import Callable

import numpy as np

from ..definitions import Value
from .graph import Node


def _power(seed: Value, result: Value, base: Value, exponent: Value) -> tuple[Value, Value]:
    at_zero = base == 0
    return (
        np.where(at_zero & (exponent < 1), 0.0, seed * exponent * base ** (exponent - 1)),
        np.where(at_zero | (result == 0), 0.0, seed * result * np.log(base)),
    )


def _over(top: Value, bottom: Value) -> Value:
    return np.where(bottom == 0, 0.0, top / bottom)


def _angle(seed: Value, result: Value, a: Value, b: Value) -> tuple[Value, Value]:
    length = np.hypot(a, b)
    return seed * _over(b / length, length), -seed * _over(a / length, length)


def _share(seed: Value, wins: Value, ties: Value) -> Value:
    return np.where(wins, seed, np.where(ties, 0.5 * seed, 0.0))


# (seed, result, *arguments) -> what each argument gets. Other operations are piecewise constant.
RULES: dict[str, Callable[..., tuple[Value, ...]]] = {
    "add": lambda s, r, a, b: (s, s),
    "subtract": lambda s, r, a, b: (s, -s),
    "multiply": lambda s, r, a, b: (s * b, s * a),
    "divide": lambda s, r, a, b: (s / b, -(s / b) * r),
    "fma": lambda s, r, a, b, c: (s * b, s * a, s),
    "negative": lambda s, r, a: (-s,),
    "power": _power,
    "whole_power": lambda s, r, a, power: (s * power * a ** (power - 1),),
    "absolute": lambda s, r, a: (s * np.sign(a),),
    "sqrt": lambda s, r, a: (np.where(a == 0, 0.0, 0.5 * s / r),),
    "minimum": lambda s, r, a, b: (_share(s, a < b, a == b), _share(s, b < a, a == b)),
    "maximum": lambda s, r, a, b: (_share(s, a > b, a == b), _share(s, b > a, a == b)),
    "where": lambda s, r, c, a, b: (None, np.where(c, s, 0.0), np.where(c, 0.0, s)),
    "sin": lambda s, r, a: (s * np.cos(a),),
    "cos": lambda s, r, a: (-s * np.sin(a),),
    "tan": lambda s, r, a: (s * (1 + r**2),),
    "exp": lambda s, r, a: (s * r,),
    "expm1": lambda s, r, a: (s * np.exp(a),),
    "log": lambda s, r, a: (s / a,),
    "log1p": lambda s, r, a: (s / (1 + a),),
    "tanh": lambda s, r, a: (s * (1 - r**2),),
    "sinh": lambda s, r, a: (s * np.cosh(a),),
    "cosh": lambda s, r, a: (s * np.sinh(a),),
    "arcsin": lambda s, r, a: (s / np.sqrt(1 - a**2),),
    "arccos": lambda s, r, a: (-s / np.sqrt(1 - a**2),),
    "arctan": lambda s, r, a: (s / (1 + a**2),),
    "arctan2": _angle,
    "erf": lambda s, r, a: (s * (2 / math.sqrt(math.pi)) * np.exp(-(a**2)),),
    "erfc": lambda s, r, a: (s * (-2 / math.sqrt(math.pi)) * np.exp(-(a**2)),),
    "hypot": lambda s, r, a, b: (s * _over(a, r), s * _over(b, r)),
    "cbrt": lambda s, r, a: (_over(s, 3 * r**2),),
    "log2": lambda s, r, a: (s / a / math.log(2),),
    "log10": lambda s, r, a: (s / a / math.log(10),),
    "remainder": lambda s, r, a, b: (s, -s * (a // b)),
    "fmod": lambda s, r, a, b: (s, -s * np.rint((a - r) / b)),
}
BRANCHES = ("where", "minimum", "maximum")
_LEVELLING = ("exp", "expm1", "tanh", "arctan", "arctan2", "erf", "erfc")
_STEEP = ("exp", "expm1", "sinh", "cosh", "tan", "power", "log", "log1p", "log2", "log10")
# A polynomial up to this degree overflows only where a run is lost anyway.
SAFE_DEGREE = 4


def levels_off(node: Node, arg: Node) -> bool:
    """Whether the node can be finite, with slope 0, where this argument is infinite."""
    if node.op == "power":
        return not (node.args[1].op == "constant" and node.args[1].detail > 0)
    if node.op == "whole_power":
        return node.detail < 0
    return node.op in _LEVELLING or (node.op == "divide" and arg is node.args[1])


def degree(node: Node, of_args: list[float]) -> float:
    """The power of x that bounds a varying node; infinite for an exponential or a pole."""
    if node.op in (*_STEEP, "solve", "cholesky") or (node.op == "divide" and of_args[1]):
        return math.inf
    if node.op == "whole_power":
        return of_args[0] * node.detail if node.detail > 0 else math.inf
    if node.op == "reduce" and node.detail == "multiply":
        return of_args[1] * node.args[0].detail[1]
    if node.op == "fma":
        return max(of_args[0] + of_args[1], of_args[2])
    is_product = node.op == "multiply" or (node.op == "reduce" and node.detail == "dot")
    return sum(of_args) if is_product else max([1, *of_args])
