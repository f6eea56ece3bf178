"""Vectors for numba kernels, so that one item is compared with LANES others at a time.

Left to itself LLVM keeps the running values of such lanes in memory; as a value type they stay in registers,
on any CPU. Operators work lane by lane, and a number stands for itself in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from clusterwise.core.numerics.kernels import subroutine
from clusterwise.types import Array

LANES = 64
# Its functions take a typing context that callers do not pass, which no annotation can express.
primitive: Callable[[Any], Any] = intrinsic

_INLINED: dict[str, Any] = {"forceinline": True, "_nrt": False, "error_model": "numpy"}
lane_routine: Callable[[Any], Any] = njit(**_INLINED)
"""Declares a subroutine for a hot loop. It is inlined, counts no references to arrays, and can make none."""


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    blank = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(
        blank, context.cast(builder, value, given, wanted.dtype), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table, row = signature.args[:2]
    array, vector = (
        context.make_array(table)(context, builder, arguments[0]),
        context.get_value_type(Lanes(table.dtype)),
    )
    if isinstance(row, types.BaseTuple):
        given = zip(cgutils.unpack_tuple(builder, arguments[1]), signature.args[1], strict=True)
        index = [
            *(context.cast(builder, value, kind, types.intp) for value, kind in given),
            cgutils.intp_t(0),
        ]
        return builder.bitcast(
            cgutils.get_item_pointer(context, builder, table, array, index), vector.as_pointer()
        )
    rows = builder.bitcast(array.data, vector.as_pointer())
    return builder.gep(rows, [context.cast(builder, arguments[1], row, types.intp)])


@primitive
def load(_: Any, table: Any, row: Any) -> Any:
    """A row of a C-contiguous array, read as (rows, LANES). Or a tuple indexes all axes but the last."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, arguments), align=4)

    return Lanes(table.dtype)(table, row), emit


@primitive
def store(_: Any, table: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _as_lanes(context, builder, arguments[2], value, Lanes(table.dtype))
        builder.store(lanes, _row_pointer(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.void(table, row, value), emit


@primitive
def spread(_: Any, number: Any) -> Any:
    """The number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_lanes(context, builder, arguments[0], number, signature.return_type)

    return Lanes(number)(number), emit


@primitive
def like(_: Any, lanes: Any, number: Any) -> Any:
    """The number in every lane, with the type of other lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_lanes(context, builder, arguments[1], number, lanes)

    return lanes(lanes, number), emit


@primitive
def widened(_: Any, value: Any) -> Any:
    """Lanes of floats, as float64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(types.float64)(value), emit


@primitive
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _as_lanes(context, builder, arguments[1], chosen, otherwise)
        return builder.select(arguments[0], first, arguments[2])

    return otherwise(condition, chosen, otherwise), emit


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    full_name = f"llvm.{name}.v{LANES}{kind.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * len(vectors)), full_name
    )
    return builder.call(function, vectors)


@primitive
def root(_: Any, value: Any) -> Any:
    return value(value), lambda context, builder, signature, arguments: _call(builder, "sqrt", *arguments)


@primitive
def magnitude(_: Any, value: Any) -> Any:
    return value(value), lambda context, builder, signature, arguments: _call(builder, "fabs", *arguments)


@primitive
def add_product(_: Any, base: Any, x: Any, y: Any) -> Any:
    """base + x·y, in one instruction where the CPU has it, so its last bit can differ from the operators'."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(
            builder, "fmuladd", arguments[1], _as_lanes(context, builder, arguments[2], y, base), arguments[0]
        )

    return base(base, x, y), emit


@primitive
def bits(_: Any, condition: Any) -> Any:
    """A uint64 with a bit for each lane that is true."""
    return types.uint64(condition), lambda context, builder, signature, arguments: builder.bitcast(
        arguments[0], ir.IntType(LANES)
    )


@primitive
def first_lane(_: Any, mask: Any) -> Any:
    """The lowest lane of some `bits`."""
    return types.int64(mask), lambda context, builder, signature, arguments: builder.cttz(
        arguments[0], ir.IntType(1)(0)
    )


@primitive
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the memory of array[index] ahead of its use. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), number(0), number(3), number(1)])
        return context.get_dummy_value()

    return types.void(array, types.int64), emit


def _fold(builder: Any, value: Any, combine: Callable[..., Any]) -> Any:
    while (size := value.type.count) > 1:
        halves = [
            ir.Constant(ir.VectorType(ir.IntType(32), size // 2), list(range(start, start + size // 2)))
            for start in (0, size // 2)
        ]
        value = combine(builder, *[builder.shuffle_vector(value, value, half) for half in halves], True)
    return builder.extract_element(value, ir.IntType(32)(0))


@primitive
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes of floats, added in one fixed order."""
    return value.dtype(value), lambda context, builder, signature, arguments: _fold(
        builder, arguments[0], _instruction("add", "fadd")
    )


@primitive
def smallest(_: Any, value: Any) -> Any:
    """The least of the lanes of floats."""
    return value.dtype(value), lambda context, builder, signature, arguments: _fold(
        builder, arguments[0], _extreme("<")
    )


def _define(function: Any, emit: Callable[[Any, Any, Any, bool], Any], *, compares: bool = False) -> None:
    """Give `function` a meaning for lanes on the left, and lanes or a number on the right."""

    def result_type(left: Any, right: Any) -> Lanes | None:
        if not isinstance(left, Lanes) or not (right == left or isinstance(right, types.Number)):
            return None
        return Lanes(types.boolean) if compares else left

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = signature.args
        second = _as_lanes(context, builder, arguments[1], right, left)
        return emit(builder, arguments[0], second, isinstance(left.dtype, types.Float))

    type_callable(function)(lambda _: result_type)
    lower_builtin(function, Lanes, Lanes)(lower)
    lower_builtin(function, Lanes, types.Number)(lower)


def _instruction(whole: str, real: str = "") -> Callable[..., Any]:
    return lambda builder, x, y, is_real: getattr(builder, real if is_real else whole)(x, y)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, x, y, is_real: (builder.fcmp_ordered if is_real else builder.icmp_signed)(
        sign, x, y
    )


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, x, y, is_real: builder.select(_comparison(sign)(builder, x, y, is_real), x, y)


def least(x: Any, y: Any) -> Any:
    """The smaller in each lane. For kernels only."""


def most(x: Any, y: Any) -> Any:
    """The larger in each lane. For kernels only."""


_define(operator.add, _instruction("add", "fadd"))
_define(operator.sub, _instruction("sub", "fsub"))
_define(operator.mul, _instruction("mul", "fmul"))
_define(operator.truediv, _instruction("sdiv", "fdiv"))
_define(operator.and_, _instruction("and_"))
_define(operator.xor, _instruction("xor"))
_define(operator.lshift, _instruction("shl"))
_define(operator.eq, _comparison("=="), compares=True)
_define(operator.gt, _comparison(">"), compares=True)
_define(operator.lt, _comparison("<"), compares=True)
_define(operator.le, _comparison("<="), compares=True)
_define(least, _extreme("<"))
_define(most, _extreme(">"))


@subroutine()
def lane_table(n_rows: int, dtype: Any) -> Array:
    """(n_rows, LANES) zeros that begin on a cache line, so that no vector straddles two."""
    memory = np.zeros((n_rows + 1) * LANES, dtype)
    skipped = (64 - np.int64(memory.ctypes.data) % 64) // memory.itemsize
    return memory[skipped : skipped + n_rows * LANES].reshape(n_rows, LANES)
