"""Compiled kernels on disk, keyed by the source of the whole package.

Numba's own cache looks only at a kernel's file, so after an upgrade it would keep running the old
code of callees in other files. It also ignores a folder that it cannot write to, such as one baked
into a read-only image, and fails a call when the disk is full.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from graphtide._core.atomic import atomic_file
from graphtide._core.scratch import delete

_PACKAGE = Path(__file__).parents[2]
_BESIDE = _PACKAGE / "__pycache__"


def _code_files() -> list[Path]:
    """Return what holds the package: an archive, sources, bare bytecode or a frozen program."""
    if archive := getattr(__spec__.loader, "archive", None):
        return [Path(archive)]
    found = sorted(_PACKAGE.rglob("*.py")) or sorted(_PACKAGE.rglob("*.pyc"))
    return found or [Path(sys.executable)]


def _source_key() -> str:
    digest = hashlib.sha256()
    for path in _code_files():
        digest.update(path.read_bytes())
    return f"graphtide-{digest.hexdigest()[:20]}"


# Taken at import, so that an upgrade under a running process cannot file old code as new.
_SOURCE = _source_key()


def folders() -> list[Path]:
    """Return where kernels are looked for. The first that can be written to takes new ones."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    roots = [Path(chosen)] if chosen else [_BESIDE, Path(user_cache_dir("numba", False))]
    return [root / _SOURCE for root in roots]


def writable_folder() -> Path | None:
    """Return the folder that takes new kernels, after making it, or None if there is none."""
    for folder in folders():
        with suppress(OSError):
            _make_folder(folder)
            if os.access(folder, os.W_OK):
                return folder
    return None


class KernelCache(NullCache):  # type: ignore[misc]
    """One file for each signature of a function, on each processor and version of Numba."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        versions = numba.__version__, np.__version__, sys.implementation.cache_tag
        checks = numba.config.BOUNDSCHECK
        key = repr((signature, codegen.magic_tuple(), versions, checks)).encode()
        name = f"{self._name}-{hashlib.sha256(key).hexdigest()[:20]}"
        return [folder / name for folder in folders()]

    def find(self, signature: Any, codegen: Any) -> tuple[Path, bytes] | None:
        """Return the first sound file of a signature, and what it holds."""
        for path in self._paths(signature, codegen):
            with suppress(OSError):
                content = path.read_bytes()
                if hashlib.sha256(content[32:]).digest() == content[:32]:
                    return path, content[32:]
        return None

    def load_overload(self, signature: Any, context: Any) -> Any:
        if not (found := self.find(signature, context.codegen())):
            return None
        rtsys.initialize(context)  # Numba would refresh the context, which imports all of it.
        return CompileResult._rebuild(context, *pickle.loads(found[1]))  # noqa: SLF001

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        # Callees' environments, which come last, serve only code that uses Python's objects.
        # Loading them would import much of Numba.
        content = dumps((*compiled._reduce()[:-1], ()))  # noqa: SLF001
        for path in self._paths(signature, compiled.codegen):
            with suppress(OSError, ValueError):
                _make_folder(path.parent)
                with atomic_file(path) as file:
                    file.write(hashlib.sha256(content).digest() + content)
                return


def _make_folder(folder: Path) -> None:
    """Beside the package, kernels of other sources are dead. Elsewhere, other installs share."""
    if folder.parent == _BESIDE and not folder.exists():
        for outdated in _BESIDE.glob("graphtide-*"):
            if outdated != folder:
                delete(outdated)
    folder.mkdir(parents=True, exist_ok=True)
