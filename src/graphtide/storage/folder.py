"""The model folder: a manifest that names one generation of arrays, with its journal.

A generation's base never changes once written. Replacing the manifest, which is atomic, switches
to a new one, so a crash at any moment leaves either the old or the new whole.
"""

import os
import secrets
from pathlib import Path

from graphtide._core.atomic import sync_folder
from graphtide._core.errors import DamagedError, InputError
from graphtide._core.scratch import delete, unfinished
from graphtide.storage.arrays import ArrayFile, write_arrays
from graphtide.storage.journal import JOURNAL, create_journal
from graphtide.storage.manifest import (
    BASE,
    GENERATION,
    MANIFEST,
    Manifest,
    is_model,
    read_manifest,
    write_manifest,
)
from graphtide.storage.ownership import inherit
from graphtide.storage.packing import Arrays, Json
from graphtide.storage.tally import TALLY, create_tally

# A base up to this size is checked whole on opening, which spares every later read the question.
_CHECKED_BYTES = 1 << 24


def open_base(manifest: Manifest) -> ArrayFile:
    try:
        file = ArrayFile(manifest.generation / BASE)
    except FileNotFoundError:
        raise DamagedError(manifest.folder, f"{BASE} is missing") from None
    if file.metadata["generation"] != manifest.generation.name:
        raise file.damaged("belongs elsewhere")
    if file.size <= _CHECKED_BYTES:
        file.check_all()
    return file


def switch_generation(folder: Path, summary: Json, values: Json, arrays: Arrays) -> None:
    """Write a generation and make it current. The caller holds the current journal's lock.

    ``summary`` goes into the manifest, and ``values`` into the base.
    """
    place = folder / f"generation-{secrets.token_hex(8)}"
    old = _current(folder)
    earlier = [*leftovers(folder, old), *([old] if old else [])]
    with unfinished(place):
        place.mkdir()
        if old:
            inherit(place, old)
        create_journal(place / JOURNAL)
        create_tally(place)
        with (place / BASE).open("xb") as file:
            if old:
                for name in (JOURNAL, TALLY, BASE):
                    inherit(place / name, old / (name if (old / name).exists() else JOURNAL))
            write_arrays(file, {**values, "generation": place.name}, arrays)
        sync_folder(place)
        sync_folder(folder)
    try:
        write_manifest(place, summary)
    finally:
        # An interruption may come just after the switch, so ask the manifest which one to keep.
        for entry in earlier if _current(folder) == place else [place]:
            delete(entry)
    sync_folder(folder)


def leftovers(folder: Path, current: Path | None) -> list[Path]:
    """Return what killed writers left in a folder. It is of no use while the lock is held."""
    generations = [entry for entry in folder.iterdir() if GENERATION.fullmatch(entry.name)]
    others = [entry for entry in generations if not current or entry.name != current.name]
    return [*others, *folder.glob(f".{MANIFEST}.*.partial")]


def _current(folder: Path) -> Path | None:
    try:
        return read_manifest(folder).generation
    except InputError:
        return None


def model_to_replace(folder: Path, *, force: bool) -> Manifest | None:
    """Raise unless ``folder`` is free, or holds a model and ``force`` is set."""
    if not folder.absolute().parent.is_dir():
        raise InputError(f"{folder}: the folder {folder.parent} does not exist; create it first.")
    if not os.access(folder if folder.is_dir() else folder.absolute().parent, os.W_OK):
        raise InputError(f"{folder}: no permission to write there.")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return None
    if not is_model(folder):
        raise InputError(f"{folder} exists and is not a model, so it stays; choose another name.")
    if not force:
        raise InputError(f"{folder} already holds a model; replace it with --force (force=True).")
    return read_manifest(folder)
