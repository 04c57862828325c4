"""The model folder: a manifest that names one generation of plain arrays and its journal.

A generation never changes once written, apart from its journal. Replacing the manifest, which is
atomic, switches to a new one, so a crash at any moment leaves either the old or the new whole.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphtide._core.atomic import atomic_folder, sync_folder
from graphtide._core.errors import InputError
from graphtide._core.scratch import delete, unfinished
from graphtide.storage.arrays import Arrays, write_array
from graphtide.storage.journal import JOURNAL, Journal, create_journal
from graphtide.storage.manifest import (
    GENERATION,
    MANIFEST,
    Manifest,
    is_model,
    read_manifest,
    write_manifest,
)


def switch_generation(folder: Path, settings: dict[str, Any], arrays: Arrays) -> None:
    """Write a generation and make it current. The caller holds the current journal's lock."""
    place = folder / f"generation-{secrets.token_hex(8)}"
    earlier = _leftovers(folder)
    with unfinished(place):
        place.mkdir()
        written = {name: write_array(place / f"{name}.npy", arrays[name]) for name in arrays}
        create_journal(place / JOURNAL)
        sync_folder(place)
        sync_folder(folder)
    try:
        write_manifest(Manifest(folder, place.name, settings, written))
    finally:
        # An interruption may come just after the switch, so ask the manifest which one to keep.
        for entry in earlier if _is_current(place) else [place]:
            delete(entry)
    sync_folder(folder)


def _leftovers(folder: Path) -> list[Path]:
    """Return the generations in a folder, and what killed writers left there."""
    generations = [entry for entry in folder.iterdir() if GENERATION.fullmatch(entry.name)]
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
