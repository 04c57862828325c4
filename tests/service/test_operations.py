"""Requests to a model with weights, dates, directions and relations."""

import numpy as np
import pandas as pd
import pytest

import graphtide as gt
from tests.depthlgp.helpers import TRI, TRI_VECTORS


@pytest.fixture(scope="module")
def server(serve, tmp_path_factory):
    rng = np.random.default_rng(0)
    rows = [
        (k, (k + step) % 12, kind) for k in range(12) for step, kind in ((1, "up"), (5, "down"))
    ]
    old = pd.DataFrame(rows, columns=["who", "whom", "kind"])
    old = old.assign(stars=rng.integers(1, 6, 24), day=pd.Timestamp("2024-01-01"))
    columns = {"source": "who", "target": "whom", "weight": "stars", "time": "day"}
    graph = gt.Graph(old, **columns, relation="kind", directed=True, repeats="sum")
    folder = tmp_path_factory.mktemp("typed") / "model"
    gt.DepthLGP(n_steps=3).fit(graph, gt.Embedding(range(12), rng.normal(size=(12, 4)))).save(
        folder
    )
    return serve(model=folder)


def edges_of(server, node):
    with gt.Store(server.model) as store:
        table = store.graph().to_frame()
    table = table[(table.source == node) & (table.target != node)]
    return table[["target", "relation", "weight"]].to_numpy().tolist()


def test_edges_as_objects_are_summed_once_for_each_batch_id_then_removed_and_expired(server):
    edges = [
        {"source": "x", "target": 1, "relation": "up"},
        {"source": "x", "target": "2", "relation": "down", "weight": 3, "time": "2024-06-01"},
        {"target": 3, "source": "x", "relation": "up", "weight": None, "time": "2024-02-01T10:00Z"},
    ]
    answers = [server.post("add", edges, batch_id=day) for day in ("monday", "tuesday", "monday")]
    counts = [(said["edges"], said["edges_between_known"], said["repeated"]) for said in answers]
    assert counts == [(3, 0, False), (3, 3, False), (0, 0, True)]
    assert edges_of(server, "x")[1] == ["2", "down", 6]
    other = server.http.post("/v1/add", json={"edges": edges[:1], "batch_id": "monday"})
    assert (other.status_code, "monday" in other.json()["error"]) == (422, True)

    assert server.http.post("/v1/unlink", json={"before": "2024-03-01"}).json()["removed"] == 25
    assert [edge[0] for edge in edges_of(server, "x")] == ["1", "2"]
    assert server.post("unlink", edges[:2])["removed"] == 2
    assert server.http.get("/v1/info").json()["edges"] == 0


@pytest.mark.parametrize(
    ("route", "body", "field", "cause"),
    [
        (
            "predict",
            {"edges": [{"source": "y", "target": 1, "relation": "no"}]},
            "edges",
            "had down, up",
        ),
        ("add", {"edges": [["y", 1]]}, "edges", "No relation"),
        ("unlink", {"before": 17}, "before", "date"),
        ("unlink", {"before": "soon"}, "before", "soon"),
        ("unlink", {"before": "2024-01-01", "edges": []}, "before", "not both"),
        ("unlink", {}, "edges", "edges or before"),
    ],
)
def test_what_the_model_cannot_take_is_explained(server, route, body, field, cause):
    response = server.http.post(f"/v1/{route}", json=body)
    assert (response.status_code, response.json()["field"]) == (422, field)
    assert cause in response.json()["error"]


def test_features_place_a_node_without_edges(serve, tmp_path):
    features = {
        node: {"colour": "red" if node < "d" else "blue", "size": ord(node)} for node in "abcdef"
    }
    gt.DepthLGP(n_steps=3).fit(TRI, TRI_VECTORS, features).save(tmp_path / "model")
    server, new = serve(model=tmp_path / "model"), {"x": {"colour": "red", "size": None}}
    wanted = gt.load(server.model).predict(features=new)["x"]
    for route in ("predict", "add"):
        (node,) = server.post(route, None, features=new)["nodes"]
        np.testing.assert_array_equal(np.float32(node["vector"]), wanted)
    for odd in ({"size": "large", "colour": "red"}, {"size": {}, "colour": [[]]}, [[1], 2], 7):
        response = server.http.post("/v1/predict", json={"features": {"y": odd}})
        assert (response.status_code, response.json()["field"]) == (422, "features")


def test_the_history_of_clusters_is_dated(server):
    with gt.Store(server.model) as store:
        store.add([{"source": 1, "target": 4, "relation": "up", "time": "2025-03-04"}])
        store.cluster(2)
    sizes = server.http.get("/v1/clusters").json()["sizes"]
    assert [row["time"] for row in sizes] == ["2025-03-04T00:00:00.000Z"] * 2
