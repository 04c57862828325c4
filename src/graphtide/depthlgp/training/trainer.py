"""Training: hide known nodes, predict them with the solver, and follow the gradient."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import (
    Matrix,
    Rows,
    Times,
    Vectors,
    Weights,
)
from graphtide._core.kernels import readonly, run_tasks
from graphtide._core.lanes import LANES
from graphtide.depthlgp.placement.place import Latent, infer
from graphtide.depthlgp.solver.adjoint import add_neighbors_backward, solve_backward
from graphtide.depthlgp.solver.table import Layout, add_neighbors, alone
from graphtide.depthlgp.training.adam import Adam, RowAdam
from graphtide.depthlgp.training.objectives import Loss, Targets, total_loss
from graphtide.depthlgp.training.recipe import Recipe
from graphtide.depthlgp.training.sampling import Sample, Sampler, choose_seeds
from graphtide.depthlgp.training.subgraphs import SubgraphSampler
from graphtide.depthlgp.transform.inputs import STATE_SIZE
from graphtide.depthlgp.transform.known import node_weights, weight_inputs
from graphtide.depthlgp.transform.network import (
    HIGH,
    LOW,
    initial_layers,
    input_ranges,
    transform,
    with_state_size,
)

_ENOUGH_NODES = 100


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
    ) -> None:
        self.table, self.layout, self.targets, self.recipe = table, layout, targets, recipe
        self.seed = seed
        self.n_linked = int(np.count_nonzero(np.diff(adjacency.indptr)))
        seeds = choose_seeds(adjacency, times)
        kind = SubgraphSampler if recipe.subgraphs else Sampler
        self.samplers = [kind(adjacency, seeds, recipe) for _ in range(recipe.shards)]
        width = layout.width
        self.offsets = np.zeros_like(table[:, layout.weight], order="C")
        self.prior = np.array(recipe.prior, float)
        self.log_strengths = np.zeros((2, width if recipe.strengths_per_dimension else 1))
        self.linear = np.zeros((width if recipe.linear else 0, width), np.float32)
        sizes = (width + LANES, *recipe.layers, width + LANES) if recipe.layers else ()
        self.layers = initial_layers(sizes, np.random.default_rng(seed))
        self.ranges = np.zeros((4, LANES), np.float32)

    @property
    def shared(self) -> list[Matrix]:
        """The parameters that all nodes share, in the order of `Gradient.shared`."""
        return [self.prior, self.log_strengths, self.linear, *self.layers]

    @property
    def strengths(self) -> Matrix:
        """The rows eta and zeta."""
        initial = np.repeat([[self.recipe.eta], [self.recipe.zeta]], self.layout.width, axis=1)
        return readonly(initial * np.exp(self.log_strengths))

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
        table[:count, layout.degree] -= np.bincount(sample.batch.old_nodes)
        latent = infer(
            sample.batch, sample.labels, alone(table), self.strengths, tolerance=self.tolerance
        )
        table[:count, layout.degree] = degrees
        return latent

    def loss(self, predicted: Vectors, sample: Sample, rng: np.random.Generator) -> Loss:
        """Judge the standardised vectors predicted for a sample's hidden nodes."""
        return Loss(*total_loss(predicted, sample, self.targets, self.recipe, rng))

    def gradient(self, sample: Sample, rng: np.random.Generator) -> Gradient:
        layout, dimension = self.layout, len(self.targets.center)
        system, states, inputs = self.forward(sample)
        predicted, backward = transform(self.linear, self.layers, self.ranges, states, inputs)
        d_predicted = np.zeros_like(predicted)
        loss, d_predicted[:, :dimension], own = self.loss(predicted[:, :dimension], sample, rng)
        d_states, d_network = backward(d_predicted)
        d_states[:, dimension:] = 0
        d_table, d_strengths = solve_backward(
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
        shared = [d_prior, d_log_strengths, *d_network]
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
                optimizer.step(np.sum([part.shared[k] for part in parts], axis=0), pace)
            for values in self.shared[2:]:
                values *= 1 - recipe.network_decay * pace
            for part in parts:
                if latent.rate:
                    latent.step(part.nodes, part.latent, pace)
                if offsets.rate:
                    offsets.step(part.nodes, part.offsets, pace)
                if self.own_rows and part.own:
                    self.own_rows.step(*part.own, pace)
            advance(1)

    def measure_inputs(self) -> None:
        """Set the ranges by which the network reads its inputs."""
        rows: list[Matrix] = []
        while sum(map(len, rows)) < 1000 and len(rows) < 50:
            _, states, inputs = self.forward(self.sample(len(rows), 0)[0])
            rows.append(with_state_size(inputs, states))
        self.ranges = input_ranges(np.vstack(rows))
        self.ranges[[LOW, HIGH], STATE_SIZE] += [-2, 2]  # Training will move the states.
