"""The commonest operations of kernels, with Numba's meaning but in a few instructions.

Numba compiles a function for each `min`, `max` and `int` of new types, and copies an array's whole
description to the stack for each item that is read. LLVM undoes all that, which takes time.
"""

import operator
from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import get_definition, guard
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.cpython.builtins import do_minmax
from numba.extending import intrinsic


def _extreme(beats: Any) -> Any:
    def choose(typing: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return do_minmax(context, builder, signature.args, arguments, beats)

        return typing.unify_types(first, second)(first, second), generate

    return intrinsic(choose)


def _integer(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, arguments[0], number, signature.return_type)

    return (number if isinstance(number, types.Integer) else types.intp)(number), generate


# By the builtin and the number of its arguments.
_INSTRUCTIONS = {
    (min, 2): _extreme(operator.lt),
    (max, 2): _extreme(operator.gt),
    (int, 1): intrinsic(_integer),
}


@register_pass(mutates_CFG=False, analysis_only=False)
class InlineBuiltins(FunctionPass):  # type: ignore[misc]
    _name = "graphtide_inline_builtins"

    def __init__(self) -> None:  # It is abstract in Numba.
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                if isinstance(called := guard(get_definition, state.func_ir, call.func), ir.Global):
                    called.value = _INSTRUCTIONS.get((called.value, len(call.args)), called.value)
        return True


def item_pointer(
    context: Any, builder: Any, kind: Any, array: Any, indices: Any, *, wrap: bool = False
) -> Any:
    """Point at one item of a C-ordered array. With ``wrap``, negative indices count back."""
    model, checks = context.data_model_manager[kind], context.enable_boundscheck
    data, shape = (model.get(builder, array, field) for field in ("data", "shape"))
    sizes = cgutils.unpack_tuple(builder, shape)
    return cgutils.get_item_pointer2(
        context, builder, data, sizes, None, "C", indices, wrap, checks
    )


def _is_one_number(kind: Any, indices: list[Any]) -> bool:
    return (
        isinstance(kind, types.Array)
        and (kind.layout, kind.ndim, kind.aligned) == ("C", len(indices), True)
        and isinstance(kind.dtype, types.Number | types.Boolean)
        and all(isinstance(index, types.Integer) for index in indices)
    )


class _Lower(Lower):  # type: ignore[misc]
    def _pointer(self, array: Any, index: Any) -> Any:
        """Point at ``array[index]``, or return None to leave that to Numba."""
        context, builder = self.context, self.builder
        kind, by = self.typeof(array.name), self.typeof(index.name)
        several = isinstance(by, types.BaseTuple)
        kinds = list(by) if several else [by]
        if not _is_one_number(kind, kinds):
            return None
        value = self.loadvar(index.name)
        pairs = zip(
            cgutils.unpack_tuple(builder, value) if several else [value], kinds, strict=True
        )
        indices = [context.cast(builder, *pair, types.intp) for pair in pairs]
        signed = any(each.signed for each in kinds)
        return item_pointer(context, builder, kind, self.loadvar(array.name), indices, wrap=signed)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if (pointer := self._pointer(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        item = self.context.unpack_value(self.builder, signature.return_type, pointer)
        return self.context.cast(self.builder, item, signature.return_type, resty)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        if (pointer := self._pointer(target, index)) is None:
            return super().lower_setitem(target, index, value, signature)
        dtype = signature.args[0].dtype
        item = self.context.cast(
            self.builder, self.loadvar(value.name), self.typeof(value.name), dtype
        )
        return self.context.pack_value(self.builder, dtype, item, pointer)


@register_pass(mutates_CFG=True, analysis_only=False)
class DirectLowering(NativeLowering):  # type: ignore[misc]
    _name = "graphtide_lowering"
    lowering_class = _Lower
