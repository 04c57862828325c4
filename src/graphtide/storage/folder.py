"""The model folder: a manifest that names one generation of plain arrays and its journal.

A generation never changes once written, apart from its journal. Replacing the manifest, which is
atomic, switches to a new one, so a crash at any moment leaves either the old or the new whole.
"""

import io
import json
import os
import re
import secrets
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphtide._core.atomic import atomic_file, atomic_folder, sync_folder
from graphtide._core.checks import Array
from graphtide._core.errors import DamagedError, InputError
from graphtide._core.scratch import delete, unfinished
from graphtide.storage.journal import JOURNAL, Journal, create_journal

FORMAT = 1
MANIFEST = "manifest.json"
_KIND = "graphtide model"
_GENERATION = re.compile(r"generation-[0-9a-f]{16}")
_ARRAY = re.compile(r"[a-z0-9_.]+")
_CHUNK_BYTES = 1 << 24
_MANIFEST_BYTES = 1 << 22
# Arrays up to this size are verified whenever a model is opened; larger ones only on request.
_VERIFIED_BYTES = 1 << 24


Arrays = Mapping[str, Array]


@dataclass(frozen=True)
class Manifest:
    """What a folder holds. ``settings`` belongs to the model."""

    folder: Path
    generation: str
    settings: dict[str, Any]
    arrays: dict[str, dict[str, int]]

    @property
    def journal(self) -> Path:
        return self.folder / self.generation / JOURNAL


def is_model(path: Path) -> bool:
    """Whether ``path`` looks like a model folder, sound or not."""
    if not path.is_dir():
        return False
    return _has_generation(path) or _manifest_content(path) is not None


def _has_generation(folder: Path) -> bool:
    return any(_GENERATION.fullmatch(entry.name) for entry in folder.iterdir())


def _manifest_content(folder: Path) -> dict[str, Any] | None:
    try:
        with (folder / MANIFEST).open("rb") as file:
            content = json.loads(file.read(_MANIFEST_BYTES))
    except (FileNotFoundError, IsADirectoryError, ValueError, RecursionError):
        return None
    return content if isinstance(content, dict) and content.get("kind") == _KIND else None


def manifest_stamp(folder: Path | str) -> tuple[int, int, int]:
    """Return a value that changes whenever the manifest is replaced. It costs one system call."""
    status = os.stat(f"{folder}/{MANIFEST}")  # noqa: PTH116
    return status.st_ino, status.st_ctime_ns, status.st_size


def read_manifest(folder: Path) -> Manifest:
    if not folder.is_dir():
        found = "is a file, not a model folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {found}; give a folder written by `graphtide fit` or `save`.")
    if (content := _manifest_content(folder)) is None:
        if _has_generation(folder):
            raise DamagedError(folder, f"{MANIFEST} is missing or unreadable")
        raise InputError(f"{folder} is not a graphtide model; `graphtide fit` makes one.")
    if isinstance(content.get("format"), int) and content["format"] > FORMAT:
        raise InputError(
            f"{folder} has format {content['format']}, from a newer graphtide; this one reads up "
            f"to format {FORMAT}. Upgrade graphtide to open it."
        )
    if content.pop("checksum", None) != _checksum(content):
        raise DamagedError(folder, f"{MANIFEST} does not match its checksum")
    names = content["arrays"]
    if not _GENERATION.fullmatch(content["generation"]) or not all(map(_ARRAY.fullmatch, names)):
        raise DamagedError(folder, f"{MANIFEST} names files outside the folder")
    return Manifest(folder, content["generation"], content["settings"], names)


def _checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())


def open_arrays(manifest: Manifest) -> dict[str, Array]:
    """Map the arrays read-only, after checking every size and the small ones' contents."""
    arrays = {}
    for name, expected in manifest.arrays.items():
        path = manifest.folder / manifest.generation / f"{name}.npy"
        try:
            if (size := path.stat().st_size) != expected["bytes"]:
                found = f"{path.name} has {size:,} bytes instead of {expected['bytes']:,}"
                cut = ", so it was truncated" if size < expected["bytes"] else ""
                raise DamagedError(manifest.folder, found + cut)
            with path.open("rb") as file:
                if zlib.crc32(file.read(expected["header_bytes"])) != expected["header_crc32"]:
                    raise DamagedError(manifest.folder, f"the header of {path.name} has changed")
            arrays[name] = np.asarray(np.lib.format.open_memmap(path, "r"))
        except FileNotFoundError:
            raise DamagedError(manifest.folder, f"{path.name} is missing") from None
    verify(manifest, {k: v for k, v in arrays.items() if v.nbytes <= _VERIFIED_BYTES})
    return arrays


