"""Cluster ids across refits, and fits that were saved."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphtide as gt
from graphtide import FokkerPlanckClustering
from graphtide.clustering.state import from_state, to_state

NEW_GROUP = np.random.default_rng(1).normal(10, 0.5, (80, 2))


def reloaded(clusters, folder, points=None):
    arrays, values = to_state(clusters)
    np.savez(folder / "state.npz", allow_pickle=False, **arrays)
    with np.load(folder / "state.npz") as saved:
        return from_state(dict(saved), json.loads(json.dumps(values, allow_nan=False)), points)


def test_old_groups_keep_their_ids_and_a_new_group_gets_a_fresh_one(blobs):
    first = FokkerPlanckClustering().fit(blobs[0])
    second = FokkerPlanckClustering().fit(np.r_[NEW_GROUP, blobs[0]], previous=first)
    assert_array_equal(second.labels_, np.r_[[3] * 80, first.labels_])
    assert second.predict([[10, 10]]).tolist() == [3]


def test_the_id_of_a_vanished_group_is_never_used_again(blobs):
    clusters = FokkerPlanckClustering().fit(blobs[0])
    kept = clusters.labels_[:100]
    assert_array_equal(clusters.fit_predict(blobs[0][:100], previous=clusters), kept)
    assert_array_equal(clusters.fit_predict(blobs[0], previous=clusters), np.r_[kept, [3] * 50])


def test_items_with_ids_are_matched_wherever_they_have_moved(blobs, tmp_path):
    first = FokkerPlanckClustering(metric="euclidean").fit(gt.Embedding(range(150), blobs[0]))
    moved = gt.Embedding(range(229, -1, -1), -np.r_[blobs[0], NEW_GROUP][::-1])
    for previous in (first, reloaded(first, tmp_path)):
        labels = FokkerPlanckClustering(metric="euclidean").fit_predict(moved, previous=previous)
        assert_array_equal(labels[::-1], np.r_[first.labels_, [3] * 80])


def test_a_previous_fit_with_nothing_in_common_is_refused(blobs):
    first = FokkerPlanckClustering().fit(blobs[0])
    with pytest.raises(gt.InputError, match="neither ids nor coordinates"):
        FokkerPlanckClustering().fit([("a", "b")], previous=first)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"affinity": "gaussian"}])
def test_a_saved_fit_to_points_predicts_the_same(blobs, tmp_path, options):
    points = np.r_[blobs[0], blobs[0][:5]]
    clusters = FokkerPlanckClustering(3, **options).fit(points)
    restored, new = reloaded(clusters, tmp_path, points), np.r_[NEW_GROUP - 5, points]
    assert restored.to_frame().equals(clusters.to_frame())
    assert restored.to_frame(new).equals(clusters.to_frame(new))
    assert_array_equal(restored.hierarchy_.to_linkage(), clusters.hierarchy_.to_linkage())


def test_a_saved_fit_takes_back_vectors_that_gained_and_lost_ids(blobs, tmp_path):
    points = blobs[0] - 3
    clusters = FokkerPlanckClustering(3).fit(gt.Embedding(range(150), points))
    changed = gt.Embedding([*range(149, 19, -1), "new"], np.r_[points[:19:-1], [[1, 1]]])
    assert_array_equal(
        reloaded(clusters, tmp_path, changed).predict(points + 0.01), clusters.labels_
    )


def test_a_saved_fit_to_a_graph_predicts_and_hands_on_its_ids(planted, tmp_path):
    graph, _ = planted(n=200)
    clusters = FokkerPlanckClustering(4).fit(graph)
    restored, batch = reloaded(clusters, tmp_path), [("x", "0"), ("x", "4"), ("x", "1")]
    assert restored.to_frame(batch).equals(clusters.to_frame(batch))
    newcomers = [(f"!{i}", str(i)) for i in range(30)]
    grown = [*graph.to_frame().itertuples(index=False, name=None), *newcomers]
    labels = FokkerPlanckClustering(4).fit_predict(grown, previous=restored)
    assert (labels[30:] == clusters.labels_).mean() > 0.97


def test_a_damaged_state_is_refused(blobs):
    arrays, values = to_state(FokkerPlanckClustering().fit(gt.Embedding(range(150), blobs[0])))
    with pytest.raises(gt.InputError, match="damaged"):
        from_state(arrays | {"id_text": arrays["id_text"][:9]}, values)


def test_a_refit_that_fails_leaves_the_earlier_fit_as_it_was(blobs):
    clusters, mapping = FokkerPlanckClustering().fit(blobs[0]), gt.DiffusionMap().fit(blobs[0])
    with pytest.raises(gt.InputError):
        clusters.fit([("a", "b")], previous=clusters)
    with pytest.raises(gt.InputError):
        mapping.fit(np.eye(2, 7))
    assert_array_equal(clusters.predict(blobs[0]), clusters.labels_)
    assert_array_equal(mapping.transform(blobs[0]), mapping.embedding_)
