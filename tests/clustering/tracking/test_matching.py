import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphtide as gt
from graphtide import FokkerPlanckClustering

NEW_GROUP = np.random.default_rng(1).normal(10, 0.5, (80, 2))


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


def test_items_with_ids_are_matched_wherever_they_have_moved(blobs):
    first = FokkerPlanckClustering(metric="euclidean").fit(gt.Embedding(range(150), blobs[0]))
    moved = gt.Embedding(range(229, -1, -1), -np.r_[blobs[0], NEW_GROUP][::-1])
    labels = FokkerPlanckClustering(metric="euclidean").fit_predict(moved, previous=first)
    assert_array_equal(labels[::-1], np.r_[first.labels_, [3] * 80])


def test_a_previous_fit_with_nothing_in_common_is_refused(blobs):
    first = FokkerPlanckClustering().fit(blobs[0])
    with pytest.raises(gt.InputError, match="neither ids nor coordinates"):
        FokkerPlanckClustering().fit([("a", "b")], previous=first)


def test_a_refit_that_fails_leaves_the_earlier_fit_as_it_was(blobs):
    clusters, mapping = FokkerPlanckClustering().fit(blobs[0]), gt.DiffusionMap().fit(blobs[0])
    with pytest.raises(gt.InputError):
        clusters.fit([("a", "b")], previous=clusters)
    with pytest.raises(gt.InputError):
        mapping.fit(np.eye(2, 7))
    assert_array_equal(clusters.predict(blobs[0]), clusters.labels_)
    assert_array_equal(mapping.transform(blobs[0]), mapping.embedding_)
