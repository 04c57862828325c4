"""The signal from DepthLGP's latent states."""

import numpy as np

from graphtide._core.arrays import Matrix, Rows, Weights
from graphtide._core.kernels import kernel
from graphtide._core.lanes import LANES, fma, load, singles, store, total
from graphtide.depthlgp.solver.table import Tables, read
from graphtide.depthlgp.state.state import State
from graphtide.links.signals.columns import NOBODY, Lists, S


def describe_latent(state: State, lists: Lists, owners: Rows, linked: Weights | None) -> None:
    """Write the cosine of the seeds' summed states with the sum over a candidate's neighbours.

    The candidate's own state would be the obvious choice, but the embedder has seen the edges
    that training hides, and a ranker then trusts it too much. The asking node's part can be taken
    out of a sum: ``linked`` is the weight of its edge with each candidate, in the model's unit.
    """
    n_seeds = int((lists.seeds >= 0).any(axis=0).sum())
    rows = np.hstack([owners[:, None], lists.seeds[:, :n_seeds], lists.candidates])
    tables, references = state.table.locate(np.where(rows < 0, NOBODY, rows))
    linked = np.zeros(lists.candidates.shape) if linked is None else linked
    _cosines(tables, references, linked, state.layout.width, lists.signals)


@kernel
def _cosines(
    tables: Tables, references: Rows, linked: Weights, width: int, signals: Matrix
) -> None:
    sums = np.empty((2, width), np.float32)  # Of the seeds, and the node's own part.
    first = references.shape[1] - linked.shape[1]
    for i in range(len(references)):
        length = singles(0)
        for column in range(0, width, LANES):
            own, seeds = references[i, 0], singles(0)
            latent, _, weight, _ = read(tables[int(own < 0)], max(own, ~own), width, column)
            store(sums, 1, column, latent * weight)
            for k in range(1, first):
                seed = references[i, k]
                seeds += load(tables[int(seed < 0)], max(seed, ~seed), column)
            store(sums, 0, column, seeds)
            length = fma(seeds, seeds, length)
        for k in range(linked.shape[1]):
            node = references[i, first + k]
            table, dot, square = tables[int(node < 0)], singles(0), singles(0)
            for column in range(0, width, LANES):
                around = load(table, max(node, ~node), width + column)
                around = fma(load(sums, 1, column), np.float32(-linked[i, k]), around)
                dot, square = fma(around, load(sums, 0, column), dot), fma(around, around, square)
            cosine = total(dot) / np.sqrt(np.float64(total(square)) * total(length))
            signals[i, k, S.latent] = cosine if np.isfinite(cosine) else 0
