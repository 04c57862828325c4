"""The usual names of the columns of a table with a row for each node."""

import re

from graphtide.io.table import Table, words

ID_NAMES = ("id", "nodeid", "node", "ids", "key", "name", "word", "token", "vertex", "entity")
INDEX_NAMES = ("", "index", "unnamed0", "indexlevel0")
LABEL_NAMES = ("label", "labels", "class", "category", "cluster", "community", "group", "target")
TITLE_NAMES = ("name", "title", "label", "description", "text")
VECTOR_NAMES = ("vector", "vectors", "embedding", "embeddings", "emb", "vec", "features", "values")
EXTRA_NAMES = ("confidence", "inferred", "cluster", "strength")
OF_LABELS = {*LABEL_NAMES, *TITLE_NAMES}  # Beside a column of ids, these mark a header.
OF_VECTORS = {*VECTOR_NAMES, "x0", "x1", "x", "confidence"}
NO_DIMENSIONS = EXTRA_NAMES + LABEL_NAMES + INDEX_NAMES + ID_NAMES


def named_id_column(table: Table) -> int | None:
    """Return the column whose name says that it holds the ids."""
    if table.key is not None and not table.named(["id"]):
        return table.key
    for name in ID_NAMES[:3]:
        if found := table.named([name]):
            return found[0]
    typed = [i for i, name in enumerate(table.names or ()) if re.search(r":ID(\(|$)", name)]
    ending = typed or [i for i, name in enumerate(table.names or ()) if words(name)[-1:] == ["id"]]
    return min(ending + table.named(ID_NAMES), default=None)


def family(name: str) -> str:
    """Return what ``x1`` and ``x2`` share, and likewise ``x`` and ``y``."""
    stem = "".join(word for word in words(name) if not word.isdigit())
    return "x" if stem in ("y", "z") else stem
