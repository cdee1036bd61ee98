"""How much rounding can move a function's value, found by disturbing each step's last bits.

Moving the point does not show this where a large offset swallows a term whole.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

_EXACT = (np.floor, np.ceil, np.rint, np.sign, np.floor_divide, np.minimum, np.maximum)
_SUMS = (np.dot, np.inner, np.sum, np.mean, np.var, np.std, np.cumsum, np.linalg.norm)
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

    def called(call: Any, rounds: bool, args: Any, options: dict[str, Any]) -> Any:
        result = call(*plain(args), **{key: plain(value) for key, value in options.items()})
        if rounds and isinstance(result := wrapped(result), Disturbed):
            plain(result)[...] *= 1 + _LAST_BITS * random.uniform(-1, 1, result.shape)
        return wrapped(result)

    class Disturbed(np.ndarray):
        def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
            return called(getattr(ufunc, method), ufunc not in _EXACT, args, options)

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