def verify(manifest: Manifest, arrays: Arrays) -> None:
    """Compare arrays with the checksums that they were written with."""
    for name, array in arrays.items():
        checksum = 0
        for chunk in _chunks(array):
            checksum = zlib.crc32(chunk, checksum)
        if checksum != manifest.arrays[name]["crc32"]:
            raise DamagedError(manifest.folder, f"{name}.npy does not match its checksum")


def _chunks(array: Array) -> Iterator[Any]:
    content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    for start in range(0, len(content), _CHUNK_BYTES):
        yield content[start : start + _CHUNK_BYTES]


def _write_array(path: Path, array: Array) -> dict[str, int]:
    header = io.BytesIO()
    description = np.lib.format.header_data_from_array_1_0(array) | {"fortran_order": False}
    np.lib.format.write_array_header_1_0(header, description)
    checksum = 0
    with path.open("xb") as file:
        file.write(header.getvalue())
        for chunk in _chunks(array):
            checksum = zlib.crc32(chunk, checksum)
            file.write(chunk)
            if len(chunk) == _CHUNK_BYTES:
                os.fsync(file.fileno())  # Chunk by chunk, so that Ctrl-C never waits long.
        file.flush()
        os.fsync(file.fileno())
        return {
            "bytes": file.tell(),
            "crc32": checksum,
            "header_bytes": header.tell(),
            "header_crc32": zlib.crc32(header.getvalue()),
        }


def switch_generation(folder: Path, settings: dict[str, Any], arrays: Arrays) -> None:
    """Write a generation and make it current. The caller holds the current journal's lock."""
    place = folder / f"generation-{secrets.token_hex(8)}"
    content: dict[str, Any] = {"kind": _KIND, "format": FORMAT, "generation": place.name}
    earlier = _leftovers(folder)
    with unfinished(place):
        place.mkdir()
        written = {name: _write_array(place / f"{name}.npy", arrays[name]) for name in arrays}
        create_journal(place / JOURNAL)
        sync_folder(place)
        sync_folder(folder)
    content |= {"settings": settings, "arrays": written}
    try:
        with atomic_file(folder / MANIFEST) as file:
            file.write(json.dumps(content | {"checksum": _checksum(content)}, indent=1).encode())
    finally:
        # An interruption may come just after the switch, so ask the manifest which one to keep.
        for entry in earlier if _is_current(place) else [place]:
            delete(entry)
    sync_folder(folder)


def _leftovers(folder: Path) -> list[Path]:
    """Return the generations in a folder, and what killed writers left there."""
    generations = [entry for entry in folder.iterdir() if _GENERATION.fullmatch(entry.name)]
    return [*generations, *folder.glob(f".{MANIFEST}.*.partial")]


def _is_current(generation: Path) -> bool:
    try:
        return read_manifest(generation.parent).generation == generation.name
    except InputError:
        return False


def check_target(folder: Path, *, force: bool) -> None:
    """Raise unless a model may be saved at ``folder``. Call it before long work."""
    with _claim(folder, force=force):
        pass


def save_folder(folder: Path, settings: dict[str, Any], arrays: Arrays, *, force: bool) -> None:
    """Save a model, which appears whole or not at all."""
    with _claim(folder, force=force) as old:
        if old:
            # Whoever follows this folder must learn that all its vectors are new.
            version = max(settings["version"], old["version"]) + 1
            counters = {"version": version, "oldest_version": version, "space": old["space"] + 1}
            settings = settings | counters
        if folder.is_dir():
            switch_generation(folder, settings, arrays)
        else:
            with atomic_folder(folder) as scratch:
                switch_generation(scratch, settings, arrays)


@contextmanager
def _claim(folder: Path, *, force: bool) -> Iterator[dict[str, Any] | None]:
    """Check that nothing of value is at ``folder``. Lock a model there, and yield its settings."""
    if not folder.absolute().parent.is_dir():
        raise InputError(f"{folder}: the folder {folder.parent} does not exist; create it first.")
    if not os.access(folder if folder.is_dir() else folder.absolute().parent, os.W_OK):
        raise InputError(f"{folder}: no permission to write there.")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        yield None
        return
    if not is_model(folder):
        raise InputError(f"{folder} exists and is not a model, so it stays; choose another name.")
    if not force:
        raise InputError(f"{folder} already holds a model; replace it with --force (force=True).")
    manifest = read_manifest(folder)
    with Journal(manifest.journal, writing=True) as journal, journal.transaction():
        edited = manifest.settings["edited"] or journal.after(manifest.settings["version"])
        if edited or read_manifest(folder) != manifest:
            raise InputError(
                f"{folder} is a store with added or removed nodes, which replacing it would lose; "
                "use `graphtide refresh`, or choose another name."
            )
        yield manifest.settings
