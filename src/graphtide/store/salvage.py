"""Keeping what is left of a store that has lost changes."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from graphtide._core.atomic import PathLike
from graphtide._core.checks import check_jobs
from graphtide._core.errors import LostChangesError
from graphtide.depthlgp.saved.generation import Generation
from graphtide.depthlgp.saved.saving import save, stamped
from graphtide.storage.folder import model_to_replace
from graphtide.storage.journal import Journal
from graphtide.storage.layers import find_layers
from graphtide.storage.manifest import read_manifest


@dataclass(frozen=True)
class Salvaged:
    """The outcome of `salvage`.

    The new store has every change up to the version ``kept``. ``lost`` counts the later ones that
    were acknowledged, and is None if the record of their number is gone too.
    """

    kept: int
    lost: int | None


def salvage(path: PathLike, destination: PathLike, *, n_jobs: int | None = None) -> Salvaged:
    """Save a store as it was before its first damaged change, as a new store.

    The damaged folder stays as it is. If its base is damaged, only a backup can help. Copies of the
    vectors need a full export from the new store, which refuses older bookmarks and versions.
    """
    model_to_replace(Path(destination), force=False)
    generation = Generation(read_manifest(Path(path)))
    state, acknowledged = generation.state, None
    with suppress(LostChangesError):
        acknowledged = generation.acknowledged()
    with suppress(LostChangesError):
        for layer in find_layers(generation.path, state.version):
            (file := layer.open()).verify()
            generation.lay(layer, file)
    with suppress(LostChangesError), Journal(generation.manifest.journal) as journal:
        for content in journal.after(state.version, page=1):
            state.apply(generation.decode(content))
    version = max(acknowledged or 0, state.version) + 1
    snapshot = state.snapshot(n_jobs=check_jobs(n_jobs))
    snapshot = stamped(snapshot.with_settings(version=version, oldest_version=version))
    save(Path(destination), snapshot, force=False)
    return Salvaged(state.version, None if acknowledged is None else version - 1 - state.version)
