import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage
from scipy.linalg import expm
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import graphtide as gt
from graphtide import FokkerPlanckClustering, dynamics
from graphtide.clustering.graphs import neighbors


@parametrize_with_checks([FokkerPlanckClustering(), gt.DiffusionMap()])
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Without it, one check skips itself.
    check(estimator)


SHAPES = {
    "moons": datasets.make_moons(800, noise=0.07, random_state=0),
    "rings": datasets.make_circles(800, noise=0.05, factor=0.4, random_state=0),
    "uneven": datasets.make_blobs([900, 200, 40], centers=[[0, 0], [8, 0], [0, 9]], random_state=0),
    "many": datasets.make_blobs(1500, centers=8 * np.argwhere(np.ones((5, 4))), random_state=0),
}


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_are_found_and_are_a_level_of_the_hierarchy(shape, given):
    points, truth = SHAPES[shape]
    clusters = FokkerPlanckClustering(truth.max() + 1 if given else None).fit(points)
    assert ari(truth, clusters.labels_) > 0.95
    assert (np.diff(np.bincount(clusters.labels_)) <= 0).all()
    tree, linkage = clusters.hierarchy_, clusters.hierarchy_.to_linkage()
    assert is_valid_linkage(linkage)
    assert is_monotonic(linkage)
    for level in (
        tree.cut(t=clusters.t_),
        tree.cut(n_clusters=clusters.n_clusters_),
        fcluster(linkage, clusters.t_, "distance"),
    ):
        assert ari(level, clusters.labels_) == 1
    assert (
        ari(
            KMeans(truth.max() + 1, n_init=5, random_state=0).fit_predict(clusters.embedding_),
            truth,
        )
        > 0.8
    )


