"""From a graph and vectors for its nodes to a fitted model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from graphtide._core.checks import Array
from graphtide._core.errors import InputError, counted, logger
from graphtide._core.kernels import run_blocks
from graphtide._core.lanes import aligned_zeros, padded
from graphtide._core.progress import progress
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.depthlgp.placement.adding import plan_addition
from graphtide.depthlgp.placement.arrivals import Arrivals, check_weight_range
from graphtide.depthlgp.solver.table import Layout
from graphtide.depthlgp.state.snapshot import GIVEN, RECORD, Settings, Snapshot, compute_sums
from graphtide.depthlgp.state.state import State
from graphtide.depthlgp.training.confidence import fit_confidence
from graphtide.depthlgp.training.objectives import Targets
from graphtide.depthlgp.training.recipe import Recipe
from graphtide.depthlgp.training.trainer import Trainer
from graphtide.depthlgp.transform.predictor import pack_predictor, table_rows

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
    make_trainer: Callable[..., Trainer] = Trainer,
) -> Snapshot:
    """Train on the nodes that have vectors, then place the others."""
    ids, vectors, rows = _join(graph, embedding)
    weights, unit = _weights(graph, unit)
    starts, neighbors, edges = _renumbered(graph.adjacency, rows, len(ids))
    weights = weights[edges]
    times = None if graph.times is None else graph.times[edges]
    known = len(vectors)
    adjacency, inner = _among_first(starts, neighbors, weights / unit, known)
    if adjacency.nnz == 0:
        raise InputError("No edge joins two nodes that have vectors, so there is nothing to learn.")

    targets = _standardization(vectors)
    space = np.array([targets.center, np.full_like(targets.center, targets.scale)])
    layout = Layout(padded(vectors.shape[1]), recipe.weights_per_dimension)
    table = aligned_zeros(known, layout.columns)

    def fill(start: int, stop: int) -> None:
        table[start:stop] = table_rows(vectors[start:stop], space, layout)

    run_blocks(fill, known, n_jobs=n_jobs)
    table[:, layout.degree] = np.diff(adjacency.indptr)
    inner_times = None if times is None else times[inner]
    trainer = make_trainer(adjacency, inner_times, table, layout, targets, recipe, seed)
    # With one BLAS thread, the result does not depend on the number of cores.
    with threadpool_limits(1, "blas"), progress("Training", recipe.steps, show=verbose) as advance:
        trainer.run(n_jobs, advance)
        confidence = fit_confidence(trainer, n_jobs)
    predictor = pack_predictor(
        trainer.strengths,
        trainer.linear,
        trainer.layers,
        np.vstack([trainer.ranges, confidence]),
        space,
        np.tile(trainer.prior, (trainer.offsets.shape[1], 1)),
    )
    for start in range(0, known, _BLOCK):
        block = slice(start, start + _BLOCK)
        table[block, layout.weight] = trainer.node_weights(table[block], block)

    records = np.zeros(len(ids), RECORD)
    records[:known] = (0, 1.0, -1, GIVEN, False)
    snapshot = Snapshot(
        settings=replace(
            settings,
            unit=unit,
            weighted=graph.weighted,
            bipartite=list(graph.bipartite) if graph.bipartite else None,
            keeps_latent=recipe.keeps_latent,
        ),
        predictor=predictor,
        ids=ids,
        vectors=trainer.targets.vectors,
        table=table,
        records=records,
        starts=starts,
        neighbors=neighbors,
        weights=np.zeros(0) if (weights == 1).all() else weights,
        times=np.zeros(0) if times is None else times,
    )
    inside = {"starts": adjacency.indptr.astype(np.int64), "neighbors": adjacency.indices}
    compute_sums(replace(snapshot, weights=weights[inner], **inside), layout, n_jobs)
    return _place_the_rest(snapshot, n_jobs) if known < len(ids) else snapshot


def _join(graph: Graph, embedding: Embedding) -> tuple[Ids, Array, Array]:
    """Return all ids, the vectors of the first of them, and the row of each node of the graph."""
    usable = np.asarray(embedding.vectors.any(axis=1))
    if zeros := len(usable) - int(usable.sum()):
        logger.warning(
            "%s all zero, which counts as none.", counted(zeros, "vector is", "vectors are")
        )
    if guesses := int(embedding.inferred.sum()):
        count = counted(guesses, "vector is", "vectors are")
        logger.warning("%s marked as inferred, and will count as given from now on.", count)
    order = embedding.id_table.order()
    given = order[usable[order]]
    with_vector = embedding.id_table.take(given)
    rows = with_vector.find(graph.id_table)
    lacking = np.flatnonzero(rows < 0)
    linked = np.diff(graph.adjacency.indptr) > 0
    covered, whole = int(np.sum(linked & (rows >= 0))), int(linked.sum())
    if 2 * covered < whole:
        raise InputError(
            f"Only {covered:,} of the graph's {counted(whole, 'node')} have a "
            f"vector. Nodes without one: {_examples(graph.id_table.take(lacking))}. Ids of the "
            f"vectors: {_examples(with_vector)}. Ids must be spelled alike on both sides."
        )
    rows[lacking] = len(given) + np.arange(len(lacking))
    in_order = np.array_equal(given, np.arange(len(usable)))
    vectors = embedding.vectors if in_order else embedding.vectors[given]
    return (
        Ids.join([with_vector, graph.id_table.take(lacking)]),
        np.ascontiguousarray(vectors),
        rows,
    )


def _examples(ids: Ids) -> str:
    shown = [repr(ids[row][:40]) for row in range(min(len(ids), 3))]
    return ", ".join(shown + ["..."] * (len(ids) > 3)) or "none"


def _weights(graph: Graph, unit: float | None) -> tuple[Array, float]:
    """Return the weights and the unit, by default their median, which edges without one take."""
    weights = graph.adjacency.data
    if unit is None:
        unit = float(np.quantile(weights, 0.5)) if graph.weighted and len(weights) else 1.0
    if graph.unweighted is not None:
        weights = np.where(graph.unweighted, unit, weights)
    check_weight_range(float(weights.max(initial=0)), unit)
    return weights, unit


def _renumbered(
    adjacency: sp.csr_array, rows: Array, count: int
) -> tuple[Array, Array, Array | slice]:
    """Return the CSR structure with node i as ``rows[i]``, and where each entry came from."""
    degrees = np.zeros(count, np.int64)
    degrees[rows] = np.diff(adjacency.indptr)
    neighbors = rows.astype(np.int32)[adjacency.indices]
    edges: Array | slice = slice(None)
    if (np.diff(rows) < 0).any():
        edges = np.argsort(rows.repeat(degrees[rows]) << 32 | neighbors, kind="stable")
    return np.concatenate([[0], np.cumsum(degrees)]), neighbors[edges], edges


def _among_first(
    starts: Array, neighbors: Array, weights: Array, count: int
) -> tuple[sp.csr_array, Array | slice]:
    """Return the graph of the first ``count`` nodes, and which entries it has kept."""
    inner: Array | slice = slice(None)
    if count < len(starts) - 1:
        inner = np.flatnonzero(neighbors[: starts[count]] < count)
        starts = np.searchsorted(inner, starts[: count + 1])
    parts = weights[inner], neighbors[inner], starts.astype(np.int32)
    return sp.csr_array(parts, (count, count)), inner


def _standardization(vectors: Array) -> Targets:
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


def _place_the_rest(snapshot: Snapshot, n_jobs: int) -> Snapshot:
    """Treat the nodes without a vector as newcomers whose edges have been waiting."""
    state, none = State(snapshot), np.zeros(0, np.int64)
    lacking = np.arange(len(snapshot.vectors), len(snapshot.ids))
    arrivals = Arrivals(Ids.join([]), lacking, none, none, np.zeros(0), np.zeros(0), None)
    change, placed, unplaced = plan_addition(state, arrivals, n_jobs=n_jobs)
    logger.warning(
        "%s no vector: %s placed from their edges, %s unplaced.",
        counted(len(lacking), "node of the graph has", "nodes of the graph have"),
        f"{len(placed):,}",
        f"{len(unplaced):,}",
    )
    change.records["version"] = 0
    state.apply(change)
    return state.snapshot(n_jobs=n_jobs).with_settings(version=0, edited=False)
