"""Users' arrays, checked and copied into one block with a line for each row."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

MAX_ROWS = 100_000
MAX_NUMBERS = 40_000_000  # of data and validation together


@dataclass(frozen=True)
class Field:
    """What one of the arrays holds for a row."""

    shape: tuple[int, ...]
    kind: str  # "bool", "int64" or "float64"

    @property
    def width(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True, eq=False)
class Rows:
    """A row's numbers lie together, so a minibatch is gathered with one copy for each row."""

    numbers: NDArray[np.float64]  # (rows, width)
    fields: tuple[Field, ...]
    digest: str

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        return tuple((len(self), *field.shape) for field in self.fields)

    def arrays(self, rows: slice) -> list[NDArray[Any]]:
        """Copies of some rows of each array, for the user's code to run on."""
        ends = np.cumsum([field.width for field in self.fields])
        parts = np.split(self.numbers[rows], ends[:-1], axis=1)
        pairs = zip(parts, self.fields, strict=True)
        return [part.astype(field.kind).reshape(-1, *field.shape) for part, field in pairs]


@dataclass(frozen=True, eq=False)
class Data:
    training: Rows
    validation: Rows | None

    @property
    def nbytes(self) -> int:
        return sum(rows.numbers.nbytes for rows in (self.training, self.validation) if rows)

    @property
    def digest(self) -> str:
        return "".join(rows.digest for rows in (self.training, self.validation) if rows)


def read_data(data: Any, validation: Any = None) -> Data:
    given = {"data": data} | ({} if validation is None else {"validation": validation})
    sets = {what: _arrays(what, arrays) for what, arrays in given.items()}
    check_numbers(sum(array.size for arrays in sets.values() for array in arrays))
    own, *others = ([array.shape[1:] for array in arrays] for arrays in sets.values())
    if others not in ([], [own]):
        raise InputError(
            f"validation's rows are shaped {others[0]}, but data's {own}. Give the same arrays, in "
            "the same order."
        )
    training, *held_out = (_packed(what, arrays) for what, arrays in sets.items())
    return Data(training, held_out[0] if held_out else None)


def check_numbers(count: int) -> None:
    if count > MAX_NUMBERS:
        raise InputError(f"{count:,} numbers of data are past the limit of {MAX_NUMBERS:,}.")


def _arrays(what: str, given: Any) -> list[NDArray[Any]]:
    items = given if isinstance(given, tuple | list) else [given]
    arrays = [_array(f"{what}[{number}]", item) for number, item in enumerate(items)]
    lengths = [len(array) for array in arrays]
    if len(set(lengths)) > 1:
        counts = " and ".join(f"{length:,}" for length in lengths)
        raise InputError(f"the arrays of {what} have {counts} rows. Give each the same number.")
    if not (arrays and all(array.size for array in arrays)):
        raise InputError(f"{what} is empty. Give arrays with a row for each sample, as in (X, y).")
    if lengths[0] > MAX_ROWS:
        raise InputError(f"{what} has {lengths[0]:,} rows, past the limit of {MAX_ROWS:,}.")
    return arrays


def _array(what: str, given: Any) -> NDArray[Any]:
    if np.ma.is_masked(given):
        raise InputError(f"{what} has masked values. Drop those rows, or fill them in.")
    try:
        array = np.asarray(given)
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError, RuntimeError):
        array = np.array("")
    if array.dtype.kind not in "biuf" or not array.ndim:
        raise InputError(
            f"{what} must be a dense array of real numbers, with a row for each sample. Number "
            "any text labels, as np.unique(labels, return_inverse=True) does."
        )
    return array


def _packed(what: str, arrays: list[NDArray[Any]]) -> Rows:
    kinds = {"b": "bool", "f": "float64"}
    fields = tuple(Field(a.shape[1:], kinds.get(a.dtype.kind, "int64")) for a in arrays)
    numbers = np.empty((len(arrays[0]), sum(field.width for field in fields)))
    first = 0
    for number, (array, field) in enumerate(zip(arrays, fields, strict=True)):
        own = numbers[:, first : first + field.width]
        own[:] = array.reshape(len(array), -1)
        if len(lost := np.flatnonzero(~np.isfinite(own).all(axis=1))):
            raise InputError(
                f"{what}[{number}] has NaN or infinity in {len(lost):,} row(s), first in row "
                f"{lost[0]}. Drop those rows, or fill them in."
            )
        first += field.width
    numbers.flags.writeable = False
    digest = hashlib.sha256(repr(fields).encode())
    digest.update(numbers.data)
    return Rows(numbers, fields, digest.hexdigest())
