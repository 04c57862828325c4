"""A model folder as it is now, kept up with what other processes write."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from graphtide._core.errors import InputError
from graphtide.depthlgp.state.change import Change
from graphtide.depthlgp.state.snapshot import Snapshot
from graphtide.depthlgp.state.state import State
from graphtide.storage.arrays import open_arrays, verify
from graphtide.storage.journal import Journal
from graphtide.storage.manifest import manifest_stamp, read_manifest

# Replaying a journal row costs about as much as replaying this many of its edges.
_ROW_COST = 100


class View:
    """One generation of a folder with its journal applied. Not thread-safe."""

    def __init__(self, folder: Path) -> None:
        self.manifest = read_manifest(folder)
        self._stamp = manifest_stamp(folder)
        self._arrays = open_arrays(self.manifest)
        self.state = State(Snapshot.from_parts(self.manifest.settings, self._arrays))
        self.backlog = 0  # The cost of replaying the journal, in edges.
        self._journal = Journal(self.manifest.journal)
        self._folder = str(folder)
        self._torn = False

    @classmethod
    def open(cls, folder: Path) -> "View":
        """Open the current generation, starting again if a writer replaces it meanwhile."""
        while True:
            generation = read_manifest(folder).generation
            try:
                view = cls(folder)
                if view.catch_up() and read_manifest(folder).generation == view.manifest.generation:
                    return view
                view.close()
            except (InputError, OSError):
                if read_manifest(folder).generation == generation:
                    raise

    def close(self) -> None:
        self._journal.close()

    def is_current(self) -> bool:
        try:
            return not self._torn and manifest_stamp(self._folder) == self._stamp
        except FileNotFoundError:
            return False

    def is_behind(self) -> bool:
        try:
            return not self.is_current() or self._journal.last_version() > self.state.version
        except (InputError, OSError):
            return True  # Catching up will tell whether the journal is damaged, or was replaced.

    def catch_up(self) -> bool:
        """Apply new rows of the journal. Return False if the folder must be opened again."""
        if not self.is_current():
            return False
        try:
            contents = self._journal.after(self.state.version)
        except (InputError, OSError):
            if self.is_current():
                raise
            return False
        for content in contents:
            self.apply(Change.from_bytes(content))
        return True

    def apply(self, change: Change) -> None:
        self._torn = True  # Stays so if Ctrl-C arrives halfway.
        self._apply(change)
        self._torn = False

    def apply_while(self, change: Change, save: Callable[[], None], n_jobs: int) -> None:
        """Apply a change while ``save`` waits for the disk. If that fails, this view is spent."""
        self._torn = True
        with ThreadPoolExecutor(1) as pool:
            applied = pool.submit(self._apply, change, n_jobs)
            save()
            applied.result()
        self._torn = False

    def _apply(self, change: Change, n_jobs: int = 1) -> None:
        self.state.apply(change, n_jobs)
        self.backlog += _ROW_COST + len(change.edges) + len(change.recorded)

    def verify(self) -> None:
        """Read every array, and raise if one is not as it was written."""
        verify(self.manifest, self._arrays)
