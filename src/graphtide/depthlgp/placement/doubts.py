"""Batches that are well formed, but that a model's own edges show to mean something else."""

import numpy as np

from graphtide._core.arrays import Rows
from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.data.entries import Entries, from_higher_end, positions_in
from graphtide.data.ids import Ids
from graphtide.depthlgp.solver.batch import distinct
from graphtide.depthlgp.state.state import State
from graphtide.features.fitted import examples
from graphtide.io.records import EdgeList

_REPEATED = 0.9  # The share of its rows' stored edges from which a matrix is the grown graph.


def check_time_kind(state: State, kind: str | None, what: str) -> None:
    """Refuse dates for a model whose times are plain numbers, and the other way round."""
    own = state.reading.time_kind
    if kind and own and kind != own:
        remedy = "dates, such as 2024-01-31" if own == "dates" else "numbers on the fit's scale"
        raise InputError(f"The model's times are {own}, but {what} {kind}; give {remedy}.")


def check_times(state: State, edges: EdgeList, batch: Entries, stored: Entries) -> None:
    """As `check_time_kind`. Dates are exported as seconds, so a model knows its own again."""
    if edges.time is None or edges.time_kind == state.reading.time_kind:
        return
    if edges.time_kind == "numbers" and stored.size:
        at = positions_in(stored, batch)
        if ((at >= 0) & (stored.first_times[at] == batch.first_times)).any():
            return
    check_time_kind(state, edges.time_kind, "those of the edges are")


def check_matrix(state: State, edges: EdgeList, numbers: Rows, among_known: Entries) -> None:
    """Refuse a matrix of newcomers alone, whose rows would be taken for the first known nodes.

    ``numbers`` are the rows of the sources, the targets and the declared nodes. Such a matrix
    gives known nodes new edges without repeating their old ones, and it either ends before the
    known nodes do or changes most of them.
    """
    count, known = len(edges), len(state.ids)
    rows = numbers[2 * count :][: edges.matrix_rows]
    landing = np.intersect1d(rows, distinct(among_known.nodes, among_known.neighbors))
    stored = from_higher_end(state.edges.entries(landing), state.reading.mirror)
    if np.sum(positions_in(among_known, stored) >= 0) >= _REPEATED * stored.size:
        return
    prefix = (state.reading.prefixes or ("", ""))[0]
    first, last = (edges.nodes[i].as_py() for i in (0, len(rows) - 1))  # type: ignore[index]
    following = Ids.from_strings([f"{prefix}{int(last.removeprefix(prefix)) + 1}"])
    if state.ids.find(following)[0] >= 0 or 2 * len(landing) > np.sum(rows < known):
        raise InputError(
            f"The rows of a matrix are the nodes {shown(first)} and on, so it would give other "
            f"edges to {counted(len(landing), 'known node')}. If its rows are newcomers, stack it "
            "under the earlier rows, or under as many empty ones, with scipy.sparse.vstack. If "
            "they are the known nodes, give the edges as a table."
        )


def check_feature_ids(ids: Ids, rows: Rows, ends: Rows, known: int) -> None:
    """Warn if the edges bring newcomers, and the features are all for other unknown ids."""
    newcomers = ends[ends >= known]
    if len(rows) and len(newcomers) and rows.min() >= known and not np.isin(rows, newcomers).any():
        logger.warning(
            "No id of the features (%s) is in the edges, so these nodes are placed by features "
            "alone. If they are the edges' newcomers, spell the ids alike.",
            examples(ids),
        )
