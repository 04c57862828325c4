import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import graphtide as gt

MANUAL = (Path(__file__).parents[2] / "docs" / "service.md").read_text("utf-8")
RETRY = {"repeated": True, "edges": 0, "edges_between_known": 0}
JSON = {"content-type": "application/json"}


@pytest.fixture(scope="module")
def server(serve):
    return serve("--max-body", 20_000, "--max-edges", 500, "--max-queue", 4)


def test_the_routes_are_the_promised_ones(server):
    """Clients rely on these. Entries may be added, but never changed."""
    description, found = server.http.get("/openapi.json").json(), {}

    def fields(schema):
        name = schema.get("items", schema).get("$ref", "").rpartition("/")[2]
        parts = description["components"]["schemas"].get(name, schema).get("properties", {})
        return " ".join(f"{key}({fields(part)})".removesuffix("()") for key, part in parts.items())

    def body(message):
        return fields(message.get("content", {}).get("application/json", {}).get("schema", {}))

    for path, methods in description["paths"].items():
        for method, route in methods.items():
            query = [
                p["name"] + ("" if p["required"] else f"={p['schema']['default']}")
                for p in route.get("parameters", ())
            ]
            takes = " ".join(query) + body(route.get("requestBody", {}))
            found[f"{method.upper()} {path}"] = takes, body(route["responses"]["200"])
    stored = "nodes(id vector confidence cluster inferred)"
    placed = "space version nodes(id vector confidence cluster) unplaced"
    assert found == {
        "POST /v1/predict": ("edges features joint", placed),
        "POST /v1/add": (
            "edges features revise batch_id",
            f"{placed} edges edges_between_known repeated",
        ),
        "POST /v1/unlink": ("edges before", "space version removed"),
        "GET /v1/changes": (
            "since=",
            f"space version bookmark removed {stored}",
        ),
        "POST /v1/nodes": ("ids", f"space version {stored}"),
        "POST /v1/similar": (
            "vector id k among exclude_neighbors",
            "space version nodes(id cosine)",
        ),
        "POST /v1/remove": ("ids", "space version removed"),
        "GET /v1/nodes": ("id", f"space version {stored}"),
        "DELETE /v1/nodes": ("id", "space version removed"),
        "GET /v1/similar": (
            "id k=10 among= exclude_neighbors=False",
            "space version nodes(id cosine)",
        ),
        "GET /v1/info": (
            "",
            "space version nodes edges dimensions inferred refresh_advised read_only "
            "limits(max_body max_edges max_queue max_connections max_wait)",
        ),
        "GET /v1/clusters": (
            "",
            "space version clusters(cluster size) sizes(version time cluster size joined left) "
            "events(version time cluster event parents)",
        ),
        "POST /v1/recommend": (
            "ids k edges features among relation direction explain",
            "space version recommendations(id rank candidate score via)",
        ),
        "GET /healthz": ("", "status"),
        "GET /metrics": ("", ""),
    }
    listed = re.findall(r"^\| `(\w+ /\S*)`", MANUAL, re.MULTILINE)
    assert sorted(listed) == sorted([*found, "GET /openapi.json"])


def test_the_manual_s_examples_run(server):
    def outline(value):
        if isinstance(value, dict):
            return {key: outline(part) for key, part in value.items()}
        if isinstance(value, list) and not isinstance(value[0], str):
            return [outline(value[0])]
        return 0 if isinstance(value, int | float) else value

    answers = []
    for line in re.findall(r"^curl .*", MANUAL.replace("\\\n", ""), re.MULTILINE):
        _, url, *rest = shlex.split(line, comments=True)
        flags = dict(zip(rest[::2], rest[1::2], strict=True))
        method = flags.pop("-X", "POST" if "-d" in flags else "GET")
        headers = [flags.pop("-H").split(": ")] if "-H" in flags else []
        path, content = url.removeprefix("localhost:8000"), flags.pop("-d", None)
        assert not flags
        answers.append(server.http.request(method, path, content=content, headers=headers))
    *good, bad = answers
    assert [answer.status_code for answer in good] == [200] * 9
    first, error = map(json.loads, re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL))
    assert outline(good[0].json()) == outline(first)
    assert bad.json() == error


def assert_same(answer, placed):
    assert [node["id"] for node in answer["nodes"]] == placed.ids.tolist()
    assert answer["unplaced"] == placed.unplaced.tolist()
    for node, vector, sure in zip(answer["nodes"], placed.vectors, placed.confidence, strict=True):
        np.testing.assert_array_equal(np.float32(node["vector"]), vector)
        assert np.float32(node["confidence"]) == sure


