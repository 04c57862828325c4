import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from graphtide._core.kernels import readonly
from graphtide.depthlgp.solver import solve as solver
from graphtide.depthlgp.solver.batch import components, make_batch
from graphtide.depthlgp.solver.groups import make_groups
from graphtide.depthlgp.solver.table import Layout, add_neighbors, alone
from tests.depthlgp.helpers import dense_states, exact_states

KNOWN, WIDTH = 25, 32


def problem(adjacency, rng, *, per_dimension=False, joint=False):
    layout = Layout(WIDTH, per_dimension)
    table = np.zeros((KNOWN, layout.columns), np.float32)
    table[:, layout.latent] = rng.normal(size=(KNOWN, WIDTH))
    table[:, layout.weight] = rng.uniform(0.05, 1, table[:, layout.weight].shape)
    known = sp.csr_array(adjacency[:KNOWN, :KNOWN])
    structure = known.indptr.astype(int), known.indices.astype(int), known.data
    add_neighbors(table, np.arange(KNOWN), *structure, WIDTH)
    blocks = (sp.coo_array(b) for b in (adjacency[KNOWN:, :KNOWN], adjacency[KNOWN:, KNOWN:]))
    edges = [(b.row.astype(int), b.col.astype(int), b.data) for b in blocks]
    batch = make_batch(adjacency.shape[0] - KNOWN, *edges)
    labels = components(batch) * (not joint)
    strengths = readonly(rng.uniform(0, 3, (2, WIDTH)))
    system = solver.System(batch, make_groups(batch, labels), alone(table), strengths)
    return system, labels, (table[:, layout.latent], table[:, layout.weight], *strengths)


def random_adjacency(rng, newcomers=14, spread=1.0):
    count = KNOWN + newcomers
    weights = np.exp(spread * rng.normal(size=(count, count)))
    upper = np.triu((rng.random((count, count)) < 0.11) * weights, 1)
    return upper + upper.T


@pytest.mark.parametrize("per_dimension", [False, True])
@pytest.mark.parametrize("joint", [False, True])
@pytest.mark.parametrize(("seed", "spread"), [(0, 0), (1, 1), (2, 1), (3, 3)])
def test_equals_the_dense_formula(seed, spread, joint, per_dimension):
    rng = np.random.default_rng(seed)
    adjacency = random_adjacency(rng, spread=spread)
    system, labels, parameters = problem(adjacency, rng, per_dimension=per_dimension, joint=joint)
    states = solver.solve(system)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        nodes = np.r_[:KNOWN, KNOWN + rows]
        expected = dense_states(adjacency[np.ix_(nodes, nodes)], *parameters)
        np.testing.assert_allclose(states[rows], expected, atol=5e-6)


def test_large_groups_are_split_over_threads_without_changing_a_bit(monkeypatch):
    rng = np.random.default_rng(5)
    adjacency = random_adjacency(rng, newcomers=60)
    adjacency[KNOWN:, KNOWN:] = 0
    for start, stop in [(0, 2), (2, 25), (25, 28), (28, 30), (30, 34), (34, 50), (52, 55)]:
        path = KNOWN + np.arange(start, stop)
        adjacency[path[1:], path[:-1]] = adjacency[path[:-1], path[1:]] = 1
    system, _, _ = problem(adjacency, rng)
    whole = solver.solve(system)
    monkeypatch.setattr(solver, "_TASK_MEMBERS", 6)
    split = solver.solve(system)
    np.testing.assert_allclose(split, whole, atol=2e-6)
    np.testing.assert_array_equal(solver.solve(system, n_jobs=3), split)


@pytest.mark.parametrize("weight", [0.01, 0.3, 1, 10, 100])
@pytest.mark.parametrize("shape", ["path", "star", "cliques", "path at a hub"])
def test_float32_is_used_only_where_it_is_enough(shape, weight, monkeypatch):
    monkeypatch.setattr(solver, "_TASK_MEMBERS", 6)
    rng, count = np.random.default_rng(0), 200
    adjacency, rows = np.zeros((KNOWN + count, KNOWN + count)), KNOWN + np.arange(count)
    adjacency[:KNOWN, :KNOWN] = random_adjacency(rng, newcomers=0)
    adjacency[rows[1:], KNOWN if shape == "star" else rows[:-1]] = weight
    if shape == "cliques":
        adjacency[KNOWN:, KNOWN:] += weight * np.tril(np.kron(np.eye(20), np.ones((10, 10))), -1)
    adjacency[rows if shape == "path at a hub" else rows[::50], 0] = 1
    system, _, (latent, *others) = problem(np.maximum(adjacency, adjacency.T), rng)
    expected = dense_states(np.maximum(adjacency, adjacency.T), latent[:, :3], *others)
    np.testing.assert_allclose(solver.solve(system)[:, :3], expected, atol=2e-6)


