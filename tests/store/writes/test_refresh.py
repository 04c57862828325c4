import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import graphtide as gt
from tests.depthlgp.helpers import TRI_VECTORS, cosine, edges, planted

GROUPS = 20
EDGES = planted(800, groups=GROUPS)[0]
LABELS = {f"n{k}": k % GROUPS for k in range(800)}
EMBEDDER = gt.Node2Vec(n_components=48, n_walks=8, walk_length=20, window=3, n_jobs=1)


def arriving(start, stop):
    return [edge for edge in EDGES if start <= max(int(node[1:]) for node in edge) < stop]


def classifier(vectors):
    ids = [node for node in vectors.ids if int(node[1:]) < 400]
    return LogisticRegression(max_iter=300).fit(vectors[ids], [LABELS[node] for node in ids])


def accuracy(fitted, vectors):
    ids = [f"n{k}" for k in range(400, 800)]
    return fitted.score(vectors[ids], [LABELS[node] for node in ids])


def test_five_refreshes_keep_the_first_classifier_and_the_quality_of_a_new_run(tmp_path):
    model = gt.DepthLGP(embedder=EMBEDDER, n_steps=5).fit(arriving(0, 400))
    model.save(tmp_path / "model")
    with gt.Store(tmp_path / "model", n_jobs=1) as store:
        for start in range(400, 800, 80):
            store.add(arriving(start, start + 80))
            before, done = store.export(), store.refresh()
            assert "should keep working" in str(done)
        warm = store.export()
        assert store.refresh(afresh=True).given_cosine < done.given_cosine - 0.02
        cold = store.export()
    first = classifier(model.embedding_)
    assert accuracy(first, warm) >= accuracy(first, before) - 0.01 > 0.8
    assert accuracy(classifier(warm), warm) >= accuracy(classifier(cold), cold) - 0.01
    spread = [part.vectors.std(axis=0).mean() for part in (warm, model.embedding_)]
    assert spread[0] == pytest.approx(spread[1], rel=0.15)


def test_other_vectors_are_mapped_unless_afresh_which_only_rotates(embedded):
    with gt.Store(embedded) as store:
        old = store.export()
        skewed = old.with_vectors(old.vectors * np.linspace(1, 4, 8, dtype=np.float32) + 2)
        store.refresh(skewed)
        assert cosine(store.get(old.ids).vectors, old.vectors).mean() > 0.97
        store.refresh(skewed, afresh=True)
        rotated = store.get(old.ids).vectors
    np.testing.assert_allclose(rotated @ rotated.T, skewed.vectors @ skewed.vectors.T, rtol=1e-3)


def test_a_file_of_vectors_brings_no_node_back_or_in(tri, caplog):
    with gt.Store(tri) as store:
        store.add(edges("x a"))
        store.remove("f")
        store.compact(purge=True)
        store.refresh(TRI_VECTORS | {"x": (1, 0), "stranger": (1, 1)})
        assert sorted(store.export().ids) == list("abcdex")
    assert "Ignored 2 vectors" in caplog.text


def test_the_report_says_when_to_retrain(tri):
    with gt.Store(tri) as store:
        mixed = dict(zip("adbecf", TRI_VECTORS.values(), strict=True))
        assert "vectors moved far" in (report := str(store.refresh(mixed)))
        assert "Test the models" in report
        assert "retrain the models" in str(store.refresh(mixed, align=False))


def test_a_refresh_keeps_how_edges_are_read_with_the_features_and_clusters(tmp_path):
    rows = planted(90)[0]
    log = pd.DataFrame(rows, columns=["from", "to"]).assign(stars=2.0, kind="p")
    log.loc[::2, "kind"] = "q"
    graph = gt.Graph(log, weight="stars", relation="kind", directed=True, repeats="sum")
    features = {f"n{k}": [k % 3 == 0, k % 3 == 1, k / 90] for k in range(90)}
    features = {node: list(map(float, row)) for node, row in features.items()}
    embedder = gt.Node2Vec(n_components=8, walk_length=20, n_jobs=1)
    gt.DepthLGP(embedder=embedder, n_steps=5).fit(graph, features=features).save(tmp_path / "m")
    batch = pd.DataFrame({"from": "x", "to": ["n0", "n3"], "stars": [9.0, 1.0], "kind": "p"})
    with gt.Store(tmp_path / "m", n_jobs=1) as store:
        store.cluster(3)
        store.add(batch, features={"x": [1.0, 0.0, 0.5]})
        before, info = store.export(), store.info()
        assert store.refresh().given_cosine > 0.9
        after = store.get(before.ids)
        assert store.info()["reading"] == info["reading"]
        assert np.mean(after.clusters == before.clusters) > 0.9
        cold = store.predict(None, features={"y": [1.0, 0.0, 0.5]})
        assert cold.clusters.tolist() == store.get("x").clusters.tolist()
        with pytest.raises(gt.InputError, match="had p, q"):
            store.predict(batch.assign(kind="unseen"))
