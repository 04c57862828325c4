"""`graphtide compile` compiles what signatures.txt lists, so the list must miss nothing."""

import json
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import graphtide
from graphtide._core.compiler.dispatchers import Kernel
from graphtide._core.signatures import FILE, all_signatures

REHEARSAL = Path(__file__).with_name("rehearsal.py")


def test_compile_leaves_a_file_for_every_signature(run):
    status, out, _ = run("compile", "--json")
    files = [kernel.file(types) for kernel, types in (s.resolve() for s in all_signatures())]
    assert (status, None in files) == (0, False)
    folders = sorted({str(file.parent) for file in files})
    assert json.loads(out) == {"kernels": len(files), "folders": folders}


def test_a_run_of_the_whole_product_calls_nothing_that_is_not_listed(tmp_path):
    # Rounding differs between processors, so a run may skip a kernel, or need it at another stage.
    subprocess.run([sys.executable, REHEARSAL, tmp_path / "used"], check=True)
    used, listed = (
        {line.split(" ", 1)[1] for line in path.read_text().splitlines()}
        for path in (tmp_path / "used", FILE)
    )
    assert used
    assert not used - listed, "Run `make signatures`."


def with_callees(kernel):
    yield kernel
    names, scope = kernel.py_func.__code__.co_names, kernel.py_func.__globals__
    modules = [scope[name] for name in names if isinstance(scope.get(name), ModuleType)]
    for values in (scope, *map(vars, modules)):
        for name in names:
            if isinstance(values.get(name), Kernel) and values[name] is not kernel:
                yield from with_callees(values[name])


def test_every_kernel_is_listed_or_is_called_by_one_that_is():
    modules = pkgutil.walk_packages(graphtide.__path__, "graphtide.")
    values = [value for module in modules for value in vars(import_module(module.name)).values()]
    listed = {signature.resolve()[0] for signature in all_signatures()}
    reached = {callee for kernel in listed for callee in with_callees(kernel)}
    missed = {value for value in values if isinstance(value, Kernel)} - reached
    assert not missed, f"Make {REHEARSAL} reach these."