@pytest.mark.parametrize("shape", ["path", "star"])
@pytest.mark.parametrize("large", [False, True])
def test_one_heavy_edge_costs_the_rest_of_its_group_no_accuracy(large, shape, monkeypatch):
    monkeypatch.setattr(solver, "_TASK_MEMBERS", 6 if large else 1024)
    rng, adjacency, rows = np.random.default_rng(0), np.zeros((KNOWN + 200,) * 2), np.r_[:200]
    adjacency[:KNOWN, :KNOWN] = random_adjacency(rng, newcomers=0)
    adjacency[KNOWN + rows[1:], KNOWN + rows[:-1] * (shape == "path")] = 1
    adjacency[KNOWN + rows[::50], range(4)] = 1e6, 1, 1, 1
    adjacency = np.maximum(adjacency, adjacency.T)
    system, _, (latent, *others) = problem(adjacency, rng)
    expected = dense_states(adjacency, latent[:, :3], *others)
    np.testing.assert_allclose(solver.solve(system)[:, :3], expected, atol=2e-6)


def test_stopping_short_gives_a_warning_with_the_residual():
    rng = np.random.default_rng(1)
    system, _, _ = problem(random_adjacency(rng), rng, joint=True)
    with pytest.warns(ConvergenceWarning, match="residual of"):
        solver.solve(system, tolerance=-1.0)


@pytest.mark.parametrize(
    ("to_known", "among"), [(1e12, 1), (1e12, 1e12), (1e4, 1), (1, 1e3), (1e-300, 1), (1, 1e-300)]
)
def test_a_group_with_extreme_weights_equals_the_dense_formula(to_known, among):
    rng, adjacency = np.random.default_rng(0), np.zeros((KNOWN + 3, KNOWN + 3))
    adjacency[:KNOWN, :KNOWN] = random_adjacency(rng, newcomers=0) * max(to_known, 1)
    adjacency[KNOWN + np.array([0, 1, 1, 2]), [0, 0, 1, 2]] = to_known
    adjacency[KNOWN + np.array([0, 1]), KNOWN + np.array([1, 2])] = among
    adjacency = np.maximum(adjacency, adjacency.T)
    system, _, parameters = problem(adjacency, rng)
    np.testing.assert_allclose(
        solver.solve(system), dense_states(adjacency, *parameters), atol=1e-5
    )


def far_heavy_group(rng, exponent):
    """Eight newcomers whose heavy edges lie some steps from the known nodes."""
    adjacency = random_adjacency(rng, newcomers=8)
    adjacency[KNOWN + 2 :] = 0
    adjacency[KNOWN, 0] = 10.0 ** rng.choice([0, exponent])
    linked = np.triu((rng.random((8, 8)) < 0.2) | np.eye(8, k=1, dtype=bool), 1)
    weights = np.where(rng.random((8, 8)) < 0.6, 10 ** rng.uniform(0.6 * exponent, exponent), 1)
    weights[:3] = 1
    adjacency[KNOWN:, KNOWN:] = (linked * weights).T
    return np.tril(adjacency) + np.tril(adjacency).T


@pytest.mark.parametrize("per_dimension", [False, True])
@pytest.mark.parametrize("exponent", [3, 4, 6, 9, 12])
def test_weights_that_cancel_in_floats_give_the_exact_states(exponent, per_dimension):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        adjacency = far_heavy_group(rng, exponent)
        system, _, (latent, *others) = problem(adjacency, rng, per_dimension=per_dimension)
        expected = exact_states(adjacency, latent[:, :1], *others)
        np.testing.assert_allclose(solver.solve(system)[:, :1], expected, atol=2e-6)


@pytest.mark.parametrize("stiff", [False, True])
def test_a_prior_replaces_the_identity_and_adds_to_the_right_side(stiff):
    rng = np.random.default_rng(0)
    adjacency = random_adjacency(rng)
    adjacency[-1], adjacency[:, -1] = 0, 0
    adjacency[KNOWN, KNOWN + 1] = adjacency[KNOWN + 1, KNOWN] = 1e9 if stiff else 1
    system, labels, parameters = problem(adjacency, rng)
    pulls, means = rng.uniform(0.1, 9, (14, WIDTH)), rng.normal(size=(14, WIDTH))
    states = solver.solve(system._replace(prior=np.float32(np.hstack([pulls, pulls * means]))))
    np.testing.assert_allclose(states[-1], means[-1], rtol=1e-6)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        part = adjacency[np.ix_(*[np.r_[:KNOWN, KNOWN + rows]] * 2)]
        latent, *others = parameters
        expected = exact_states(part, latent[:, :1], *others, pulls[rows], means[rows])
        np.testing.assert_allclose(states[rows, :1], expected, atol=5e-6)
