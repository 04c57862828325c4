import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphtide as gt
from graphtide.evaluation.labels import as_labels
from tests.depthlgp.helpers import cosine, planted, two_sided

EDGES, VECTORS = planted(200, 8)
LABELS = {node: int(node[1:]) % 3 for node in VECTORS}
NEW = [f"n{k}" for k in range(0, 200, 7)]
OLD = {node: VECTORS[node] for node in VECTORS if node not in NEW}
QUICK = gt.DepthLGP(n_steps=3)
SCORES = {"fidelity", "macro_f1", "micro_f1", "auc", "recall_at_10"}


def evaluate(graph=EDGES, *inputs, **options):
    result = gt.evaluate(graph, *inputs, **{"models": QUICK, "n_jobs": 1} | options)
    frame = result.to_frame()
    assert frame.notna().all(axis=None)
    assert ((frame.low <= frame.value) & (frame.value <= frame.high)).all()
    return result


def values(result):
    return result.to_frame().set_index(["method", "metric"]).value.sort_index()


def test_every_method_is_scored_and_a_seed_repeats(monkeypatch):
    monkeypatch.setattr("graphtide.evaluation.baselines._MRG_STEPS", 10)
    options = {
        "embedder": gt.LINE(n_components=16, n_samples=100_000, n_jobs=1),
        "mrg": True,
        "n_repeats": 2,
    }
    result = evaluate(EDGES, LABELS, **options)
    found = values(result)
    for method in ("graphtide", "LocalAvg", "LabelProp", "MRG"):
        assert set(found[method].index) >= SCORES | {"seconds"}
        assert found[method, "micro_f1"] > 0.9
        assert found[method, "auc"] > 0.7
    assert set(found["rerun"].index) == SCORES - {"fidelity"} | {"seconds"}
    assert "over 2 splits" in repr(result)
    assert json.loads(json.dumps(result.to_dict()))["verdict"] == result.verdict
    again = values(evaluate(EDGES[::-1], LABELS, **options))
    assert all(again[key] == found[key] for key in found.index if key[1] in SCORES)


def test_the_embedder_sees_no_held_out_node_and_the_links_rerun_no_hidden_edge():
    seen = []

    def embed(graph):
        seen.append(graph)
        return VECTORS[graph.ids]

    result = evaluate(embedder=embed, split=NEW)
    before, whole, halved = seen
    assert set(before.ids) == set(OLD)
    assert whole.n_edges == len(EDGES)
    assert halved.n_edges - before.n_edges == (whole.n_edges - before.n_edges + 1) // 2
    assert not result.optimistic


def test_repeats_do_not_embed_the_same_graph_twice():
    sizes = []
    timed = [(*edge, 1, max(int(node[1:]) for node in edge)) for edge in EDGES]
    for graph in (EDGES, timed):
        evaluate(graph, embedder=lambda g: sizes.append(g.n_nodes) or VECTORS, n_repeats=3)
    assert len(sizes) == 2 * 7


def test_fidelity_is_the_centred_cosine_with_the_rerun_however_that_is_turned():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
    rerun = gt.Embedding(VECTORS.ids, VECTORS.vectors @ turn)
    found = values(evaluate(EDGES, LABELS, OLD, rerun=rerun))
    known = [edge for edge in EDGES if not set(edge) & set(NEW)]
    placed = gt.DepthLGP(n_steps=3).fit(known, OLD).predict(list(set(EDGES) - set(known)))
    center = np.mean(list(OLD.values()), axis=0)
    expected = cosine(placed[NEW] - center, VECTORS[NEW] - center).mean()
    assert found["graphtide", "fidelity"] == pytest.approx(expected, abs=1e-4)
    assert set(found["rerun"].index) == {"macro_f1", "micro_f1"}  # It has seen the hidden links.


@pytest.mark.parametrize("split", ["auto", NEW])
def test_earlier_vectors_alone_give_no_fidelity(split):
    result = evaluate(EDGES, LABELS, OLD, split=split)
    assert "fidelity" not in set(result.to_frame().metric)
    assert f"{len(NEW)} newcomers" in result.notes[0]
    assert "optimistic" not in result.verdict


def test_vectors_of_every_node_are_called_optimistic():
    result = evaluate(EDGES, LABELS, VECTORS)
    assert result.optimistic
    assert result.verdict.startswith("These figures are optimistic")
    assert values(result)["graphtide", "fidelity"] > 0.9


def test_verdict_admits_when_label_propagation_does_as_well():
    result = evaluate(EDGES, LABELS, OLD)
    assert "label propagation does as well here" in result.verdict


def test_verdict_reports_a_real_lead():
    edges, vectors = two_sided()
    labels = {node: node[0] for node in vectors}
    result = evaluate(edges, labels, vectors, split=[f"u{k}" for k in range(0, 40, 4)], models=None)
    assert "Against the plain average of neighbours, graphtide is ahead" in result.verdict
    assert "Against label propagation, graphtide is ahead on fidelity" in result.verdict


