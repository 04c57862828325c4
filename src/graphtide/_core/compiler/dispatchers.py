"""A kernel as Python calls it, and as other kernels do."""

import gc
from functools import cached_property
from pathlib import Path
from typing import Any

from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from graphtide._core.compiler.cache import KernelCache
from graphtide._core.compiler.pipeline import KernelCompiler, PartCompiler


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels see it."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Take a constant for any value of its type, or each would be compiled for anew."""
        plain = {name: types.unliteral(kind) for name, kind in kws.items()}
        return super().get_call_template(tuple(map(types.unliteral, args)), plain)

    def add_overload(self, compiled: Any) -> None:
        key = object()  # Numba finds a callee by its entry point.
        self.targetctx.insert_user_function(key, compiled.fndesc, [compiled.library])
        self.overloads[compiled.signature.args] = compiled._replace(entry_point=key)


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A function that is compiled for the types of its arguments when Python first calls it."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        options = options | {"nopython": True, "no_cfunc_wrapper": True}
        super().__init__(function, {}, options, pipeline_class=KernelCompiler)
        self._cache = KernelCache(function)

    def file(self, signature: Any) -> Path | None:
        """Return where the code for a signature is kept, if it has been compiled."""
        found = self._cache.find(signature, self.targetctx.codegen())
        return found[0] if found else None

    @cached_property
    def _callee(self) -> _Callee:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        return _Callee(self.py_func, {}, options, pipeline_class=PartCompiler)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._callee)

    def _compilation_chain_init_hook(self) -> None:
        """Leave the search for Numba's extensions to the compiler, which may not be needed."""

    def compile(self, signature: Any) -> Any:
        """Load or compile, without the searches for garbage that so many objects would set off."""
        with global_compiler_lock:
            collecting = gc.isenabled()
            gc.disable()
            try:
                return super().compile(signature)
            finally:
                if collecting:
                    gc.enable()
