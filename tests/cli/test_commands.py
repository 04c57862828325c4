import io
import json
import shlex
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import graphtide as gt
from graphtide.demo import story
from tests.cli.shortcuts import train_briefly
from tests.depthlgp.helpers import TRI, TRI_VECTORS


def write(name, text):
    Path(name).write_text(text.replace("; ", "\n").replace(" ", "\t") + "\n")
    return name


def table(text):
    return pd.read_csv(io.StringIO(text), sep="\t", dtype={"id": str}, keep_default_na=False)


@pytest.fixture(scope="module")
def fitted():
    return gt.DepthLGP(n_steps=2).fit(TRI, TRI_VECTORS)


@pytest.fixture
def model(run, fitted, monkeypatch):
    train_briefly(monkeypatch)
    gt.Graph(TRI).save("old.tsv")
    fitted.embedding_.save("vectors.txt")
    fitted.save("model")
    return "model"


def test_fit_then_predict_equals_the_library(run, model, fitted):
    outcome = run("fit", "old.tsv", "--vectors", "vectors.txt", "-o", model, "--force", "--json")
    assert (outcome.status, json.loads(outcome.out)["nodes"]) == (0, 6)
    write("new.tsv", "x a; x b; y x; q q; m n")
    outcome = run("predict", model, "new.tsv", "-o", "new.parquet")
    assert (outcome.status, outcome.out) == (0, "")
    assert "3 nodes are unplaced" in outcome.err
    expected = fitted.predict("new.tsv")
    assert gt.read_embedding("new.parquet").to_frame().equals(expected.to_frame())
    summary = json.loads(run("predict", model, "new.tsv", "--json").out)
    assert (summary["placed"], summary["unplaced"]) == (2, ["m", "n", "q"])


def test_predict_reads_stdin_and_writes_stdout(run, model, monkeypatch):
    text = b"to;note;from\n007;x;a\n[red]NA;y;007\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
    assert table(run("predict", model, "-").out).id.tolist() == ["007", "[red]NA"]


def test_fit_embeds_when_given_no_vectors(run, monkeypatch):
    train_briefly(monkeypatch)
    write("likes.tsv", "user item; 1 1; 1 2; 2 2; 3 1")
    sides = "--bipartite", "user:", "item:"
    assert run("fit", "likes.tsv", *sides, "-d", 4, "-q", 2, "-o", "model").status == 0
    info = json.loads(run("info", "model", "--json").out)
    assert (info["nodes"], info["dimensions"], info["embedder"]["q"]) == (5, 4, 2)
    assert table(run("predict", "model", write("new.tsv", "4 1")).out).id.tolist() == ["user:4"]
    options = "--among", "item:", "--exclude-neighbors"
    assert table(run("similar", "model", "user:2", *options).out).id.tolist() == ["item:1"]
    assert run("refresh", "model", "--walks", 3).status == 0
    embedder = json.loads(run("info", "model", "--json").out)["embedder"]
    assert embedder == info["embedder"] | {"n_walks": 3}


def test_embed_repeats_with_one_job(run, model):
    options = "--dimensions", 5, "--jobs", 1, "--seed", 3
    assert run("embed", "old.tsv", "-o", "out.txt", *options).status == 0
    expected = gt.Node2Vec(n_components=5, n_jobs=1, random_state=3).fit_transform(TRI)
    np.testing.assert_array_equal(gt.read_embedding("out.txt").vectors, expected.vectors)


def test_a_store_from_day_to_day(run, model):
    first = run("add", model, write("monday.tsv", "x a; y f"))
    assert run("add", model, "monday.tsv").out == first.out
    run("add", model, write("tuesday.tsv", "x b; z x"), "--revise")
    assert json.loads(run("remove", model, "y", "--json").out) == {"removed": 1, "version": 3}
    since = json.loads(run("export", model, "--since", 1, "-o", "delta.1.csv.gz", "--json").out)
    assert since == {"version": 3, "space": 1, "vectors": 2, "removed": ["y"]}
    assert gt.read_embedding("delta.1.csv.gz").ids.tolist() == ["x", "z"]
    assert table(Path("delta.1.removed.tsv").read_text()).id.tolist() == ["y"]
    assert "--removed" in run("export", model, "--since", 1, "-o", "-").err

    assert table(run("export", model, "-o", "-").out).inferred.sum() == 2
    run("export", model, "--edges", "-o", "grown.tsv")
    assert gt.read_graph("grown.tsv").n_edges == 10
    assert "2 (25.0%)" in run("info", model).out
    assert run("compact", model, "--purge").status == 0
    assert "full export" in run("export", model, "--since", 1, "-o", "delta.csv").err

    assert "--method" in run("refresh", model).err
    run("embed", "grown.tsv", "-d", 2, "-o", "again.txt")
    assert json.loads(run("refresh", model, "--vectors", "again.txt", "--json").out)["space"] == 2
    replaced = run("fit", "old.tsv", "--vectors", "vectors.txt", "-o", model, "--force")
    assert (replaced.status, len(gt.load(model).embedding_)) == (2, 8)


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


