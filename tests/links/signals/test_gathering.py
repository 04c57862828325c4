import numpy as np
import pytest

import graphtide as gt
from graphtide.links.askers import Askers
from graphtide.links.following import current_scene
from graphtide.links.signals import gathering, slots
from graphtide.links.signals.columns import S
from tests.depthlgp.helpers import planted
from tests.links.shops import fit


def signals_of(model, node):
    scene = current_scene(model.state_)
    rows, everyone = np.array([node]), np.arange(len(scene.census.degrees))[None]
    return scene.describe(Askers(scene.edges, rows, rows), 0, everyone, None).signals[0]


@pytest.mark.parametrize("node", [0, 17, 41])
def test_signals_are_the_dense_formulas_on_the_graph_without_the_node(node):
    graph = gt.Graph(planted(60)[0])
    model = fit(graph)
    found, matrix = signals_of(model, node), graph.adjacency.toarray()
    mine = matrix[node].copy()
    matrix[node] = matrix[:, node] = 0
    degrees = matrix.sum(axis=1)
    shared, rare, rarer = (matrix @ (mine / (degrees + 1) ** power) for power in (0, 0.5, 1))
    size = np.maximum(degrees, 1)
    expected = {
        "degree": degrees,
        "common_neighbors": 3 * shared,
        "resource_allocation": 100 * rarer,
    }
    for name, weights in {
        "far_paths": shared,
        "far_walk": rarer / size,
        "far_cosine": shared**3 / size**1.5,
        "far_likeness": rare**2 / (degrees + 3),
    }.items():
        expected[name] = 300 * (matrix @ weights) / weights.sum()
    others = np.arange(60) != node
    for name, values in expected.items():
        assert np.expm1(found[others, getattr(S, name)]) == pytest.approx(values[others], rel=1e-3)

    table, layout = model.state_.table.base, model.state_.layout
    around = graph.adjacency @ (table[:, layout.latent] * table[:, layout.weight])
    taste = mine @ table[:, layout.latent]
    cosines = around @ taste / np.linalg.norm(around, axis=1) / np.linalg.norm(taste)
    assert found[:, S.latent] == pytest.approx(cosines, abs=1e-4)


def test_a_walk_among_hubs_stays_within_its_caps_and_still_finds_the_best():
    users = np.arange(6000)
    pairs = [(users, np.full(6000, hub)) for hub in range(12)]
    pairs += [(users[::2], np.full(3000, 50)), (users, 100 + users // 3)]
    rows = [(f"u{u}", f"i{i}") for u, i in np.hstack(pairs).T]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("graphtide.links.training.fitting.LEAST_EDGES", 10**9)
        model = fit(rows)
    found = model.recommend("guest", k=1, edges=[("guest", f"i{hub}") for hub in range(12)])
    room = slots.Walk(*gathering._kept.room[0])
    assert found.candidate[0] == "i50"
    assert np.count_nonzero(room.table) < 3000  # Of 8,000 nodes within three steps.
    assert len(model.recommend("i50", k=2000)) == 2000


def test_every_kind_of_call_shares_one_compilation(trained, tmp_path):
    trained.save(tmp_path / "model")
    with gt.Store(tmp_path / "model") as store:
        store.add([("u1", "fresh", 2.0, 5)])
        for model in (trained, store):
            model.recommend("u1", among="i1", explain=True)
            model.recommend("guest", edges=[("guest", "i1")])
            model.score_links([("guest", "i2")], edges=[("guest", "i1"), ("other", "i1")])
    assert len(gathering._gather.signatures) == 1
