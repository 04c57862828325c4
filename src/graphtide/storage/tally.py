"""How many changes a journal must hold, and how many it may hold, kept outside it.

The tally is a file that grows by a byte before each commit, and by another after it. Its length
never falls, however writers interleave or die, so it needs no lock and no sync of its own.

The second byte shows a loss, as SQLite takes a damaged write-ahead log for a shorter one. The first
spares readers a query: while it is missing, there is no such change.
"""

import os
from contextlib import suppress
from pathlib import Path

from graphtide._core.errors import LostChangesError

TALLY = "tally.txt"
_HEADING = b"Two bytes follow for each change that the journal must hold.\n"


def create_tally(generation: Path) -> None:
    (generation / TALLY).write_bytes(_HEADING)
    sync_tally(generation)


def read_tally(generation: Path) -> int:
    try:
        with (generation / TALLY).open("rb", buffering=0) as file:
            if file.read(len(_HEADING)) == _HEADING:
                return (file.seek(0, os.SEEK_END) - len(_HEADING)) // 2
    except FileNotFoundError:
        pass
    raise LostChangesError(generation.parent, f"{TALLY} is missing or unreadable")


def mark_tally(generation: Path, count: int, *, committed: bool) -> None:
    """Record that the change with this number is about to be committed, or has been."""
    file = os.open(f"{generation}/{TALLY}", os.O_WRONLY)
    try:
        os.lseek(file, len(_HEADING) + 2 * (count - 1) + committed, os.SEEK_SET)
        os.write(file, b"." if committed else b"?")
    finally:
        os.close(file)


class TallyWatch:
    """Tells by one system call whether a journal may have grown."""

    _file = None

    def __init__(self, generation: Path) -> None:
        with suppress(FileNotFoundError):  # Format 1 has no tally.
            self._file = (generation / TALLY).open("rb", buffering=0)

    def stands_at(self, count: int) -> bool:
        """Return whether no change after so many has been begun. A power cut can hide some."""
        file = self._file
        return file is not None and file.seek(0, os.SEEK_END) == len(_HEADING) + 2 * count

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    __del__ = close


def sync_tally(generation: Path) -> None:
    with (generation / TALLY).open("r+b", buffering=0) as file:
        os.fsync(file.fileno())
