"""A Numba type for a row of lanes, and the names that a kernel's source may use.

With the vectors explicit, nothing depends on the loop vectoriser's choices. Operands of different
shapes meet at the most lanes and the lowest precision, so a float64 coefficient that all lanes
share is rounded and spread where it meets a float32 row.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
    typeof_impl,
)

from . import mode, operations, vecmath
from .emit import BIT, DOUBLE, INT64, SINGLE, Simd, any_lane, single

_FLOATS = {64: DOUBLE, 32: SINGLE}


@dataclass(frozen=True)
class Row:
    offset: int
    lanes: int
    bits: int
    base: str  # "group", "scratch", "line" or "table"


class Lanes(types.Type):
    def __init__(self, lanes: int, bits: int, mask: bool = False) -> None:
        self.lanes, self.bits, self.mask = lanes, bits, mask
        self.vector = ir.VectorType(BIT if mask else _FLOATS[bits], lanes)
        super().__init__(f"{'mask' if mask else 'float'}{bits}x{lanes}")


class _Known(types.Dummy):
    """A global whose value is part of its type."""

    def __init__(self, value: Row) -> None:
        self.value = value
        super().__init__(repr(vars(value)))


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


register_model(_Known)(models.OpaqueModel)
lower_constant(_Known)(lambda context, *_: context.get_dummy_value())
typeof_impl.register(Row)(lambda value, _: _Known(value))


def _meeting(kinds: Sequence[Any], mask: bool = False) -> Lanes | None:
    rows = [kind for kind in kinds if isinstance(kind, Lanes)]
    if not rows:
        return None
    return Lanes(max(row.lanes for row in rows), min(row.bits for row in rows), mask)


def _shaped(builder: Any, value: Any, kind: Any, shape: Any) -> Simd:
    simd = Simd(builder, value) if isinstance(kind, Lanes) else single(builder, value)
    simd = simd if simd.element == BIT else simd.converted(_FLOATS[shape.bits])
    return simd.spread(shape.lanes)


def _register(key: Any, compute: Callable[..., Simd], result: Callable[..., Any]) -> None:
    """Teach Numba to call ``key`` on lanes and float literals."""

    def typer(a: Any, b: Any = None, c: Any = None) -> Any:
        return result([kind for kind in (a, b, c) if kind is not None])

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = _meeting(signature.args)
        pairs = zip(values, signature.args, strict=True)
        return compute(*(_shaped(builder, value, kind, shape) for value, kind in pairs)).value

    type_callable(key)(lambda _: typer)
    if key in (*operations.ARITHMETIC, *operations.TRUTH):
        for operands in ((Lanes, Lanes), (Lanes, types.Float), (types.Float, Lanes)):
            lower_builtin(key, *operands)(lower)
    else:
        lower_builtin(key, types.VarArg(types.Any))(lower)


def _truth(kinds: Sequence[Any]) -> Lanes | None:
    return _meeting(kinds, mask=True)


def _named(name: str, compute: Callable[..., Simd]) -> Callable[..., None]:
    def key(*_: Any) -> None: ...

    key.__name__ = key.__qualname__ = name
    special = {"logical_not": _truth, "widen": lambda kinds: Lanes(kinds[0].lanes, 64)}
    _register(key, compute, special.get(name, _meeting))
    return key


for _operator in (*operations.ARITHMETIC, *operations.TRUTH):
    _register(_operator, _operator, _truth if _operator in operations.TRUTH else _meeting)


def _pointer(builder: Any, row: Row, address: Any, index: Any) -> Any:
    start = builder.inttoptr(address, ir.IntType(8).as_pointer())
    start = builder.gep(start, [INT64(row.offset)], inbounds=True)
    vectors = builder.bitcast(start, Lanes(row.lanes, row.bits).vector.as_pointer())
    return builder.gep(vectors, [index], inbounds=True)


@intrinsic
def load(_: Any, address: Any, known: Any, index: Any) -> Any:
    row = known.value

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = builder.load(_pointer(builder, row, values[0], values[2]), align=row.bits // 8)
        if row.base in (
            "line",
            "table",
        ):  # lets LLVM keep a coefficient in a register across groups
            loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
        return loaded

    return Lanes(row.lanes, row.bits)(types.int64, known, types.int64), lower


@intrinsic
def store(_: Any, address: Any, known: Any, index: Any, kind: Any) -> Any:
    row = known.value

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = _pointer(builder, row, values[0], values[2])
        builder.store(_shaped(builder, values[3], kind, row).value, place, align=row.bits // 8)

    return types.void(types.int64, known, types.int64, kind), lower


@intrinsic
def fill(_: Any, known: Any, kind: Any) -> Any:
    """A number in every lane of a value shaped like a row."""
    row = known.value

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shaped(builder, values[1], kind, row).value

    return Lanes(row.lanes, row.bits)(known, kind), lower


@intrinsic
def whole(_: Any, kind: Any) -> Any:
    """A number that all lanes share, as an index."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fptosi(builder.extract_element(values[0], INT64(0)), INT64)

    return types.int64(kind), lower


@intrinsic
def number(_: Any, whole: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return single(builder, values[0]).converted(DOUBLE).value

    return Lanes(1, 64)(types.int64), lower


@intrinsic(prefer_literal=True)
def whole_power(_: Any, kind: Any, exponent: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return vecmath.whole_power(Simd(builder, values[0]), exponent.literal_value).value

    return kind(kind, exponent), lower


@intrinsic
def rarely(_: Any, mask: Any) -> Any:
    """Whether any lane is true, which the code is laid out not to expect."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        expect = ir.FunctionType(BIT, [BIT, BIT])
        hint = cgutils.get_or_insert_function(builder.module, expect, "llvm.expect.i1")
        return builder.call(hint, [any_lane(Simd(builder, values[0])), BIT(0)])

    return types.boolean(mask), lower


@intrinsic
def reread(_: Any) -> Any:
    """Forget what was loaded, so that no register is held for a branch that is seldom taken."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)

    return types.void(), lower


@intrinsic
def word(_: Any, address: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = builder.inttoptr(values[0], INT64.as_pointer())
        return builder.load(builder.gep(words, [values[1]]))

    return types.int64(types.int64, types.int64), lower


@intrinsic
def call(_: Any, address: Any, args: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kernel = ir.FunctionType(ir.VoidType(), [INT64] * len(args)).as_pointer()
        builder.call(builder.inttoptr(values[0], kernel), cgutils.unpack_tuple(builder, values[1]))

    return types.void(types.int64, args), lower


NAMESPACE: dict[str, Any] = {
    "inf": math.inf,
    "nan": math.nan,
    **{name: getattr(mode, name) for name in ("FLUSHING", "get_mode", "set_mode")},
    **{item.__name__: item for item in (Row, rarely, reread, word, call)},
    **{item.__name__: item for item in (load, store, fill, whole, number, whole_power)},
    **{name: _named(name, compute) for name, compute in operations.NAMED.items()},
}