def test_several_models_are_named_by_their_options_and_left_unfitted():
    plus = gt.Node2VecPlusPlus(n_components=8, n_steps=3, n_jobs=1)
    models = [QUICK, gt.DepthLGP(objective="links", n_steps=3), plus]
    found = values(evaluate(EDGES, LABELS, OLD, rerun=VECTORS, models=models))
    assert (
        found["DepthLGP(n_steps=3)", "auc"]
        != found["DepthLGP(n_steps=3, objective='links')", "auc"]
    )
    own_space = found["Node2VecPlusPlus(n_components=8, n_steps=3)"]
    assert own_space["micro_f1"] > 0.9
    assert "fidelity" not in own_space
    assert not any(model.__sklearn_is_fitted__() for model in models)


def test_labels_may_come_in_any_form_and_several_to_a_node(tmp_path):
    graph = gt.Graph([(1, 2), (2, "007")])
    pairs = [("1", "a"), ("1", "b"), ("007", "b")]
    frame = pd.DataFrame(pairs, columns=["node", "label"])
    frame.to_csv(tmp_path / "labels.csv", index=False)
    mapping = {1: ["a", "b"], 2: None, "007": "b", "absent": "c"}
    forms = pairs, frame[["label", "node"]], frame.set_index("node").label, mapping
    for labels in (*forms, tmp_path / "labels.csv"):
        assert as_labels(labels, graph).matrix(graph).tolist() == [[0, 1], [1, 1], [0, 0]]


def test_a_class_absent_from_the_old_nodes_is_named_and_counts_as_missed():
    result = evaluate(EDGES, LABELS | dict.fromkeys(NEW[:10], "unheard of"), OLD)
    assert "'unheard of', is absent from the old nodes" in " ".join(result.notes)
    assert values(result)["graphtide", "micro_f1"] == pytest.approx(1 - 10 / len(NEW), abs=0.04)


def test_newcomers_without_labels_or_without_a_path_are_noted():
    result = evaluate([*EDGES, ("p", "q")], {node: LABELS[node] for node in OLD}, OLD)
    assert "2 newcomers had no path" in result.notes[1]
    assert "Labels cover 0 newcomers" in " ".join(result.notes)
    assert "micro_f1" not in set(result.to_frame().metric)


def test_leaves_alone_leave_nothing_to_score(tmp_path):
    leaves = [(f"leaf{k}", f"n{k}") for k in range(9)]
    result = evaluate(EDGES + leaves, vectors=VECTORS)
    assert "too few edges to test link prediction" in " ".join(result.notes)
    assert "Nothing could be scored" in result.verdict
    with pytest.raises(gt.InputError, match="web page"):
        result.save(tmp_path / "figures.csv")
    result.save(tmp_path / "report.html")
    assert "needs labels" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"graph": nx.path_graph(6)}, "too few to hold"),
        ({"graph": [("a", "a")]}, "no edges"),
        ({"split": NEW[:2]}, "2 newcomers linked to it, too few"),
        ({"split": VECTORS.ids}, "0 edges in the earlier graph"),
        ({"labels": {"x": 1, "y": 2}}, "match no node"),
        ({"labels": dict.fromkeys(OLD, 1)}, "1 class"),
        ({"labels": [0, 1, 2]}, "must pair nodes with classes"),
        ({"vectors": {"x": [1, 2]}}, "cover only 0 of 200"),
        ({"vectors": OLD, "rerun": OLD}, "rerun has no vector for 29 nodes"),
        ({"rerun": VECTORS}, "give both"),
        ({"vectors": OLD, "embedder": gt.LINE()}, "not both"),
        ({"embedder": "line"}, "give one such as"),
        ({"embedder": lambda graph: {"x": [1.0]}}, "embedder's vectors cover only 0"),
        ({"models": [gt.LINE()]}, "cannot predict"),
        ({"models": {"rerun": QUICK}}, "rename"),
        ({"models": gt.DepthLGP(objective="all")}, "objective"),
        ({"n_repeats": 0}, "n_repeats"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(gt.InputError, match=cause):
        evaluate(**options)


def test_features_reach_the_model_and_the_vectors_that_the_backtest_makes():
    words = {node: f"word{node[1:]} topic{int(node[1:]) % 5}" for node in VECTORS}
    labels = {node: text.split()[1] for node, text in words.items()}  # No edge shows them.
    options = {"embedder": lambda graph: VECTORS[graph.ids], "models": gt.DepthLGP(n_steps=30)}
    found = values(evaluate(EDGES, labels, features=words, **options))
    assert found["graphtide", "micro_f1"] > 0.9 > 0.5 > found["LocalAvg", "micro_f1"]
    assert found["rerun", "micro_f1"] > 0.9
    with pytest.raises(gt.InputError, match="No id of the features"):
        evaluate(features={"nobody": "word"})
