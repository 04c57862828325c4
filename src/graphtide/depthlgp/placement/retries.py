"""Knowing a batch again, by the id that its sender gave it or else by its content."""

import hashlib
import struct
from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Bytes, Keys, Starts
from graphtide._core.errors import InputError, shown
from graphtide._core.kernels import inner_kernel, kernel
from graphtide.data.ids import Ids
from graphtide.depthlgp.state.receipts import Receipt
from graphtide.depthlgp.state.state import State
from graphtide.io.cells.ids import as_id
from graphtide.io.records import Column, EdgeList

_Text = tuple[Bytes, Starts]
_NO_IDS = Ids(np.zeros(0, np.uint8), np.zeros(1, np.int64))


class Identity(NamedTuple):
    """Digests of a batch's id and of its content, and the receipt of an earlier try."""

    key: bytes
    content: bytes
    earlier: Receipt | None


def identify(state: State, edges: EdgeList, batch_id: object, extra: bytes = b"") -> Identity:
    """Look a batch up. ``extra`` is whatever else belongs to its content."""
    key = content = _digest(fingerprint(edges, directed=state.reading.directed) + extra)
    if batch_id is not None:
        try:
            key = _digest(b"id " + as_id(batch_id).encode())
        except InputError:
            raise InputError(f"batch_id is {shown(batch_id)}; give some text.") from None
    earlier = state.receipts.get(key)
    if earlier and earlier.content != content:
        raise InputError(
            f"The batch id {shown(batch_id)} was used for other content, at version "
            f"{earlier.version}; give each batch an id of its own. Nothing was stored."
        )
    return Identity(key, content, earlier)


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()


def fingerprint(edges: EdgeList, *, directed: bool) -> bytes:
    """Sum up rows, whatever their order and form. Stores keep the result, so it must not change."""
    values = np.empty((3, len(edges)))
    for k, column in enumerate((edges.weight, edges.time, edges.last_time)):
        # Infinity stands for a blank, which has many spellings.
        values[k] = np.inf if column is None else np.fmin(column, np.inf)
    source, target, relation, nodes = map(
        _text, (edges.source, edges.target, edges.relation, edges.nodes)
    )
    sums = _sum_up(source, target, relation, nodes, values.view(np.uint64), directed)
    return struct.pack("<3Q", len(edges), *sums)


def _text(column: Column | None) -> _Text:
    ids = _NO_IDS if column is None else Ids.from_arrow(column)
    return ids.text, ids.offsets


@inner_kernel
def _mix(state: np.uint64) -> np.uint64:
    """The last step of SplitMix64, by which each bit changes half of all."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inner_kernel
def _hash(ids: _Text, row: int) -> np.uint64:
    text, offsets = ids
    state = _mix(np.uint64(offsets[row + 1] - offsets[row]))
    for position in range(offsets[row], offsets[row + 1]):
        state = _mix(state ^ np.uint64(text[position]))
    return state


@kernel
def _sum_up(
    source: _Text, target: _Text, relation: _Text, nodes: _Text, values: Keys, directed: bool
) -> tuple[np.uint64, np.uint64]:
    """Return the sum of the rows' hashes, and that of the nodes'."""
    of_rows = of_nodes = np.uint64(0)
    for row in range(values.shape[1]):
        first, second = _hash(source, row), _hash(target, row)
        if not directed and first > second:
            first, second = second, first
        state = _mix(_mix(first) ^ second)
        if len(relation[1]) > 1:
            state = _mix(state ^ _hash(relation, row))
        for k in range(len(values)):
            state = _mix(state ^ values[k, row])
        of_rows += state
    for row in range(len(nodes[1]) - 1):
        of_nodes += _hash(nodes, row)
    return of_rows, of_nodes
