"""torch's operations, with torch's names and arguments, as NumPy operations on symbols."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...definitions import Value
from ...errors import InputError
from ...trace import reductions
from ...trace.symbols import Array, as_array, operation, symbol

Operation = Callable[..., Value]


def sizes(given: Sequence[Any]) -> tuple[int, ...]:
    """torch takes both ``view(2, 3)`` and ``view((2, 3))``."""
    return tuple(given[0] if len(given) == 1 and isinstance(given[0], Sequence) else given)


def _axes(a: Value, dim: Any) -> Any:
    """An empty list means every axis, and a number has an axis 0."""
    if dim is None or not a.ndim:
        return None
    return (tuple(dim) or None) if isinstance(dim, Sequence) else dim


def _reducing(reduce: Operation) -> Operation:
    def reduced(a: Value, dim: Any = None, keepdim: bool = False) -> Value:
        if dim is None and not keepdim:
            return reduce(a)  # the one form that x[mask] takes
        return reduce(a, axis=_axes(a, dim), keepdims=keepdim)

    return reduced


def _same(a: Value, b: Value) -> bool:
    return symbol(a).elements == symbol(b).elements


def _divide(a: Value, other: Value, rounding_mode: str | None = None) -> Value:
    if rounding_mode == "floor":
        return a // other
    return np.trunc(a / other) if rounding_mode else a / other


def _lerp(a: Value, end: Value, weight: Value) -> Value:
    """From the nearer end, as torch does, so that a weight of 1 gives ``end`` exactly."""
    if _same(a, end) and not np.ndim(weight):
        return a
    weight = symbol(weight)
    near = abs(weight) < 0.5
    return np.where(near, a, end) + np.where(near, weight, weight - 1) * (end - a)


def _clamp(a: Value, min: Value = None, max: Value = None) -> Value:
    return np.clip(a, min, max)


def _norm(a: Value, p: Any = 2, dim: Any = None, keepdim: bool = False) -> Value:
    p = 2 if p in (None, "fro") else p
    along = {"axis": _axes(a, dim), "keepdims": keepdim}
    if p == 2:
        return np.sqrt(np.sum(a**2, **along))
    if abs(p) == math.inf:
        return (np.max if p > 0 else np.min)(abs(a), **along)
    return np.sum(abs(a) ** p, **along) ** (1 / p) if p else np.sum(a != 0, **along)


def _linalg_norm(a: Value, ord: Any = None, dim: Any = None, keepdim: bool = False) -> Value:
    if ord in (None, "fro") or a.ndim < 2 or (np.size(dim) == 1 and dim is not None):
        return _norm(a, ord, dim, keepdim)
    return np.linalg.norm(a, ord, _axes(a, dim), keepdim)


def _variance(
    a: Value, dim: Any = None, unbiased: bool = True, keepdim: bool = False, correction: Any = None
) -> Value:
    dim, unbiased = (None, dim) if isinstance(dim, bool) else (dim, unbiased)
    lost = unbiased if correction is None else correction
    return np.var(a, _axes(a, dim), ddof=lost, keepdims=keepdim)


class _Found(tuple[Any, ...]):
    values = property(operator.itemgetter(0))
    indices = property(operator.itemgetter(1))


def _extreme(whole: Operation, pairwise: Operation, position: Operation) -> Operation:
    def extreme(a: Value, dim: Any = None, keepdim: bool = False, other: Value = None) -> Value:
        if other is not None or isinstance(dim, Array):
            return pairwise(a, dim if other is None else other)
        if dim is None:
            return whole(a)
        return _Found((whole(a, axis=dim, keepdims=keepdim), _at(position)(a, dim, keepdim)))

    return extreme


def _at(position: Operation) -> Operation:
    def found(a: Value, dim: int | None = None, keepdim: bool = False) -> Value:
        places = position(a, axis=dim)
        return np.expand_dims(places, dim) if keepdim and dim is not None else places

    return found


def _sort(a: Value, dim: int = -1, descending: bool = False, stable: bool = True) -> Value:
    sign = -1 if descending else 1
    return _Found((sign * np.sort(sign * a, dim), np.argsort(sign * a, dim)))


def _normalize(a: Value, p: Any = 2.0, dim: int = 1, eps: Value = 1e-12) -> Value:
    return a / np.maximum(_norm(a, p, dim, keepdim=True), eps)


def _cosine(x1: Value, x2: Value, dim: int = 1, eps: Value = 1e-8) -> Value:
    return np.sum(_normalize(x1, 2, dim, eps) * _normalize(x2, 2, dim, eps), axis=dim)


def _softplus(a: Value, beta: Value = 1.0, threshold: Value = 20.0) -> Value:
    linear = a * beta > threshold
    return np.where(linear, a, np.log1p(np.exp(np.where(linear, 0.0, a * beta))) / beta)


def _gelu(a: Value, approximate: str = "none") -> Value:
    if approximate == "tanh":
        return 0.5 * a * (1 + np.tanh(math.sqrt(2 / math.pi) * (a + 0.044715 * a**3)))
    return 0.5 * a * operation("erfc", -a / math.sqrt(2))


def _sigmoid(a: Value) -> Value:
    small = np.exp(np.where(a < 0, a, -a))
    return np.where(a < 0, small, 1.0) / (1 + small)


def _loss(each: Operation) -> Operation:
    def loss(a: Value, target: Value, *, reduction: str = "mean") -> Value:
        losses = each(a, target)
        return losses if reduction == "none" else getattr(np, reduction)(losses)

    return loss


def _cross_entropy(a: Value, target: Value) -> Value:
    if a.ndim != 2:
        raise InputError("only scores with a row for each example can be compiled.")
    weights = target if target.ndim == 2 else target[:, None] == np.arange(a.shape[1])
    return -np.sum(np.where(weights != 0, weights * reductions.log_softmax(a, 1), 0.0), axis=1)


def _product_added(a: Value, left: Value, right: Value, beta: Value = 1, alpha: Value = 1) -> Value:
    return beta * a + alpha * (left @ right)


def _einsum(equation: str, *operands: Value) -> Value:
    return np.einsum(equation, *(operands[0] if isinstance(operands[0], Sequence) else operands))


def _binary(call: Operation) -> Operation:
    return lambda a, other: call(a, other)


def _added(a: Value, other: Value, third: Value = None, *, alpha: Value = 1) -> Value:
    """Old code has the factor first, as in ``add_(-lr, grad)``."""
    alpha, other = (alpha, other) if third is None else (other, third)
    return a + (other if type(alpha) is int and alpha == 1 else alpha * other)


def _subtracted(a: Value, other: Value, third: Value = None, *, alpha: Value = 1) -> Value:
    return a - (alpha * other if third is None else other * third)


def _combining(combine: Operation) -> Operation:
    def combined(a: Value, tensor1: Value, tensor2: Value, *last: Value, value: Value = 1) -> Value:
        if last:  # the factor came first
            value, tensor1, tensor2 = tensor1, tensor2, *last
        return a + combine(value * tensor1, tensor2)

    return combined


_AS_IN_NUMPY = (
    "abs sqrt square exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh "
    "asinh acosh atanh floor ceil trunc reciprocal negative positive isnan isinf isfinite signbit "
    "logical_not bitwise_not deg2rad rad2deg sinc trace"
)
_PAIRS_AS_IN_NUMPY = (
    "multiply maximum minimum fmax fmin atan2 hypot copysign remainder fmod floor_divide logaddexp "
    "logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor less less_equal greater "
    "greater_equal not_equal matmul inner outer kron heaviside"
)

# Each gives a new array.
COMPUTED: dict[str, Operation] = {
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
    **{name: _binary(getattr(np, name)) for name in _PAIRS_AS_IN_NUMPY.split()},
    "add": _added,
    "sub": _subtracted,
    "div": _divide,
    "pow": lambda a, exponent: a**exponent,
    "addcmul": _combining(operator.mul),
    "addcdiv": _combining(operator.truediv),
    "lerp": _lerp,
    "eq": _binary(np.equal),
    "sign": lambda a: np.sign(1.0 * a),
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "frac": lambda a: a - np.trunc(a),
    "round": lambda a, decimals=0: np.round(a, decimals),
    "clamp": _clamp,
    "clamp_min": lambda a, min: np.maximum(a, min),
    "clamp_max": lambda a, max: np.minimum(a, max),
    "where": lambda condition, input, other: np.where(condition, input, other),
    "masked_fill": lambda a, mask, value: np.where(mask, value, a),
    "nan_to_num": lambda a, nan=0.0, posinf=None, neginf=None: np.nan_to_num(
        a, nan=nan, posinf=posinf, neginf=neginf
    ),
    "isclose": lambda a, other, rtol=1e-5, atol=1e-8: np.isclose(a, other, rtol, atol),
    "clone": np.copy,
    "copy": lambda a, src: np.broadcast_to(symbol(src), a.shape),
    "fill": lambda a, value: np.broadcast_to(symbol(value), a.shape),
    "zero": np.zeros_like,
    "detached": functools.partial(operation, "detached"),
    # Reductions.
    **{name: _reducing(getattr(np, name)) for name in ("sum", "mean", "prod", "all", "any")},
    "amax": _reducing(np.max),
    "amin": _reducing(np.min),
    "logsumexp": _reducing(reductions.logsumexp),
    "count_nonzero": _reducing(np.count_nonzero),
    "max": _extreme(np.max, np.maximum, np.argmax),
    "min": _extreme(np.min, np.minimum, np.argmin),
    "argmax": _at(np.argmax),
    "argmin": _at(np.argmin),
    "aminmax": lambda a: (np.min(a), np.max(a)),
    "median": lambda a: np.sort(np.ravel(a))[(a.size - 1) // 2],
    "sort": _sort,
    "argsort": lambda *args, **options: _sort(*args, **options)[1],
    "var": _variance,
    "std": lambda *args, **options: np.sqrt(_variance(*args, **options)),
    "norm": _norm,
    "dist": lambda a, other, p=2: _norm(a - other, p),
    "linalg_norm": _linalg_norm,
    "linalg_vector_norm": lambda a, ord=2, dim=None, keepdim=False: _norm(a, ord, dim, keepdim),
    "cumsum": lambda a, dim: np.cumsum(a, dim),
    "cumprod": lambda a, dim: np.cumprod(a, dim),
    "diff": lambda a, n=1, dim=-1: np.diff(a, n, dim),
    # Products.
    **dict.fromkeys(("dot", "vdot", "mm", "mv", "bmm"), lambda a, other: a @ other),
    **dict.fromkeys(("addmm", "addmv", "baddbmm"), _product_added),
    "einsum": _einsum,
    "tensordot": lambda a, b, dims=2: np.tensordot(a, b, dims),
    "linalg_solve": np.linalg.solve,
    **dict.fromkeys(("linalg_inv", "inverse"), np.linalg.inv),
    **dict.fromkeys(("linalg_det", "det"), np.linalg.det),
    # Copies in another order.
    "cat": lambda tensors, dim=0: np.concatenate(tensors, dim),
    "stack": lambda tensors, dim=0: np.stack(tensors, dim),
    "flip": lambda a, *more, dims=None: np.flip(a, sizes(more or [dims])),
    "roll": lambda a, shifts, dims=None: np.roll(a, shifts, dims),
    "repeat": lambda a, *counts: np.tile(a, sizes(counts)),
    "index_select": lambda a, dim, index: np.take(a, index, dim),
    "gather": lambda a, dim, index: np.take_along_axis(a, index, dim),
    "diag": lambda a, diagonal=0: np.diag(a, diagonal),
    "triu": lambda a, diagonal=0: np.triu(a, diagonal),
    "tril": lambda a, diagonal=0: np.tril(a, diagonal),
    # Those of torch.nn.functional.
    "relu": lambda a, inplace=False: _set(a, np.where(a <= 0, 0.0, a), inplace),
    "leaky_relu": lambda a, negative_slope=0.01: np.where(a > 0, a, negative_slope * a),
    "elu": lambda a, alpha=1.0: np.where(a > 0, a, alpha * np.expm1(np.where(a > 0, 0.0, a))),
    "gelu": _gelu,
    "sigmoid": _sigmoid,
    "log_sigmoid": lambda a: -np.logaddexp(0.0, -a),
    "silu": lambda a: a * _sigmoid(a),
    "softplus": _softplus,
    "softmax": lambda a, dim: reductions.softmax(a, dim),
    "log_softmax": lambda a, dim: reductions.log_softmax(a, dim),
    "normalize": _normalize,
    "cosine_similarity": _cosine,
    "linear": lambda a, weight, bias=None: a @ weight.T if bias is None else a @ weight.T + bias,
    "mse_loss": _loss(lambda a, target: (a - target) ** 2),
    "l1_loss": _loss(lambda a, target: abs(a - target)),
    "cross_entropy": _loss(_cross_entropy),
    "binary_cross_entropy_with_logits": _loss(lambda a, y: np.logaddexp(0.0, a) - a * y),
}


def _set(a: Array, value: Value, inplace: bool) -> Value:
    if inplace:
        a[...] = value
    return value


def _flatten(a: Value, start_dim: int = 0, end_dim: int = -1) -> Value:
    last = end_dim % max(a.ndim, 1)
    return a.reshape((*a.shape[:start_dim], -1, *a.shape[last + 1 :]))


def _squeeze(a: Value, dim: Any = None) -> Value:
    axes = np.atleast_1d(range(a.ndim) if dim is None or not a.ndim else dim)
    return np.squeeze(a, tuple(axis for axis in axes if a.shape[axis] == 1))


def _expand(a: Value, *shape: Any) -> Value:
    new = sizes(shape)
    lengths = (a.shape[axis - len(new)] if n == -1 else n for axis, n in enumerate(new))
    return np.broadcast_to(a, tuple(lengths))


def _split(a: Value, split_size_or_sections: Any, dim: int = 0) -> Value:
    each = split_size_or_sections
    ends = np.cumsum(each)[:-1] if isinstance(each, Sequence) else range(each, a.shape[dim], each)
    return tuple(np.split(a, list(ends), dim))


def _along(a: Value, dim: int, key: Any) -> Value:
    return as_array(a)[*[slice(None)] * (dim % a.ndim), key, ...]


# Each shares the array's memory wherever torch's would.
VIEWS: dict[str, Operation] = {
    **dict.fromkeys(
        ("view", "reshape"), lambda a, *more, shape=None: a.reshape(sizes(more or [shape]))
    ),
    **dict.fromkeys(("view_as", "reshape_as"), lambda a, other: a.reshape(other.shape)),
    **dict.fromkeys(("flatten", "ravel"), _flatten),
    **dict.fromkeys(("conj", "real", "detach"), lambda a: a[...]),
    "contiguous": lambda a: a if a.positions.flags.c_contiguous else np.copy(a),
    "squeeze": _squeeze,
    "unsqueeze": lambda a, dim: np.expand_dims(a, dim),
    "t": np.transpose,
    "transpose": lambda a, dim0, dim1: np.swapaxes(a, dim0, dim1),
    "permute": lambda a, *more, dims=None: np.transpose(a, sizes(more or [dims])),
    "moveaxis": np.moveaxis,
    "expand": _expand,
    "expand_as": lambda a, other: np.broadcast_to(a, other.shape),
    "diagonal": lambda a, offset=0, dim1=0, dim2=1: np.diagonal(a, offset, dim1, dim2),
    "narrow": lambda a, dim, start, length: _along(a, dim, slice(start, start + length or None)),
    "select": lambda a, dim, index: _along(a, dim, index),
    "unbind": lambda a, dim=0: tuple(_along(a, dim, n) for n in range(a.shape[dim])),
    "split": _split,
    "chunk": lambda a, chunks, dim=0: _split(a, -(-a.shape[dim] // chunks), dim),
}

SYNONYMS = {
    **{"mul": "multiply", "neg": "negative", "subtract": "sub", "absolute": "abs", "sgn": "sign"},
    **{"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal", "ne": "not_equal"},
    **{"divide": "div", "true_divide": "div", "clip": "clamp", "float_power": "pow"},
    **{"concat": "cat", "concatenate": "cat", "movedim": "moveaxis", "broadcast_to": "expand"},
    **{"ger": "outer", "special_expit": "sigmoid", "special_logsumexp": "logsumexp"},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
}
# On whole numbers alone, these give whole numbers.
_WHOLE = (
    "add sub multiply negative abs sign square pow remainder fmod floor_divide maximum minimum max "
    "min amax amin sum prod cumsum clamp clamp_min clamp_max where masked_fill clone cat stack "
    "flip roll repeat floor ceil round trunc"
)
WHOLE = frozenset(_WHOLE.split())
POSITIONS = frozenset(("argmax", "argmin", "argsort", "count_nonzero"))
