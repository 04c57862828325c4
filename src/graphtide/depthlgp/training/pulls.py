"""Learning how far to trust features and roles: their parameters, and the gradients of `weigh`."""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Keys, Labels, Mask, Matrix, Vectors, Weights
from graphtide.depthlgp.solver.batch import spans
from graphtide.depthlgp.solver.table import Tables
from graphtide.depthlgp.training.objectives import sum_by
from graphtide.depthlgp.training.recipe import Recipe
from graphtide.depthlgp.training.sampling import Sample
from graphtide.depthlgp.transform.evidence import (
    MOST_CLASSES,
    PULL,
    SCALE,
    SHIFT,
    Evidence,
    Pulls,
    RoleEdges,
    cells_of,
    class_mixers,
)

_MOST_MAP_ENTRIES = 1 << 22


class KnownMeans(NamedTuple):
    """m(x) of the known nodes, each from a regression that has not seen that node."""

    means: Vectors
    featured: Mask
    carried: int


class KnownRoles(NamedTuple):
    """The entries among known nodes. Their ``keys``, node << 32 | neighbour, are sorted."""

    keys: Keys
    weights: Weights
    roles: Labels
    n_roles: int


class PullTrainer:
    """Pulls are learned in log scale. With neither ``means`` nor ``roles`` it has no parameters."""

    def __init__(
        self, means: KnownMeans | None, roles: KnownRoles | None, width: int, recipe: Recipe
    ) -> None:
        self.means, self.roles, self.recipe = means, roles, recipe
        n_roles = roles.n_roles if roles else 0
        self.classes = np.zeros(n_roles, np.int64)
        if roles:
            order = np.argsort(-np.bincount(roles.roles, minlength=n_roles), kind="stable")
            self.classes[order] = np.minimum(np.arange(n_roles), MOST_CLASSES - 1)
        n_maps = min(n_roles, MOST_CLASSES) * recipe.linear
        n_maps *= n_maps * width**2 <= _MOST_MAP_ENTRIES
        self.log_features = np.zeros(width if means else 0)
        self.log_roles, self.scales, self.shifts = np.zeros((3, n_roles, width))
        self.maps = np.zeros((n_maps, width + 1, width), np.float32)

    def __bool__(self) -> bool:
        return bool(self.means or self.roles)

    @property
    def parameters(self) -> list[Matrix]:
        return [self.log_features, self.log_roles, self.scales, self.shifts, self.maps]

    def rates(self, trust: float) -> list[float]:
        """Return the rate of each of `parameters`. A small graph has less ``trust`` than 1."""
        recipe = self.recipe
        return [recipe.pull_rate] * 2 + [trust * recipe.role_rate] * 2 + [trust * recipe.map_rate]

    @property
    def pulls(self) -> Pulls:
        by_role = self.recipe.role_pull * np.exp(self.log_roles), 1 + self.scales, self.shifts
        return Pulls(
            features=self.recipe.feature_pull * np.exp(self.log_features),
            carried=self.means.carried if self.means else 0,
            roles=np.stack(by_role, axis=1),
            classes=self.classes,
            maps=self.maps,
        )

    def evidence(self, sample: Sample) -> Evidence:
        """Return what the hidden nodes of a sample show."""
        means = featured = edges = None
        if self.means:
            featured = self.means.featured[sample.hidden]
            featured = featured if sample.featured is None else sample.featured
            means = self.means.means[sample.hidden] * featured[:, None]
        if self.roles:
            batch, (keys, weights, roles, _) = sample.batch, self.roles
            rows = np.arange(len(sample.hidden)).repeat(np.diff(batch.old_starts))
            pairs = sample.hidden[rows].astype(np.int64) << 32 | sample.nodes[batch.old_nodes]
            at, edge = spans(np.searchsorted(keys, pairs), np.searchsorted(keys, pairs + 1))
            edges = RoleEdges(rows[edge], batch.old_nodes[edge], weights[at], roles[at])
        return Evidence(means, featured, edges)

    def backward(
        self,
        evidence: Evidence,
        tables: Tables,
        d_prior: tuple[Vectors, Vectors],
        d_mapped: Vectors,
        d_latent: Vectors,
    ) -> list[Matrix]:
        """Return the gradients of `parameters`, and add to ``d_latent`` that of the table's h.

        ``d_prior`` has the gradients for the diagonal of M and for b.
        """
        pulls, (d_diagonal, d_right) = self.pulls, d_prior
        d_features, d_roles, d_scales, d_shifts, d_maps = map(np.zeros_like, self.parameters)
        if evidence.means is not None and evidence.featured is not None:
            slopes = d_diagonal + d_right * evidence.means
            d_features = pulls.features * slopes[evidence.featured].sum(axis=0)
        if evidence.roles is not None:
            cells = cells_of(evidence.roles, tables, d_right.shape[1])
            own = pulls.roles.astype(d_right.dtype)[cells.roles]
            weights = cells.weights[:, None].astype(d_right.dtype)
            d_observed = own[:, PULL] * d_right[cells.rows]
            observed = own[:, SCALE] * cells.sums + weights * own[:, SHIFT]
            by_pull = d_observed * observed + own[:, PULL] * weights * d_diagonal[cells.rows]
            d_roles, d_scales, d_shifts = (
                sum_by(cells.roles, len(self.classes), slopes)
                for slopes in (by_pull, d_observed * cells.sums, d_observed * weights)
            )
            d_sums = d_observed * own[:, SCALE]
            for k, (rows, mixer) in enumerate(class_mixers(cells, self.classes)[: len(self.maps)]):
                d_maps[k, :-1] = (mixer @ cells.sums).T @ d_mapped[rows]
                d_maps[k, -1] = d_mapped[rows].sum(axis=0)
                if self.recipe.latent_rate:
                    d_sums += mixer.T @ (d_mapped[rows] @ self.maps[k, :-1].T)
            if self.recipe.latent_rate:
                d_entries = cells.entries.T @ d_sums
                d_latent += sum_by(evidence.roles.references, len(d_latent), d_entries)
        return [d_features, d_roles, d_scales, d_shifts, d_maps]
