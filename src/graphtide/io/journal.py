"""The journal: the changes made since a generation of arrays was written, one SQLite row each.

Its write lock is also the lock of the whole folder. In write-ahead mode readers never wait for
it, and see whole rows only.
"""

import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from graphtide._errors import DamagedError

JOURNAL = "journal.sqlite"
_PART_BYTES = 1 << 28  # SQLite refuses a value of a gigabyte, so a huge change takes several rows.
_SCHEMA = """
    CREATE TABLE changes (
        position INTEGER PRIMARY KEY,  -- The version times 1024, plus the number of the part.
        crc32 INTEGER NOT NULL,
        content BLOB NOT NULL
    )
"""


def create_journal(path: Path) -> None:
    """Create an empty journal. Until the first change, reading it needs no right to write."""
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute("PRAGMA page_size = 8192")
            connection.execute(_SCHEMA)
    except sqlite3.Error as error:
        raise OSError(f"{path}: {error}") from error


class Journal:
    """A connection, for one thread at a time."""

    def __init__(self, path: Path, *, writing: bool = False) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        if not path.is_file():
            raise DamagedError(path.parents[1], f"{JOURNAL} is missing")
        self._writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
        if writing and not self._writable:
            raise PermissionError(f"{path.parents[1]}: no permission to change this store.")
        if writing:
            self._execute("PRAGMA synchronous = FULL")
            self._execute("PRAGMA fullfsync = ON")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection:
        # Without the right to create SQLite's shared-memory file, a journal that no writer has
        # open can be read only by declaring it unchanging, which holds for a single query.
        in_use = self._writable or self._path.with_name(f"{JOURNAL}-wal").exists()
        mode = "mode=rw" if self._writable else "mode=ro" if in_use else "immutable=1"
        address = f"{self._path.absolute().as_uri()}?{mode}"
        return sqlite3.connect(
            address, uri=True, timeout=0, isolation_level=None, check_same_thread=False
        )

    def _execute(self, statement: str, *values: object) -> list[tuple[int, int, bytes]]:
        """Run a statement, waiting for as long as another process holds the lock."""
        pause = 0.0002
        while True:
            try:
                self._connection = self._connection or self._connect()
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                    raise DamagedError(self._path.parents[1], f"{JOURNAL}: {error}") from None
                if code not in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL):
                    raise OSError(f"{self._path}: {error}") from error
            finally:
                if not self._writable:
                    self.close()
            time.sleep(pause)  # In Python rather than in SQLite, so that Ctrl-C is heard.
            pause = min(2 * pause, 0.005)

    def write_ahead(self) -> None:
        """Switch to the mode in which a commit costs one sync, and readers do not wait."""
        self._execute("PRAGMA journal_mode = WAL")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the write lock. What `append` wrote is durable when the block ends."""
        try:
            self._execute("BEGIN IMMEDIATE")
            yield
            self._execute("COMMIT")
        finally:
            if self._connection and self._connection.in_transaction:
                self._execute("ROLLBACK")

    def append(self, version: int, content: bytes) -> None:
        for number, start in enumerate(range(0, len(content), _PART_BYTES)):
            part = content[start : start + _PART_BYTES]
            row = version * 1024 + number, zlib.crc32(part), part
            self._execute("INSERT INTO changes VALUES (?, ?, ?)", *row)

    def after(self, version: int) -> list[bytes]:
        """Return the changes that follow ``version``, in order."""
        changes: list[bytes] = []
        query = "SELECT position, crc32, content FROM changes WHERE position >= ? ORDER BY position"
        for position, checksum, content in self._execute(query, (version + 1) * 1024):
            if position % 1024 == 0:
                changes.append(b"")
            intact = isinstance(content, bytes) and zlib.crc32(content) == checksum
            if not changes or position // 1024 != version + len(changes) or not intact:
                raise DamagedError(self._path.parents[1], f"{JOURNAL} has lost a change")
            changes[-1] += content
        return changes