@pytest.mark.parametrize("joint", [False, True])
@pytest.mark.parametrize(
    "edges",
    [
        [],
        [["x", "a"], ["x", "b", 2.0]],
        [["x", "a"], ["y", "a"], ["z", "y"], ["lost", "too"], ["x", "x"], [7, "b", 0], ["007", 7]],
        [['"};\n💧', "a"], ["nul\0", "b", 3], [10**30, "a"], [-1, "a"]],
        [[f"x{k}", f"n{2 + k % 50}"] for k in range(400)],
    ],
    ids=["none", "lone", "mixed", "odd ids", "large"],
)
def test_predict_gives_the_librarys_vectors_and_changes_nothing(server, edges, joint):
    with gt.Store(server.model) as store:
        before, answer = store.version, server.post("predict", edges, joint=joint)
        assert_same(answer, store.predict(edges, joint=joint))
        assert answer["version"] == store.version == before


def test_a_large_whole_weight_is_not_taken_for_a_time(server):
    answer = server.post("predict", [["x", "a", 1_700_000_000], ["x", "n59", 1_600_000_000]])
    assert_same(answer, gt.load(server.model).predict([("x", "a", 1.7e9), ("x", "n59", 1.6e9)]))


def test_a_node_is_added_found_revised_and_removed(server):
    node = "a&b=c/d?é #"
    added = server.post("add", [[node, "a"], ["waits", "alone"]])
    assert added["unplaced"] == ["alone", "waits"]
    assert server.post("add", [[node, "a"], ["waits", "alone"]]) == added | RETRY

    found = server.http.get("/v1/nodes", params={"id": [node, "a"]}).json()
    assert found["nodes"][0] == added["nodes"][0] | {"inferred": True}
    assert (found["nodes"][1]["confidence"], found["nodes"][1]["inferred"]) == (1, False)

    revised = server.post("add", [[node, "n59"]], revise=True)
    assert revised["version"] == added["version"] + 1
    assert revised["nodes"][0]["vector"] != added["nodes"][0]["vector"]
    assert server.post("add", [[node, "n59"]], revise=True) == revised | RETRY

    for count in (1, 0):
        removed = server.http.delete("/v1/nodes", params={"id": node})
        assert removed.json() == {"space": 1, "version": revised["version"] + 1, "removed": count}
    assert "was removed" in server.http.get("/v1/nodes", params={"id": node}).json()["error"]


def test_many_long_ids_are_looked_up_and_removed_by_post(serve):
    server, ids = serve(), [f"{k:064x}" for k in range(1500)]
    added = server.post("add", [[node, "a"] for node in ids])["nodes"]
    found = server.http.post("/v1/nodes", json={"ids": ids[::-1]}).json()["nodes"]
    assert found == [node | {"inferred": True} for node in added[::-1]]
    refused = server.http.post("/v1/remove", json={"ids": [*ids, "nobody"]})
    assert (refused.status_code, refused.json()["field"]) == (404, "ids")
    assert server.http.post("/v1/remove", json={"ids": ids}).json()["removed"] == 1500
    assert server.http.post("/v1/nodes", json={"ids": ["a"] * 10_001}).status_code == 413


def test_recommend_gives_the_stores_lists(server):
    query = {"ids": ["x", "a"], "k": 3, "edges": [["x", "n59"], ["x", "n58"]], "explain": True}
    found = server.http.post("/v1/recommend", json=query).json()["recommendations"]
    with gt.Store(server.model) as store:
        assert found == store.recommend(**query).to_dict("records")
    assert [row["id"] for row in found] == ["x"] * 3 + ["a"] * 3
    for wrong, status, field in [
        ({"ids": ["nobody"]}, 404, "ids"),
        ({"ids": ["a"], "among": "nothing"}, 422, "among"),
        ({"ids": ["a"], "relation": "likes"}, 422, "relation"),
        ({"ids": ["a"] * 101, "k": 1000}, 413, "ids"),
    ]:
        response = server.http.post("/v1/recommend", json=wrong)
        assert (response.status_code, response.json()["field"]) == (status, field)


