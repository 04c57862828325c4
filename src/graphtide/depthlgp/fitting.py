"""From a graph and vectors for its nodes to a fitted model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from graphtide._core.arrays import Matrix, Vectors
from graphtide._core.errors import InputError, counted, logger
from graphtide._core.kernels import run_blocks
from graphtide._core.lanes import aligned_zeros, padded
from graphtide._core.parking import put_away
from graphtide._core.progress import progress
from graphtide.data.embedding import Embedding
from graphtide.data.entries import EntryTable, pick
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.depthlgp.placement.adding import plan_addition
from graphtide.depthlgp.placement.arrivals import Arrivals
from graphtide.depthlgp.solver.table import Layout
from graphtide.depthlgp.state.features import feature_arrays, feature_parts
from graphtide.depthlgp.state.snapshot import GIVEN, RECORD, Settings, Snapshot, compute_sums
from graphtide.depthlgp.state.state import State
from graphtide.depthlgp.training.confidence import fit_confidence
from graphtide.depthlgp.training.dataset import make_dataset
from graphtide.depthlgp.training.means import fit_means
from graphtide.depthlgp.training.objectives import Targets
from graphtide.depthlgp.training.recipe import Recipe
from graphtide.depthlgp.training.trainer import Trainer
from graphtide.depthlgp.transform.known import table_rows
from graphtide.depthlgp.transform.predictor import pack_predictor, with_pulls
from graphtide.features.fitted import FittedFeatures

_BLOCK = 16_384


def fit_snapshot(
    graph: Graph,
    embedding: Embedding,
    recipe: Recipe,
    settings: Settings,
    *,
    seed: int,
    n_jobs: int,
    verbose: bool,
    unit: float | None = None,
    features: FittedFeatures | None = None,
    make_trainer: Callable[..., Trainer] = Trainer,
) -> Snapshot:
    """Train on the nodes that have vectors, then place the others."""
    data = make_dataset(graph, embedding, unit, features and features.features.ids)
    ids, vectors, _, _, weights, times, entries, unit = data
    known, (adjacency, inner) = len(vectors), data.known_graph()
    if adjacency.nnz == 0:
        raise InputError("No edge joins two nodes that have vectors, so there is nothing to learn.")

    targets = _standardization(vectors)
    space = np.array([targets.center, np.full_like(targets.center, targets.scale)])
    layout = Layout(padded(vectors.shape[1]), recipe.weights_per_dimension)
    room = aligned_zeros(len(ids), layout.columns)
    table = room[:known]

    def fill(start: int, stop: int) -> None:
        table[start:stop] = table_rows(vectors[start:stop], space, layout)
        put_away(vectors)

    run_blocks(fill, known, n_jobs=n_jobs)
    if not recipe.latent_rate:
        targets = targets._replace(ready=table[:, : vectors.shape[1]])
    table[:, layout.degree] = np.diff(adjacency.indptr)
    inner_times = None if times is None else times[inner]
    rows, n_roles = features and features.features.of(ids), graph.reading.n_roles
    roles = data.known_roles(n_roles) if n_roles > 1 and recipe.reads_roles else None
    # With one BLAS thread, the result does not depend on the number of cores.
    with threadpool_limits(1, "blas"), progress("Training", recipe.steps, show=verbose) as advance:
        regression = means = None
        if features and rows:
            regression, means = fit_means(features, rows.take(slice(known)), targets, seed, n_jobs)
        trainer = make_trainer(
            adjacency, inner_times, table, layout, targets, recipe, seed, means, roles
        )
        trainer.run(n_jobs, advance)
        confidence = fit_confidence(trainer, n_jobs)
    predictor = pack_predictor(
        trainer.strengths,
        trainer.linear,
        trainer.layers,
        np.vstack([trainer.ranges, confidence]),
        space,
        np.tile(trainer.prior, (trainer.offsets.shape[1], 1)),
        trainer.basis,
    )
    for start in range(0, known, _BLOCK):
        block = slice(start, start + _BLOCK)
        table[block, layout.weight] = trainer.node_weights(table[block], block)
    table[:, layout.seen] = table[:, layout.degree]

    records = np.zeros(len(ids), RECORD)
    records[:known] = (0, 1.0, -1, GIVEN, False)
    snapshot = Snapshot(
        settings=replace(
            settings,
            unit=unit,
            weighted=graph.weighted,
            reading=graph.reading.to_json(),
            keeps_latent=recipe.keeps_latent,
        ),
        predictor=with_pulls(predictor, trainer.pulls.pulls, regression),
        ids=ids,
        vectors=trainer.targets.vectors,
        table=table,
        records=records,
        edges=entries,
        parts=feature_parts(features) if features else {},
        node_arrays=feature_arrays(rows),
    )
    inside = EntryTable(adjacency.indptr, adjacency.indices, *pick([weights], inner))
    compute_sums(replace(snapshot, edges=inside), layout, n_jobs)
    return _place_the_rest(snapshot, room, n_jobs) if known < len(ids) else snapshot


def _standardization(vectors: Vectors) -> Targets:
    center = vectors.mean(axis=0, dtype=np.float64)
    blocks = (vectors[start : start + _BLOCK] - center for start in range(0, len(vectors), _BLOCK))
    deviation = np.sqrt(sum(np.vdot(block, block) for block in blocks) / vectors.size)
    # Vectors that are all equal have no spread to divide by.
    scale = max(deviation, 1e-6 * np.abs(center).max(), 1e-36)
    if max(-vectors.min(), vectors.max()) > 1e36:
        raise InputError(
            "The vectors hold values beyond 1e36, near float32's limit; scale them down."
        )
    return Targets(vectors, center.astype(np.float32), float(np.float32(scale)))


def _place_the_rest(snapshot: Snapshot, room: Matrix, n_jobs: int) -> Snapshot:
    """Treat the nodes without a vector as newcomers whose edges have been waiting."""
    state = State(snapshot)
    lacking = np.arange(len(snapshot.vectors), len(snapshot.ids))
    arrivals = Arrivals(Ids.join([]), named=lacking, woken=lacking)
    change, _, placed = plan_addition(state, arrivals, n_jobs=n_jobs)
    starts = snapshot.edges.starts
    if lone := int((starts[placed.rows] == starts[placed.rows + 1]).sum()):
        logger.info("Placed %s without edges by features alone.", counted(lone, "node"))
    if len(lacking) > lone:
        logger.warning(
            "%s no vector: %s placed from their edges, %s unplaced.",
            counted(len(lacking) - lone, "node has", "nodes have"),
            *(f"{len(placed.rows) - lone:,}", f"{len(placed.unplaced):,}"),
        )
    change.records["version"] = 0
    state.apply(change)
    return state.snapshot(n_jobs=n_jobs, room=room).with_settings(version=0, edited=False)
