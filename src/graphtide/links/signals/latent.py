"""The signal from DepthLGP's latent states."""

import numpy as np

from graphtide._core.arrays import Matrix, Rows, Weights
from graphtide._core.kernels import inner_kernel, subroutine
from graphtide._core.lanes import LANES, fma, load, prefetch, singles, store, total
from graphtide.depthlgp.solver.table import read
from graphtide.depthlgp.state.state import State
from graphtide.links.signals.columns import Lists, S

_AHEAD = 6
_UNLINKED = np.zeros((0, 0))
_Layers = tuple[Matrix, Matrix, Rows]


def describe_latent(state: State, lists: Lists, owners: Rows, linked: Weights | None) -> None:
    """Write the cosine of the seeds' summed states with the sum over a candidate's neighbours.

    The candidate's own state would be the obvious choice, but the embedder has seen the edges
    that training hides, and a ranker then trusts it too much. The asking node's part can be taken
    out of a sum: ``linked`` is the weight of its edge with each candidate, in the model's unit.
    """
    layers = state.table.layers(np.concatenate([owners, lists.seeds, lists.candidates], axis=None))
    linked = _UNLINKED if linked is None else linked
    sums = np.empty((2, state.layout.width), np.float32)
    _cosines(layers, owners, lists.seeds, lists.candidates, linked, sums, lists.signals)


@subroutine
def _where(layers: _Layers, node: int) -> tuple[Matrix, int]:
    """Return the table that holds a node's row, and its place there. -1 has a row of zeros."""
    base, patch, slots = layers
    slot = slots[node] if 0 <= node < len(slots) else 0
    return (base, node) if slot == 0 and 0 <= node < len(base) else (patch, slot)


@inner_kernel
def _cosines(
    layers: _Layers,
    owners: Rows,
    seeds: Rows,
    candidates: Rows,
    linked: Weights,
    sums: Matrix,
    signals: Matrix,
) -> None:
    """The rows of ``sums`` are room for the seeds' sum and for the node's own part."""
    width = sums.shape[1]
    for i in range(len(owners)):
        table, row = _where(layers, owners[i])
        for column in range(0, width, LANES):
            latent, _, weight, _ = read(table, row, width, column)
            store(sums, 0, column, 0)
            store(sums, 1, column, latent * weight)
        for k in range(seeds.shape[1]):
            table, row = _where(layers, seeds[i, k])
            for column in range(0, width if seeds[i, k] >= 0 else 0, LANES):
                store(sums, 0, column, load(sums, 0, column) + load(table, row, column))
        for k in range(candidates.shape[1]):
            table, row = _where(layers, candidates[i, min(k + _AHEAD, candidates.shape[1] - 1)])
            for column in range(0, width, LANES):
                prefetch(table, row, width + column)
            table, row = _where(layers, candidates[i, k])
            own = np.float32(-linked[i, k] if len(linked) else 0)
            dot = square = length = singles(0)
            for column in range(0, width, LANES):
                around = fma(load(sums, 1, column), own, load(table, row, width + column))
                mine = load(sums, 0, column)
                dot, square = fma(around, mine, dot), fma(around, around, square)
                length = fma(mine, mine, length)
            cosine = total(dot) / np.sqrt(np.float64(total(square)) * total(length))
            signals[i, k, S.latent] = cosine if np.isfinite(cosine) else 0
