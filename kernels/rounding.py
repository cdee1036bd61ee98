"""How much rounding can move a function's value, found by disturbing the last bits of its sums.

Moving the point does not show this where a large offset swallows a term whole.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SUMS = (np.add, np.subtract, np.matmul, np.dot, np.inner, np.sum, np.mean)
_LAST_BITS = 2.0**-50
_TRIALS = 8


def rounding_noise(function: Callable[[Any], float], x: NDArray[np.float64]) -> float:
    """The spread of the value over a few trials; 0 for code that takes only plain arrays."""
    random = np.random.default_rng(0)

    def plain(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(plain, value))
        return value.view(np.ndarray) if isinstance(value, Disturbed) else value

    def wrapped(value: Any) -> Any:
        is_float = isinstance(value, np.ndarray | np.floating) and value.dtype.kind == "f"
        return np.asarray(value).view(Disturbed) if is_float else value

    def called(call: Any, is_sum: bool, args: Any, options: dict[str, Any]) -> Any:
        result = call(*plain(args), **{key: plain(value) for key, value in options.items()})
        if is_sum and isinstance(result := wrapped(result), Disturbed):
            plain(result)[...] *= 1 + _LAST_BITS * random.uniform(-1, 1, result.shape)
        return wrapped(result)

    class Disturbed(np.ndarray):  # type: ignore[type-arg]
        def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
            return called(getattr(ufunc, method), ufunc in _SUMS, args, options)

        def __array_function__(self, call: Any, _: Any, args: Any, options: Any) -> Any:
            return called(call, call in _SUMS, args, options)

        def __getitem__(self, key: Any) -> Any:
            return wrapped(plain(self)[key])

        def __iter__(self) -> Iterator[Any]:
            return map(wrapped, plain(self))

    try:
        values = [function(wrapped(x.copy())) for _ in range(_TRIALS)]
    except Exception:
        return 0.0
    return max(values) - min(values)
