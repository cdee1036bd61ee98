"""LLVM vectors with Python's operators, so that SIMD code reads as arithmetic.

No instruction carries a fast-math flag: a lane's result never depends on its neighbours.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

DOUBLE, SINGLE = ir.DoubleType(), ir.FloatType()
INT64, INT32, BIT = ir.IntType(64), ir.IntType(32), ir.IntType(1)


def _binary(
    on_floats: str | None, on_integers: str, swapped: bool = False
) -> Callable[..., "Simd"]:
    def method(self: "Simd", other: Any) -> "Simd":
        pair = (self.value, self.like(other).value)
        instruction = on_integers if isinstance(self.element, ir.IntType) else on_floats
        return self.new(getattr(self.builder, str(instruction))(*(pair[::-1] if swapped else pair)))

    return method


def _comparison(sign: str) -> Callable[..., "Simd"]:
    def method(self: "Simd", other: Any) -> "Simd":
        compare = self.builder.fcmp_unordered if sign == "!=" else self.builder.fcmp_ordered
        return self.new(compare(sign, self.value, self.like(other).value))

    return method


class Simd:
    """A vector of floats, of unsigned integers or of truth values."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value
        self.element, self.lanes = value.type.element, value.type.count

    __add__, __radd__ = _binary("fadd", "add"), _binary("fadd", "add", True)
    __sub__, __rsub__ = _binary("fsub", "sub"), _binary("fsub", "sub", True)
    __mul__, __rmul__ = _binary("fmul", "mul"), _binary("fmul", "mul", True)
    __truediv__, __rtruediv__ = _binary("fdiv", "udiv"), _binary("fdiv", "udiv", True)
    __and__, __or__, __xor__ = _binary(None, "and_"), _binary(None, "or_"), _binary(None, "xor")
    __lshift__, __rshift__ = _binary(None, "shl"), _binary(None, "lshr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _comparison("=="), _comparison("!=")  # type: ignore[assignment]

    def __neg__(self) -> "Simd":
        return self.new(self.builder.fneg(self.value))

    def __invert__(self) -> "Simd":
        return self ^ 1

    def __abs__(self) -> "Simd":
        return self.intrinsic("fabs")

    def new(self, value: Any) -> "Simd":
        return Simd(self.builder, value)

    def like(self, other: Any) -> "Simd":
        """A Python number in every lane."""
        if isinstance(other, Simd):
            return other
        return self.new(ir.Constant(self.value.type, [self.element(other)] * self.lanes))

    def intrinsic(self, name: str, *others: Any) -> "Simd":
        kind = self.value.type
        suffix = f"v{self.lanes}f{64 if self.element == DOUBLE else 32}"
        args = [self.value, *(self.like(other).value for other in others)]
        return self.new(self._call(f"llvm.{name}.{suffix}", kind, args))

    def reinterpreted(self, element: Any) -> "Simd":
        return self.new(self.builder.bitcast(self.value, ir.VectorType(element, self.lanes)))

    def converted(self, element: Any) -> "Simd":
        if element == self.element:
            return self
        if isinstance(self.element, ir.IntType):
            instruction = self.builder.sitofp
        else:
            instruction = self.builder.fpext if element == DOUBLE else self.builder.fptrunc
        return self.new(instruction(self.value, ir.VectorType(element, self.lanes)))

    def spread(self, lanes: int) -> "Simd":
        """One lane copied to many."""
        if lanes == self.lanes:
            return self
        first = ir.Constant(ir.VectorType(INT32, lanes), None)
        return self.new(self.builder.shuffle_vector(self.value, self.value, first))

    def _call(self, name: str, returned: Any, args: list[Any]) -> Any:
        signature = ir.FunctionType(returned, [arg.type for arg in args])
        callee = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(callee, args)

    def by_libm(self, name: str, *others: "Simd") -> "Simd":
        """The C library's float64 function, one lane at a time."""
        builder, wide = self.builder, [item.converted(DOUBLE).value for item in (self, *others)]
        result = cgutils.alloca_once(builder, wide[0].type)
        with cgutils.for_range(builder, INT32(self.lanes)) as loop:
            args = [builder.extract_element(item, loop.index) for item in wide]
            place = builder.gep(builder.bitcast(result, DOUBLE.as_pointer()), [loop.index])
            builder.store(self._call(name, DOUBLE, args), place)
        return self.new(builder.load(result)).converted(self.element)


def single(builder: Any, scalar: Any) -> Simd:
    empty = ir.Constant(ir.VectorType(scalar.type, 1), None)
    return Simd(builder, builder.insert_element(empty, scalar, INT32(0)))


def where(mask: Simd, chosen: Any, other: Any) -> Simd:
    model = chosen if isinstance(chosen, Simd) else other
    return mask.new(
        mask.builder.select(mask.value, model.like(chosen).value, model.like(other).value)
    )


def fma(a: Simd, b: Any, c: Any) -> Simd:
    """a * b + c with one rounding, on every processor."""
    return a.intrinsic("fma", b, c)


def any_lane(mask: Simd) -> Any:
    packed = mask.builder.bitcast(mask.value, ir.IntType(mask.lanes))
    return mask.builder.icmp_unsigned("!=", packed, packed.type(0))


def except_where(rare: Simd, usual: Simd, slow: Callable[[], Simd]) -> Simd:
    """``where(rare, slow(), usual)``, paying for ``slow`` only when some lane needs it."""
    builder = rare.builder
    result = cgutils.alloca_once_value(builder, usual.value)
    with builder.if_then(any_lane(rare), likely=False):
        builder.store(where(rare, slow(), usual).value, result)
    return usual.new(builder.load(result))
