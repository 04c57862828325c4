"""What must still hold once a store has grown."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.special import logit

import graphtide as gt
from graphtide.depthlgp.state.state import State
from graphtide.depthlgp.transform.finish import AGE_SLOPE, CONFIDENCE_RANGES, OFFSETS, SLOPES
from graphtide.depthlgp.transform.network import FACTOR, MEAN
from tests.depthlgp.helpers import TRI, TRI_VECTORS, cosine, edges, planted


def opened(model, tmp_path, name="store"):
    model.save(tmp_path / name)
    return gt.Store(tmp_path / name, n_jobs=1)


@pytest.mark.parametrize("seed", range(2))
def test_many_revising_adds_end_where_one_predict_does(embedded, seed):
    # Newcomers arrive in trees, whose branches only later find the rest of the graph.
    rng = np.random.default_rng(seed)
    growth = [(f"x{k}", f"x{k - 10}" if k >= 10 else f"n{3 * k}") for k in range(40)]
    growth += [(f"x{30 + k % 10}", f"n{3 * rng.integers(50) + 1}") for k in range(40)]
    at_once = gt.load(embedded).predict(growth)
    with gt.Store(embedded) as store:
        center = store.export().vectors.mean(axis=0)
        for start in range(0, len(growth), 5):
            store.add(growth[start : start + 5], revise=True)
        grown = store.get(at_once.ids)
    assert cosine(grown.vectors - center, at_once.vectors - center).min() > 0.99


def test_a_revision_stays_near_its_batch_and_lists_all_that_it_moved(tri):
    chain = [(f"x{k}", f"x{k - 1}" if k else "a") for k in range(30)]
    crowd = [("hub", "x0"), *((f"y{k}", end) for k in range(200) for end in ("hub", "f"))]
    with gt.Store(tri) as store:
        store.add(chain + crowd)
        before = store.export()
        store.add(edges("x20 e"))
        assert np.array_equal(store.get(before.ids).vectors, before.vectors)
        answer = store.add(edges("x0 e"), revise=True)
        moved = before.ids[(store.get(before.ids).vectors != before.vectors).any(axis=1)]
    assert sorted(moved) == answer.ids.tolist() == ["x0", "x1", "x2", "x3"]


def with_plain_confidence(model, slope):
    """Make the confidence's regression score 1 for everyone, and put ``slope`` on age."""
    constants = model.state_.predictor.constants.copy()
    constants[CONFIDENCE_RANGES:] = 0
    constants[[CONFIDENCE_RANGES + MEAN, CONFIDENCE_RANGES + FACTOR, SLOPES], 0] = -1, 1, 1
    constants[OFFSETS, AGE_SLOPE] = slope
    predictor = model.state_.predictor._replace(constants=constants).frozen()
    model.state_ = State(replace(model.state_.base, predictor=predictor))
    return model


def test_age_is_as_its_formula_says_through_compaction(tmp_path):
    first, second = edges("x a; x b; x d"), edges("y x; y a; z y; z f; z e; a e")
    model = gt.DepthLGP(n_steps=2).fit(TRI, TRI_VECTORS)
    with opened(with_plain_confidence(model, -2), tmp_path) as store:
        store.add(first)
        placed = store.predict(second)
        store.compact()
    assert np.array_equal(gt.load(tmp_path / "store").predict(second).confidence, placed.confidence)

    seen, graph = nx.Graph(TRI).degree, nx.Graph(TRI + first + second)
    fresh = {node: seen[node] / graph.degree[node] if node in TRI_VECTORS else 0 for node in graph}
    support = {node: np.mean([fresh[other] for other in graph[node]]) for node in "yz"}
    support["x"] = sum(seen[node] / (seen[node] + 1) for node in "abd") / 4
    lent = {node: fresh[node] ** 2 for node in graph} | support
    reach = np.array([np.mean([lent[other] for other in graph[node]]) for node in "yz"])
    age = 1 - np.sqrt(reach)
    np.testing.assert_allclose(logit(placed.confidence), 1 - age - 2 * age**2, atol=1e-4)
    as_format_1 = with_plain_confidence(model, 0).predict(first)
    np.testing.assert_allclose(logit(as_format_1.confidence), 1, atol=1e-4)


