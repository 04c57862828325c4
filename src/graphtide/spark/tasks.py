"""What runs inside a Spark task: Arrow tables in, the solver's kernels, Arrow tables out.

A row of the node table travels as one binary value, which Spark moves without looking inside.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order, connected_components

from graphtide._core.arrays import Mask, Matrix, Rows, Vectors, Weights
from graphtide._core.lanes import aligned_zeros
from graphtide.data.entries import Entries, sort_entries
from graphtide.data.ids import Ids
from graphtide.data.reading import Reading
from graphtide.data.rules import merge_roles
from graphtide.depthlgp.placement import place as placing
from graphtide.depthlgp.solver.batch import Batch, make_batch, merge_repeats, row_starts
from graphtide.depthlgp.solver.table import Layout, add_neighbors, alone
from graphtide.depthlgp.transform.age import add_support
from graphtide.depthlgp.transform.evidence import RoleEdges
from graphtide.depthlgp.transform.predictor import Predictor
from graphtide.features.encoder import Encoder
from graphtide.features.rows import FeatureRows
from graphtide.features.table import as_features

ROWS = "id string, row binary"
PLACED = "id string, vector array<float>, confidence float, split boolean, row binary"
FEATURES = "id string, features binary"
PIECES = "leader string, group string, group_size long, piece long"


def pack_rows(table: Matrix) -> pa.Array:
    kind = pa.binary(4 * table.shape[1])
    content = pa.py_buffer(np.ascontiguousarray(table, "<f4"))
    return pa.FixedSizeBinaryArray.from_buffers(kind, len(table), [None, content]).cast(pa.binary())


def pack_vectors(vectors: Vectors) -> pa.Array:
    offsets = np.arange(len(vectors) + 1, dtype=np.int32) * vectors.shape[1]
    return pa.ListArray.from_arrays(offsets, vectors.reshape(-1))


def _unpack_rows(rows: pa.ChunkedArray, layout: Layout, spare: int = 0, gap: int = 0) -> Matrix:
    """Return a node table that ends in ``spare`` rows of zeros. Rows of another length raise.

    The rows lack the ``gap`` columns after the latent state, which become zeros too.
    """
    table, start = aligned_zeros(len(rows) + spare, layout.columns), 0
    width, columns = layout.width, layout.columns - gap
    for chunk in rows.cast(pa.binary(4 * columns)).chunks:
        if count := len(chunk):
            values = np.frombuffer(chunk.buffers()[1], "<f4").reshape(-1, columns)
            values, part = values[chunk.offset : chunk.offset + count], table[start : start + count]
            part[:, :width], part[:, width + gap :] = values[:, :width], values[:, width:]
            start += count
    return table


def _result(ids: pa.Array, **columns: pa.Array) -> pa.Table:
    """With `useLargeVarTypes`, Spark sends large strings and expects large binary values back."""
    kind = pa.large_binary() if pa.types.is_large_string(ids.type) else pa.binary()
    sized = {name: c.cast(kind) if c.type == pa.binary() else c for name, c in columns.items()}
    return pa.table({"id": ids, **sized})


def _numbered(ids: pa.ChunkedArray) -> tuple[pa.Array, Rows]:
    """Return the distinct ids, sorted, and the position of each id among them."""
    distinct = pc.unique(ids).sort()
    return distinct, _positions(distinct, ids)


def _positions(among: pa.Array | pa.ChunkedArray, ids: pa.ChunkedArray) -> Rows:
    return Ids.from_arrow(among).find(Ids.from_arrow(ids))


def make_rows(
    predictor: Predictor, embedded: bool, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """From id, vector and degree to `ROWS` with latent states, node weights and empty sums."""
    for batch in batches:
        vectors = batch["vector"].flatten().to_numpy().reshape(-1, predictor.dimension)
        rows, degrees = predictor.table_rows(vectors), batch["degree"].to_numpy()
        rows[:, predictor.layout.weight] = predictor.node_weights(vectors, degrees)
        rows[:, predictor.layout.seen] = degrees if embedded else 0
        yield from _result(batch["id"], row=pack_rows(rows)).to_batches()


def sum_neighbors(layout: Layout, entering: bool, arcs: pa.Table, rows: pa.Table) -> pa.Table:
    """Return as `ROWS` what some arcs add to the sums of their ``own`` ends.

    ``rows`` come without their sums S. ``entering`` means that the inferred ends are just placed.
    """
    ids, own = _numbered(arcs["own"])
    table = _unpack_rows(rows["row"], layout, spare=len(ids), gap=layout.width)
    others = _positions(rows["id"], arcs["other"])
    if (others < 0).any():
        raise ValueError("An edge names a node that has no row; did the input change meanwhile?")
    own, others, weights = merge_repeats(own, others, arcs["weight"].to_numpy().copy())
    targets = np.arange(len(rows), len(table))
    if entering:
        add_support(table, targets[own], others, layout.width)
    add_neighbors(table, targets, row_starts(own, len(ids)), others, weights, layout.width)
    np.add.at(table[len(rows) :, layout.degree], _positions(ids, arcs["own"]), arcs["gain"])
    return _result(ids, row=pack_rows(table[len(rows) :]))


def add_rows(layout: Layout, rows: pa.Table) -> pa.Table:
    """Add up the `ROWS` of each id."""
    ids, own = _numbered(rows["id"])
    adder = sp.csr_array((np.ones(len(own)), (own, np.arange(len(own)))))
    return _result(ids, row=pack_rows(adder @ _unpack_rows(rows["row"], layout)))


def encode(encoder: Encoder, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """From an id and columns of features to `FEATURES`."""
    for batch in batches:
        table = pa.table(batch)
        rows = encoder.encode(as_features((table.column(0), table.remove_column(0)))).rows
        content = pack_rows(np.hstack([part.view(np.float32) for part in rows]))
        yield from _result(batch.column(0), features=content).to_batches()


def _features(blank: FeatureRows, arcs: pa.Table, own: Rows, count: int) -> FeatureRows:
    """Return the features that came on some of the arcs, for ``count`` newcomers."""
    rows = blank.blank(count)
    if "features" in arcs.column_names:
        given = arcs["features"].is_valid()
        ends = np.cumsum([part.shape[1] for part in rows])
        content = b"".join(arcs["features"].filter(given).to_pylist())
        columns = np.hsplit(np.frombuffer(content, "<f4").reshape(-1, ends[-1]), ends[:-1])
        for part, values in zip(rows, columns, strict=True):
            part[own[np.asarray(given)]] = values.view(part.dtype)
    return rows


def place(
    predictor: Predictor,
    reading: Reading,
    blank: FeatureRows | None,
    arcs: pa.Table,
    rows: pa.Table,
    guests: bool = False,
) -> pa.Table:
    """Solve for the ``own`` ends of the arcs, however many groups they form, and return `PLACED`.

    ``blank`` is a row without features, if the model has any. In a piece of a split group, an
    arc's other end may be neither an own end nor in ``rows``. It is ignored, or with ``guests``
    takes part as a newcomer that has no edges but these.
    """
    predictor, layout = predictor.frozen(), predictor.layout
    (ids, own), table = _numbered(arcs["own"]), _unpack_rows(rows["row"], layout)
    fellow, anchor = _positions(ids, arcs["other"]), _positions(rows["id"], arcs["other"])
    weights, tables, roles = arcs["weight"].to_numpy(), alone(table), arcs["role"].to_numpy()
    roles = np.where(pc.less(arcs["own"], arcs["other"]), roles, reading.mirror(roles))

    def entries(others: Rows, kept: Mask) -> Entries:
        return sort_entries(Entries(own, others, weights)._replace(roles=roles).take(kept))

    def arranged(has_row: Mask) -> Batch:
        others = fellow.copy()
        if guests and (outside := (fellow < 0) & ~has_row).any():
            others[outside] = len(ids) + _numbered(arcs["other"].filter(outside))[1]
        old, new = (others < 0) & has_row, (others >= 0) & (others != own)
        pairs = (
            merge_roles(e, reading.repeats) for e in (entries(anchor, old), entries(others, new))
        )
        count = max(len(ids), others.max(initial=0) + 1)
        return make_batch(count, *(e.filled()[:3] for e in pairs))

    # A stand-in serves the solver, but a newcomer is described as next to a newcomer.
    described = (
        arranged(np.isin(anchor, np.flatnonzero(table[:, layout.placed]))) if guests else None
    )
    batch, known = arranged(anchor >= 0), None
    if predictor.has_roles:
        e = entries(anchor, (fellow < 0) & (anchor >= 0)).filled()
        known = RoleEdges(e.nodes, e.neighbors, e.weights, e.roles)
    features = blank and _features(blank, arcs, own, len(batch.old_starts) - 1)
    solved = placing.place(
        predictor, batch, tables, features=features, roles=known, described=described
    )
    found = solved.found[: len(ids)]  # Guests come last.
    states, vectors, confidence = solved.states[: found.sum()], solved.vectors, solved.confidence

    split = np.zeros(len(ids), bool)
    split[own] = arcs["split"].to_numpy()
    positions = pa.array(np.cumsum(found) - 1, mask=~found)
    stand_ins = pa.nulls(len(ids), pa.binary())
    if split.any():
        # A hub comes with a sample of its arcs, and every newcomer with one to itself.
        shares = arcs["degree"].to_numpy() / np.maximum(np.bincount(own) - 1, 1)[own]
        masses = np.bincount(own, weights * shares)[found].astype(float)
        stand_ins = _stand_ins(layout, states, masses).take(positions)
    placed = {"vector": pack_vectors(vectors), "confidence": pa.array(confidence)}
    columns = {name: column.take(positions) for name, column in placed.items()}
    return _result(ids, **columns, split=pa.array(split), row=stand_ins)


def _stand_ins(layout: Layout, states: Vectors, masses: Weights) -> pa.Array:
    """Return rows by which newcomers act as known nodes whose neighbours are like themselves.

    They have a newcomer's node weight, 1, and are not marked as placed.
    """
    table, rows = aligned_zeros(len(states), layout.columns), np.arange(len(states))
    table[:, layout.latent], table[:, layout.weight] = states, 1
    add_neighbors(table, rows, np.arange(len(table) + 1), rows, masses, layout.width)
    return pack_rows(table)


def find_pieces(limit: int, links: pa.Table) -> pa.Table:
    """Return `PIECES`: the connected groups, cut in breadth-first order where over ``limit``.

    A link has the ends ``own`` and ``other``, comes in both directions, and has the size of own.
    """
    leaders, own = _numbered(links["own"])
    count, other = len(leaders), _positions(leaders, links["other"])
    sizes = np.zeros(count, np.int64)
    sizes[own] = links["size"].to_numpy()
    graph = sp.csr_array((np.ones(len(own)), (own, other)), (count, count))
    labels = connected_components(graph, connection="strong")[1]
    firsts = np.unique(labels, return_index=True)[1]
    totals = np.bincount(labels, sizes).astype(np.int64)
    pieces = np.zeros(count, np.int64)
    for first in firsts[totals > limit]:
        order = breadth_first_order(graph, first, return_predecessors=False)
        pieces[order] = (np.cumsum(sizes[order]) - sizes[order]) // limit
    group = leaders.take(firsts[labels])
    return pa.table(
        [leaders, group, totals[labels], pieces], ["leader", "group", "group_size", "piece"]
    )
