"""Sixteen floats side by side in vector registers, for use inside kernels.

Numba vectorises a loop over one row, but cannot keep a running sum of many rows in registers.
Values from `load` can: they add, multiply and divide like scalars, and with scalars. LLVM maps
them to whatever vector instructions the machine has. Arrays are two-dimensional and C-ordered,
with rows padded to a multiple of `LANES`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from graphtide._core.arrays import Matrix
from graphtide._core.compiler.shortcuts import item_pointer

LANES = 16
_INT32 = ir.IntType(32)


def padded(width: int) -> int:
    """Round ``width`` up to a whole number of lanes."""
    return -(-width // LANES) * LANES


def aligned_zeros(rows: int, columns: int, dtype: Any = np.float32) -> Matrix:
    """Return zeros that start on a cache line, so that no load straddles two."""
    size = rows * columns * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return np.ndarray((rows, columns), dtype, raw, skip)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))


def _instruction(define: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(define)  # type: ignore[no-any-return]


def _convert(context: Any, builder: Any, value: Any, source: Any, target: _Lanes) -> Any:
    """Broadcast a scalar, or change the precision of lanes."""
    vector = context.get_value_type(target)
    if not isinstance(source, _Lanes):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(vector(ir.Undefined), scalar, _INT32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT32, LANES)(None))
    if source == target:
        return value
    wider = target.dtype.bitwidth > source.dtype.bitwidth
    return (builder.fpext if wider else builder.fptrunc)(value, vector)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, used: bool = True) -> Any:
    """Point at ``array[row, column:column + LANES]``, given as the first three arguments."""
    kind = signature.args[0]
    if kind.ndim != 2 or kind.layout != "C":
        raise TypeError(f"lanes need a C-ordered matrix, not {kind}")
    row, column = (
        context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)
    )
    if used and context.enable_boundscheck:
        last = builder.add(column, column.type(LANES - 1))
        item_pointer(context, builder, kind, arguments[0], [row, last])
    pointer = item_pointer(context, builder, kind, arguments[0], [row, column], used=used)
    return builder.bitcast(pointer, context.get_value_type(_Lanes(kind.dtype)).as_pointer())


def _elementwise(emit: Callable[..., Any], *operands: Any) -> Any:
    """Type an operation whose result has the precision of its widest lanes."""
    lanes = [kind for kind in operands if isinstance(kind, _Lanes)]
    result = max(lanes, key=lambda kind: kind.dtype.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_convert(context, builder, *pair, result) for pair in pairs))

    return result(*operands), generate


@_instruction
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Read ``array[row, column:column + LANES]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _Lanes(array.dtype)(array, row, column), generate


@_instruction
def store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """Write lanes, or one scalar many times, to ``array[row, column:column + LANES]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = _convert(context, builder, arguments[3], value, _Lanes(array.dtype))
        builder.store(lanes, _address(context, builder, signature, arguments), align=4)

    return types.void(array, row, column, value), generate


def _prefetching(*, write: bool) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.bitcast(
            _address(context, builder, signature, arguments, used=False), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, _INT32(int(write)), _INT32(3), _INT32(1)])

    return _instruction(lambda _, array, row, column: (types.void(array, row, column), generate))


prefetch = _prefetching(write=False)
"""Ask for the cache line at ``array[row, column]`` without waiting. It may be out of bounds."""
prefetch_to_write = _prefetching(write=True)
"""Like `prefetch`, but take the line from the other cores at once, not at the first write."""


def _conversion(dtype: Any) -> Callable[..., Any]:
    def convert(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _convert(context, builder, arguments[0], value, signature.return_type)

        return _Lanes(dtype)(value), generate

    return _instruction(convert)


singles = _conversion(types.float32)
"""Return float32 lanes from a scalar or from other lanes."""
doubles = _conversion(types.float64)
"""Return float64 lanes from a scalar or from other lanes."""


@_instruction
def fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return ``left * right + addend``, in one instruction where the machine has it."""

    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        name = f"llvm.fmuladd.v{LANES}{vector.element.intrinsic_name}"
        kind = ir.FunctionType(vector, [vector] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return _elementwise(emit, left, right, addend)


@_instruction
def maximum(_: Any, left: Any, right: Any) -> Any:
    """Return the larger value in each lane."""
    return _elementwise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), left, right)


@_instruction
def total(_: Any, lanes: Any) -> Any:
    """Return the sum of the lanes, always added in the same order."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, half = arguments[0], LANES // 2
        while half:
            masks = (ir.VectorType(_INT32, half)([*range(k, k + half)]) for k in (0, half))
            value = builder.fadd(*[builder.shuffle_vector(value, value, mask) for mask in masks])
            half //= 2
        return builder.extract_element(value, _INT32(0))

    return lanes.dtype(lanes), generate


@_instruction
def totals(_: Any, many: Any) -> Any:
    """Return lanes that begin with the sums of a tuple of up to eight, and go on with zeros.

    The sums share their shuffles, so this costs half as much as a `total` of each.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def add(left: Any, right: Any, picks: list[int], apart: int) -> Any:
            masks = (ir.VectorType(_INT32, 8)([k + by for k in picks]) for by in (0, apart))
            return builder.fadd(*[builder.shuffle_vector(left, right, mask) for mask in masks])

        parts = [add(v, v, [*range(8)], 8) for v in cgutils.unpack_tuple(builder, arguments[0])]
        zeros = parts[0].type(None)
        # Shuffles within 128 bits are the cheapest, so the halves meet last.
        within, across = [0, 2, 8, 10, 4, 6, 12, 14], [0, 1, 2, 3, 8, 9, 10, 11]
        for picks, apart in (within, 1), (within, 1), (across, 4):
            pairs = zip(parts[::2], [*parts[1::2], zeros], strict=False)
            parts = [add(*pair, picks, apart) for pair in pairs]
        (sums,) = parts
        return builder.shuffle_vector(sums, zeros, ir.VectorType(_INT32, LANES)([*range(LANES)]))

    return many.dtype(many), generate


def _define_operator(name: str, instruction: str) -> None:
    """Emit the instruction in place. With `overload`, each use would be a function to compile."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right)

    def result(left: Any, right: Any) -> Any:
        lanes = isinstance(left, _Lanes) or isinstance(right, _Lanes)
        return _elementwise(emit, left, right)[0] if lanes else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _elementwise(emit, *signature.args)[1](context, builder, signature, arguments)

    for function in getattr(operator, name), getattr(operator, f"i{name}"):
        type_callable(function)(lambda _: result)
        for kinds in (_Lanes, _Lanes), (_Lanes, types.Any), (types.Any, _Lanes):
            lower_builtin(function, *kinds)(generate)


_define_operator("add", "fadd")
_define_operator("sub", "fsub")
_define_operator("mul", "fmul")
_define_operator("truediv", "fdiv")
