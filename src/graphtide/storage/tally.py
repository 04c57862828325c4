"""How many changes a journal must hold, kept outside it.

SQLite takes a damaged write-ahead log for a shorter one. The tally is a file that grows by a byte
after each commit. Its length never falls and is never ahead of the journal, however writers
interleave or die, so it needs no lock and no sync of its own.
"""

import os
from pathlib import Path

from graphtide._core.errors import LostChangesError

TALLY = "tally.txt"
_HEADING = b"One byte follows for each change that the journal must hold.\n"


def create_tally(generation: Path) -> None:
    (generation / TALLY).write_bytes(_HEADING)
    sync_tally(generation)


def read_tally(generation: Path) -> int:
    try:
        with (generation / TALLY).open("rb", buffering=0) as file:
            if file.read(len(_HEADING)) == _HEADING:
                return file.seek(0, os.SEEK_END) - len(_HEADING)
    except FileNotFoundError:
        pass
    raise LostChangesError(generation.parent, f"{TALLY} is missing or unreadable")


def mark_tally(generation: Path, count: int) -> None:
    """Record that the journal holds at least ``count`` changes."""
    with open(f"{generation}/{TALLY}", "r+b", buffering=0) as file:  # noqa: PTH123
        file.seek(len(_HEADING) + count - 1)
        file.write(b".")


def sync_tally(generation: Path) -> None:
    with (generation / TALLY).open("r+b", buffering=0) as file:
        os.fsync(file.fileno())
