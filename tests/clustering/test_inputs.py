import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

import graphtide as gt
from graphtide import FokkerPlanckClustering


@pytest.mark.parametrize("names", [["start", "end"], ["head", "tail"], ["source", "target"]])
def test_fractions_are_points_under_any_names_and_whole_numbers_are_edges(blobs, names):
    frame = pd.DataFrame(blobs[0], columns=names)
    assert_array_equal(FokkerPlanckClustering().fit(frame).points_.shape, (150, 2))
    edges = pd.DataFrame([[1.0, 2, 0.5], [2, 3, 0.25]], columns=[*names, "weight"])
    assert FokkerPlanckClustering().fit(edges).ids_.tolist() == ["1", "2", "3"]


@pytest.mark.parametrize("columns", [["a", "strength", "label", "confidence"], range(40)])
@pytest.mark.parametrize("unique", [True, False])
def test_an_index_only_names_the_rows(columns, unique):
    frame = pd.DataFrame(np.random.default_rng(0).random((60, len(columns))), columns=columns)
    named = frame.set_axis([f"row{i if unique else i // 2}" for i in range(60)])
    plain, indexed = gt.DiffusionMap().fit(frame), gt.DiffusionMap().fit(named)
    assert_array_equal(indexed.embedding_, plain.embedding_)
    assert indexed.ids_[3] == ("row3" if unique else "3")
    assert_array_equal(indexed.transform(named[:5] + 0.01), plain.transform(frame[:5] + 0.01))


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "sparse", "few"])
def test_distances_are_refused_and_affinities_without_a_diagonal_are_not(blobs, metric):
    points = blobs[0][:: 17 if metric == "few" else 1] + 1
    if metric == "sparse":
        distances = kneighbors_graph(points, 10, mode="distance")
        affinities = distances.copy()
        affinities.data = np.exp(-distances.data)
    else:
        distances = cdist(points, points, metric.replace("few", "euclidean"))
        affinities = np.exp(-distances) - np.eye(len(points))
        np.fill_diagonal(affinities, 0)
    clusters = FokkerPlanckClustering(affinity="precomputed")
    with pytest.raises(gt.InputError, match="looks like distances"):
        clusters.fit(distances)
    assert len(clusters.fit_predict(affinities)) == len(points)


def test_pandas_output_of_a_table_of_edges_has_a_row_for_each_node(planted):
    edges = planted(n=80)[0].to_frame()
    mapping = gt.DiffusionMap().set_output(transform="pandas")
    frame = mapping.fit_transform(edges)
    assert_array_equal(frame.index, mapping.ids_)
    new = mapping.transform(pd.DataFrame({"source": ["x"], "target": ["7"]}))
    assert new.index.tolist() == ["7", "x"]
    assert_allclose(new.loc["7"], frame.loc["7"])
