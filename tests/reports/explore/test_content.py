import json

import numpy as np
import pandas as pd
import pytest

import graphtide as gt
from graphtide.reports.explore import content
from graphtide.reports.explore.history import describe_history


def test_a_sampled_page_says_so_and_still_counts_every_node(grown, monkeypatch):
    monkeypatch.setattr(content, "MOST_NODES", 4)
    with gt.Store(grown) as store:
        page = content.describe_store(store)
    assert "a random sample of 4 nodes" in page["summary"]
    assert len(page["nodes"]["ids"]) == 4
    assert [(c["size"], c["newcomers"]) for c in page["clusters"]] == [(30, 10), (20, 0), (20, 0)]


def test_typical_members_have_the_highest_mean_cosine_with_their_cluster(grown):
    with gt.Store(grown) as store:
        page, vectors = content.describe_store(store), store.export()
    for cluster in page["clusters"]:
        ids = vectors.ids[vectors.clusters == cluster["id"]]
        units = vectors[ids] / np.linalg.norm(vectors[ids], axis=1, keepdims=True)
        best = ids[np.argsort(-(units @ units.T).mean(axis=1))[:6]]
        assert [page["nodes"]["ids"][row] for row in cluster["typical"]] == best.tolist()


@pytest.mark.parametrize("n", [2, 7])
def test_a_tiny_model_without_clusters_gets_a_page_and_is_not_changed(tmp_path, n):
    vectors = gt.Embedding(range(n), np.random.default_rng(0).normal(size=(n, 3)))
    gt.DepthLGP(n_steps=0).fit([(k, k + 1) for k in range(n - 1)], vectors).save(tmp_path / "m")
    with gt.Store(tmp_path / "m") as store:
        page = json.loads(json.dumps(content.describe_store(store), allow_nan=False))
        assert (store.version, page["history"], page["time"]) == (0, None, None)
    assert sum(cluster["size"] for cluster in page["clusters"]) == n


def test_a_large_model_without_clusters_is_clustered_by_a_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "MOST_CLUSTERED", 60)
    monkeypatch.setattr(content, "_ASSIGNED", 50)
    fit, sizes = gt.FokkerPlanckClustering.fit, []
    monkeypatch.setattr(
        gt.FokkerPlanckClustering, "fit", lambda self, x: sizes.append(len(x)) or fit(self, x)
    )
    noise = np.random.default_rng(0).normal(0, 0.05, (180, 8))
    vectors = gt.Embedding(range(180), np.eye(3, 8).repeat([80, 60, 40], axis=0) + noise)
    gt.DepthLGP(n_steps=0).fit([(k, k + 1) for k in range(179)], vectors).save(tmp_path / "m")
    with gt.Store(tmp_path / "m") as store:
        page = content.describe_store(store)
    assert sizes == [60]
    assert [cluster["size"] for cluster in page["clusters"]] == [80, 60, 40]
    assert "a random sample of 60 nodes" in page["clusters_note"]


def test_labels_that_match_no_node_are_refused(grown):
    labels = np.array(["1", "2"], object), np.array(["a", "b"], object)
    with gt.Store(grown) as store, pytest.raises(gt.InputError, match="theirs look like '1'"):
        content.describe_store(store, labels=labels)


def test_the_bands_of_a_split_leave_one_box_side_by_side():
    class History:
        sizes = pd.DataFrame(
            [(1, 0, 600), (1, 1, 300), (5, 0, 400), (5, 1, 350), (5, 2, 250)],
            columns=["version", "cluster", "size"],
        ).assign(time=np.nan)
        flows = pd.DataFrame(
            [(5, -1, 1, 50), (5, -1, 2, 50), (5, 0, 0, 400), (5, 0, 2, 200), (5, 1, 1, 300)],
            columns=["version", "source", "target", "count"],
        )
        events = pd.DataFrame(
            [(1, "born", 0, ()), (1, "born", 1, ()), (5, "split", 2, (0,))],
            columns=["version", "event", "cluster", "parents"],
        ).assign(time=np.nan)

    drawn = describe_history(History)
    assert drawn["boxes"][2:] == [[1, 0, 400, 0], [1, 2, 250, 412], [1, 1, 350, 674]]
    assert drawn["bands"] == [
        [1, 0, 0, 400, 0, 0],
        [1, 0, 2, 200, 400, 412],
        [1, 1, 1, 300, 612, 674],
        [1, -1, 2, 50, None, 612],
        [1, -1, 1, 50, None, 974],
    ]
    assert [(event["event"], event["time"]) for event in drawn["events"]] == [("split", None)]
