"""A model folder as it is now, kept up with what other processes write."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphtide._core.errors import InputError, LostChangesError, counted
from graphtide.depthlgp.saved.generation import Generation
from graphtide.depthlgp.state.change import Change
from graphtide.storage.journal import JOURNAL, Journal
from graphtide.storage.manifest import manifest_stamp, read_manifest
from graphtide.storage.tally import TallyWatch

# Replaying a change costs about as much as replaying this many edges, besides what it holds.
_CHANGE_COST = 250


class View:
    """One generation of a folder with its journal applied. Not thread-safe."""

    def __init__(self, folder: Path) -> None:
        self.generation = Generation(read_manifest(folder))
        self._folder = str(folder)
        self._stamp: tuple[int, int, int] | None = manifest_stamp(folder)
        self.state = self.generation.state
        self.backlog = 0  # The cost of replaying the changes that no layer holds, in edges.
        self._torn = False
        self.generation.open_layers()
        self._journal = Journal(self.generation.manifest.journal)
        self._tally = TallyWatch(self.generation.path)
        self._acknowledged = max(self.generation.acknowledged(), self.state.version)

    @classmethod
    def open(cls, folder: Path) -> "View":
        """Open the current generation, starting again if a writer replaces it meanwhile."""
        while True:
            path = read_manifest(folder).generation
            try:
                view = cls(folder)
                if view.catch_up() and read_manifest(folder).generation == view.generation.path:
                    view.check_length(view.state.version)
                    return view
                view.close()
            except (InputError, OSError):
                if read_manifest(folder).generation == path:
                    raise

    def close(self) -> None:
        self._journal.close()
        self._tally.close()

    def check_length(self, read: int) -> None:
        """Raise unless the journal, ``read`` to that version, has all that was acknowledged."""
        last = min(read, max(self._journal.last_version(), self.generation.first_version))
        if last < self._acknowledged:
            lost = f"{counted(self._acknowledged - last, 'change')} after version {last}"
            raise LostChangesError(self._folder, f"{JOURNAL} has lost {lost}")

    def is_current(self) -> bool:
        try:
            return not self._torn and manifest_stamp(self._folder) == self._stamp
        except FileNotFoundError:
            return False

    def is_latest(self) -> bool:
        """Return whether there is surely nothing to catch up with. This asks no database."""
        count = self.state.version - self.generation.first_version
        return self._tally.stands_at(count) and self.is_current()

    def catch_up(self) -> bool:
        """Apply new rows of the journal. Return False if the folder must be opened again."""
        if not self.is_current():
            return False
        try:
            for content in self._journal.after(self.state.version):
                with self.updating():
                    self.apply(self.generation.decode(content))
        except (InputError, OSError):
            if self._torn or self.is_current():
                raise
            return False
        return True

    @contextmanager
    def updating(self) -> Iterator[None]:
        """If the block fails, as by Ctrl-C, the state may differ from the folder and is spent."""
        self._torn = True
        yield
        self._torn = False

    def apply(self, change: Change, n_jobs: int = 1) -> None:
        self.state.apply(change, n_jobs)
        self.backlog += _CHANGE_COST + len(change.edges) + len(change.recorded)

    def verify(self) -> None:
        """Read every file, and raise if one is not as it was written."""
        try:
            self.generation.verify()
            self._acknowledged = max(self._acknowledged, self.generation.acknowledged())
            first = self.generation.first_version
            self.check_length(first + sum(1 for _ in self._journal.after(first)))
        except (InputError, OSError):
            if manifest_stamp(self._folder) == self._stamp:
                self._stamp = None  # Rows that passed their check before must not be trusted.
                raise
