"""Saving a model, without ever losing what a store at that path was told."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from graphtide._core.atomic import atomic_folder
from graphtide._core.errors import InputError
from graphtide.depthlgp.saved.names import change_from_bytes, settings_from_json, snapshot_to_disk
from graphtide.depthlgp.state.snapshot import Snapshot
from graphtide.storage.folder import model_to_replace, switch_generation
from graphtide.storage.history import extended, new_stamp, stamp_at
from graphtide.storage.journal import Journal
from graphtide.storage.manifest import FORMAT, Manifest, read_manifest
from graphtide.storage.tally import read_tally


class _Occupant(NamedTuple):
    """The latest state of the model that is about to be replaced."""

    version: int
    space: int
    edited: bool
    stamp: int | None

    def precedes(self, snapshot: Snapshot) -> bool:
        """Whether ``snapshot`` is this very state or a later one, as a newer backup is."""
        reached = self.stamp is not None and self.version <= snapshot.settings.version
        return reached and self.stamp == stamp_at(snapshot.history, self.version)


def write_generation(folder: Path, snapshot: Snapshot) -> None:
    """Make a snapshot the folder's content. The caller holds the current journal's lock."""
    settings, values, arrays = snapshot_to_disk(snapshot)
    summary = {"stamp": int(snapshot.history["stamp"][-1]), "settings": settings}
    switch_generation(folder, summary, values, arrays)


def stamped(snapshot: Snapshot) -> Snapshot:
    """Mark a snapshot's version as one that no other store or copy has."""
    history = snapshot.history[snapshot.history["version"] < snapshot.settings.version]
    return replace(snapshot, history=extended(history, snapshot.settings.version, new_stamp()))


def check_target(folder: Path, *, force: bool) -> None:
    """Raise unless a newly fitted model may be saved at ``folder``. Call it before long work."""
    with _claim(folder, force=force) as old:
        if old and old.edited:
            raise _would_lose(folder)


def save(folder: Path, snapshot: Snapshot, *, force: bool) -> None:
    """Save a model, which appears whole or not at all."""
    with _claim(folder, force=force) as old:
        if old and not old.precedes(snapshot):
            if old.edited:
                raise _would_lose(folder)
            # Whoever follows this folder must learn that all its vectors are new.
            version = max(snapshot.settings.version, old.version) + 1
            counters = {"version": version, "oldest_version": version, "space": old.space + 1}
            snapshot = stamped(snapshot.with_settings(**counters))
        elif len(snapshot.history) == 0:
            snapshot = stamped(snapshot)
        if folder.is_dir():
            write_generation(folder, snapshot)
        else:
            with atomic_folder(folder) as scratch:
                write_generation(scratch, snapshot)


def _would_lose(folder: Path) -> InputError:
    return InputError(
        f"{folder} is a store with added or removed nodes or edges, which replacing it would "
        "lose; use `graphtide refresh`, or choose another name."
    )


@contextmanager
def _claim(folder: Path, *, force: bool) -> Iterator[_Occupant | None]:
    """Lock the model at ``folder``, if there is one."""
    if (manifest := model_to_replace(folder, force=force)) is None:
        yield None
        return
    with Journal(manifest.journal, writing=True) as journal, journal.transaction():
        if read_manifest(folder) != manifest:
            raise _would_lose(folder)
        yield _occupant(manifest, journal)


def _occupant(manifest: Manifest, journal: Journal) -> _Occupant:
    settings = settings_from_json(manifest.settings)
    version, edited = settings.version, settings.edited
    if manifest.format < FORMAT:
        return _Occupant(version, settings.space, edited or journal.last_version() > 0, None)
    stamp, tally = manifest.content["stamp"], read_tally(manifest.generation)
    for change in map(change_from_bytes, journal.after(version)):
        version, edited, stamp = version + 1, edited or change.edits, change.stamp
    if version < settings.version + tally:  # What it has lost may have been of value.
        edited, stamp = True, None
    return _Occupant(version, settings.space, edited, stamp)
