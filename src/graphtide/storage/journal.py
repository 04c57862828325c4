"""The journal: the changes made since a generation of arrays was written, one SQLite row each.

Its write lock is also the lock of the whole folder. In write-ahead mode readers never wait for
it, and see whole rows only.
"""

import atexit
import os
import sqlite3
import threading
import time
import weakref
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Self

from graphtide._core.errors import LostChangesError

JOURNAL = "journal.sqlite"
_PART_BYTES = 1 << 28  # SQLite refuses a value of a gigabyte, so a huge change takes several rows.
_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR
_SCHEMA = """
    CREATE TABLE changes (
        position INTEGER PRIMARY KEY,  -- The version times 1024, plus the number of the part.
        crc32 INTEGER NOT NULL,
        content BLOB NOT NULL
    )
"""
_PAGE = """
    SELECT position, crc32, content FROM changes
    WHERE position >= ? AND position < ? ORDER BY position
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
    """A connection, made on first use, for one thread at a time.

    SQLite deletes its write-ahead log on closing if no other process holds a lock. But a process
    loses its locks unawares when it forks, or when it closes the file after copying the folder,
    and would then commit to a deleted log. So the log is never deleted, and connections are
    closed before a fork.
    """

    def __init__(self, path: Path, *, writing: bool = False) -> None:
        self._path, self._writing = path.absolute(), writing
        self._connection: sqlite3.Connection | None = None
        self._busy = threading.RLock()
        if not path.is_file():
            raise self._damaged(" is missing")
        self._writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
        if writing and not self._writable:
            raise PermissionError(f"{path.parents[1]}: no permission to change this store.")
        with _forking:
            _journals.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._busy:
            connection, self._connection = self._connection, None
            if connection is None:
                return
            with ExitStack() as guard, closing(connection), suppress(sqlite3.Error):
                if self._writable and self._has_log():
                    # A connection that cannot write closes last, and so cannot delete the log.
                    guard.enter_context(closing(self._open("mode=ro"))).execute(
                        "PRAGMA user_version"
                    )
                    if self._writing:
                        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    __del__ = close

    def close_if_idle(self) -> None:
        if not (self._connection and self._connection.in_transaction):
            self.close()

    def pause(self) -> None:
        """Prepare for a fork, and keep other threads out until `resume`."""
        self._busy.acquire()
        self.close_if_idle()

    def resume(self, *, in_child: bool) -> None:
        if in_child and self._connection:
            _inherited[self._path], self._connection = self._connection, None
        self._busy.release()

    def _has_log(self) -> bool:
        return os.path.exists(f"{self._path}-wal")  # noqa: PTH110

    def _open(self, mode: str) -> sqlite3.Connection:
        address = f"{self._path.as_uri()}?{mode}"
        connection = sqlite3.connect(
            address, uri=True, timeout=0, isolation_level=None, check_same_thread=False
        )
        connection.text_factory = bytes  # Damage can make a row's content pass for text.
        return connection

    def _connect(self) -> sqlite3.Connection:
        if self._path in _inherited:
            raise OSError(
                f"This process was forked while {self._path.parents[1]} was being changed, so it "
                "cannot use that store; start processes with the 'spawn' method."
            )
        if not self._writable:
            return self._connect_read_only()
        connection = self._open("mode=rw")
        if self._writing:
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        return connection

    def _connect_read_only(self) -> sqlite3.Connection:
        """Without the right to create its log or the log's index, SQLite reads a journal only if
        told that nobody else uses it. That holds for one query, so the connection is not kept.
        """
        if not self._has_log():
            return self._open("immutable=1")
        if Path(f"{self._path}-shm").exists():
            return self._open("mode=ro")
        connection = self._open(f"mode=ro&vfs={'unix' if os.name == 'posix' else 'win32'}-none")
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # Keeps the index in memory.
        return connection

    def _execute(self, statement: str, *values: object) -> list[tuple[int, int, bytes]]:
        """Run a statement, waiting for as long as another process holds the lock."""
        pause = 0.0002
        while True:
            with self._busy:
                try:
                    self._connection = self._connection or self._connect()
                    return self._connection.execute(statement, values).fetchall()
                except UnicodeDecodeError:  # SQLite's message quotes a damaged schema.
                    raise self._damaged(" has a damaged schema") from None
                except sqlite3.Error as error:
                    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                    if code in _DAMAGE:
                        raise self._damaged(f": {error}") from None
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

    def last_version(self) -> int:
        """Return the version of the last change, or 0 if there is none."""
        return (self._execute("SELECT max(position) FROM changes")[0][0] or 0) // 1024

    def after(self, version: int, page: int = 64) -> Iterator[bytes]:
        """Yield the changes that follow ``version``, reading ``page`` of them at a time."""
        while True:
            changes: list[list[bytes]] = []
            first = (version + 1) * 1024
            for position, checksum, content in self._execute(_PAGE, first, first + page * 1024):
                if position % 1024 == 0:
                    changes.append([])
                intact = isinstance(content, bytes) and zlib.crc32(content) == checksum
                in_turn = changes and position == first + (len(changes) - 1) * 1024 + len(
                    changes[-1]
                )
                if not (in_turn and intact):
                    raise self._damaged(" has lost a change")
                changes[-1].append(content)
            yield from map(b"".join, changes)
            if len(changes) < page:
                return
            version += page

    def _damaged(self, how: str) -> LostChangesError:
        return LostChangesError(self._path.parents[1], JOURNAL + how)


_journals: weakref.WeakSet[Journal] = weakref.WeakSet()
_forking = threading.RLock()
_paused: list[Journal] = []
# Connections that a child got in mid-transaction. It must neither use nor close them.
_inherited: dict[Path, sqlite3.Connection] = {}


def _before_fork() -> None:
    _forking.acquire()
    _paused.extend(_journals)
    for journal in _paused:
        journal.pause()


def _after_fork(*, in_child: bool) -> None:
    for journal in _paused:
        journal.resume(in_child=in_child)
    _paused.clear()
    _forking.release()


@atexit.register
def _close_all() -> None:
    """Close each journal in its own way, before the interpreter does so in any order."""
    for journal in list(_journals):
        journal.close_if_idle()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(in_child=False),
        after_in_child=lambda: _after_fork(in_child=True),
    )
