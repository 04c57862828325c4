"""The commonest operations of kernels, with Numba's meaning but in a few instructions.

Numba compiles a function for each `min`, `int` or `np.zeros` of new types, and copies an array's
whole description to the stack for each item that is read. LLVM takes time to undo that.
Numba's implementations are imported late, as a run that compiles nothing needs none.
"""

import operator
from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, find_callname, guard
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.core.typing.npydecl import parse_dtype, parse_shape
from numba.extending import intrinsic


def _extreme(beats: Any) -> Any:
    def choose(typing: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            from numba.cpython.builtins import do_minmax

            return do_minmax(context, builder, signature.args, arguments, beats)

        return typing.unify_types(first, second)(first, second), generate

    return intrinsic(choose)


def _integer(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, arguments[0], number, signature.return_type)

    return (number if isinstance(number, types.Integer) else types.intp)(number), generate


def _allocation(*, zeroed: bool) -> Any:
    def allocate(_: Any, shape: Any, dtype: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            from numba.np.arrayobj import _empty_nd_impl, _parse_empty_args

            parsed = _parse_empty_args(context, builder, signature, arguments)
            array = _empty_nd_impl(context, builder, *parsed)
            if zeroed:
                cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
            return array._getvalue()  # noqa: SLF001

        return types.Array(parse_dtype(dtype), parse_shape(shape), "C")(shape, dtype), generate

    return intrinsic(allocate)


# By the function's name and module, and the number of its arguments.
_INSTRUCTIONS = {
    (("min", "builtins"), 2): _extreme(operator.lt),
    (("max", "builtins"), 2): _extreme(operator.gt),
    (("int", "builtins"), 1): intrinsic(_integer),
    (("empty", "numpy"), 2): _allocation(zeroed=False),
    (("zeros", "numpy"), 2): _allocation(zeroed=True),
}


@register_pass(mutates_CFG=False, analysis_only=False)
class InlineBuiltins(FunctionPass):  # type: ignore[misc]
    _name = "graphtide_inline_builtins"

    def __init__(self) -> None:  # It is abstract in Numba.
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        for block in code.blocks.values():
            for call in block.find_exprs("call"):
                name = guard(find_callname, code, call)
                inline = _INSTRUCTIONS.get((name, len(call.args)))
                loading = block.find_variable_assignment(call.func.name)
                if inline and loading and not (call.kws or call.vararg):
                    loading.value = ir.Global(name[0], inline, call.loc)
        code._definitions = build_definitions(code.blocks)  # noqa: SLF001
        return True


def item_pointer(
    context: Any,
    builder: Any,
    kind: Any,
    array: Any,
    indices: Any,
    *,
    wrap: bool = False,
    used: bool = True,
) -> Any:
    """Point at one item of a C-ordered array. With ``wrap``, negative indices count back.

    An item that will not be ``used`` may lie outside, even if bounds are checked.
    """
    model, checks = context.data_model_manager[kind], used and context.enable_boundscheck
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
