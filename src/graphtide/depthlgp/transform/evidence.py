"""What features and roles add to a newcomer's equations, and to its transform.

Both are noisy observations of its latent state z, each with a learned precision, or *pull*, for
every dimension. Features observe m(x), a regression on them, in place of the prior's mean of 0.
An edge of weight w and role r to a known node observes c_r h + t_r, with w times the role's pull.
So they change only the diagonal of M and the right-hand side b.

g gets m(x) too, and for the commonest roles a linear map of the neighbours in each.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from graphtide._core.arrays import Labels, Mask, Matrix, Rows, Starts, Vectors, Weights
from graphtide._core.kernels import kernel
from graphtide._core.lanes import LANES, doubles, fma, load, store
from graphtide.depthlgp.solver.batch import Batch
from graphtide.depthlgp.solver.table import Tables
from graphtide.depthlgp.transform.layers import affine
from graphtide.depthlgp.transform.network import Added, log_size

# The further inputs of a model with features or roles, which follow those of `inputs`.
HAS_FEATURES = 0
ONLY_FEATURES = 1  # Whether it has features and no edge.
MEAN_SIZE = 2  # The log mean square of m(x),
LONE_MEAN_SIZE = 3  # and the same if it has no edge.
AGREEMENT = 4  # The cosine of m(x) with the mean of its known neighbours.
SHARES = 5  # From here on, the share of each class of roles among its edges to known nodes.
MOST_CLASSES = LANES - SHARES

PULL, SCALE, SHIFT = range(3)  # A role's rows: p, c and t.


class RoleEdges(NamedTuple):
    """Newcomers' entries to known nodes, sorted by newcomer and known node; weights in units."""

    rows: Rows
    references: Rows
    weights: Weights
    roles: Labels

    def select(self, keep: Mask) -> RoleEdges:
        """Renumber for the marked newcomers, which include all that have an entry."""
        return self._replace(rows=(np.cumsum(keep) - 1)[self.rows])


class Evidence(NamedTuple):
    """What newcomers bring. ``means`` holds m(x), and zeros where ``featured`` is False."""

    means: Vectors | None
    featured: Mask | None
    roles: RoleEdges | None


class Pulls(NamedTuple):
    """The learned parameters. Those of features, or of roles, are empty in a model without.

    The first ``carried`` dimensions of a vector are a projection of the node's own features.
    ``classes`` gives each role its class: the commonest have their own, and the rest share the
    last. ``maps`` has a matrix for each class, with a bias as its last row.
    """

    features: Weights
    carried: int
    roles: Matrix
    classes: Labels
    maps: Matrix


class Cells(NamedTuple):
    """For each role of each newcomer: the weights of its entries, and the neighbours' h, summed.

    ``entries`` holds the weights with a row for each cell and a column for each entry.
    """

    rows: Rows
    roles: Labels
    entries: scipy.sparse.csr_array
    weights: Weights
    sums: Vectors


class Terms(NamedTuple):
    """The `System`'s prior, the further inputs, and what g adds."""

    prior: Matrix
    inputs: Matrix
    added: Added


