"""Numba's compiler, without the work that kernels do not need."""

from typing import Any

from numba import types
from numba.core import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.typed_passes import AnnotateTypes, NativeLowering
from numba.core.untyped_passes import IRProcessing

from graphtide._core.compiler.shortcuts import DirectLowering, InlineBuiltins

_COMPUTING = {"call", "binop", "inplace_binop", "unary", "arrayexpr", "build_list"}


def _owns_memory(state: Any) -> bool:
    """Return whether a typed function may create an array, or hand one to its caller."""
    kinds, models = state.typemap, state.targetctx.data_model_manager

    def counted(kind: Any) -> bool:
        return bool(models[kind].contains_nrt_meminfo())

    def may_allocate(step: Any) -> bool:
        match step:
            case ir.SetItem(value=copied) | ir.StaticSetItem(value=copied):
                return counted(kinds[copied.name])
            case ir.Assign(value=ir.Expr(op="getitem") as picked):
                return counted(kinds[picked.index.name])
            case ir.Assign(value=ir.Expr(op=op), target=target) if op in _COMPUTING:
                made = kinds[target.name]
                return counted(made) and not isinstance(made, types.EnumerateType | types.ZipType)
        return False

    steps = (step for block in state.func_ir.blocks.values() for step in block.body)
    return counted(state.return_type) or any(map(may_allocate, steps))


@register_pass(mutates_CFG=False, analysis_only=True)
class _Borrow(AnalysisPass):  # type: ignore[misc]
    """Count no references in a function that only uses the arrays that it is given.

    Each count is an atomic instruction, which stops cache misses from overlapping.
    """

    _name = "graphtide_borrow"

    def __init__(self) -> None:  # It is abstract in Numba.
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        if not _owns_memory(state):
            state.targetctx = state.targetctx.subtarget(enable_nrt=False)
        return False


class _Whole(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        if module.name == "wrapper":  # The entry from Python is optimised with the whole anyway.
            module.data_layout = self._codegen._data_layout  # noqa: SLF001
        else:
            super()._optimize_functions(module)


class KernelCompiler(Compiler):  # type: ignore[misc]
    """Compiles a kernel for calls from Python."""

    library_class: Any = _Whole

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        pipeline.add_pass_after(_Borrow, AnnotateTypes)
        pipeline.add_pass_after(InlineBuiltins, IRProcessing)
        pipeline.passes = [
            (DirectLowering if step is NativeLowering else step, text)
            for step, text in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


class _Part(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class PartCompiler(KernelCompiler):
    """Compiles a callee just far enough to be linked into kernels.

    Numba would optimise it and turn it into machine code, and then do both again in each caller.
    """

    library_class = _Part

    def define_pipelines(self) -> Any:
        self.state.flags.no_compile = True
        return super().define_pipelines()
