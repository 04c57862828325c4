"""Where the scan cuts a core without bottlenecks is luck, and must not decide the clusters."""

from importlib import import_module

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari

from graphtide import FokkerPlanckClustering

partition = import_module("graphtide.clustering.cuts.partition")


@pytest.fixture
def core():
    random, groups = np.random.default_rng(0), np.arange(5400) % 30
    centres = random.normal(0, 0.75, (30, 16))
    return centres[groups] + random.normal(0, 0.6, (5400, 16)), groups


def cut_into(count, monkeypatch):
    def slices(field, request):
        first = field.affinity.coordinates()[:, 0]
        return partition.Partition(first.argsort().argsort() * count // len(first))

    monkeypatch.setattr(partition, "_of_points", slices)


def test_large_pieces_of_a_core_give_way_to_its_communities(core, monkeypatch):
    cut_into(2, monkeypatch)
    assert ari(FokkerPlanckClustering().fit_predict(core[0]), core[1]) > 0.6


def test_communities_last_however_the_scan_cuts_the_grown_core(core, monkeypatch):
    cut_into(1, monkeypatch)
    before = FokkerPlanckClustering().fit(core[0][:4000])
    cut_into(6, monkeypatch)
    after = FokkerPlanckClustering().fit(core[0], previous=before)
    assert before.n_clusters_ > 15
    assert np.mean(after.labels_[:4000] == before.labels_) > 0.85


def test_large_overlapping_clouds_are_not_cut_into_communities():
    points, groups = make_blobs(6000, 64, centers=3, cluster_std=11, random_state=0)
    assert ari(FokkerPlanckClustering().fit_predict(points), groups) > 0.95