def weigh(pulls: Pulls, evidence: Evidence, batch: Batch, tables: Tables, width: int) -> Terms:
    """Return the terms of a batch. Each newcomer's depend on its own evidence alone."""
    count, dtype = len(batch.old_starts) - 1, tables[0].dtype
    prior, inputs = np.zeros((count, 2 * width), dtype), np.zeros((count, LANES), np.float32)
    prior[:, :width] = 1
    means = mapped = np.zeros((0, width), dtype)
    featured = lone = np.zeros(0, bool)
    if evidence.means is not None and evidence.featured is not None:
        means, featured = evidence.means, evidence.featured
        prior[featured, :width] = pulls.features
        np.multiply(means, pulls.features, out=prior[:, width:], casting="same_kind")
        near = sum_latent(batch.old_starts, batch.old_nodes, batch.old_weights, tables, width)
        lone = featured & (np.diff(batch.old_starts + batch.new_starts) == 0)
        sizes = np.where(featured, np.maximum(log_size(means), -8), 0)
        lengths = np.sqrt(np.sum(near**2, axis=1, dtype=float) * np.sum(means**2, axis=1))
        inputs[:, HAS_FEATURES], inputs[:, ONLY_FEATURES] = featured, lone
        inputs[:, MEAN_SIZE], inputs[:, LONE_MEAN_SIZE] = sizes, sizes * lone
        inputs[:, AGREEMENT] = np.sum(near * means, axis=1) / np.maximum(lengths, 1e-30)
    if evidence.roles is not None:
        mapped = np.zeros((count, width), dtype)
        cells = cells_of(evidence.roles, tables, width)
        _add_observations(cells.rows, cells.roles, cells.weights, cells.sums, pulls.roles, prior)
        for k, (rows, mixer) in enumerate(class_mixers(cells, pulls.classes)):
            inputs[rows, SHARES + k] = mixer @ cells.weights
            if len(pulls.maps):
                out = np.empty((len(rows), width), dtype)
                affine(mixer @ cells.sums, len(rows), pulls.maps[k], 0, width, out)
                mapped[rows] += out
    return Terms(prior, inputs, Added(mapped, means, featured, lone, pulls.carried))


def cells_of(edges: RoleEdges, tables: Tables, width: int) -> Cells:
    keys = edges.rows.astype(np.int64) << 32 | edges.roles
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    starts, weights = np.append(firsts, len(order)), edges.weights[order]
    entries = scipy.sparse.csr_array((weights, order, starts), (len(firsts), len(order)))
    sums = sum_latent(starts, edges.references[order], weights, tables, width)
    rows, roles = (column[order[firsts]].astype(np.int64) for column in (edges.rows, edges.roles))
    return Cells(rows, roles, entries, entries.sum(axis=1), sums)


def class_mixers(cells: Cells, classes: Labels) -> list[tuple[Rows, scipy.sparse.csr_array]]:
    """For each class, return the newcomers that have it, and the matrix that adds up their cells
    of that class, divided by the newcomer's whole weight.
    """
    whole, of_cell = np.bincount(cells.rows, cells.weights), classes[cells.roles]
    mixers = []
    for k in range(classes.max() + 1):
        members = np.flatnonzero(of_cell == k)
        rows = cells.rows[members]
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))
        scale = (1 / np.maximum(whole[rows], 1e-30)).astype(cells.sums.dtype)
        parts = scale, members, np.append(firsts, len(rows))
        mixers.append((rows[firsts], scipy.sparse.csr_array(parts, (len(firsts), len(cells.rows)))))
    return mixers


def sum_latent(
    starts: Starts, nodes: Rows, weights: Weights, tables: Tables, width: int
) -> Vectors:
    """Return the weighted sum of h over each row of a CSR matrix of references."""
    sums = np.empty((len(starts) - 1, width), tables[0].dtype)
    _sum_latent(starts, nodes.astype(np.int64, copy=False), weights, tables, sums)
    return sums


@kernel
def _sum_latent(starts: Starts, nodes: Rows, weights: Weights, tables: Tables, out: Matrix) -> None:
    base, over = tables
    for row in range(len(out)):
        for c in range(0, out.shape[1], LANES):
            sums = doubles(0)
            for edge in range(starts[row], starts[row + 1]):
                node = nodes[edge]
                latent = load(base, node, c) if node >= 0 else load(over, ~node, c)
                sums = fma(latent, weights[edge], sums)
            store(out, row, c, sums)


@kernel
def _add_observations(
    rows: Rows, roles: Labels, weights: Weights, sums: Vectors, pulls: Matrix, prior: Matrix
) -> None:
    width = sums.shape[1]
    for cell, row in enumerate(rows):
        role, weight = pulls[roles[cell]], weights[cell]
        for c in range(width):
            observed = role[SCALE, c] * sums[cell, c] + weight * role[SHIFT, c]
            prior[row, c] += role[PULL, c] * weight
            prior[row, width + c] += role[PULL, c] * observed
