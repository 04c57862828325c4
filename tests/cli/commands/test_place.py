import io
import sys
from pathlib import Path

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
