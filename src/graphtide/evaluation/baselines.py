"""The three baselines of the DepthLGP paper.

Each takes the grown graph's adjacency matrix, a mask of the known nodes and those nodes' vectors,
and returns a vector for each of the others. One with nothing to go on gets the mean vector.
"""

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from graphtide._core.arrays import Mask, Vectors
from graphtide._core.random import stream
from graphtide.depthlgp.training.adam import Adam, RowAdam
from graphtide.depthlgp.transform.network import initial_layers, perceptron
from graphtide.embedders.walks import fill_walks, make_walker

_TOLERANCE = 1e-4
_MOST_SWEEPS = 1000
_MRG_STEPS = 100
_MRG_BATCH = 256
_MRG_UNITS = 64
_MRG_SMOOTHNESS = 0.1
_MRG_RATE = 0.003


def _shares(rows: sp.csr_array) -> sp.csr_array:
    """Return rows that add up to one."""
    return sp.csr_array(normalize(rows, "l1"), dtype=np.float32)


def local_average(adjacency: sp.csr_array, known: Mask, vectors: Vectors) -> Vectors:
    """LocalAvg: the weighted mean of a node's known neighbours."""
    shares = _shares(adjacency[~known][:, known])
    means: Vectors = shares @ vectors
    means[np.diff(shares.indptr) == 0] = vectors.mean(axis=0)
    return means


def label_propagation(adjacency: sp.csr_array, known: Mask, vectors: Vectors) -> Vectors:
    """LabelProp (Zhu and Ghahramani): average over all neighbours until nothing changes."""
    shares, current = _shares(adjacency[~known]), local_average(adjacency, known, vectors)
    fixed, among = shares[:, known] @ vectors, shares[:, ~known]
    alone = np.diff(shares.indptr) == 0
    fixed[alone] = current[alone]
    for _ in range(_MOST_SWEEPS):
        previous, current = current, fixed + among @ current
        if abs(current - previous).max() <= _TOLERANCE * abs(current).max():
            break
    return current


def manifold_loss(
    outputs: Vectors, wanted: Vectors, smoothness: float = _MRG_SMOOTHNESS
) -> tuple[float, Vectors]:
    """Return MRG's loss and its gradient.

    The first half of ``outputs`` are nodes, and the second half one neighbour of each. The first
    rows should equal ``wanted``.
    """
    half = len(outputs) // 2
    error, gap = outputs[: len(wanted)] - wanted, outputs[:half] - outputs[half:]
    gradient = np.vstack([gap, -gap]) * (2 * smoothness / gap.size)
    gradient[: len(wanted)] += error * (2 / error.size)
    return float(np.mean(error**2) + smoothness * np.mean(gap**2)), gradient


def manifold_network(
    adjacency: sp.csr_array, known: Mask, vectors: Vectors, seed: int = 0
) -> Vectors:
    """MRG (Tomar and Rose): a network on rows of the adjacency matrix, smooth along edges.

    As in the DepthLGP paper it trains on the grown graph, reads rows that add up to one, and its
    first layer starts from the known vectors. A residual layer follows.
    """
    rng, width = np.random.default_rng(seed), vectors.shape[1]
    center = vectors.mean(axis=0)
    scale = max(float((vectors - center).std()), 1e-30)
    targets = np.zeros((len(known), width), np.float32)
    targets[known] = (vectors - center) / scale
    first, layers = targets.copy(), initial_layers((width, _MRG_UNITS, width), rng)
    shares, walker, state = _shares(adjacency), make_walker(adjacency), stream(seed)
    linked = np.diff(adjacency.indptr) > 0
    pools = np.flatnonzero(linked & known), np.flatnonzero(linked & ~known)
    first_steps, steps = RowAdam(first, width, _MRG_RATE), [Adam(v, _MRG_RATE) for v in layers]
    for step in range(_MRG_STEPS if min(map(len, pools)) else 0):
        sizes = _MRG_BATCH, _MRG_BATCH // 4
        nodes = np.concatenate([rng.choice(*draw) for draw in zip(pools, sizes, strict=True)])
        edges = np.empty((len(nodes), 2), np.int32)
        fill_walks(walker, nodes, state, edges)
        rows = shares[edges.T.ravel()]
        inputs = rows @ first
        outputs, backward = perceptron(layers, inputs)
        gradient = manifold_loss(inputs + outputs, targets[nodes[:_MRG_BATCH]])[1]
        d_inputs, d_layers = backward(gradient)
        pace, touched = min(1.0, 3 * (1 - step / _MRG_STEPS)), np.unique(rows.indices)
        first_steps.step(touched, rows[:, touched].T @ (gradient + d_inputs), pace)
        for optimizer, slope in zip(steps, d_layers, strict=True):
            optimizer.step(slope, pace)
    inputs = shares[~known] @ first
    return (inputs + perceptron(layers, inputs)[0]) * scale + center  # type: ignore[no-any-return]
