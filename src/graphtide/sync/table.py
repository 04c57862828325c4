"""The mirror's table: finding it, knowing it for ours, and writing its rows.

The table's comment marks it as ours and holds the bookmark. A comment changes in the same
transaction as the rows, and follows the table when that is dumped, renamed or dropped.
"""

from collections.abc import Callable
from typing import Any

from psycopg import sql

from graphtide._core.errors import InputError, logger, shown
from graphtide.data.embedding import Embedding
from graphtide.sync import rows
from graphtide.sync.connection import Connection

_MARK = "Written by graphtide sync. Do not edit this comment. Bookmark: "
_LONGEST_NAME = 63  # Bytes. PostgreSQL cuts a longer name short, which may make it another's.

Advance = Callable[[float], None]


class MirrorTable:
    """A table of ours, or a free name for one. No other sync touches it until the commit."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self._parts: dict[str, sql.Composable] = {
            "columns": sql.SQL(rows.COLUMNS),
            "staged": sql.Identifier("pg_temp", "graphtide_staged"),
        }
        schema, name = self._locate(name)
        self.name = f"{schema}.{name}"
        self._parts["table"] = sql.Identifier(schema, name)
        self._run("SELECT pg_advisory_xact_lock(hashtextextended({}, 0))", f"graphtide {self.name}")
        found = self._run(
            "SELECT c.oid, obj_description(c.oid, 'pg_class') FROM pg_class c JOIN pg_namespace n "
            "ON n.oid = relnamespace WHERE nspname = {} AND relname = {}",
            *(schema, name),
        )
        if found and not (found[1] or "").startswith(_MARK):
            raise InputError(
                f"The table {shown(self.name)} was not made by `graphtide sync`, or its comment "
                "was changed, so it is left alone. Give --table another name."
            )
        self._oid = found[0] if found else None
        self.bookmark: str | None = found[1].removeprefix(_MARK) if found else None

    def _run(self, statement: str, *values: Any) -> tuple[Any, ...]:
        """Run a statement, and return its first row or (). Values and names are quoted."""
        cursor = self._connection.execute(sql.SQL(statement).format(*values, **self._parts))
        return (cursor.fetchone() if cursor.description else None) or ()

    def _locate(self, given: str) -> tuple[str, str]:
        """Return the schema and the name that NAME or SCHEMA.NAME means."""
        if not given.isprintable():
            raise InputError(f"--table is {shown(given)}, which holds an unprintable character.")
        schema, dot, name = given.partition(".")
        if not (dot and self._run("SELECT 1 FROM pg_namespace WHERE nspname::text = {}", schema)):
            if dot:
                logger.warning(
                    "There is no schema %s, so the dot is part of a name.", shown(schema)
                )
            (schema,), name = self._run("SELECT current_schema()"), given
        if schema is None:
            raise InputError("The search path has no schema; give --table as SCHEMA.NAME.")
        if not 0 < len(name.encode()) <= _LONGEST_NAME:
            raise InputError(f"--table is {shown(given)}; a name has 1 to {_LONGEST_NAME} bytes.")
        return schema, name

    def is_empty(self) -> bool:
        return self._oid is None or not self._run("SELECT 1 FROM {table} LIMIT 1")

    def replace(self, vectors: Embedding, advance: Advance) -> None:
        """Make these the table's rows. Its indexes and grants stay, and readers are not held up."""
        width = vectors.vectors.shape[1]
        kind = sql.SQL("{}({})").format(self._vector_type(), width)
        if self._oid is None:
            self._run(
                "CREATE TABLE {table} (id text NOT NULL, vector {} NOT NULL, "
                "confidence real NOT NULL, cluster integer)",
                kind,
            )
            self._copy(self._parts["table"], vectors, advance)
            self._run("ALTER TABLE {table} ADD PRIMARY KEY (id)")  # Quicker once the rows are in.
            return
        shared = self._holds_others_data()
        if not shared:
            self._run("DELETE FROM {table}")  # TRUNCATE would lock readers out until the commit.
        declared = "SELECT atttypmod FROM pg_attribute WHERE attrelid = {} AND attname = 'vector'"
        if self._run(declared, self._oid) != (width,):
            zeros = sql.SQL("array_fill(0, ARRAY[{}])::{}").format(width, kind)
            self._run("ALTER TABLE {table} ALTER vector TYPE {} USING {}", kind, zeros)
        if shared:
            self.upsert(vectors, advance)
            self._run(
                "DELETE FROM {table} t WHERE NOT EXISTS (SELECT FROM {staged} s WHERE s.id = t.id)"
            )
        else:
            self._copy(self._parts["table"], vectors, advance)

    def _holds_others_data(self) -> bool:
        """Whether deleting a row and writing it again would lose something of the user's."""
        return bool(
            self._run(
                "SELECT 1 FROM pg_constraint WHERE confrelid = {0} UNION ALL SELECT 1 "
                "FROM pg_attribute WHERE attrelid = {0} AND attnum > 4 AND NOT attisdropped",
                self._oid,
            )
        )

    def _vector_type(self) -> sql.Identifier:
        """Return pgvector's type, in whatever schema the extension was put."""
        self._run("CREATE EXTENSION IF NOT EXISTS vector")
        (schema,) = self._run(
            "SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace "
            "WHERE extname = 'vector'"
        )
        return sql.Identifier(schema, "vector")

    def upsert(self, vectors: Embedding, advance: Advance) -> None:
        self._run(
            "CREATE TEMPORARY TABLE {staged} ON COMMIT DROP AS "
            "SELECT {columns} FROM {table} WITH NO DATA"
        )
        self._copy(self._parts["staged"], vectors, advance)
        self._run(
            "INSERT INTO {table} ({columns}) SELECT {columns} FROM {staged} ON CONFLICT (id) "
            "DO UPDATE SET (vector, confidence, cluster) = "
            "(excluded.vector, excluded.confidence, excluded.cluster)"
        )

    def delete(self, ids: list[str]) -> None:
        storable = [node for node in ids if "\0" not in node]
        self._run("DELETE FROM {table} WHERE id = ANY({}::text[])", storable)

    def _copy(self, table: sql.Composable, vectors: Embedding, advance: Advance) -> None:
        statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT BINARY)")
        with self._connection.cursor().copy(
            statement.format(table, self._parts["columns"])
        ) as copy:
            copy.write(rows.HEADER)
            for count, block in rows.encoded_blocks(vectors):
                copy.write(block)
                advance(count)
            copy.write(rows.TRAILER)

    def set_bookmark(self, bookmark: str) -> None:
        self._run("COMMENT ON TABLE {table} IS {}", _MARK + bookmark)
