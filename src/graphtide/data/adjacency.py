"""From a list of edges to sorted ids and a symmetric matrix, under the input rules."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from graphtide._checks import Array
from graphtide._errors import InputError, counted, logger
from graphtide.data.ids import Ids
from graphtide.io.id_cells import TEXT
from graphtide.io.records import Column, EdgeList


@dataclass(frozen=True)
class Assembled:
    """The parts of a `Graph`. ``times`` and ``unweighted`` are aligned with ``adjacency.data``."""

    ids: Ids
    adjacency: sparse.csr_array
    times: Array | None
    weighted: bool
    unweighted: Array | None


def assemble(edges: EdgeList, repeats: str) -> Assembled:
    """Drop zero weights and self loops, merge repeated pairs, and note each."""
    columns = [edges.source, edges.target] + ([] if edges.nodes is None else [edges.nodes])
    ids, (source, target, *_) = number_nodes(columns)
    weight, time = edges.weight, edges.time
    keep = source != target
    if loops := len(keep) - int(np.count_nonzero(keep)):
        logger.info("Dropped %s; the nodes stay.", counted(loops, "self loop"))
    if weight is not None and (zeros := int(np.count_nonzero(keep & (weight == 0)))):
        logger.info("Dropped %s of weight 0; the nodes stay.", counted(zeros, "edge"))
        keep &= weight != 0
    pairs = np.minimum(source, target).astype(np.int64)
    pairs <<= 32
    pairs |= np.maximum(source, target)
    del source, target
    if not keep.all():
        pairs, weight, time = pairs[keep], _take(weight, keep), _take(time, keep)
    given = len(pairs)
    pairs, weight, time = _merge(pairs, weight, time, repeats)
    if given > len(pairs) and not (edges.mirrored and given == 2 * len(pairs) and repeats == "max"):
        rule = "adding their weights" if repeats == "sum" else "keeping the largest weight"
        if weight is None:
            rule = "counting each pair once"
        logger.info("Merged %s, %s.", counted(given - len(pairs), "repeated edge"), rule)
    if 2 * len(pairs) >= 2**31:
        raise InputError(f"The graph has {len(pairs):,} edges; the most is {2**30 - 1:,}.")
    numbered = _mirror(pairs, len(ids), numbered=weight is not None or time is not None)
    order, unweighted = numbered.data - 1, None
    data = np.ones(len(order)) if weight is None else weight[order]
    if weight is not None and np.isnan(weight).any():
        unweighted = np.isnan(data)
        data[unweighted] = 1.0
    adjacency = sparse.csr_array((data, numbered.indices, numbered.indptr), numbered.shape)
    return Assembled(ids, adjacency, _take(time, order), weight is not None, unweighted)


def _take(values: Array | None, rows: Array) -> Array | None:
    return None if values is None else values[rows]


def number_nodes(columns: list[Column]) -> tuple[Ids, list[Array]]:
    """Return the distinct ids in code-point order, and each column as int32 rows among them."""
    chunks = [getattr(column, "chunks", [column]) for column in columns]
    text = pa.chunked_array([chunk.cast(TEXT) for some in chunks for chunk in some], TEXT)
    encoded = text.dictionary_encode()
    if not len(encoded):
        return Ids.from_strings([]), [np.zeros(0, np.int32) for _ in columns]
    distinct = encoded.chunks[-1].dictionary
    codes = np.concatenate([np.asarray(chunk.indices) for chunk in encoded.chunks])
    order = np.asarray(pc.sort_indices(distinct))  # UTF-8 bytes sort as code points do.
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order), dtype=np.int32)
    bounds = np.cumsum([len(column) for column in columns[:-1]])
    return Ids.from_arrow(distinct.take(order)), np.split(rank[codes], bounds)


def _merge(
    pairs: Array, weight: Array | None, time: Array | None, repeats: str
) -> tuple[Array, Array | None, Array | None]:
    """Sort the pairs and keep each once, with its merged weight and earliest time."""
    if weight is None and time is None:
        pairs.sort()
    else:
        # Weights are added in ascending order, so that the order of rows cannot change a sum.
        adding = repeats == "sum" and weight is not None
        order = np.lexsort((weight, pairs)) if adding else np.argsort(pairs)  # type: ignore[arg-type]
        pairs, weight, time = pairs[order], _take(weight, order), _take(time, order)
    fresh = np.ones(len(pairs), bool)
    np.not_equal(pairs[1:], pairs[:-1], out=fresh[1:])
    if fresh.all():
        return pairs, weight, time
    if weight is None and time is None and repeats == "max":
        return pairs[fresh], None, None
    starts = np.flatnonzero(fresh)
    if repeats == "sum":
        units = np.ones(len(pairs)) if weight is None else np.nan_to_num(weight, nan=1.0)
        with np.errstate(over="ignore"):
            weight = np.add.reduceat(units, starts)
        if np.isinf(weight).any():
            raise InputError("The weights of a repeated pair add up to infinity; scale them down.")
    elif weight is not None:
        weight = np.fmax.reduceat(weight, starts)
    return pairs[starts], weight, None if time is None else np.minimum.reduceat(time, starts)


def _mirror(pairs: Array, size: int, *, numbered: bool) -> sparse.csr_array:
    """Return the symmetric matrix of sorted pairs, whose entries count them from 1 if asked."""
    indptr = np.searchsorted(pairs, np.arange(size + 1, dtype=np.int64) << 32).astype(np.int32)
    count = len(pairs)
    data = np.arange(1, count + 1, dtype=np.int32) if numbered else np.ones(count, np.int8)
    upper = sparse.csr_array((data, pairs.astype(np.int32), indptr), (size, size))
    return upper + upper.T
