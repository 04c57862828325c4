"""Training: hide known nodes, predict them with the solver, and follow the gradient."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import Matrix, Rows, Times, Vectors, Weights
from graphtide._core.kernels import readonly, run_tasks
from graphtide._core.lanes import LANES
from graphtide.depthlgp.placement.place import Latent, infer
from graphtide.depthlgp.solver.adjoint import add_neighbors_backward, solve_backward
from graphtide.depthlgp.solver.table import Layout, add_neighbors, alone
from graphtide.depthlgp.training.adam import Adam, RowAdam
from graphtide.depthlgp.training.objectives import Loss, Targets, total_loss
from graphtide.depthlgp.training.pulls import KnownMeans, KnownRoles, PullTrainer
from graphtide.depthlgp.training.recipe import Recipe
from graphtide.depthlgp.training.sampling import Sample, Sampler, choose_seeds
from graphtide.depthlgp.training.subgraphs import SubgraphSampler
from graphtide.depthlgp.transform.evidence import weigh
from graphtide.depthlgp.transform.inputs import STATE_SIZE
from graphtide.depthlgp.transform.known import node_weights, weight_inputs
from graphtide.depthlgp.transform.network import (
    HIGH,
    LOW,
    TransformBackward,
    initial_layers,
    input_ranges,
    transform,
    with_state_size,
)

_ENOUGH_NODES = 100
# Beyond this width a full W would outweigh the vectors, so it reads only some principal axes.
_WIDEST, _AXES, _AXES_ROWS = 1024, 256, 2048


class Gradient(NamedTuple):
    """The loss on one sample and its gradients. ``latent`` and ``offsets`` are for ``nodes``."""

    loss: float
    shared: list[Matrix]
    nodes: Rows
    latent: Vectors
    offsets: Matrix
    own: tuple[Rows, Matrix] | None = None  # That of the `Loss`.


class Trainer:
    """The parameters of a model while they are learned.

    Latent states are learned in place, in ``table``. A node's weight is the logistic function
    of `weight_inputs` times ``prior``, plus its own offset, so nodes that no sample touched,
    and nodes added later, still get sensible weights.
    """

    tolerance = 1e-4
    own_rows: RowAdam | None = None  # Trains the parameters of a subclass's `loss`.

    def __init__(
        self,
        adjacency: sp.csr_array,
        times: Times | None,
        table: Matrix,
        layout: Layout,
        targets: Targets,
        recipe: Recipe,
        seed: int,
        means: KnownMeans | None = None,
        roles: KnownRoles | None = None,
    ) -> None:
        self.table, self.layout, self.targets, self.recipe = table, layout, targets, recipe
        self.seed = seed
        self.n_linked = int(np.count_nonzero(np.diff(adjacency.indptr)))
        seeds = choose_seeds(adjacency, times)
        kind = SubgraphSampler if recipe.subgraphs else Sampler
        featured = means.featured if means else None
        self.samplers = [kind(adjacency, seeds, recipe, featured) for _ in range(recipe.shards)]
        width = layout.width
        self.offsets = np.zeros_like(table[:, layout.weight], order="C")
        self.prior = np.array(recipe.prior, float)
        self.log_strengths = np.zeros((2, width if recipe.strengths_per_dimension else 1))
        self.pulls = PullTrainer(means, roles, width, recipe)
        wide = recipe.linear and width > _WIDEST
        self.basis = _principal_axes(table[:, layout.latent], seed) if wide else None
        n_mixed = width if self.basis is None else self.basis.shape[1]
        self.linear = np.zeros((n_mixed if recipe.linear else 0, width), np.float32)
        n_inputs = 2 * LANES if self.pulls else LANES
        sizes = (width + n_inputs, *recipe.layers, width + LANES) if recipe.layers else ()
        self.layers = initial_layers(sizes, np.random.default_rng(seed))
        self.ranges = np.zeros((4, n_inputs), np.float32)

    @property
    def shared(self) -> list[Matrix]:
        """The parameters that all nodes share, in the order of `Gradient.shared`."""
        return [self.prior, self.log_strengths, self.linear, *self.layers, *self.pulls.parameters]

    @property
    def strengths(self) -> Matrix:
        """The rows eta and zeta."""
        initial = np.repeat([[self.recipe.eta], [self.recipe.zeta]], self.layout.width, axis=1)
        strengths: Matrix = initial * np.exp(self.log_strengths)
        return readonly(strengths)

    def node_weights(self, rows: Matrix, nodes: Rows | slice) -> Weights:
        """Return a for ``nodes``, whose rows of the table are ``rows``."""
        return node_weights(self._weight_inputs(rows), self.prior[None], self.offsets[nodes])

    def _weight_inputs(self, rows: Matrix) -> Matrix:
        return weight_inputs(rows[:, self.layout.degree], rows[:, self.layout.size])

    def forward(self, sample: Sample) -> Latent:
        """Return the equations of a sample, their solution, and the hidden nodes' inputs."""
        layout, count = self.layout, len(sample.neighbors[0]) - 1
        table = self.table.take(sample.nodes, axis=0)
        table[:, layout.weight] = self.node_weights(table, sample.nodes)
        add_neighbors(table, np.arange(count), *sample.neighbors, layout.width)
        # A known node's degree does not count the hidden nodes.
        degrees = table[:count, layout.degree].copy()
        table[:count, layout.degree] -= np.bincount(sample.batch.old_nodes, minlength=count)
        batch, tables, terms = sample.batch, alone(table), None
        if self.pulls:
            evidence = self.pulls.evidence(sample)
            terms = weigh(self.pulls.pulls, evidence, batch, tables, layout.width)
        latent = infer(
            batch, sample.labels, tables, self.strengths, terms=terms, tolerance=self.tolerance
        )
        table[:count, layout.degree] = degrees
        return latent

    def predict(self, latent: Latent) -> tuple[Vectors, TransformBackward]:
        """Return the standardised vectors, padded to the width, and `transform`'s way back."""
        return transform(self.linear, self.layers, self.ranges, *latent[1:], self.basis)

    def loss(self, predicted: Vectors, sample: Sample, rng: np.random.Generator) -> Loss:
        """Judge the standardised vectors predicted for a sample's hidden nodes."""
        return Loss(*total_loss(predicted, sample, self.targets, self.recipe, rng))

    def gradient(self, sample: Sample, rng: np.random.Generator) -> Gradient:
        layout, dimension = self.layout, len(self.targets.center)
        system, states, _, _ = latent = self.forward(sample)
        predicted, backward = self.predict(latent)
        d_predicted = np.zeros_like(predicted)
        loss, d_predicted[:, :dimension], own = self.loss(predicted[:, :dimension], sample, rng)
        d_states, d_mapped, d_network = backward(d_predicted)
        d_states[:, dimension:] = 0
        d_table, d_strengths, d_right = solve_backward(
            system, layout, states, d_states, tolerance=self.tolerance
        )
        table = system.tables[0]
        add_neighbors_backward(table, *sample.neighbors, layout.width, d_table)
        weights = table[:, layout.weight]
        d_logits = d_table[:, layout.weight] * weights * (1 - weights)
        d_prior = d_logits.sum(axis=1) @ self._weight_inputs(table)
        d_log_strengths = d_strengths * system.strengths
        if not self.recipe.strengths_per_dimension:
            d_log_strengths = d_log_strengths.sum(axis=1, keepdims=True)
        d_pulls = self.pulls.parameters
        if self.pulls:
            evidence, d_own = self.pulls.evidence(sample), (-d_right * states, d_right)
            d_latent = d_table[:, layout.latent]
            d_pulls = self.pulls.backward(evidence, system.tables, d_own, d_mapped, d_latent)
        shared = [d_prior, d_log_strengths, *d_network, *d_pulls]
        return Gradient(loss, shared, sample.nodes, d_table, d_logits, own)

    def sample(self, stage: int, shard: int) -> tuple[Sample, np.random.Generator]:
        """Draw from a stream of its own, so that the number of threads changes nothing."""
        rng = np.random.default_rng([self.seed, stage, shard])
        return self.samplers[shard].draw(rng), rng

    def run(self, n_jobs: int, advance: Callable[[float], None]) -> None:
        recipe = self.recipe
        if recipe.reads_inputs:  # Otherwise their ranges stay zero, and so do they.
            self.measure_inputs()
        # A small graph has too few examples for the network, which then stays near the identity.
        trust = min(1.0, self.n_linked / _ENOUGH_NODES)
        rates = [recipe.prior_rate, recipe.strength_rate]
        rates += [trust * recipe.network_rate] * (1 + len(self.layers))
        rates += self.pulls.rates(trust)
        shared = [Adam(values, rate) for values, rate in zip(self.shared, rates, strict=True)]
        latent = RowAdam(self.table, len(self.targets.center), recipe.latent_rate)
        offsets = RowAdam(self.offsets, self.offsets.shape[1], recipe.weight_rate)
        for step in range(recipe.steps):
            parts = run_tasks(
                lambda key: self.gradient(*self.sample(*key)),
                [(step, shard) for shard in range(recipe.shards)],
                n_jobs=n_jobs,
            )
            pace = min(1.0, 3 * (1 - step / recipe.steps))
            for k, optimizer in enumerate(shared):
                if optimizer.values.size:
                    optimizer.step(np.sum([part.shared[k] for part in parts], axis=0), pace)
            for values in (self.linear, *self.layers, self.pulls.maps):
                values *= 1 - recipe.network_decay * pace
            for part in parts:
                if latent.rate:
                    latent.step(part.nodes, part.latent, pace)
                if offsets.rate:
                    offsets.step(part.nodes, part.offsets, pace)
                if self.own_rows and part.own:
                    self.own_rows.step(*part.own, pace)
            del parts, part  # They are large, and would live through the next step.
            advance(1)

    def measure_inputs(self) -> None:
        """Set the ranges by which the network reads its inputs."""
        rows: list[Matrix] = []
        while sum(map(len, rows)) < 1000 and len(rows) < 50:
            _, states, inputs, _ = self.forward(self.sample(len(rows), 0)[0])
            rows.append(with_state_size(inputs, states))
        self.ranges = input_ranges(np.vstack(rows))
        self.ranges[[LOW, HIGH], STATE_SIZE] += [-2, 2]  # Training will move the states.


def _principal_axes(states: Vectors, seed: int) -> Matrix:
    """Return the axes as columns, padded with zeros if the rows have fewer."""
    from sklearn.utils.extmath import randomized_svd

    sample = states[:: -(-len(states) // _AXES_ROWS)]
    axes = randomized_svd(sample, min(_AXES, len(sample)), n_iter=2, random_state=seed % 2**32)[2]
    return np.ascontiguousarray(np.pad(axes.T, ((0, 0), (0, -len(axes) % LANES))))
