import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphtide as gt
from graphtide import FokkerPlanckClustering
from graphtide.clustering.inputs import Items
from graphtide.clustering.saved import from_saved, to_saved

NEW_GROUP = np.random.default_rng(1).normal(10, 0.5, (80, 2))


def reloaded(clusters, vectors=None):
    arrays, values = to_saved(clusters)
    return from_saved(arrays | json.loads(json.dumps(values, allow_nan=False)), vectors)


def assigned(members, points):
    return members.assign(members.affinity.link(Items(points=np.float32(points)), 1))


@pytest.mark.parametrize("options", [{}, {"metric": "euclidean"}, {"affinity": "gaussian"}])
def test_a_saved_fit_to_vectors_assigns_the_same(blobs, options):
    vectors = gt.Embedding(range(155), np.r_[blobs[0], blobs[0][:5]])
    clusters = FokkerPlanckClustering(3, **options).fit(vectors)
    new = np.float32(np.r_[NEW_GROUP - 5, vectors.vectors])
    assert_array_equal(assigned(reloaded(clusters, vectors), new)[0], clusters.predict(new))


def test_a_saved_fit_takes_back_vectors_that_gained_and_lost_ids(blobs):
    points = blobs[0] - 3
    clusters = FokkerPlanckClustering(3).fit(gt.Embedding(range(150), points))
    changed = gt.Embedding([*range(149, 19, -1), "new"], np.r_[points[:19:-1], [[1, 1]]])
    assert_array_equal(assigned(reloaded(clusters, changed), points + 0.01)[0], clusters.labels_)


def test_a_saved_fit_to_a_graph_hands_on_its_ids(planted):
    graph, _ = planted(n=200)
    clusters = FokkerPlanckClustering(4).fit(graph)
    newcomers = [(f"!{i}", str(i)) for i in range(30)]
    grown = [*graph.to_frame().itertuples(index=False, name=None), *newcomers]
    labels = FokkerPlanckClustering(4).fit_predict(grown, previous=reloaded(clusters))
    assert (labels[30:] == clusters.labels_).mean() > 0.97


def test_a_damaged_one_is_refused(blobs):
    arrays, values = to_saved(FokkerPlanckClustering().fit(gt.Embedding(range(150), blobs[0])))
    with pytest.raises(gt.InputError, match="damaged"):
        from_saved(arrays | {"id_text": arrays["id_text"][:9]} | values)
