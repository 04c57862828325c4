import io
import json
import sys
from pathlib import Path

import numpy as np

import graphtide as gt
from tests.cli.shortcuts import table, write


def test_predict_reads_stdin_and_writes_stdout(run, model, monkeypatch):
    text = b"to;note;from\n007;x;a\n[red]NA;y;007\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
    assert table(run("predict", model, "-").out).id.tolist() == ["007", "[red]NA"]


def test_saved_clusters_come_with_newcomers(run, model):
    found = table(run("cluster", model, "-k", 2, "--graph", "--save").out).set_index("id").cluster
    placed = table(run("predict", model, write("new.tsv", "x a; y f")).out)
    assert placed.cluster.tolist() == found[["a", "f"]].tolist()
    assert found["a"] != found["f"]


def test_a_batch_is_not_added_if_its_ids_do_not_fit_the_output(run, model):
    Path("new.csv").write_text("source,target\nred fox,a\n")
    outcome = run("add", model, "new.csv", "-o", "new.txt")
    assert (outcome.status, Path("new.txt").exists()) == (2, False)
    assert "'red fox'" in outcome.err
    assert len(gt.load(model).embedding_) == 6


def test_a_batch_that_places_nobody_says_why(run, model):
    assert "no new node" in run("predict", model, "old.tsv").err
    assert "spelled as in the model" in run("predict", model, write("new.tsv", "x A")).err


def test_batches_are_read_as_the_fit_was_and_summed_once_for_each_id(run, model):
    old = "who whom stars kind; a b 1 likes; b c 2 follows; c d 1 likes; d e 1 likes; e f 3 likes"
    options = "--source who --target whom --weight stars --relation kind --directed --repeats sum"
    fit = "fit", write("typed.tsv", old), "--vectors", "vectors.txt", "-o", "typed"
    assert run(*fit, *options.split()).status == 0
    write("new.tsv", "kind stars whom who; likes 4 a x; follows 1 a c")
    told = [
        json.loads(run("add", "typed", "new.tsv", "--batch-id", day, "--json").out)
        for day in ("monday", "tuesday", "monday")
    ]
    counts = [(said["edges"], said["edges_between_known"], said["repeated"]) for said in told]
    assert counts == [(2, 1, False), (2, 2, False), (0, 0, True)]
    edges = table(run("export", "typed", "--edges", "-o", "-").out).set_index("source")
    assert edges.loc["x", ["target", "relation", "weight"]].tolist() == ["a", "likes", 8]
    assert "follows" in run("predict", "typed", write("odd.tsv", f"{old}; y a 1 hates")).err


def test_a_node_with_features_and_no_edges_is_placed_stored_and_refreshed(run, model):
    write("old.txt", "id colour; a red; b red; c red; d blue; e blue; f blue")
    assert run("fit", "old.tsv", "--features", "old.txt", "-o", "rich").status == 0
    write("new.txt", "id colour; x red; y blue")
    placed = table(run("predict", "rich", "--features", "new.txt").out).set_index("id")
    assert run("add", "rich", "--features", "new.txt").status == 0
    with gt.Store("rich") as store:
        np.testing.assert_allclose(store.get(["x", "y"]).vectors, placed.filter(like="x"), 1e-5)
        assert store.most_similar("x", 1)[0][0] in "abc"
        assert run("refresh", "rich", "--features", write("x.txt", "id colour; x blue")).status == 0
        assert store.most_similar("x", 1, among=list("abcdef"))[0][0] in "def"
    assert "fitted without features" in run("predict", model, "--features", "new.txt").err
    assert "or --features" in run("add", model).err
