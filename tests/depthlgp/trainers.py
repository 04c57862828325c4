"""Trainers on small graphs, for tests of gradients and formulas."""

from dataclasses import replace

import numpy as np

import graphtide as gt
from graphtide.depthlgp.solver.table import Layout
from graphtide.depthlgp.training.objectives import Targets
from graphtide.depthlgp.training.pulls import KnownMeans, KnownRoles
from graphtide.depthlgp.training.recipe import RECIPES
from graphtide.depthlgp.training.trainer import Trainer
from graphtide.depthlgp.transform.known import table_rows
from tests.depthlgp.helpers import planted

WIDTH = 5
VARIANTS = {
    "vectors": RECIPES["vectors"],
    "links": RECIPES["links"],
    "per dimension": replace(
        RECIPES["vectors"], weights_per_dimension=True, strengths_per_dimension=False
    ),
    "deep, residual": replace(RECIPES["vectors"], layers=(7, 20, 6), linear=False),
    "no network": replace(RECIPES["vectors"], layers=(), linear=False),
    "axes": RECIPES["vectors"],
    "features": RECIPES["vectors"],
    "carried features, roles": RECIPES["links"],
    "roles": replace(RECIPES["vectors"], latent_rate=0.01),
    "features, no network": replace(RECIPES["vectors"], layers=(), linear=False),
}


def shaken_trainer(variant, dtype):
    """Return a trainer whose parameters are far from their start and from any optimum."""
    recipe, rng = VARIANTS[variant], np.random.default_rng(0)
    edges, vectors = planted(80, WIDTH, weighted=True)
    graph = gt.Graph(edges)
    targets = Targets(vectors[graph.ids].astype(dtype), np.full(WIDTH, 0.1, dtype), 1.3)
    layout = Layout(16, recipe.weights_per_dimension)
    space = np.array([targets.center, [targets.scale] * WIDTH], np.float32)
    table = table_rows(targets.vectors, space, layout).astype(dtype)
    table[:, layout.degree] = np.diff(graph.adjacency.indptr)
    recipe, means, roles = replace(recipe, hidden_share=0.3), None, None
    if "features" in variant:
        featured, noise = rng.random(80) < 0.8, rng.normal(size=(80, WIDTH))
        noisy = table[:, :16] + np.pad(noise, ((0, 0), (0, 16 - WIDTH))).astype(dtype)
        means = KnownMeans(noisy * featured[:, None], featured, 2 * ("carried" in variant))
    if "roles" in variant:  # Some pairs have two, and there are more roles than classes.
        pairs = graph.adjacency.tocoo()
        keys = (pairs.row.astype(int) << 32 | pairs.col).repeat(rng.integers(1, 3, pairs.nnz))
        roles = KnownRoles(
            keys, rng.uniform(0.5, 2, len(keys)), rng.integers(14, size=len(keys)), 14
        )
    trainer = Trainer(graph.adjacency, None, table, layout, targets, recipe, 0, means, roles)
    if "axes" in variant:
        trainer.basis = rng.normal(0, 0.3, (16, 16)).astype(dtype)
    trainer.pulls.maps = trainer.pulls.maps.astype(dtype)
    trainer.tolerance = 1e-13
    trainer.measure_inputs()
    trainer.linear = trainer.linear.astype(dtype)
    trainer.layers = [layer.astype(dtype) for layer in trainer.layers]
    for values in [*trainer.shared, trainer.offsets]:
        values += 0.1 * rng.normal(size=values.shape)
    trainer.pulls.shifts[:, WIDTH:] = 0  # As in training, the padding of z stays zero.
    return trainer, space


def make_trainer(graph, vectors, recipe, dtype=np.float32):
    width, layout = vectors.shape[1], Layout(16, recipe.weights_per_dimension)
    table = table_rows(vectors, np.array([[0] * width, [1] * width]), layout).astype(dtype)
    table[:, layout.degree] = np.diff(graph.adjacency.indptr)
    targets = Targets(vectors.astype(dtype), np.zeros(width, dtype), 1.0)
    return Trainer(graph.adjacency, None, table, layout, targets, recipe, seed=0)
