"""The pairs that `score_links` takes: a list, or a table."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphtide._core.errors import InputError, listed, shown
from graphtide.data.ids import Ids
from graphtide.data.inputs.vectors import as_ids
from graphtide.data.reading import Reading


class Pairs(NamedTuple):
    """The nodes that ask, their candidates and, if a table has them, each pair's relation."""

    askers: Ids
    candidates: Ids
    relations: Ids | None = None


def read_pairs(pairs: Any, reading: Reading, direction: str) -> Pairs:
    if hasattr(pairs, "to_pandas"):
        pairs = pairs.to_pandas()
    if isinstance(pairs, pd.DataFrame):
        return _from_table(pairs, reading, direction)
    rows = list(pairs) if isinstance(pairs, Iterable) and not isinstance(pairs, str) else [pairs]
    for row in rows:
        if not isinstance(row, tuple | list | np.ndarray) or len(row) != 2:
            raise InputError(
                f"pairs holds {shown(row)}; give a list of pairs such as [('ann', 'tea')], or a "
                "table of two columns."
            )
    return Pairs(as_ids([row[0] for row in rows]), as_ids([row[1] for row in rows]))


def _from_table(table: pd.DataFrame, reading: Reading, direction: str) -> Pairs:
    """Columns that are named as an edge's are that edge, and ``direction`` says which end asks."""
    places = {str(name).casefold(): k for k, name in enumerate(table.columns)}

    def place(part: str) -> int | None:
        """Find a column by its name at the fit, or else by the usual one."""
        name = reading.columns.get(part)
        return places.get(name.casefold() if isinstance(name, str) else part, places.get(part))

    relation = place("relation") if reading.relations else None
    ends = [places.get("id"), places.get("candidate")]
    if None in ends:
        ends = [place("source"), place("target")][:: -1 if direction == "in" else 1]
    if None in ends:
        ends = [k for k in range(table.shape[1]) if k != relation]
    if len(ends) != 2:
        raise InputError(
            f"pairs has the columns {listed(list(map(shown, table)))}; give two columns, or call "
            "two of them source and target."
        )
    return Pairs(*(as_ids(table.iloc[:, k]) for k in (*ends, relation) if k is not None))
