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
    ids = [_hashes(column) for column in (edges.source, edges.target, edges.relation)]
    values = np.full((3, len(edges)), np.inf)  # Stands for a blank, which has many spellings.
    for k, column in enumerate((edges.weight, edges.time, edges.last_time)):
        if column is not None:
            np.fmin(column, np.inf, out=values[k])
    total = int(_sum_rows(ids[0], ids[1], ids[2], values.view(np.uint64), directed))
    return struct.pack("<3Q", len(edges), total, int(_hashes(edges.nodes).sum()))


def _hashes(column: Column | None) -> Keys:
    if column is None:
        return np.zeros(0, np.uint64)
    ids = Ids.from_arrow(column)
    return _hash_ids(ids.text, ids.offsets)


@inner_kernel
def _mix(state: np.uint64) -> np.uint64:
    """The last step of SplitMix64, by which each bit changes half of all."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def _hash_ids(text: Bytes, offsets: Starts) -> Keys:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for i in range(len(hashes)):
        state = _mix(np.uint64(offsets[i + 1] - offsets[i]))
        for position in range(offsets[i], offsets[i + 1]):
            state = _mix(state ^ np.uint64(text[position]))
        hashes[i] = state
    return hashes


@kernel
def _sum_rows(
    source: Keys, target: Keys, relation: Keys, values: Keys, directed: bool
) -> np.uint64:
    total = np.uint64(0)
    for row in range(len(source)):
        first, second = source[row], target[row]
        if not directed and first > second:
            first, second = second, first
        state = _mix(_mix(first) ^ second)
        if len(relation):
            state = _mix(state ^ relation[row])
        for value in values[:, row]:
            state = _mix(state ^ value)
        total += state
    return total
