"""The skip-gram objective, trained through the solver."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from graphtide._core.arrays import Vectors, Weights
from graphtide._core.random import stream
from graphtide.depthlgp.placement.place import Latent, infer
from graphtide.depthlgp.solver.batch import Batch, row_starts
from graphtide.depthlgp.solver.solve import solve
from graphtide.depthlgp.solver.table import ZETA, add_neighbors, alone
from graphtide.depthlgp.training.adam import RowAdam
from graphtide.depthlgp.training.objectives import Loss, sum_by
from graphtide.depthlgp.training.sampling import Sample
from graphtide.depthlgp.training.trainer import Trainer
from graphtide.embedders.skipgram import NEGATIVES
from graphtide.embedders.walks import fill_walks, make_walker, visit_rates

_WALKS = 2  # From each hidden node, in each step.
_SHARED_NEGATIVES = 256
_CONTEXT_RATE = 0.002
_BLOCK = 4096


def skip_gram_loss(
    vectors: Vectors, contexts: Vectors, shares: Weights, negatives: Vectors
) -> tuple[float, Vectors, Vectors, Vectors]:
    """Return the mean loss, and its gradients for the vectors, the contexts and the negatives.

    ``vectors[i]`` meets ``contexts[i, j]`` with the weight ``shares[j]``, and these add up to 1.
    All vectors share the negatives, which together weigh as much as five.
    """
    near, far = np.einsum("id,ijd->ij", vectors, contexts), vectors @ negatives.T
    shares, weight = shares / len(vectors), NEGATIVES / far.size
    loss = np.sum(np.logaddexp(0, -near) @ shares) + weight * np.logaddexp(0, far).sum()
    d_near, d_far = -expit(-near) * shares, expit(far) * weight
    d_vectors = np.einsum("ij,ijd->id", d_near, contexts) + d_far @ negatives
    return float(loss), d_vectors, d_near[:, :, None] * vectors[:, None], d_far.T @ vectors


class SkipGramTrainer(Trainer):
    """Asks a hidden node's predicted vector to tell the nodes on walks from it from noise.

    ``contexts`` has a row for each node with an edge, and is learned along with the model. At the
    end, the vectors of those nodes are replaced by what the model predicts for each of them.
    """

    def __init__(
        self,
        adjacency: sp.csr_array,
        *others: Any,
        contexts: Vectors,
        window: int,
        p: float,
        q: float,
    ) -> None:
        super().__init__(adjacency, *others)
        self.adjacency, self.walker = adjacency, make_walker(adjacency, p, q)
        self.linked = np.flatnonzero(np.diff(adjacency.indptr))
        self.contexts = np.zeros_like(self.targets.vectors)
        self.contexts[self.linked] = contexts
        self.own_rows = RowAdam(self.contexts, contexts.shape[1], _CONTEXT_RATE)
        self.noise = np.cumsum(visit_rates(adjacency) ** 0.75)
        # A window of random reach takes in the node k steps away this often.
        self.shares = np.tile(np.arange(window, 0, -1, dtype=np.float32), _WALKS)
        self.shares /= self.shares.sum()

    def loss(self, predicted: Vectors, sample: Sample, rng: np.random.Generator) -> Loss:
        walks = np.empty((_WALKS * len(predicted), len(self.shares) // _WALKS + 1), np.int32)
        starts = sample.hidden.astype(np.int64).repeat(_WALKS)
        fill_walks(self.walker, starts, stream(int(rng.integers(2**31))), walks)
        met = walks[:, 1:].reshape(len(predicted), -1)
        noise = np.searchsorted(self.noise, rng.random(_SHARED_NEGATIVES) * self.noise[-1])
        vectors = predicted * self.targets.scale + self.targets.center
        value, d_vectors, d_met, d_noise = skip_gram_loss(
            vectors, self.contexts[met], self.shares, self.contexts[noise]
        )
        rows, where = np.unique(np.append(met, noise), return_inverse=True)
        d_rows = sum_by(where, len(rows), np.vstack([d_met.reshape(met.size, -1), d_noise]))
        return Loss(value, d_vectors * self.targets.scale, (rows, d_rows))

    def run(self, n_jobs: int, advance: Callable[[float], None]) -> None:
        super().run(n_jobs, advance)
        vectors = self.targets.vectors.copy()
        vectors[self.linked] = self.left_out_vectors()
        self.targets = self.targets._replace(vectors=vectors)

    def left_out_vectors(self) -> Vectors:
        """Return the vector that each node with an edge would get as the only newcomer."""
        layout, adjacency, table = self.layout, self.adjacency, self.table.copy()
        table[:, layout.weight] = self.node_weights(table, slice(None))
        edges = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int64)
        add_neighbors(table, np.arange(len(table)), *edges, adjacency.data, layout.width)
        table[:, layout.degree] -= 1
        weights, parts = table[:, layout.weight].copy(), []
        for nodes in np.split(self.linked, range(_BLOCK, len(self.linked), _BLOCK)):
            rows, none = adjacency[nodes], np.zeros(0, np.int64)
            old = rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data
            batch = Batch(*old, row_starts(none, len(nodes)), none, np.zeros(0))
            system, states, inputs, _ = infer(
                batch, np.arange(len(nodes)), alone(table), self.strengths
            )
            # The neighbours' sums still hold the node itself. The paths that lead straight back
            # add c to M and c h to b, and are taken out of the solution again.
            back = (rows.power(2) @ weights**2) * weights[nodes] * self.strengths[ZETA]
            own = solve(system, back)
            states = (states - own * table[nodes, layout.latent]) / np.maximum(1 - own, 1e-6)
            parts.append(self.predict(Latent(system, states, inputs, None))[0])
        center, scale = self.targets.center, self.targets.scale
        return np.vstack(parts)[:, : len(center)] * scale + center
