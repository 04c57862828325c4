import logging
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

import graphtide as gt
from graphtide.depthlgp.solver import solve
from graphtide.depthlgp.transform import predictor
from tests.depthlgp.helpers import TRI, TRI_VECTORS, cosine, edges, planted, two_sided
from tests.depthlgp.oracle import Oracle, assert_matches


@pytest.fixture(scope="module")
def tri():
    return gt.DepthLGP().fit(TRI, TRI_VECTORS)


@pytest.fixture(scope="module")
def weighted():
    rows, vectors = planted(60, 20, weighted=True)
    return gt.DepthLGP(n_steps=30).fit(rows, vectors), rows


def random_batch(rng, size=30, known=60, new=14):
    names = [f"n{k}" for k in rng.choice(known, 15)] + [f"x{k}" for k in range(new)]
    pairs = rng.choice(names, (size, 2)).tolist()
    return [(*pair, float(rng.choice([0, 0.5, 1, 2, 9]))) for pair in pairs]


@pytest.mark.parametrize("joint", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_any_batch_equals_the_dense_formula(weighted, seed, joint):
    model, rows = weighted
    batch = [*random_batch(np.random.default_rng(seed)), (*rows[0][:2], 50.0), (rows[0][0], "x0")]
    assert_matches(model.predict(batch, joint=joint), Oracle(model, rows).predict(batch, joint))


def test_chains_of_newcomers_stay_on_their_side(tri):
    placed = tri.predict(edges("x a; x b; y x; z y"))
    assert placed.ids.tolist() == ["x", "y", "z"]
    assert (cosine(placed.vectors, (1, 0)) > cosine(placed.vectors, (0, 1)) + 0.3).all()
    assert placed.confidence[0] > placed.confidence[2]


def test_a_new_user_lands_among_users():
    model = gt.DepthLGP().fit(*two_sided())
    vector = model.predict(edges("x i0; x i1; x i2"))["x"]
    assert model.embedding_.most_similar(vector, 1)[0][0] in {f"u{k}" for k in range(20)}


def test_old_vectors_never_move(tri, tmp_path):
    assert np.isfinite(tri.predict(edges("x a 1000; a f")).vectors).all()
    tri.save(tmp_path / "model")
    for model in (tri, gt.load(tmp_path / "model")):
        assert model.embedding_.vectors.tobytes() == np.float32([*TRI_VECTORS.values()]).tobytes()
        assert model.embedding_.confidence.tolist() == [1] * 6


@pytest.mark.parametrize("seed", range(3))
def test_a_vector_ignores_row_order_direction_and_unrelated_newcomers(weighted, seed):
    model, _ = weighted
    rng = np.random.default_rng(seed)
    batch = random_batch(rng)
    alone = model.predict(batch)
    others = [(f"n{rng.integers(60)}", f"a{rng.integers(3000)}", 1.0) for _ in range(9000)]
    others += [(f"a{k}", f"a{k + 1}", 1.0) for k in range(1500)]
    mixed = [(v, u, w) for u, v, w in batch] + others
    mixed = [mixed[k] for k in rng.permutation(len(mixed))]
    results = [model.set_params(n_jobs=n_jobs).predict(mixed) for n_jobs in (1, 4)]
    np.testing.assert_array_equal(results[0].vectors, results[1].vectors)
    np.testing.assert_array_equal(results[0][alone.ids], alone.vectors)


def test_fit_ignores_threads_and_row_order():
    rows, vectors = planted(500)
    order = np.random.default_rng(0).permutation(500)
    shuffled = gt.Embedding(vectors.ids[order], vectors.vectors[order])
    runs = [(rows, vectors, 1), (rows, vectors, 4), (rows[::-1], shuffled, 1)]
    batch = random_batch(np.random.default_rng(0))
    first, *others = (
        gt.DepthLGP(n_steps=10, n_jobs=n_jobs).fit(*data).predict(batch) for *data, n_jobs in runs
    )
    for other in others:
        np.testing.assert_array_equal(other.vectors, first.vectors)
        np.testing.assert_array_equal(other.confidence, first.confidence)
    reseeded = gt.DepthLGP(n_steps=10, random_state=1).fit(rows, vectors).predict(batch)
    assert not np.array_equal(reseeded.vectors, first.vectors)


@pytest.mark.parametrize("bad", [None, "", float("nan"), "\ud800"])
def test_a_missing_id_is_an_error(tri, bad):
    with pytest.raises(gt.InputError, match="row 1"):
        tri.predict([(bad, "a")])


def test_ids_come_back_as_spelled():
    rows = edges("nan NA; null None; 007 7; C# F#; page#a page#b")
    rows.append(("1000000000000000000001", "1000000000000000000002"))
    model = gt.DepthLGP(n_steps=3, embedder=gt.Node2Vec(n_components=4)).fit(rows)
    assert sorted(model.embedding_.ids) == sorted(node for row in rows for node in row)
    assert model.predict([("07", 7), (8.0, "007"), ("red fox", "NA")]).ids.tolist() == [
        "07",
        "8",
        "red fox",
    ]


def test_zero_weight_is_no_edge_and_negative_is_an_error(tri):
    placed = tri.predict(edges("x a 0; x f 1; y a 0"))
    np.testing.assert_array_equal(placed.vectors, tri.predict(edges("x f 1")).vectors)
    assert placed.unplaced.tolist() == ["y"]
    with pytest.raises(gt.InputError, match=r"row 2.*-1"):
        tri.predict(edges("a b 1; a c -1"))
    with pytest.raises(gt.InputError, match="cap the weights"):
        tri.predict(edges("x a 1e13"))


def test_repeated_edges_count_once_unless_summed(tri, caplog):
    repeated = edges("x a; a x; x f")
    with caplog.at_level(logging.INFO, "graphtide"):
        once = tri.predict(repeated)
    assert "1 repeated edge" in caplog.text
    np.testing.assert_array_equal(once.vectors, tri.predict(edges("x a; x f")).vectors)
    summed = tri.predict(gt.Graph(repeated, repeats="sum"))
    np.testing.assert_array_equal(summed.vectors, tri.predict(edges("x a 2; x f 1")).vectors)
    assert not np.allclose(once.vectors, summed.vectors)


def test_nodes_with_nothing_to_go_on_are_unplaced(tri):
    placed = tri.predict(edges("q q; m n"))
    assert (placed.unplaced.tolist(), placed.vectors.shape) == (["m", "n", "q"], (0, 2))
    for nothing_new in ([], edges("a f")):
        assert (len(tri.predict(nothing_new)), len(tri.predict(nothing_new).unplaced)) == (0, 0)


def test_the_scale_of_weights_does_not_matter(weighted, caplog):
    model, rows = weighted
    scaled = [(u, v, 1024 * w) for u, v, w in rows]
    other = gt.DepthLGP(n_steps=30).fit(scaled, model.embedding_)
    with caplog.at_level(logging.INFO, "graphtide"):
        found = other.predict([("x", "n1", 2048.0), ("x", "n2")])
    assert "median weight" in caplog.text
    expected = model.predict([("x", "n1", 2.0), ("x", "n2", np.median([w for *_, w in rows]))])
    np.testing.assert_allclose(found.vectors, expected.vectors, atol=1e-5)


def test_the_model_remembers_prefixes(tmp_path):
    rows = [(user, item) for user in range(6) for item in range(3 * (user // 3), 3 + user)]
    graph = gt.Graph(rows, bipartite=("user:", "item:"))
    gt.DepthLGP(n_steps=3, embedder=gt.Node2Vec(n_components=4)).fit(graph).save(tmp_path / "m")
    model = gt.load(tmp_path / "m")
    assert model.predict([("7", "1")]).ids.tolist() == ["user:7"]
    assert model.predict([(7, 1), (1, 70)]).ids.tolist() == ["item:70", "user:7"]


def test_nodes_without_a_vector_are_placed_at_fit(caplog):
    vectors = TRI_VECTORS | {"g": (0, 0), "alone": (-1, 0)}
    model = gt.DepthLGP().fit(TRI + edges("g a; A f; m n"), vectors)
    assert "2 placed from their edges, 2 unplaced" in caplog.text
    known = model.embedding_
    assert sorted(known.ids[known.inferred]) == ["A", "g"]
    assert cosine(known["g"], (1, 0)) > 0.9 < cosine(known["A"], (0, 1))
    assert model.predict(edges("x alone"))["x"][0] < 0
    assert model.predict(edges("m a")).ids.tolist() == ["m", "n"]


def test_mismatched_ids_are_shown_from_both_sides():
    with pytest.raises(gt.InputError, match=r"0 of the graph's 6 nodes.*'a'.*'node_a'"):
        gt.DepthLGP().fit(TRI, {f"node_{k}": v for k, v in TRI_VECTORS.items()})


@pytest.mark.parametrize(
    "options", [{"objective": "link"}, {"n_steps": -1}, {"n_jobs": 0}, {"random_state": -1}]
)
def test_bad_options_are_named(options):
    with pytest.raises(gt.InputError, match=next(iter(options))):
        gt.DepthLGP(**options).fit(TRI, TRI_VECTORS)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_the_scale_of_vectors_does_not_matter(tri, scale):
    model = gt.DepthLGP().fit(TRI, {k: scale * np.array(v) for k, v in TRI_VECTORS.items()})
    batch = edges("x a; x b; y x")
    np.testing.assert_allclose(
        model.predict(batch).vectors / scale, tri.predict(batch).vectors, atol=0.01
    )


def test_the_smallest_graph_with_equal_vectors_works():
    model = gt.DepthLGP().fit([("a", "b")], {"a": [3.0], "b": [3.0]})
    assert model.predict([("x", "a")])["x"] == pytest.approx(3, abs=1e-4)


def held_out(rows, vectors, count=60):
    new = set(vectors.ids[-count:])
    old = [row for row in rows if not new & set(row)]
    return old, gt.Embedding(vectors.ids[:-count], vectors.vectors[:-count])


@pytest.mark.parametrize("width", [2, 1024])
def test_recovers_vectors_of_any_width(width):
    rows, vectors = planted(width=width, seed=3)
    placed = gt.DepthLGP(n_steps=25).fit(*held_out(rows, vectors)).predict(rows)
    center = vectors.vectors.mean(axis=0)
    assert len(placed) == 60
    groups = np.array([int(node[1:]) % 3 for node in placed.ids])
    best = np.array([vectors.vectors[group::3].mean(axis=0) for group in groups])
    ours, limit = (cosine(v - center, vectors[placed.ids] - center) for v in (placed.vectors, best))
    assert ours.mean() > limit.mean() - 0.03


def test_training_learns_what_averaging_cannot_and_confidence_ranks_it():
    rng = np.random.default_rng(0)
    group, side = np.arange(900) % 4, np.arange(900) // 4 % 2
    rows = []
    for node in range(900):
        fitting = rng.random(rng.geometric(0.3)) < 0.75
        for wanted in np.where(fitting, group[node], rng.integers(4, size=len(fitting))):
            other = rng.choice(np.flatnonzero((group == wanted) & (side != side[node])))
            rows.append((str(node), str(other)))
    vectors = gt.Embedding(range(900), np.eye(8)[2 * group + side] + rng.normal(0, 0.05, (900, 8)))
    center, scores = vectors.vectors.mean(axis=0), {}
    for n_steps in (0, None):
        placed = gt.DepthLGP(n_steps=n_steps).fit(*held_out(rows, vectors, 150)).predict(rows)
        scores[n_steps] = cosine(placed.vectors - center, vectors[placed.ids] - center)
    assert scores[0].mean() < 0.3
    assert scores[None].mean() > 0.75
    assert spearmanr(placed.confidence, scores[None])[0] > 0.3
    assert ((placed.confidence > 0) & (placed.confidence < 1)).all()


def test_the_links_objective_ranks_the_other_side_first():
    rows, vectors = two_sided()
    wanted = [node in {f"i{k}" for k in range(10)} for node in vectors]
    auc = {}
    for objective in ("vectors", "links"):
        vector = gt.DepthLGP(objective=objective).fit(rows, vectors).predict(edges("x i0; x i1"))
        auc[objective] = roc_auc_score(wanted, cosine([*vectors.values()], vector["x"]))
    assert auc["links"] > 0.99 > auc["vectors"]


def test_follows_scikit_learn(tri):
    assert clone(tri).get_params() == tri.get_params()
    with pytest.raises(NotFittedError, match="fit"):
        clone(tri).predict(edges("x a"))
    restored = pickle.loads(pickle.dumps(tri))
    for batch in (edges("x a"), edges("x a; y x")):
        np.testing.assert_array_equal(restored.predict(batch).vectors, tri.predict(batch).vectors)


def test_inputs_are_neither_changed_nor_aliased():
    array = np.float32([*TRI_VECTORS.values()])
    frame = pd.DataFrame([(k, (k + 1) % 6, 2.0) for k in range(6)])
    model = gt.DepthLGP(n_steps=2).fit(frame, array)
    assert not np.shares_memory(model.embedding_.vectors, array)
    assert array.tolist() == np.float32([*TRI_VECTORS.values()]).tolist()
    assert (frame[2] == 2).all()


def test_threads_may_share_a_model_and_small_batches_start_none(weighted, monkeypatch):
    model, _ = weighted
    batches = [random_batch(np.random.default_rng(seed)) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(model.predict, batches))
    monkeypatch.delattr(threading.Thread, "start")
    for batch, placed in zip(batches, shared, strict=True):
        np.testing.assert_array_equal(model.predict(batch).vectors, placed.vectors)


def test_memory_maps_need_no_second_compilation(tri, tmp_path):
    tri.save(tmp_path / "model")
    kernels = solve.solve_lone, solve.solve_groups, predictor.finish_rows
    tri.predict(edges("x a; y x; z a; a f"))
    compiled = [kernel.signatures for kernel in kernels]
    gt.load(tmp_path / "model").predict(edges("x a; y x; z a; a f"))
    assert all(compiled)
    assert [kernel.signatures for kernel in kernels] == compiled


def test_wide_vectors_need_no_square_matrix():
    rows, vectors = planted(90, 1100)
    model = gt.DepthLGP(n_steps=5).fit(rows, vectors)
    assert sum(array.size for array in model.state_.predictor) < 1100**2 / 2
    for batch in (edges("x n0; x n3"), tuple(edges("x n0; x n3"))):
        assert cosine(model.predict(batch)["x"], vectors["n0"]) > 0.9


def test_extreme_weights_are_fitted_and_solved():
    rows, vectors = planted(90, 6)
    heavy = [(u, v, 1e11 if k % 9 == 0 else 1.0) for k, (u, v) in enumerate(rows)]
    model = gt.DepthLGP(n_steps=10).fit(heavy, vectors)
    placed = model.predict(edges("p n0 1; q p 1; r q 1; s r 1e12; t s 1e12; t r 1e11; u t 1"))
    assert cosine(placed.vectors, vectors["n0"]).min() > 0.5
    assert cosine(placed["r"], placed["t"]) > 0.99
