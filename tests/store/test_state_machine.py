"""Random work on a store, against a dense model held in dicts."""

import networkx as nx
import numpy as np
import pytest

import graphtide as gt
from tests.depthlgp.helpers import cosine, planted
from tests.depthlgp.oracle import Oracle, assert_matches

NAMES = [f"n{k}" for k in range(18)] + [f"x{k}" for k in range(30)]
TOLERANCE = 2e-4  # Each step's float32 rounding feeds the next.


def random_batch(rng):
    if rng.random() < 0.25:
        return [(f"lone{rng.integers(1000)}", node) for node in rng.choice(NAMES, 2).tolist()]
    pairs = rng.choice(NAMES, (rng.integers(1, 6), 2)).tolist()
    return [(*pair, float(rng.choice([0, 0.5, 1, 1, 1, 3, 5000]))) for pair in pairs]


def check_whole(store, oracle, rng):
    exported = store.export()
    assert sorted(exported.ids) == sorted(oracle.vectors)
    assert set(exported.ids[exported.inferred]) == oracle.inferred
    for node, vector in oracle.vectors.items():
        atol = TOLERANCE * (node in oracle.inferred)
        np.testing.assert_allclose(exported[node], vector, rtol=0, atol=atol)
    graph = store.graph()
    assert graph.ids.tolist() == sorted(oracle.graph)
    expected = nx.to_numpy_array(oracle.graph, sorted(oracle.graph))
    np.testing.assert_array_equal(graph.adjacency.toarray(), expected)
    assert store.info()["edges"] == oracle.graph.number_of_edges()

    node = str(rng.choice(exported.ids))
    others = sorted(oracle.vectors.keys() - {node, *oracle.graph[node]})
    found = dict(store.most_similar(node, 1000, exclude_neighbors=True))
    assert sorted(found) == others
    cosines = cosine(exported[others], exported[node])
    np.testing.assert_allclose([found[other] for other in others], cosines, atol=1e-5)
    return exported


@pytest.mark.parametrize("seed", range(6))
def test_a_store_behaves_like_the_dense_model(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows, vectors = planted(18, 3, seed=seed)
    model = gt.DepthLGP(n_steps=15).fit(rows, vectors)
    model.save(tmp_path / "model")
    oracle, stores = Oracle(model, rows), [gt.Store(tmp_path / "model") for _ in range(2)]
    mirror, synced = dict(zip(vectors.ids, vectors.vectors, strict=True)), 0
    for _ in range(70):
        store, batch = stores[rng.integers(2)], random_batch(rng)
        action = rng.choice(
            ["add", "revise", "unlink", "remove", "compact", "reopen"],
            p=[0.4, 0.24, 0.1, 0.12, 0.08, 0.06],
        )
        assert_matches(store.predict(batch), oracle.predict(batch), TOLERANCE)
        if action in ("add", "revise"):
            placed = store.add(batch, revise=action == "revise")
            assert_matches(placed, oracle.add(batch, action == "revise"), TOLERANCE)
            version, again = store.version, store.add(batch, revise=action == "revise")
            np.testing.assert_array_equal(again.vectors, placed.vectors)
            assert store.version == version
        elif action == "unlink":
            pairs = rng.choice(sorted(oracle.graph.edges), 3).tolist()
            store.remove_edges(pairs)
            oracle.remove_edges(pairs)
        elif action == "remove":
            nodes = rng.choice(sorted(oracle.graph), rng.integers(1, 3)).tolist()
            store.remove(nodes)
            oracle.remove(nodes)
        elif action == "compact":
            store.compact()
        else:
            stores.pop(0).close()
            stores.append(gt.Store(tmp_path / "model"))
        exported = check_whole(stores[rng.integers(2)], oracle, rng)
        if rng.random() < 0.3:
            changes = stores[0].changes(synced)
            mirror = {k: v for k, v in mirror.items() if k not in changes.removed}
            mirror |= zip(changes.upserts.ids, changes.upserts.vectors, strict=True)
            synced = changes.version
            assert sorted(mirror) == sorted(exported.ids)
            np.testing.assert_array_equal([mirror[node] for node in exported.ids], exported.vectors)
    stores[0].compact(purge=True)
    check_whole(stores[1], oracle, rng)
    assert_matches(gt.load(tmp_path / "model").predict(batch), oracle.predict(batch), TOLERANCE)
    for store in stores:
        store.close()