def test_embed_refuses_ids_that_do_not_fit_the_output_before_it_starts(run, monkeypatch):
    monkeypatch.setattr(gt.Node2Vec, "fit_transform", None)
    Path("edges.csv").write_text("source,target\nred fox,a\n")
    assert "'red fox'" in run("embed", "edges.csv", "-o", "vectors.txt").err


def test_a_batch_that_places_nobody_says_why(run, model):
    assert "no new node" in run("predict", model, "old.tsv").err
    assert "spelled as in the model" in run("predict", model, write("new.tsv", "x A")).err


def test_quiet_goes_before_or_after_the_command(run, model):
    assert run("info", "old.tsv").err
    assert run("--quiet", "info", "old.tsv").err == run("info", "old.tsv", "--quiet").err == ""
    assert "no node '--quiet'" in run("remove", model, "--", "--quiet").err


def test_help_shows_no_value_after_a_flag(run):
    (line,) = [line for line in run("fit", "--help").out.splitlines() if "--force" in line]
    assert line.partition("--force")[2].split()[0] == "Replace"


def test_info_describes_files(run, model):
    edges, vectors = (json.loads(run("info", f, "--json").out) for f in ("old.tsv", "vectors.txt"))
    assert (edges["kind"], edges["edges"], edges["components"]) == ("edges", 7, 1)
    assert (vectors["kind"], vectors["nodes"], vectors["dimensions"]) == ("vectors", 6, 2)
    assert "Largest degree  3" in run("info", "old.tsv").out


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict model bad.tsv -o out.csv", "bad.tsv, line 2"),
        ("add model bad.tsv -o out.csv", "bad.tsv, line 2"),
        ("add model good.tsv -o out.pdf", "cannot write vectors as .pdf"),
        ("add model good.tsv -o none/out.csv", "does not exist"),
        ("predict model missing.tsv", "missing.tsv"),
        ("predict old.tsv good.tsv", "not a model folder"),
        ("predict model good.tsv --json -o -", "both need stdout"),
        ("fit bad.tsv -o out", "bad.tsv, line 2"),
        ("fit old.tsv -o model", "--force"),
        ("fit old.tsv -o vectors.txt --force", "not a model"),
        ("fit old.tsv -o out --objective link", "--objective is 'link'"),
        ("fit old.tsv -o out --vectors vectors.txt -d 4", "not both"),
        ("fit good.tsv -o out --vectors old.tsv", "old.tsv"),
        ("embed old.tsv -o out.txt --method magic", "method is 'magic'"),
        ("embed old.tsv -o out.txt -d 0", "--dimensions is 0"),
        ("embed old.tsv -o ./old.tsv", "is the input"),
        ("add model good.tsv -o good.tsv", "is the input"),
        ("fit old.tsv -o -", "cannot go to stdout"),
        ("predict model good.tsv --delimiter ;", "name it with --delimiter."),
        ("similar model nobody", "no node 'nobody'"),
        ("remove model a nobody", "no node 'nobody'"),
        ("export model -o out.csv --since 9", "only at version 0"),
        ("export model -o out.csv --since 0 --removed ./out.csv", "a file of its own"),
        ("similar model a --among \udcff", "row 1"),
        ("cluster vectors.txt --save", "needs a model"),
        ("demo -o model", "not an empty folder"),
    ],
)
def test_bad_input_gives_one_message_and_changes_nothing(run, model, command, cause):
    def everything():
        paths = (path for path in Path().rglob("*") if path.suffix != ".sqlite-shm")
        return {path: path.is_file() and path.read_bytes() for path in paths}

    write("bad.tsv", "a b 1; a c -1")
    write("good.tsv", "x a")
    run("compact", model)  # The first writer switches the journal's mode.
    before = everything()
    outcome = run(*command.split())
    assert (outcome.status, outcome.out, outcome.err.count("Error: ")) == (2, "", 1)
    assert cause in outcome.err
    assert everything() == before


def test_the_demo_leaves_files_for_repeating_its_steps(run, monkeypatch):
    monkeypatch.setattr(story, "growing_graph", partial(story.growing_graph, 300, 100))
    monkeypatch.setitem(gt.DepthLGP.__init__.__kwdefaults__, "n_steps", 30)
    monkeypatch.setitem(gt.Node2Vec.__init__.__kwdefaults__, "n_components", 32)
    with threadpool_limits(1):  # Threads that spin are slow beside other tests.
        outcome = run("demo")
    rows = [
        line.rsplit(None, 3)
        for line in outcome.out.splitlines()
        if line.endswith(tuple("0123456789"))
    ]
    fidelity = {row[0]: float(row[1]) for row in rows if len(row) == 4}
    assert fidelity["graphtide"] > fidelity["neighbour mean"] > 0.5
    monkeypatch.chdir("graphtide-demo")
    assert Path("newcomers.png").read_bytes().startswith(b"\x89PNG")
    steps = [shlex.split(line)[1:] for line in outcome.out.splitlines() if "  graphtide " in line]
    assert len(steps) >= 4
    train_briefly(monkeypatch)
    for step in steps:
        with threadpool_limits(1):
            assert run(*step).status == 0
