"""Connecting to PostgreSQL without ever showing the password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from graphtide._core.errors import InputError

Connection = psycopg.Connection[tuple[Any, ...]]


@contextmanager
def transaction(url: str) -> Iterator[Connection]:
    """Yield a connection whose work is committed together, if the block ends well."""
    _check_url(url)
    try:
        with psycopg.connect(
            url, client_encoding="utf8", fallback_application_name="graphtide"
        ) as connection:
            # Whatever the server's default, a sync that waited must see what the last one wrote.
            connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            yield connection
    except psycopg.Error as error:
        # The context of a failed COPY is left out, since it may quote a whole row.
        parts = error.diag.message_primary or str(error), error.diag.message_hint or ""
        kind = OSError if isinstance(error, psycopg.OperationalError) else InputError
        raise kind("PostgreSQL: " + " ".join(". ".join(filter(None, parts)).split())) from None


def _check_url(url: str) -> None:
    """Refuse a URL that libpq would quote in an error, with all or part of its password."""
    with suppress(psycopg.Error, UnicodeError):
        parts = conninfo_to_dict(url)
        # An unescaped @ or / in a password pushes the rest of it into the host, port or database.
        spilled = "@" in f"{parts.get('host')}{parts.get('dbname')}"
        if url.strip() and not spilled and re.fullmatch(r"[\d,]*", str(parts.get("port", ""))):
            return
    raise InputError(
        "The URL cannot be read; it should look like postgresql://USER@HOST:PORT/DATABASE. "
        "Give a password in PGPASSWORD or ~/.pgpass, or percent-encode it in the URL."
    )