def test_confidence_falls_as_a_neighbourhood_changes_and_a_refresh_restores_it(embedded):
    probe = [("probe", f"n{k}") for k in (0, 3, 6)]
    with gt.Store(embedded, n_jobs=1) as store:
        fresh = store.predict(probe).confidence[0]
        store.add([(f"x{k}", f"n{3 * (k % 3)}") for k in range(120)])
        aged = store.predict(probe).confidence[0]
        store.refresh()
        assert logit(aged) < logit(fresh) - 0.5
        assert logit(aged) < logit(store.predict(probe).confidence[0]) - 0.5


def test_a_refresh_is_advised_for_doubtful_vectors_and_not_for_their_number(tmp_path):
    graph, vectors = planted(150)
    sound = [(f"x{k}", f"n{(k + 3 * j) % 150}") for k in range(55) for j in range(3)]
    chains = [(f"y{k}", f"y{k - 1}" if k else "n0") for k in range(55)]
    model = gt.DepthLGP(n_steps=20).fit(graph, vectors)
    for batch, advised in ((sound, False), (chains, True)):
        with opened(model, tmp_path, str(advised)) as store:
            store.add(batch)
            info = store.info()
            assert info["mean_confidence"] == pytest.approx(store.export().confidence.mean())
        assert (info["inferred_share"] > 0.25, info["refresh_advised"]) == (True, advised)
    assert "mean confidence" in info["refresh_reason"]
    assert "edges" not in info["refresh_reason"]


def test_a_refresh_is_advised_for_edges_gained_and_lost_between_embedded_nodes(embedded):
    with gt.Store(embedded, n_jobs=1) as store:
        store.add([(f"n{k}", f"n{k + 1}") for k in range(60)])
        assert not store.info()["refresh_advised"]
        store.remove_edges(planted(150)[0][:60])
        info = store.info()
        assert info["refresh_advised"]
        assert "gained or lost" in info["refresh_reason"]
        store.refresh()
        assert (store.info()["changed_edge_share"], store.info()["refresh_advised"]) == (0, False)


@pytest.mark.parametrize("two_sided", [True, False])
def test_under_links_an_added_node_does_not_head_everyones_list(tmp_path, two_sided):
    rng = np.random.default_rng(0)
    chance = 1 / np.arange(1, 76)

    def links(k):
        others = np.unique(k % 4 + 4 * rng.choice(75, rng.integers(1, 9), p=chance / chance.sum()))
        return [(f"n{k}", f"{'i' if two_sided else 'n'}{other}") for other in others]

    old = [edge for k in range(400) for edge in links(k)]
    embedder = gt.Node2Vec(n_components=16, walk_length=20, window=3, n_jobs=1)
    model = gt.DepthLGP(objective="links", embedder=embedder, n_steps=60).fit(old)
    with opened(model, tmp_path) as store:
        store.add([*links(400), ("n400", "novelty")])
        new = store.add([edge for k in range(401, 500) for edge in links(k)]).ids
        queries = [node for node in new if node.startswith("n")]
        tops = [[node for node, _ in store.most_similar(query)] for query in queries]
        store.compact()
        assert [node for node, _ in store.most_similar(queries[0])] == tops[0]
        vectors, graph = store.export(), store.graph()
    assert [node for node, _ in vectors.most_similar(queries[0])] == tops[0]

    degrees = np.diff(graph.adjacency.indptr)[[graph.id_table.row(node) for node in vectors.ids]]
    hits = np.array([sum(node in top for top in tops) for node in vectors.ids])
    alike = ~vectors.inferred & (degrees <= degrees[vectors.inferred].max())
    assert hits[vectors.ids == "novelty"] <= 2
    assert hits[vectors.inferred].max() <= 2 * hits[alike].max()  # Both maxima are noisy.
    if not two_sided:  # There an added user lies among its items, which is where queries point.
        assert hits[vectors.inferred].mean() <= 1.5 * hits[alike].mean()


@pytest.mark.parametrize("by_edges", [False, True])
def test_the_quick_path_gives_the_cluster_that_a_batch_gives(embedded, by_edges, monkeypatch):
    with gt.Store(embedded, n_jobs=1) as store:
        store.cluster(3, graph=by_edges)
        for k in range(3):
            lone = [(f"x{k}", f"n{k + 3 * j}") for j in range(4)]
            expected = store.predict([*lone, ("other", "n50")]).clusters[1:].tolist()
            with monkeypatch.context() as patch:
                patch.delattr("graphtide.models.predicting.place_pending")
                assert store.predict(lone).clusters.tolist() == expected
            assert store.add(lone).clusters.tolist() == expected
            assert store.get(f"x{k}").clusters.tolist() == expected