def test_hierarchy_finds_groups_of_groups():
    centres = [[x + dx, 0] for x in (0, 60, 200) for dx in (0, 7)]
    points, truth = datasets.make_blobs(600, centers=centres, random_state=0)
    tree = FokkerPlanckClustering(3).fit(points).hierarchy_
    for k, expected in [(6, truth), (3, truth // 2), (2, truth // 4)]:
        assert ari(tree.cut(n_clusters=k), expected) > 0.97


def test_digits_are_mostly_told_apart():
    points, truth = datasets.load_digits(return_X_y=True)
    assert ari(truth, FokkerPlanckClustering(10).fit_predict(points)) > 0.8
    assert ari(truth, FokkerPlanckClustering().fit_predict(points)) > 0.7


@pytest.mark.parametrize("seed", range(12))
def test_any_small_input_gets_k_clusters_that_the_hierarchy_holds(seed):
    random = np.random.default_rng(seed)
    shape = int(random.choice([2, 5, 30, 260])), int(random.choice([1, 2, 12]))
    points = (random.standard_cauchy(shape) * 3).round(seed % 2)
    k = int(random.integers(1, len(np.unique(points, axis=0)) + 1))
    options = {"beta": [0, 0.5, 1][seed % 3], "t": [None, 5][seed // 6]}
    for clusters in (FokkerPlanckClustering(count, **options).fit(points) for count in (None, k)):
        assert ari(clusters.hierarchy_.cut(t=clusters.t_), clusters.labels_) == 1
        assert ((clusters.strength_ >= 0) & (clusters.strength_ <= 1)).all()
        assert np.isfinite(clusters.embedding_).all()
    assert_array_equal(np.unique(clusters.labels_), np.arange(k))


def test_a_longer_time_leaves_fewer_clusters():
    fits = [FokkerPlanckClustering(t=t).fit(SHAPES["moons"][0]) for t in (3, 100, 1e5)]
    assert [fit.t_ for fit in fits] == [3, 100, 1e5]
    assert fits[0].n_clusters_ > fits[1].n_clusters_ > fits[2].n_clusters_


def test_result_ignores_row_order_and_threads():
    points = np.random.default_rng(0).normal(size=(2500, 3))
    order = np.random.default_rng(1).permutation(2500)
    one = FokkerPlanckClustering(5, n_jobs=1).fit(points)
    other = FokkerPlanckClustering(5, n_jobs=3).fit(points[order])
    assert_array_equal(one.labels_[order], other.labels_)
    assert_array_equal(one.strength_[order], other.strength_)


def test_predicting_the_fitted_points_returns_their_labels_and_strays_are_weak(blobs):
    points = np.r_[blobs[0], np.random.default_rng(1).uniform(-1, 11, (15, 2))]
    clusters = FokkerPlanckClustering().fit(points)
    assert_array_equal(clusters.predict(points), clusters.labels_)
    assert_array_equal(clusters.predict(points[::-7]), clusters.labels_[::-7])
    assert roc_auc_score(np.arange(165) < 150, clusters.strength_) > 0.9


@pytest.mark.parametrize("options", [{}, {"affinity": "gaussian", "epsilon": 0.08, "delta": 0.1}])
def test_new_points_join_the_cluster_they_lie_in(options):
    points, truth = SHAPES["moons"]
    clusters = FokkerPlanckClustering(2, **options).fit(points[:600])
    assert ari(truth, np.r_[clusters.labels_, clusters.predict(points[600:])]) > 0.98
    near, far = clusters.to_frame([[0, 1], [40, 40]])["strength"]
    assert far < 0.05 < 0.5 < near


def test_duplicate_points_make_clusters():
    clusters = FokkerPlanckClustering().fit(np.repeat([[0, 0], [5, 5]], 100, axis=0))
    assert_array_equal(clusters.labels_, np.repeat([0, 1], 100))
    assert (clusters.strength_ > 0.9).all()
    assert np.isfinite(clusters.embedding_).all()
    assert FokkerPlanckClustering().fit(np.ones((30, 2))).n_clusters_ == 1


@pytest.mark.parametrize("k", [None, 4])
def test_a_pile_of_copies_beside_other_points_is_a_cluster(blobs, k):
    labels = FokkerPlanckClustering(k).fit_predict(np.r_[blobs[0], np.full((60, 2), 10)])
    assert ari(labels, np.r_[blobs[1], [3] * 60]) == 1


def test_rounding_does_not_split_clusters():
    points, truth = datasets.make_blobs(
        6000, centers=[[0, 0], [30, 0]], cluster_std=3, random_state=0
    )
    assert ari(truth, FokkerPlanckClustering().fit_predict(points.round())) > 0.99


@pytest.mark.parametrize("scale", [1e-200, 0.001, 1, 1000, 1e200])
def test_wide_vectors_need_no_tuning_at_any_scale(scale):
    random, truth = np.random.default_rng(0), np.repeat(np.arange(4), 100)
    points = random.normal(size=(4, 128))[truth] + random.normal(0, 0.3, (400, 128))
    clusters = FokkerPlanckClustering().fit(scale * points)
    assert clusters.n_clusters_ == 4
    assert ari(truth, clusters.labels_) >= 0.9


def test_an_embedding_is_compared_by_direction():
    random, side = np.random.default_rng(0), np.arange(200) % 2
    length = np.where(np.arange(200) < 100, 1, 1000)[:, None]
    vectors = gt.Embedding(
        [f"v{i}" for i in range(200)], (np.eye(5)[side] + random.normal(0, 0.1, (200, 5))) * length
    )
    frame = FokkerPlanckClustering(2).fit(vectors).to_frame()
    assert frame["id"].tolist() == vectors.ids.tolist()
    assert ari(frame["cluster"], side) == 1
    assert ari(FokkerPlanckClustering(3, metric="euclidean").fit_predict(vectors), side) < 0.6


def test_tables_files_and_sparse_matrices_are_points(blobs, tmp_path):
    points, truth = blobs
    frame = pd.DataFrame(
        {"name": [f"p{i}" for i in range(150)], "a": points[:, 0], "b": points[:, 1]}
    )
    frame.to_csv(tmp_path / "points.csv", index=False)
    for given in (frame, frame.set_index("name"), tmp_path / "points.csv"):
        clusters = FokkerPlanckClustering().fit(given)
        assert (clusters.ids_[3], ari(truth, clusters.labels_)) == ("p3", 1)
    assert (
        ari(truth, FokkerPlanckClustering(metric="manhattan").fit_predict(sparse.csr_array(points)))
        == 1
    )


@pytest.mark.parametrize("beta", [0, 0.6, 1])
def test_gaussian_affinity_with_given_parameters_is_the_published_algorithm(beta):
    points = SHAPES["moons"][0][:250]
    options = {"beta": beta, "epsilon": 0.1, "delta": 0.15}
    rows = expm(2 * dynamics.fokker_planck_generator(points, **options).toarray())
    clusters = FokkerPlanckClustering(3, affinity="gaussian", t=2, **options).fit(points)
    assert_allclose(clusters.embedding_, rows, atol=1e-9)
    assert ari(clusters.labels_, KMeans(3, n_init=10, random_state=0).fit_predict(rows)) == 1
    assert ari(clusters.labels_, clusters.hierarchy_.cut(t=2)) == 1


@pytest.mark.parametrize("options", [{}, {"affinity": "gaussian", "epsilon": 0.06}])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_potential_decides_where_a_uniform_square_splits(options, axis):
    points = np.random.default_rng(0).random((700, 2))

    def ridge(x):
        return -40 * np.abs(x[:, axis] - 0.5)

    clusters = FokkerPlanckClustering(2, potential=ridge, beta=0.95, **options).fit(points[:600])
    assert ari(np.r_[clusters.labels_, clusters.predict(points[600:])], points[:, axis] > 0.5) > 0.8


@pytest.mark.parametrize(
    ("options", "points", "message"),
    [
        ({}, [[0, 0], [1, np.nan]], "NaN in row 1"),
        ({}, np.zeros((0, 2)), "empty"),
        ({}, [], "empty"),
        ({}, [1, 2, 3], "Reshape"),
        ({"n_clusters": 3}, np.eye(2), "n_clusters is 3 but there are only 2"),
        ({"n_clusters": 3}, np.zeros((9, 2)), "only 1 distinct point"),
        ({"n_clusters": 2001}, np.zeros((3000, 1)), "the limit is 2,000"),
        ({"beta": 2}, np.eye(2), "beta is 2"),
        ({"t": 0}, np.eye(2), "t is 0"),
        ({"epsilon": 1}, np.eye(2), "affinity='gaussian'"),
        ({"affinity": "gaussian", "n_neighbors": 3}, np.eye(2), "leave n_neighbors out"),
        ({"affinity": "gaussian", "epsilon": 1e-200}, np.eye(2), "Scale the points"),
        ({"metric": "cosine"}, [("a", "b")], "metric='cosine' needs points"),
        ({"n_neighbors": 3}, [("a", "b")], "n_neighbors=3 needs points"),
        ({"metric": "jaccard"}, np.eye(2), "must be one of"),
        ({"potential": [1]}, np.eye(2), "potential has shape"),
        ({"affinity": "precomputed"}, np.ones((2, 3)), "square"),
        ({"affinity": "precomputed"}, -np.ones((2, 2)), "Negative"),
    ],
)
def test_bad_input_is_explained(options, points, message):
    with pytest.raises(gt.InputError, match=message):
        FokkerPlanckClustering(**options).fit(points)


@pytest.mark.parametrize("dimension", [10, 50])
def test_one_gaussian_is_one_cluster(dimension):
    points = np.random.default_rng(0).normal(size=(800, dimension))
    assert FokkerPlanckClustering().fit(points).n_clusters_ == 1


@pytest.mark.parametrize("k", [9, None])
def test_overlapping_round_clusters_get_flat_borders(k):
    centres = 4 * np.argwhere(np.ones((3, 3)))
    points, _ = datasets.make_blobs(3000, centers=centres, random_state=0)
    nearest_centre = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    assert ari(FokkerPlanckClustering(k).fit_predict(points), nearest_centre) > 0.97


def test_tight_crumbs_do_not_hide_the_groups_in_an_embedding():
    random = np.random.default_rng(0)
    core, truth = datasets.make_blobs(1500, 8, centers=4.2 * np.eye(8)[:6], random_state=0)
    crumbs = np.repeat(random.normal(0, 20, (6, 8)), 15, axis=0) + random.normal(0, 0.01, (90, 8))
    for k in (6, None):
        assert ari(FokkerPlanckClustering(k).fit_predict(np.r_[core, crumbs])[:1500], truth) > 0.7


def test_approximate_neighbours_give_the_same_clusters_in_any_row_order(monkeypatch):
    monkeypatch.setattr(neighbors, "EXACT_POINTS", 0)
    points, truth = datasets.make_blobs(900, 12, centers=4, random_state=0)
    points, truth = np.r_[points, points[:40]], np.r_[truth, truth[:40]]
    one, other = (FokkerPlanckClustering(4).fit(rows) for rows in (points, points[::-1]))
    assert ari(truth, one.labels_) == 1
    assert_array_equal(one.strength_, other.strength_[::-1])
    assert one.to_frame(points).equals(one.to_frame())
    assert_array_equal(one.predict(points + 0.01), one.labels_)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_cosine_ignores_length_and_a_row_of_zeros_has_no_strength(blobs, scale):
    points = np.r_[blobs[0] - 3, [[0, 0]]] * scale
    clusters = FokkerPlanckClustering(3, metric="cosine").fit(points)
    assert ari(clusters.labels_[:150], blobs[1]) == 1
    assert clusters.strength_[150] == 0 < clusters.strength_[:150].min()
    assert clusters.fit(points[:150]).to_frame([[0, 0]])["strength"][0] == 0


@pytest.mark.filterwarnings("error")
def test_new_rows_with_their_columns_in_another_order_are_refused(blobs):
    table = pd.DataFrame({"id": range(150), "age": blobs[0][:, 0], "pay": blobs[0][:, 1]})
    for fitted in (table, table[["age", "pay"]]):
        clusters = FokkerPlanckClustering().fit(fitted)
        for same in (table, table[["age", "pay"]]):
            assert_array_equal(clusters.predict(same), clusters.labels_)
        with pytest.raises(gt.InputError, match="column 'pay' where the fitted ones had 'age'"):
            clusters.predict(table[["id", "pay", "age"]])


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("seed", range(3))
def test_a_curve_is_cut_at_its_true_gap_and_at_no_chance_one(noise, seed):
    random = np.random.default_rng(seed)
    angles = 3 * random.random(1000)
    beyond = angles > 2
    angles += 0.3 * beyond
    points = np.c_[np.cos(angles), np.sin(angles)] + noise * random.normal(size=(1000, 2))
    assert ari(beyond, FokkerPlanckClustering().fit_predict(points)) == 1