def test_search_by_vector_agrees_with_the_store(server):
    query = {"vector": [0, 1, 0, 0, 0, 0, 0, 0.5], "k": 2, "among": ["a", "n21", "n22", "n59"]}
    found = server.http.post("/v1/similar", json=query).json()["nodes"]
    with gt.Store(server.model) as store:
        assert [(n["id"], n["cosine"]) for n in found] == store.most_similar(*query.values())
    assert {node["id"] for node in found} == {"n21", "n22"}
    for wrong, field in [
        ({"vector": [1, 2]}, "vector"),
        ({"vector": [1, "2"]}, "vector[1]"),
        ({}, "vector"),
        (query | {"id": "a"}, "id"),
    ]:
        response = server.http.post("/v1/similar", json=wrong)
        assert (response.status_code, response.json()["field"]) == (422, field)


def test_similar_and_info_agree_with_the_store(server):
    query = {"id": "a", "k": 3, "among": "n1", "exclude_neighbors": True}
    found = server.http.get("/v1/similar", params=query).json()["nodes"]
    info = server.http.get("/v1/info").json()
    with gt.Store(server.model) as store:
        assert [(n["id"], n["cosine"]) for n in found] == store.most_similar("a", 3, "n1", True)
        assert info.items() >= store.info().items()
    assert info["limits"].items() > {"max_body": 20_000, "max_edges": 500, "max_queue": 4}.items()


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        (b"", 400, "body"),
        (b'{"edges": [["x", "\xff"]]}', 400, "body"),
        (b'{"edges": [["x", "\\ud800"]]}', 400, "body"),
        (b"[" * 5000, 400, "body"),
        (b"[]", 422, "body"),
        (b"{}", 422, "edges"),
        (b'{"edges": "/etc/hosts"}', 422, "edges"),
        (b'{"edges": [], "weights": 1}', 422, "weights"),
        (b'{"edges": [["x", "a"], ["x"]]}', 422, "edges[1]"),
        (b'{"edges": ["xa"]}', 422, "edges[0]"),
        (b'{"edges": [["", "a"]]}', 422, "edges[0][0]"),
        (b'{"edges": [["x", null]]}', 422, "edges[0][1]"),
        (b'{"edges": [["x", true]]}', 422, "edges[0][1]"),
        (b'{"edges": [["x", "a", -1]]}', 422, "edges[0][2]"),
        (b'{"edges": [["x", "a", NaN]]}', 422, "edges[0][2]"),
        (b'{"edges": [["x", "a", "2"]]}', 422, "edges[0][2]"),
        (b'{"edges": [{"source": "x"}]}', 422, "edges[0].target"),
        (b'{"edges": [{"source": "x", "target": "a", "weight": -1}]}', 422, "edges[0].weight"),
        (b'{"edges": [{"source": "x", "target": "a", "time": []}]}', 422, "edges[0].time"),
        (b'{"edges": [{"source": "x", "target": "a", "wieght": 1}]}', 422, "edges[0].wieght"),
        (b'{"features": "/etc/hosts"}', 422, "features"),
        (b'{"edges": [["x", "a", 1e300]]}', 422, "edges"),
        (json.dumps({"edges": [["x", "a"]] * 501}).encode(), 413, "edges"),
        (b" " * 20_001, 413, "body"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_body_is_refused_with_its_field(server, body, status, field):
    version = server.http.get("/v1/info").json()["version"]
    for route in ("/v1/predict", "/v1/add"):
        response = server.http.post(route, content=body, headers=JSON)
        assert (response.status_code, response.json()["field"]) == (status, field)
    assert server.http.get("/v1/info").json()["version"] == version


def test_a_refused_value_is_spelled_as_it_was_sent(server):
    response = server.http.post("/v1/add", json={"edges": [["x", "a", None]]})
    assert response.json()["error"].startswith("edges[0][2] is null;")


def test_a_body_of_undeclared_length_is_limited_too(server):
    response = server.http.post("/v1/add", content=iter([b" " * 9000] * 3), headers=JSON)
    assert response.status_code == 413


@pytest.mark.parametrize(
    ("request_line", "status", "field"),
    [
        ("GET /v1/nodes", 422, "id"),
        ("GET /v1/nodes?id=", 422, "id"),
        ("GET /v1/nodes?id=%ff%00", 404, "id"),
        ("DELETE /v1/nodes?id=a&id=nobody", 404, "id"),
        ("GET /v1/similar?id=a&k=0", 422, "k"),
        ("GET /v1/similar?id=nobody", 404, "id"),
        ("GET /v1/similar?id=a&exclude_neighbours=true", 422, "exclude_neighbours"),
        ("GET /v1/similar?id=a&id=b", 422, "id"),
        ("DELETE /v1/nodes?id=a&dry_run=true", 422, "dry_run"),
        ("POST /v1/predict?joint=true", 422, "joint"),
        ("GET /v1/add?id=a", 405, None),
        ("GET /v2", 404, None),
    ],
)
def test_a_bad_query_is_refused_with_its_field(server, request_line, status, field):
    response = server.http.request(*request_line.split())
    assert (response.status_code, response.json()["field"]) == (status, field)
    assert server.http.get("/v1/nodes?id=a").status_code == 200


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("Host", "rebound.example", 403),
        ("Host", "localhost.example:8000", 403),
        ("Host", "localhost:8000", 200),
        ("Host", "[::1]:8000", 200),
        ("Origin", "http://page.example", 403),
        ("Origin", "null", 403),
        ("Sec-Fetch-Site", "cross-site", 403),
        ("Content-Type", "text/plain", 415),
        ("Content-Type", "text/plain; x=application/json", 415),
        ("Content-Type", "Application/JSON; charset=utf-8", 200),
    ],
)
def test_what_a_foreign_web_page_could_send_is_refused(server, header, value, status):
    response = server.http.post("/v1/add", json={"edges": []}, headers={header: value})
    assert response.status_code == status
    assert status == 200 or response.json()["field"] == header


def test_a_full_queue_refuses_writes_at_once_and_reads_go_on(server):
    def add(k):
        return server.http.post("/v1/add", json={"edges": [[f"queued{k}", "a"]]})

    with gt.Store(server.model) as store, ThreadPoolExecutor(5) as pool:
        with store._access.changing():  # Another writer is busy.
            replies = [pool.submit(add, k) for k in range(5)]
            refused = next(as_completed(replies)).result()
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert server.post("predict", [["x", "a"]])["nodes"]
            assert server.http.get("/v1/similar?id=a").status_code == 200
        accepted = [reply.result().status_code == 200 for reply in replies]
        assert sum(accepted) == 4
        assert [f"queued{k}" in store.export() for k in range(5)] == accepted


def test_metrics_count_requests_and_hold_no_text_of_theirs(server):
    def sample(name, **labels):
        families = text_string_to_metric_families(server.http.get("/metrics").text)
        samples = [s for family in families for s in family.samples]
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def counts():
        requests = sample("graphtide_request_seconds_count", route="/v1/predict", status="200")
        return np.array([requests, sample("graphtide_nodes_total", outcome="unplaced")])

    before = counts()
    answer = server.post("predict", [["secret", "hidden"]])
    server.http.get("/secret")
    assert (counts() - before).tolist() == [1, 2]
    assert sample("graphtide_store_version") == answer["version"]
    assert "secret" not in server.http.get("/metrics").text + server.log


def test_a_store_that_has_gone_is_the_servers_fault_until_it_is_back(server):
    away = server.model.rename(server.model.with_name("away"))
    try:
        assert server.http.get("/healthz").status_code == 503
        assert server.http.post("/v1/add", json={"edges": [["x", "a"]]}).status_code == 503
        assert server.http.get("/metrics").status_code == 200
    finally:
        away.rename(server.model)
    assert server.http.get("/healthz").json() == {"status": "ok"}
    assert server.post("add", [["back", "a"]])["nodes"]


def test_nodes_come_with_a_cluster_once_the_store_has_them(server):
    assert server.http.get("/v1/clusters").json()["clusters"] == []
    with gt.Store(server.model) as store:
        store.cluster(3)
    home, away = server.http.get("/v1/nodes?id=a&id=n59").json()["nodes"]
    assert home["cluster"] != away["cluster"]
    for route in ("predict", "add"):
        answer = server.post(route, [["member", "a"], ["member", "b"]])
        assert answer["nodes"][0]["cluster"] == home["cluster"]
    found = server.http.get("/v1/clusters").json()
    sizes = {row["cluster"]: row["size"] for row in found["sizes"]}
    sizes[home["cluster"]] += 1
    assert {row["cluster"]: row["size"] for row in found["clusters"]} == sizes
    assert [(row["event"], row["time"]) for row in found["events"]] == [("born", None)] * 3


def test_schemathesis_finds_no_departure_from_the_description(server, tmp_path):
    # The range of weights depends on the model, so the description admits some that are refused.
    (tmp_path / "schemathesis.toml").write_text(
        "[checks.positive_data_acceptance]\nexpected-statuses = [200, 404, 413, 422]\n"
        "[checks.negative_data_rejection]\nexpected-statuses = [400, 404, 413, 415, 422]\n"
    )
    options = "--checks all --max-examples 10 --generation-deterministic --no-color"
    phases = "--phases examples,coverage,fuzzing --suppress-health-check all"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    done = subprocess.run(
        [*command, *options.split(), *phases.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in server.log
